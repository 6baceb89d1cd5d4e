"""Ridge logistic regression, for one binary problem or for all columns of a code.

This module prepares the problems, and picks one of three solvers. All reach the same optimum.

- ``newton`` is compiled, and takes a dense table that is narrow enough for Hessians.
- ``newton_plain`` takes such a table when the caller does not want to wait for the compiler.
- ``newton_cg`` forms no Hessian, and takes a wide or sparse table.

The solvers always see z-scores. A penalty on the raw features becomes a different penalty on each
z-score, and the coefficients are brought back to the user's units at the end. The z-scores, with
ones for the intercept, are the *design*. ``base.py`` defines *code*, *column* and *side*.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import BATCH_CELLS, batches
from thesislib._internal.parallel import in_threads, one_thread
from thesislib._internal.parameters import check_positive
from thesislib._internal.typing import Classifier, Matrix, Table, TableLike
from thesislib._internal.validation import check_numeric_table, numeric_table, row_weights
from thesislib.learners.base import (
    BinaryLearner,
    Columns,
    shared_row_sets,
    side_probabilities,
    trainable_part,
)
from thesislib.learners.newton import minimize_dense
from thesislib.learners.newton_cg import CentredDesign, centred_design, minimize_matrix_free
from thesislib.learners.newton_plain import minimize_plain
from thesislib.learners.scaling import compiled_z_scores, moments, plain_array, plain_z_scores

# A Hessian costs the square of the features. A wider table is solved without any.
MAX_FEATURES_FOR_HESSIANS = 256
# A fit ends when the loss that is left to gain is about this share of the loss.
_TOLERANCE = 1e-13
# With fewer rows than this, a further round of Newton's method costs nothing ...
_MIN_ROWS_FOR_LOOSE_TOLERANCE = 100
# ... so the tolerance is this, at which a weight of 2 and a repeated row agree to 1e-9.
_FEW_ROWS_TOLERANCE = _TOLERANCE / 1000
# The tolerance of the solver without Hessians, whose last step is not exact.
_MATRIX_FREE_TOLERANCE = 1e-17
# The columns in one thread's task, on a large table. A small table is not worth splitting so finely.
_COLUMNS_PER_TASK = 64
# Under standardize=False, a feature's scale is clipped to this range, so that its square is finite.
_SCALE_BOUNDS = (1e-100, 1e100)
# In single precision, the penalty must be this share of the total weight, to outweigh rounding ...
_MIN_FLOAT32_PENALTY = 1e-6
# ... and every weight this large, since the z-scores of a nearly weightless row could overflow.
_MIN_FLOAT32_WEIGHT = 1e-12


@dataclass
class LinearColumns(Columns):
    """Linear log-odds in the units of the user's features: one row of ``coef`` per column."""

    coef: np.ndarray
    intercept: np.ndarray

    def log_odds(self, X: Table) -> np.ndarray:
        log_odds = numeric_table(X, needed_by="RidgeLogistic") @ self.coef.T
        log_odds += self.intercept
        return log_odds

    def estimator(self, column: int, learner: Classifier) -> "RidgeLogistic":
        model = copy(learner) if isinstance(learner, RidgeLogistic) else RidgeLogistic()
        model.coef_ = self.coef[[column]]
        model.intercept_ = self.intercept[[column]]
        model.classes_ = np.arange(2)
        return model


class RidgeLogistic(BinaryLearner):
    """Binary logistic regression with a ridge penalty, as the thesis uses it.

    For labels y of -1 and +1, it minimises ``sum(log(1 + exp(-y * (X @ w + b)))) + ridge * |w|^2``.
    The intercept b is not penalised. That is scikit-learn's
    ``LogisticRegression(C=1 / (2 * ridge))`` after a ``StandardScaler``, run to convergence. Inside
    an ensemble it fits all columns of the code in one batch.

    Parameters
    ----------
    ridge : float, default=1.0
        Strength of the penalty. It must be above 0; 1e-8 is in effect unpenalised.
    standardize : bool, default=True
        Whether the penalty applies to z-scores, learnt from the training rows, or to the
        features as they are.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is the positive one.
    coef_ : ndarray of shape (1, n_features)
        The slopes w, in the units of the features as given.
    intercept_ : ndarray of shape (1,)
        The intercept b.

    Notes
    -----
    The solver is Newton's method. It is compiled when it is first used after installing, which takes
    about half a minute. Sparse tables, and those of more than 256 features, get a slower solver that
    forms no Hessian.

    The probabilities are the model's own, with no further calibration. The z-scores are plain ones,
    so one wild value can flatten the rest of its feature. With ``standardize=False``, a value over a
    billion times the rest of its feature can make the fit miss its optimum, and it does not always
    warn. Clip such values.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 3.4.1.

    Examples
    --------
    >>> from thesislib import RidgeLogistic
    >>> model = RidgeLogistic().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    def __init__(self, ridge: float = 1.0, *, standardize: bool = True) -> None:
        self.ridge = ridge
        self.standardize = standardize

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to dense or sparse X. A weight of 2 counts as the row given twice."""
        X = check_numeric_table(self, X, reset=True)
        sides, code, weights = self._binary_problem(X, y, sample_weight)
        columns = self.fit_code(X, sides, code, weights)
        self.coef_ = columns.coef
        self.intercept_ = columns.intercept
        return self

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Return the log-odds of ``classes_[1]``, of shape (n_samples,)."""
        check_is_fitted(self)
        X = check_numeric_table(self, X, reset=False)
        return X @ self.coef_[0] + self.intercept_[0]

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the probabilities of the two classes, of shape (n_samples, 2)."""
        return side_probabilities(self.decision_function(X))

    def fit_code(
        self,
        X: Table,
        y: np.ndarray,
        code: np.ndarray,
        sample_weight: np.ndarray | None = None,
        tolerance: float = _TOLERANCE,
        *,
        n_jobs: int | None = None,
    ) -> LinearColumns:
        """Fit every column of ``code``: the hook that :func:`~thesislib.learners.fit_columns` calls.

        A fit ends when the loss that is left to gain is about ``tolerance`` times the loss.
        ``n_jobs`` counts threads, and changes no result.
        """
        X = numeric_table(X, needed_by="RidgeLogistic")
        weights = row_weights(sample_weight, len(y))
        return fit_logistic_columns(self, X, y, code, weights, tolerance=tolerance, n_jobs=n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def fit_logistic_columns(
    learner: RidgeLogistic,
    X: Matrix,
    y: np.ndarray,
    code: np.ndarray,
    weights: np.ndarray,
    *,
    tolerance: float = _TOLERANCE,
    n_jobs: int | None = None,
    use_compiled: bool = True,
    min_scales: np.ndarray | None = None,
) -> LinearColumns:
    """Fit a ridge logistic regression to every column of ``code``.

    The columns are fitted in batches that do not depend on ``n_jobs``, so neither do the results.

    A feature whose standard deviation is below its entry in ``min_scales`` is penalised as if it had
    been divided by that entry.
    """
    check_positive("ridge", learner.ridge)
    n_features = X.shape[1]
    if not sparse.issparse(X):
        X = plain_array(X)
    if min_scales is None:
        min_scales = np.zeros(n_features)
    has_hessians = not sparse.issparse(X) and n_features <= MAX_FEATURES_FOR_HESSIANS
    trainable, constant = trainable_part(code, y, weights)
    fitted = LinearColumns(coef=np.zeros((code.shape[1], n_features)), intercept=constant)

    def fit_batch(rows: np.ndarray, columns: list[int]) -> bool:
        signs = np.ascontiguousarray(code.T[columns].take(y[rows], axis=1))
        batch, converged = _fit_on_rows(
            learner, X, rows, signs, weights[rows], min_scales, tolerance, use_compiled=use_compiled
        )
        fitted.coef[columns] = batch.coef
        fitted.intercept[columns] = batch.intercept
        return converged

    def tasks() -> Iterator[Callable[[], bool]]:
        for rows, columns in shared_row_sets(code, trainable, y, weights):
            cells = _cells_per_column(len(rows), n_features, has_hessians=has_hessians)
            for batch in batches(len(columns), cells):
                yield partial(fit_batch, rows, columns[batch])

    # The products behind a Hessian are too small to gain from BLAS's own threads.
    with one_thread() if has_hessians else nullcontext():
        converged = all(in_threads(tasks(), n_jobs))
    if not converged:
        warnings.warn(
            f"RidgeLogistic(ridge={learner.ridge}) did not converge. Raise ridge.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return fitted


def _cells_per_column(n_samples: int, n_features: int, *, has_hessians: bool) -> int:
    """Return how many of a batch's ``BATCH_CELLS`` floats one column counts for.

    That is its solver's memory, or its work if that is more. The work is capped, so that it alone
    never brings a batch below ``_COLUMNS_PER_TASK`` columns.
    """
    # Either a Hessian and a few bytes for each row, or a few vectors of each length.
    memory = max(n_features**2, n_samples // 4) if has_hessians else 4 * (n_samples + n_features)
    work = min(n_samples * n_features, BATCH_CELLS // _COLUMNS_PER_TASK)
    return max(memory, work)


def _fit_on_rows(
    learner: RidgeLogistic,
    X: Matrix,
    rows: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    min_scales: np.ndarray,
    tolerance: float,
    *,
    use_compiled: bool,
) -> tuple[LinearColumns, bool]:
    """Fit a model to ``X[rows]`` for each row of ``signs``. Also say if all of them converged."""
    n_features = X.shape[1]
    design: np.ndarray | CentredDesign
    if sparse.issparse(X):
        table = X[rows]
        mean, scale = moments(table, weights)
    elif use_compiled:
        design, (mean, scale) = compiled_z_scores(X, rows, weights)
    else:
        design, (mean, scale) = plain_z_scores(X[rows], weights)

    # A constant feature is left out, and gets a coefficient of 0.
    varying = np.flatnonzero(scale)
    mean = mean[varying]
    scale = scale[varying]
    if sparse.issparse(X):
        design = centred_design(table[:, varying], mean, scale)
    elif isinstance(design, np.ndarray) and len(varying) < n_features:
        # The index -1 keeps the row of ones.
        design = design[np.append(varying, -1)]

    # The intercept comes last, and has no penalty. Scaling the whole loss, so that the largest
    # weight is 1, keeps it within the range of single precision.
    max_weight = weights.max()
    penalty = np.zeros(len(varying) + 1)
    penalty[:-1] = z_score_penalty(learner, scale, min_scales[varying]) / max_weight
    solution, converged = _minimize(
        design, signs, weights / max_weight, penalty, tolerance, use_compiled=use_compiled
    )

    slopes = solution[:, :-1] / scale
    coef = np.zeros((len(signs), n_features))
    coef[:, varying] = slopes
    intercept = solution[:, -1] - slopes @ mean
    return LinearColumns(coef, intercept), converged


def _minimize(
    design: np.ndarray | CentredDesign,
    signs: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    tolerance: float,
    *,
    use_compiled: bool,
) -> tuple[np.ndarray, bool]:
    """Choose a solver, and return its coefficients and whether all problems converged.

    A dense design is transposed, and ends in a row of ones.
    """
    if len(weights) < _MIN_ROWS_FOR_LOOSE_TOLERANCE:
        tolerance = min(tolerance, _FEW_ROWS_TOLERANCE)
    n_features = len(penalty) - 1
    if isinstance(design, np.ndarray) and n_features > MAX_FEATURES_FOR_HESSIANS:
        design = CentredDesign(design[:-1].T, mean=np.zeros(n_features))

    if isinstance(design, CentredDesign):
        tolerance = min(tolerance, _MATRIX_FREE_TOLERANCE)
        return minimize_matrix_free(design, signs, weights, penalty, tolerance)
    if not use_compiled:
        return minimize_plain(design, signs, weights, penalty, tolerance)
    single_precision = allows_single_precision(penalty, weights)
    return minimize_dense(design, signs, weights, penalty, tolerance, single_precision)


def z_score_penalty(
    learner: RidgeLogistic, scale: np.ndarray, min_scale: np.ndarray | float = 0.0
) -> np.ndarray:
    """Return the penalty on each z-score's coefficient, for the standard deviations ``scale``.

    Dividing a feature by u multiplies its coefficient by u. So a ridge on ``x / u`` is a penalty of
    ``ridge * (u / scale)**2`` on the z-score's coefficient. Here u is ``scale``, or 1 without
    ``standardize``. Where ``min_scale`` is above ``scale``, u is larger by their ratio.
    """
    unit = np.ones_like(scale) if learner.standardize else scale.clip(*_SCALE_BOUNDS)
    return learner.ridge / unit**2 * np.maximum(min_scale / scale, 1) ** 2


def allows_single_precision(penalty: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the problem is well enough conditioned for single precision.

    The last penalty is the intercept's, and is ignored.
    """
    is_penalised = penalty[:-1].min(initial=np.inf) > _MIN_FLOAT32_PENALTY * weights.sum()
    return bool(is_penalised and weights.min() > _MIN_FLOAT32_WEIGHT)
