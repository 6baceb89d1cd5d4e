"""Multinomial ridge regression of the class on the code word, which the stacked decoder fits.

A row's *word* holds the output of each column of the code. These outputs are strongly correlated,
which makes L-BFGS slow. So we solve on the words' principal axes, each scaled so that the Hessian is
near the identity. scikit-learn's ``LogisticRegression`` cannot do that, nor shrink towards anything
but zero.

A regression's *cost* is the number of multiplications in one pass over the rows. A *large* one is
solved roughly, and in single precision, whose error is far below what the few passes leave undone.
"""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from thesislib._internal.arrays import BATCH_CELLS, batches
from thesislib._internal.calibration import learn_inverse_temperature
from thesislib._internal.parallel import one_thread
from thesislib.decoders.words import LabelledWords, centred_words, principal_axes

# A regression that costs more than this is large.
_LARGE_COST = 10**8
# A regression that costs less than this is small, and is solved to full precision.
_SMALL = 10**6
# One between the two is large if it has more rows than this.
_MANY_ROWS = 3000
# Below this cost, the threads of SciPy and NumPy take such short turns that they slow each other.
_MIN_COST_FOR_THREADS = 10**9

# By default, L-BFGS takes as many steps as this total cost allows.
_COST_BUDGET = 2 * 10**9
# It may always take this many.
_MIN_STEPS = 40
# From a good start, it needs fewer.
_MIN_STEPS_FROM_START = 15
# It never takes more than this.
_MAX_STEPS = 1000

# L-BFGS stops when a step gains less than this share of the objective.
_TOLERANCE = 1e-8
# That share, for a small regression.
_SMALL_TOLERANCE = 1e-15
# That share, for a large regression with no ``max_iter``.
_LARGE_TOLERANCE = 1e-6
# L-BFGS also stops when no entry of the gradient is above this.
_GRADIENT_TOLERANCE = 1e-9

# A guess at a row's p(1 - p), summed over the classes. It scales the axes, and moves no optimum.
_CURVATURE = 0.1
# That guess, for a large regression.
_LARGE_CURVATURE = 0.02
# The most rows whose logits are held at once.
_MAX_BATCH_ROWS = 2048
# A lower logit counts as this. Its exponential could be a subnormal number, which is very slow.
_MIN_LOGIT = -50


class LinearModel(NamedTuple):
    """Coefficients of shape (n_classes, n_columns), and an intercept for each class."""

    coef: np.ndarray
    intercept: np.ndarray

    def probabilities(self, words: np.ndarray) -> np.ndarray:
        return softmax(words @ self.coef.T + self.intercept, axis=1)


class WordRegression:
    """Training words on their principal axes, ready to be solved at any ridge.

    Inside, a model is one array of *parameters*. It has a row for each class that has training
    rows, with a coefficient for each axis and then the intercept.

    Parameters
    ----------
    rows : LabelledWords
        The training rows.
    code : ndarray of shape (n_classes, n_columns)
        The code, over -1, 0 and +1.
    part_of : WordRegression, optional
        A regression of whose rows these are a sample. If it is large, this one borrows its axes
        and counts as large too.
    """

    def __init__(
        self, rows: LabelledWords, code: np.ndarray, part_of: "WordRegression | None" = None
    ) -> None:
        self.rows = rows
        self.code = code
        words, y, weights = rows
        self.class_sizes = np.bincount(y, weights=weights, minlength=len(code))
        self.total_weight: float = self.class_sizes.sum()
        self.is_present = self.class_sizes > 0
        # Each row's class, numbered among those present. A row of an absent class has no weight.
        self.present_y = np.maximum(np.cumsum(self.is_present) - 1, 0)[y]

        self.cost = len(words) * min(words.shape) * len(code)
        lender = part_of if part_of is not None and part_of.is_large else None
        is_tall = len(words) > _MANY_ROWS and self.cost > _SMALL
        self.is_large: bool = self.cost > _LARGE_COST or is_tall or lender is not None

        self.mean = weights @ words / self.total_weight
        centred = centred_words(words, self.mean, np.float32 if self.is_large else float)
        if lender is None:
            self.eigenvalues, self.axes = principal_axes(centred, weights)
        else:
            self.eigenvalues = lender.eigenvalues * (self.total_weight / lender.total_weight)
            self.axes = lender.axes
        # The last column stays 1, for the intercept. The others are written in place.
        self.design = np.ones((len(y), self.axes.shape[1] + 1), dtype=centred.dtype)
        np.matmul(centred, self.axes.astype(centred.dtype), out=self.design[:, :-1])

    def solve(
        self,
        ridge: float,
        *,
        around_code: bool,
        max_iter: int | None,
        start: LinearModel | None = None,
    ) -> LinearModel:
        """Minimise the summed log-loss, plus ``ridge`` times the coefficients' squared distance.

        That distance is from a multiple of the code if ``around_code``, and else from zero. The
        search begins there, unless a ``start`` is given.
        """
        # SciPy's tolerance is relative only for an objective above 1, so the weights' unit matters.
        unit = self.rows.weights.mean() if self.is_large else 1.0
        weights = (self.rows.weights / unit).astype(self.design.dtype)
        penalties = np.append(np.full(len(self.eigenvalues), ridge / unit), 0.0)
        curvature = (_LARGE_CURVATURE if self.is_large else _CURVATURE) / len(self.code)
        scatters = np.append(self.eigenvalues, self.total_weight)
        hessian_diagonal = curvature * scatters / unit + 2 * penalties
        scales = 1 / np.sqrt(hessian_diagonal)

        # L-BFGS sees the parameters' shifts from the centre, divided by the scales.
        centre = self._centre_of_penalty(around_code=around_code)
        initial = centre if start is None else self._to_parameters(start)

        def objective(scaled_shifts: np.ndarray) -> tuple[float, np.ndarray]:
            shifts = scaled_shifts.reshape(centre.shape) * scales
            loss, gradient = _log_loss(centre + shifts, self.design, self.present_y, weights)
            loss += np.vdot(shifts, penalties * shifts)
            gradient += 2 * penalties * shifts
            return loss, (gradient * scales).ravel()

        with one_thread() if self.cost < _MIN_COST_FOR_THREADS else nullcontext():
            solution = minimize(
                objective,
                x0=((initial - centre) / scales).ravel(),
                method="L-BFGS-B",
                jac=True,
                options=self._stopping_rules(max_iter, has_start=start is not None),
            )
        return self._to_model(centre + solution.x.reshape(centre.shape) * scales)

    def _stopping_rules(self, max_iter: int | None, *, has_start: bool) -> dict[str, float]:
        """Return the options for L-BFGS."""
        if self.is_large:
            tolerance = _LARGE_TOLERANCE if max_iter is None else _TOLERANCE
        else:
            tolerance = _SMALL_TOLERANCE if self.cost < _SMALL else _TOLERANCE
        if max_iter is None:
            min_steps = _MIN_STEPS_FROM_START if has_start else _MIN_STEPS
            max_iter = int(np.clip(_COST_BUDGET // self.cost, min_steps, _MAX_STEPS))
        return {"maxiter": max_iter, "ftol": tolerance, "gtol": _GRADIENT_TOLERANCE}

    def _centre_of_penalty(self, *, around_code: bool) -> np.ndarray:
        """Return the parameters of linear loss decoding, or else those of the classes' priors."""
        if around_code:
            # Decoding by the linear loss scores a class by the word's product with its code word.
            coef = self.code[self.is_present].astype(float)
            coef *= learn_inverse_temperature(
                lambda words: words @ coef.T, self.rows.words, self.present_y, self.rows.weights
            )
            return np.column_stack([coef @ self.axes, coef @ self.mean])
        centre = np.zeros((self.is_present.sum(), self.design.shape[1]))
        centre[:, -1] = np.log(self.class_sizes[self.is_present] / self.total_weight)
        return centre

    def _to_parameters(self, model: LinearModel) -> np.ndarray:
        intercept = model.intercept + model.coef @ self.mean
        return np.column_stack([model.coef @ self.axes, intercept])[self.is_present]

    def _to_model(self, parameters: np.ndarray) -> LinearModel:
        """Turn parameters into a model of the words. A class with no rows gets a probability of 0."""
        coef = np.zeros(self.code.shape)
        coef[self.is_present] = parameters[:, :-1] @ self.axes.T
        intercept = np.full(len(self.code), -np.inf)
        intercept[self.is_present] = parameters[:, -1] - coef[self.is_present] @ self.mean
        return LinearModel(coef, intercept)


def _log_loss(
    parameters: np.ndarray, design: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the weighted log-loss and its gradient.

    A fit spends its time here. So one array is updated in place, from the logits to the residuals.
    """
    coef = np.ascontiguousarray(parameters.T, dtype=design.dtype)
    loss = 0.0
    gradient = np.zeros(parameters.shape)
    # Overstating the width of a narrow table keeps its batches within _MAX_BATCH_ROWS.
    cells_per_row = max(len(parameters), BATCH_CELLS // _MAX_BATCH_ROWS)
    for rows in batches(len(y), cells_per_row):
        # Classes come first, since NumPy sums much faster along that axis.
        logits = np.ascontiguousarray((design[rows] @ coef).T)
        logits -= logits.max(axis=0)
        true_cells = (y[rows], np.arange(logits.shape[1]))
        true_logits = logits[true_cells]

        np.maximum(logits, _MIN_LOGIT, out=logits)
        odds = np.exp(logits, out=logits)
        totals = odds.sum(axis=0)
        loss += weights[rows] @ (np.log(totals, dtype=float) - true_logits)

        residuals = np.multiply(odds, weights[rows] / totals, out=odds)
        residuals[true_cells] -= weights[rows]
        gradient += residuals @ design[rows]
    return float(loss), gradient
