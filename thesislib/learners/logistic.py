"""Ridge logistic regression, for one binary problem or for all columns of a code."""

import warnings
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._batches import batches
from thesislib._inputs import check_numeric_table, numeric_table, row_weights
from thesislib._parameters import check_positive
from thesislib.learners.base import BinaryLearner, Columns, shared_row_sets, trainable_part
from thesislib.learners.newton import minimize_dense
from thesislib.learners.newton_cg import CentredDesign, centred_design, minimize_matrix_free
from thesislib.learners.scaling import by_feature, moments, plain_array, standardize

MOST_FEATURES_FOR_HESSIANS = 256
TOLERANCE = 1e-13
_FEW_ROWS = 100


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
    ) -> LinearColumns:
        """Fit every column of ``code``: the hook that :func:`~thesislib.learners.fit_columns` calls."""
        check_positive("ridge", self.ridge)
        X = numeric_table(X, "RidgeLogistic")
        weights = row_weights(sample_weight, len(y))
        trainable, constant = trainable_part(code, y, weights)
        fitted = LinearColumns(np.zeros((code.shape[1], X.shape[1])), constant)
        X = X if sparse.issparse(X) else plain_array(X)
        for rows, columns in shared_row_sets(code, trainable, y, weights):
            signs = code.T[columns].take(y[rows], axis=1)
            fitted.coef[columns], fitted.intercept[columns] = self._solve(
                X, rows, np.ascontiguousarray(signs), weights[rows], tolerance
            )
        return fitted

    def _solve(
        self, X: Any, rows: np.ndarray, signs: np.ndarray, weights: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit one model per row of ``signs``, on ``X[rows]``. The solvers always see z-scores."""
        if sparse.issparse(X):
            table = X[rows]
            mean, scale = moments(table, weights)
        else:
            table = by_feature(X, rows)
            mean, scale = standardize(table, weights)
        if len(rows) < _FEW_ROWS:
            # A further round costs nothing here, and makes weights and repeated rows agree to 1e-9.
            tolerance = min(tolerance, TOLERANCE / 1000)
        features = np.flatnonzero(scale)
        mean, scale = mean[features], scale[features]
        penalty = np.zeros(len(features) + 1)
        penalty[:-1] = z_score_penalty(self, scale) / weights.max()
        weights = weights / weights.max()
        if not sparse.issparse(X) and len(features) < X.shape[1]:
            table = table[np.append(features, -1)]

        if sparse.issparse(X) or len(features) > MOST_FEATURES_FOR_HESSIANS:
            if sparse.issparse(X):
                design = centred_design(table[:, features], mean, scale)
            else:
                design = CentredDesign(table[:-1].T, np.zeros(len(features)))
            solved = [
                minimize_matrix_free(design, signs[batch], weights, penalty, min(tolerance, 1e-17))
                for batch in batches(len(signs), 4 * (len(weights) + len(penalty)))
            ]
        else:
            use_float32 = allows_single_precision(penalty, weights)
            solved = [
                minimize_dense(table, signs[batch], weights, penalty, tolerance, use_float32)
                for batch in batches(len(signs), max(len(penalty) ** 2, len(weights) // 4))
            ]
        if not all(converged for _, converged in solved):
            warnings.warn(
                f"RidgeLogistic(ridge={self.ridge}) did not converge. Raise ridge.",
                ConvergenceWarning,
                stacklevel=2,
            )
        solution = np.concatenate([part for part, _ in solved])
        coef = np.zeros((len(signs), X.shape[1]))
        coef[:, features] = slopes = solution[:, :-1] / scale
        return coef, solution[:, -1] - slopes @ mean

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def z_score_penalty(learner: RidgeLogistic, scale: np.ndarray) -> np.ndarray:
    """The penalty on each z-score's coefficient, which ``standardize=False`` rescales."""
    unit = np.ones_like(scale) if learner.standardize else scale.clip(1e-100, 1e100)
    return learner.ridge / unit**2


def allows_single_precision(penalty: np.ndarray, weights: np.ndarray) -> bool:
    """The penalty must outweigh the rounding error. A nearly weightless row could overflow."""
    return bool(penalty[:-1].min(initial=np.inf) > 1e-6 * weights.sum() and weights.min() > 1e-12)
