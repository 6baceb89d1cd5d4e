"""Ridge logistic regression, for one binary problem or for all columns of a code."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._batches import BATCH_CELLS, batches
from thesislib._inputs import check_numeric_table, numeric_table, row_weights
from thesislib._parameters import check_positive
from thesislib._threads import in_threads, one_thread
from thesislib.learners.base import BinaryLearner, Columns, shared_row_sets, trainable_part
from thesislib.learners.newton import minimize_dense
from thesislib.learners.newton_cg import CentredDesign, centred_design, minimize_matrix_free
from thesislib.learners.newton_plain import minimize_plain
from thesislib.learners.scaling import by_feature, moments, plain_array, plain_z_scores, standardize

MOST_FEATURES_FOR_HESSIANS = 256
TOLERANCE = 1e-13
_FEW_ROWS = 100
_COLUMNS_PER_THREAD = 64


@dataclass
class LinearColumns(Columns):
    """Linear log-odds in the units of the user's features: one row of ``coef`` per column."""

    coef: np.ndarray
    intercept: np.ndarray

    def log_odds(self, X: Any) -> np.ndarray:
        result = numeric_table(X, "RidgeLogistic") @ self.coef.T
        result += self.intercept
        return result

    def estimator(self, column: int, learner: Any) -> "RidgeLogistic":
        model = copy(learner) if isinstance(learner, RidgeLogistic) else RidgeLogistic()
        model.coef_, model.intercept_ = self.coef[[column]], self.intercept[[column]]
        model.classes_ = np.arange(2)
        return model


class RidgeLogistic(BinaryLearner):
    """Binary logistic regression with a ridge penalty, as the thesis uses it.

    It minimises the summed log-loss plus ``ridge * |w|^2``, with a free intercept. That is
    scikit-learn's ``LogisticRegression(C=1 / (2 * ridge))`` after a ``StandardScaler``, run to
    convergence. Inside an ensemble it fits all columns of the code in one batch.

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
    coef_ : ndarray of shape (1, n_features)
        In the units of the features as given.
    intercept_ : ndarray of shape (1,)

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse X. A weight of 2 counts as the row given twice."""
        X = check_numeric_table(self, X, reset=True)
        fitted = self.fit_code(X, *self._binary_problem(X, y, sample_weight))
        self.coef_, self.intercept_ = fitted.coef, fitted.intercept
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the log-odds of ``classes_[1]``, of shape (n_samples,)."""
        check_is_fitted(self)
        X = check_numeric_table(self, X, reset=False)
        return X @ self.coef_[0] + self.intercept_[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of the two classes, of shape (n_samples, 2)."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def fit_code(
        self,
        X: Any,
        y: np.ndarray,
        code: np.ndarray,
        sample_weight: np.ndarray | None = None,
        tolerance: float = TOLERANCE,
        *,
        n_jobs: int | None = None,
    ) -> LinearColumns:
        """Fit every column of ``code``: the hook that :func:`~thesislib.learners.fit_columns` calls."""
        X = numeric_table(X, "RidgeLogistic")
        return fit_logistic_columns(self, X, y, code, sample_weight, tolerance, n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def fit_logistic_columns(
    learner: RidgeLogistic,
    X: Any,
    y: np.ndarray,
    code: np.ndarray,
    sample_weight: np.ndarray | None,
    tolerance: float,
    n_jobs: int | None,
    *,
    compiled: bool = True,
    least_scales: np.ndarray | None = None,
) -> LinearColumns:
    """Fit the columns in batches that do not depend on ``n_jobs``, so neither do the results.

    A feature whose standard deviation is below its entry in ``least_scales`` is scaled by that.
    """
    check_positive("ridge", learner.ridge)
    weights = row_weights(sample_weight, len(y))
    trainable, constant = trainable_part(code, y, weights)
    fitted = LinearColumns(np.zeros((code.shape[1], X.shape[1])), constant)
    X = X if sparse.issparse(X) else plain_array(X)
    least_scales = np.zeros(X.shape[1]) if least_scales is None else least_scales
    has_hessians = not sparse.issparse(X) and X.shape[1] <= MOST_FEATURES_FOR_HESSIANS

    def solve(rows: np.ndarray, columns: list[int]) -> bool:
        signs = np.ascontiguousarray(code.T[columns].take(y[rows], axis=1))
        fitted.coef[columns], fitted.intercept[columns], converged = _solve(
            learner, X, rows, signs, weights[rows], tolerance, compiled, least_scales
        )
        return converged

    def tasks() -> Iterator[Callable[[], bool]]:
        for rows, columns in shared_row_sets(code, trainable, y, weights):
            cells = len(rows) // 4 if has_hessians else 4 * (len(rows) + X.shape[1])
            # A table too small to be worth a second thread is not split.
            share = min(len(rows) * X.shape[1], BATCH_CELLS // _COLUMNS_PER_THREAD)
            for batch in batches(len(columns), max(cells, share, X.shape[1] ** 2 * has_hessians)):
                yield partial(solve, rows, columns[batch])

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


def _solve(
    learner: RidgeLogistic,
    X: Any,
    rows: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    compiled: bool,
    least_scales: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Fit one model per row of ``signs``, on ``X[rows]``. The solvers always see z-scores."""
    if sparse.issparse(X):
        table = X[rows]
        mean, scale = moments(table, weights)
    elif compiled:
        table = by_feature(X, rows)
        mean, scale = standardize(table, weights)
    else:
        table, (mean, scale) = plain_z_scores(X[rows], weights)
    if len(rows) < _FEW_ROWS:
        # A further round costs nothing here, and makes weights and repeated rows agree to 1e-9.
        tolerance = min(tolerance, TOLERANCE / 1000)
    features = np.flatnonzero(scale)
    mean, scale = mean[features], scale[features]
    penalty = np.zeros(len(features) + 1)
    penalty[:-1] = z_score_penalty(learner, scale, least_scales[features]) / weights.max()
    weights = weights / weights.max()
    if not sparse.issparse(X) and len(features) < X.shape[1]:
        table = table[np.append(features, -1)]

    if sparse.issparse(X) or len(features) > MOST_FEATURES_FOR_HESSIANS:
        if sparse.issparse(X):
            design = centred_design(table[:, features], mean, scale)
        else:
            design = CentredDesign(table[:-1].T, np.zeros(len(features)))
        found = minimize_matrix_free(design, signs, weights, penalty, min(tolerance, 1e-17))
    elif compiled:
        use_float32 = allows_single_precision(penalty, weights)
        found = minimize_dense(table, signs, weights, penalty, tolerance, use_float32)
    else:
        found = minimize_plain(table, signs, weights, penalty, tolerance)
    solution, converged = found
    coef = np.zeros((len(signs), X.shape[1]))
    coef[:, features] = slopes = solution[:, :-1] / scale
    return coef, solution[:, -1] - slopes @ mean, converged


def z_score_penalty(
    learner: RidgeLogistic, scale: np.ndarray, least_scale: np.ndarray | float = 0.0
) -> np.ndarray:
    """The penalty on each z-score's coefficient, which ``standardize=False`` rescales."""
    unit = np.ones_like(scale) if learner.standardize else scale.clip(1e-100, 1e100)
    return learner.ridge / unit**2 * np.maximum(least_scale / scale, 1) ** 2


def allows_single_precision(penalty: np.ndarray, weights: np.ndarray) -> bool:
    """The penalty must outweigh the rounding error. A nearly weightless row could overflow."""
    return bool(penalty[:-1].min(initial=np.inf) > 1e-6 * weights.sum() and weights.min() > 1e-12)
