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
from thesislib.decoders.temperature import learn_inverse_temperature
from thesislib.decoders.words import Rows, first_duplicate, principal_axes

# Above this many multiplications per pass, single precision halves the time, and its rounding is
# far below what the few passes leave undone.
_LARGE = 10**8
_WORK = 2 * 10**9
_RIDGES = (0.3, 10.0, 100.0)
_FEWEST_TRIAL_WORDS, _MOST_TRIAL_WORDS, _TRIAL_STEPS = 60, 3000, 30


class StackedDecoder(ProbabilityDecoder):
    """Learn the classes from the soft code words, by multinomial regression.

    With linear columns the whole is a network of two layers, so it can draw curved boundaries.

    Parameters
    ----------
    ridge : float or "auto", default=0.3
        The objective is the summed log-loss plus ``ridge * |w|^2``, with free intercepts. "auto"
        is 0.3, unless held-out words clearly favour a stronger ridge around the code. That holds
        each class's weights near a multiple of its code word, which is linear loss decoding.
    max_iter : int, optional
        Steps of L-BFGS. By default a small problem runs to convergence, and a large one stops
        sooner, though not before 40 steps.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_columns)
    intercept_ : ndarray of shape (n_classes,)
    ridge_ : float

    References
    ----------
    This use of stacking is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for
    Multiclass Classification and Domain Adaptation*, chapter 4.
    """

    def __init__(self, ridge: Any = 0.3, *, max_iter: int | None = None) -> None:
        self.ridge = ridge
        self.max_iter = max_iter

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        ridge, around_code = self.ridge, False
        if ridge == "auto":
            ridge = self._choose_ridge(words, y, weights)
            around_code = ridge > _RIDGES[0]
        check_positive("ridge", ridge)
        self._solve(words, y, weights, ridge, around_code, self.max_iter)

    def _choose_ridge(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        """The loss is a sum, so the best ridge hardly depends on the number of rows: a sample will do."""
        train, test = _trial_parts(words, y, weights, len(self.code_))
        likelihoods: list[np.ndarray] = []
        for ridge in _RIDGES if len(test.y) >= _FEWEST_TRIAL_WORDS else ():
            self._solve(*train, ridge, ridge > _RIDGES[0], _TRIAL_STEPS)
            chances = self._scores(test.words)[np.arange(len(test.y)), test.y]
            found = test.weights * np.log(chances + 1e-12)
            if likelihoods and found.sum() <= likelihoods[-1].sum():
                break
            likelihoods.append(found)
        gains = likelihoods[-1] - likelihoods[0] if likelihoods else np.zeros(1)
        # The gain must pass two standard errors.
        return _RIDGES[len(likelihoods) - 1 if gains.sum() > 2 * np.linalg.norm(gains) else 0]

    def _solve(
        self,
        words: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        ridge: float,
        around_code: bool,
        max_iter: int | None,
    ) -> None:
        sizes = np.bincount(y, weights, len(self.code_))
        present, cost = sizes > 0, len(words) * min(words.shape) * len(sizes)
        max_iter = int(np.clip(_WORK // cost, 40, 1000)) if max_iter is None else max_iter
        check_count("max_iter", max_iter)

        # Columns of a code are strongly correlated. In this basis the Hessian is near the identity.
        mean, curvature = weights @ words / sizes.sum(), 0.1 / len(sizes)
        centred = words - mean
        eigenvalues, eigenvectors = principal_axes(centred, weights)
        hessian_diagonal = curvature * eigenvalues + 2 * ridge
        basis = eigenvectors / np.sqrt(hessian_diagonal)
        intercept_scale = 1 / np.sqrt(curvature * sizes.sum())
        dtype = np.float32 if cost > _LARGE else float
        design = np.full((len(y), basis.shape[1] + 1), intercept_scale, dtype)
        design[:, :-1] = centred @ basis
        penalty = np.append(ridge / hessian_diagonal, 0.0)
        places = np.maximum(np.cumsum(present) - 1, 0)[y]

        start = np.zeros((present.sum(), len(penalty)))
        start[:, -1] = np.log(sizes[present] / sizes.sum()) / intercept_scale
        if around_code:
            code = self.code_[present].astype(float)
            code *= learn_inverse_temperature(lambda part: part @ code.T, words, places, weights)
            start[:, :-1] = code @ eigenvectors * np.sqrt(hessian_diagonal)
            start[:, -1] = code @ mean / intercept_scale
        # SciPy and NumPy each have a pool of threads. In short turns, they spin in each other's way.
        with one_thread() if cost < 10 * _LARGE else nullcontext():
            found = minimize(
                _objective,
                start.ravel(),
                (design, places, weights.astype(design.dtype), penalty, start),
                method="L-BFGS-B",
                jac=True,
                options={
                    "maxiter": max_iter,
                    "ftol": 1e-15 if cost < _LARGE / 100 else 1e-8,
                    "gtol": 1e-9,
                },
            ).x.reshape(start.shape)
        self.ridge_ = ridge
        self.coef_, self.intercept_ = np.zeros(self.code_.shape), np.full(len(sizes), -np.inf)
        self.coef_[present] = found[:, :-1] @ basis.T
        self.intercept_[present] = intercept_scale * found[:, -1] - self.coef_[present] @ mean

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return softmax(words @ self.coef_.T + self.intercept_, axis=1)


def _trial_parts(
    words: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[Rows, Rows]:
    """Two thirds of a sample of the distinct words, and the rest. The rows' order does not matter."""
    counted = np.flatnonzero(weights)
    keys = (first_duplicate(words) * n_classes + y)[counted]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    rows, totals = counted[first], np.bincount(which, weights[counted])
    projection = words @ np.random.default_rng(0).normal(size=words.shape[1])
    order = np.lexsort((projection[rows], y[rows]))
    order = order[:: -(-len(rows) // max(_MOST_TRIAL_WORDS, 6 * n_classes))]
    train, test = np.delete(order, np.s_[2::3]), order[2::3]
    test = test[np.isin(y[rows[test]], y[rows[train]])]
    first_part, rest = (Rows(words[rows[one]], y[rows[one]], totals[one]) for one in (train, test))
    return first_part, rest


def _objective(
    flat: np.ndarray,
    design: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    centre: np.ndarray,
) -> tuple[float, np.ndarray]:
    coef = flat.reshape(-1, len(penalty))
    loss, gradient = (
        np.vdot(coef - centre, penalty * (coef - centre)),
        2 * penalty * (coef - centre),
    )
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
