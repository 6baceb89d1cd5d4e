"""Truncated Newton for ridge logistic problems whose design is wide or sparse.

No Hessian is formed, and a sparse table is never centred or made dense. All problems share each
product with the table.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

MAX_ROUNDS = 200
_MAX_CG_STEPS = 1000


class CentredDesign:
    """The matrix ``[table - mean, 1]``, known through its products."""

    def __init__(self, table: Any, mean: np.ndarray) -> None:
        self.table, self.mean = table, mean

    def times(self, coef: np.ndarray) -> np.ndarray:
        return self.table @ coef[:-1] + (coef[-1] - self.mean @ coef[:-1])

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        totals = np.ones(len(values)) @ values
        return np.vstack([self.table.T @ values - np.outer(self.mean, totals), totals])


def centred_design(X: Any, mean: np.ndarray, scale: np.ndarray) -> CentredDesign:
    """Return the z-scores of X. A sparse table is scaled, and keeps its shift apart."""
    if sparse.issparse(X):
        return CentredDesign(sparse.csr_array(X) @ sparse.diags_array(1 / scale), mean / scale)
    return CentredDesign((X - mean) / scale, np.zeros_like(mean))


def _inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def _conjugate_gradients(
    design: CentredDesign,
    curvature: np.ndarray,
    penalty: np.ndarray,
    diagonal: np.ndarray,
    gradient: np.ndarray,
    reduction: np.ndarray,
) -> np.ndarray:
    """Solve each problem's Newton system until its squared residual shrinks by ``reduction``."""
    step = np.zeros_like(gradient)
    residual = gradient.copy()
    direction = residual / diagonal
    size = _inner(residual, direction)
    goal = reduction * size
    for _ in range(_MAX_CG_STEPS):
        unsolved = size > goal
        if not unsolved.any():
            break
        product = design.transposed_times(curvature * design.times(direction))
        product += 2 * penalty * direction
        length = np.divide(size, _inner(direction, product), out=0 * size, where=unsolved)
        step += length * direction
        residual -= length * product
        scaled = residual / diagonal
        size, previous = _inner(residual, scaled), size
        direction = scaled + np.divide(size, previous, out=0 * size, where=unsolved) * direction
    return step


def minimize_matrix_free(
    design: CentredDesign,
    signs: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, bool]:
    """Solve the problems of :func:`thesislib.learners.newton.minimize_dense`, on z-scores."""
    weights, penalty = weights[:, None], penalty[:, None]

    def objective(margins: np.ndarray, coef: np.ndarray) -> np.ndarray:
        return (weights * np.logaddexp(0, -margins)).sum(axis=0) + _inner(coef, penalty * coef)

    solution = np.zeros((len(penalty), len(signs)))
    running = np.arange(len(signs))
    progress = np.ones(len(signs))
    for _ in range(MAX_ROUNDS):
        coef, sign = solution[:, running], signs[running].T
        margins = sign * design.times(coef)
        loss = objective(margins, coef)
        wrong = expit(-margins)
        gradient = design.transposed_times(-sign * weights * wrong) + 2 * penalty * coef
        curvature = weights * wrong * expit(margins)
        diagonal = curvature.sum(axis=0) + 2 * penalty + 1e-300
        reduction = np.clip(np.sqrt(progress), 1e-6, 1e-2)
        step = _conjugate_gradients(design, curvature, penalty, diagonal, gradient, reduction)
        decrement = np.abs(_inner(gradient, step))
        shift = sign * design.times(step)
        length = np.ones(len(running))
        for _ in range(60):
            trial = objective(margins - length * shift, coef - length * step)
            too_long = trial > loss * (1 + 1e-11) - 1e-4 * length * decrement
            if not too_long.any():
                break
            length[too_long] /= 2
        solution[:, running] = coef - length * step
        unfinished = decrement > tolerance * loss
        running, progress = running[unfinished], (decrement / loss)[unfinished]
        if not running.size:
            break
    return solution.T, not running.size
