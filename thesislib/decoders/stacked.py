"""Stacked decoding: multinomial regression on the code words."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from thesislib._batches import batches
from thesislib._parameters import check_count, check_positive
from thesislib._threads import one_thread
from thesislib.decoders.base import ProbabilityDecoder

# Above this many multiplications per pass, single precision halves the time, and its rounding is
# far below what the few passes leave undone.
_LARGE = 10**8
_WORK = 2 * 10**9


class StackedDecoder(ProbabilityDecoder):
    """Learn the classes from the soft code words, by multinomial regression.

    With linear columns the whole is a network of two layers, so it can draw curved boundaries.

    Parameters
    ----------
    ridge : float, default=0.3
        The objective is the summed log-loss plus ``ridge * |w|^2``, with free intercepts.
    max_iter : int, optional
        Steps of L-BFGS. By default a small problem runs to convergence, and a large one stops
        sooner, though not before 40 steps.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_columns)
    intercept_ : ndarray of shape (n_classes,)

    References
    ----------
    This use of stacking is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for
    Multiclass Classification and Domain Adaptation*, chapter 4.
    """

    def __init__(self, ridge: float = 0.3, *, max_iter: int | None = None) -> None:
        self.ridge = ridge
        self.max_iter = max_iter

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        check_positive("ridge", self.ridge)
        sizes = np.bincount(y, weights, len(self.code_))
        present, cost = sizes > 0, words.size * len(sizes)
        max_iter = int(np.clip(_WORK // cost, 40, 1000)) if self.max_iter is None else self.max_iter
        check_count("max_iter", max_iter)

        # Columns of a code are strongly correlated. In this basis the Hessian is near the identity.
        mean, curvature = weights @ words / sizes.sum(), 0.1 / len(sizes)
        centred = words - mean
        eigenvalues, eigenvectors = np.linalg.eigh(centred.T @ (weights[:, None] * centred))
        hessian_diagonal = curvature * np.maximum(eigenvalues, 0) + 2 * self.ridge
        basis = eigenvectors / np.sqrt(hessian_diagonal)
        intercept_scale = 1 / np.sqrt(curvature * sizes.sum())
        dtype = np.float32 if cost > _LARGE else float
        design = np.full((len(y), len(basis) + 1), intercept_scale, dtype)
        design[:, :-1] = centred @ basis
        penalty = np.append(self.ridge / hessian_diagonal, 0.0)
        places = np.maximum(np.cumsum(present) - 1, 0)[y]

        start = np.zeros((present.sum(), len(penalty)))
        start[:, -1] = np.log(sizes[present] / sizes.sum()) / intercept_scale
        # SciPy and NumPy each have a pool of threads. In short turns, they spin in each other's way.
        with one_thread() if cost < 10 * _LARGE else nullcontext():
            found = minimize(
                _objective,
                start.ravel(),
                (design, places, weights.astype(design.dtype), penalty),
                method="L-BFGS-B",
                jac=True,
                options={
                    "maxiter": max_iter,
                    "ftol": 1e-15 if cost < _LARGE / 100 else 1e-8,
                    "gtol": 1e-9,
                },
            ).x.reshape(start.shape)
        self.coef_, self.intercept_ = np.zeros(self.code_.shape), np.full(len(sizes), -np.inf)
        self.coef_[present] = found[:, :-1] @ basis.T
        self.intercept_[present] = intercept_scale * found[:, -1] - self.coef_[present] @ mean

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return softmax(words @ self.coef_.T + self.intercept_, axis=1)


def _objective(
    flat: np.ndarray, design: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> tuple[float, np.ndarray]:
    coef = flat.reshape(-1, len(penalty))
    loss, gradient = np.vdot(coef, penalty * coef), 2 * penalty * coef
    rounded = coef.astype(design.dtype)
    for rows in batches(len(y), 8 * len(coef)):
        scores = rounded @ design[rows].T
        own = y[rows], np.arange(scores.shape[1])
        scores -= scores.max(axis=0)
        gaps = scores[own]
        # The floor keeps subnormal numbers, which are very slow, out of the product below.
        np.exp(np.maximum(scores, -50, out=scores), out=scores)
        totals = scores.sum(axis=0)
        loss += weights[rows] @ (np.log(totals, dtype=float) - gaps)
        scores *= weights[rows] / totals
        scores[own] -= weights[rows]
        gradient += scores @ design[rows]
    return float(loss), gradient.ravel()
