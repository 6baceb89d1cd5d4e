"""The textbook Newton's method for ridge logistic problems, in NumPy, which needs no compiling.

On a small table it takes milliseconds, where the first use of the compiled solver takes many
seconds. It is also faster there than :mod:`thesislib.learners.newton_cg`. The terms are those of
:mod:`thesislib.learners.newton`. A sample's *margin* is its log-odds times its sign.
"""

import numpy as np
from scipy.special import expit

from thesislib.learners.newton import (
    BACKTRACKING,
    DIAGONAL_FLOOR,
    LOSS_SLACK,
    MAX_BACKTRACKS,
    MAX_ROUNDS,
    SUFFICIENT_DECREASE,
)


def minimize_plain(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, bool]:
    """Solve the problems of :func:`thesislib.learners.newton.minimize_dense`, one by one."""
    coef = np.empty((len(signs), len(design)))
    all_converged = True
    for problem, problem_signs in enumerate(signs):
        coef[problem], converged = _minimize(design * problem_signs, weights, penalty, tolerance)
        all_converged &= converged
    return coef, all_converged


def _minimize(
    signed_design: np.ndarray, weights: np.ndarray, penalty: np.ndarray, tolerance: float
) -> tuple[np.ndarray, bool]:
    """Solve one problem. Each sample in the design has been multiplied by its sign."""

    def loss_and_margins(coef: np.ndarray) -> tuple[float, np.ndarray]:
        margins = coef @ signed_design
        return weights @ np.logaddexp(0, -margins) + penalty @ coef**2, margins

    coef = np.zeros(len(signed_design))
    loss, margins = loss_and_margins(coef)
    for _ in range(MAX_ROUNDS):
        weighted_errors = weights * expit(-margins)
        gradient = 2 * penalty * coef - signed_design @ weighted_errors
        scaled = signed_design * np.sqrt(weighted_errors * expit(margins))
        hessian = scaled @ scaled.T
        # The 1e-300 keeps the intercept's entry above 0 when all the curvatures vanish.
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + DIAGONAL_FLOOR) + 2 * penalty + 1e-300)
        step = np.linalg.solve(hessian, gradient)
        decrement = abs(gradient @ step)
        if decrement <= tolerance * loss:
            return coef - step, True

        length = 1.0
        for _ in range(MAX_BACKTRACKS):
            trial_loss, margins = loss_and_margins(coef - length * step)
            if trial_loss <= loss * (1 + LOSS_SLACK) - SUFFICIENT_DECREASE * length * decrement:
                break
            length *= BACKTRACKING
        coef = coef - length * step
        loss = trial_loss
    return coef, False
