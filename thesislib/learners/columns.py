"""Training one binary classifier per column of a code (section 2.3.1 of the thesis).

A code has a row for each class. A column's classifier learns to tell the classes that it marks +1
from those that it marks -1, which are its two *sides*. It does not see those that it marks 0.
"""

from dataclasses import dataclass
from inspect import Parameter, signature

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import delayed

from thesislib._internal.arrays import count_rows, take_rows
from thesislib._internal.parallel import parallel
from thesislib._internal.sharing import shared
from thesislib._internal.typing import Classifier, Table
from thesislib._internal.validation import refuse_times
from thesislib.learners.base import Columns, trainable_part
from thesislib.learners.pairwise import is_pairwise, kernel_against, on_whole_kernel
from thesislib.learners.scores import class_scores


def training_table(estimator: Classifier, X: Table, rows: np.ndarray) -> Table:
    """Take training rows. A precomputed kernel loses the other rows' columns too."""
    table = take_rows(X, rows)
    return kernel_against(table, rows) if is_pairwise(estimator) else table


def _binary_log_odds(model: Classifier, X: Table) -> np.ndarray:
    """Map any binary classifier's output to log-odds. Decision values are taken to be such."""
    kind, scores = class_scores(model, X)
    if kind != "decisions":
        with np.errstate(divide="ignore"):
            scores = np.log(scores)
    return scores[:, 1] - scores[:, 0]


@dataclass
class EstimatorColumns(Columns):
    """Fitted estimators by column, and the constant log-odds of the columns that have none."""

    estimators: dict[int, Classifier]
    constant: np.ndarray

    def log_odds(self, X: Table) -> np.ndarray:
        log_odds = np.tile(self.constant, (count_rows(X), 1))
        for column, model in self.estimators.items():
            log_odds[:, column] = _binary_log_odds(model, X)
        return log_odds

    def estimator(self, column: int, learner: Classifier) -> Classifier:
        if column in self.estimators:
            return self.estimators[column]
        return super().estimator(column, learner)


def _weight_argument(estimator: Classifier) -> str:
    """Name the argument of ``fit`` that takes row weights. A pipeline's last step gets them."""
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        return f"{name}__{_weight_argument(last_step)}"
    parameters = signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    # A wrapper such as GridSearchCV hands its keywords on to the estimator inside it.
    takes_keywords = any(
        parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()
    )
    if takes_keywords and getattr(estimator, "estimator", None) is not None:
        return _weight_argument(estimator.estimator)
    raise ValueError(
        f"The base learner {type(estimator).__name__} does not take sample_weight, which "
        "class_weight needs too. Choose a learner that does, or use cost."
    )


def _fit_weighted(model: Classifier, X: Table, y: np.ndarray, weights: np.ndarray) -> None:
    """Fit with row weights. Under metadata routing, the model's own requests decide, if any."""
    is_routing = get_config()["enable_metadata_routing"]
    if is_routing and get_routing_for_object(model).consumes("fit", ["sample_weight"]):
        model.fit(X, y, sample_weight=weights)
    else:
        with config_context(enable_metadata_routing=False):
            model.fit(X, y, **{_weight_argument(model): weights})


def _fit_column(
    estimator: Classifier, X: Table, signs: np.ndarray, weights: np.ndarray | None
) -> Classifier:
    """Fit a clone to the rows whose sign is not 0."""
    model = clone(estimator)
    rows = np.flatnonzero(signs)
    skips_rows = len(rows) < len(signs)
    table = training_table(estimator, X, rows) if skips_rows else X
    sides = (signs[rows] > 0).astype(int)
    try:
        if weights is None:
            model.fit(table, sides)
        else:
            _fit_weighted(model, table, sides, weights[rows])
    except np.exceptions.DTypePromotionError:
        # Some learners take dates, so dates are refused only after this one has failed.
        refuse_times(table, needed_by=type(model).__name__)
        raise
    if skips_rows and is_pairwise(estimator):
        return on_whole_kernel(model, rows)
    return model


@shared
def fit_columns(
    estimator: Classifier,
    X: Table,
    y: np.ndarray,
    code: np.ndarray,
    *,
    sample_weight: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Columns:
    """Train ``estimator`` on every column of ``code``.

    Use this to train once and then try several decoders. A learner is cloned for each column,
    through joblib, unless its own class defines ``fit_code(X, y, code, sample_weight)``. That hook
    gets the arguments below, leaves the learner unchanged, and returns a :class:`Columns` for the
    whole code. The built-in learners have it. A subclass does not inherit it, since it may have
    changed ``fit``.

    Parameters
    ----------
    estimator : binary classifier
        It sees each column's negative side as 0, and its positive side as 1.
    X : table of n_samples rows
        The features, in any form that the estimator takes.
    y : ndarray of shape (n_samples,)
        Each row's class, as a row number of ``code``.
    code : ndarray of shape (n_classes, n_columns), over {-1, 0, +1}
        A column skips the classes that it marks 0.
    sample_weight : ndarray of shape (n_samples,), optional
        The weight of each row. In a pipeline, the last step gets them.
    n_jobs : int, optional
        Columns trained at once. A ``fit_code`` gets it if it has a parameter of that name.

    Returns
    -------
    columns : Columns
        Its ``words`` and ``log_odds`` give the outputs of all columns for new rows.

    Notes
    -----
    A column's log-odds come from the learner's ``predict_proba`` if it has one. Otherwise
    ``decision_function`` is read as log-odds, and a bare ``predict`` as certainty. A column with
    training rows on one side only always answers that side, and one with none abstains.

    References
    ----------
    Ismailoglu (2017), *Decomposition Schemes for Multiclass Classification and Domain Adaptation*,
    section 2.3.1.

    Examples
    --------
    >>> import numpy as np
    >>> from thesislib import RidgeLogistic
    >>> from thesislib.learners import fit_columns
    >>> code = np.array([[1, 1], [-1, 1], [-1, -1]])
    >>> columns = fit_columns(RidgeLogistic(0.01), [[0], [5], [10]], [0, 1, 2], code)
    >>> np.sign(columns.words([[4]])).tolist()
    [[-1.0, 1.0]]
    """
    y = np.asarray(y)
    code = np.asarray(code, dtype=np.int8)
    # Unlike hasattr, this does not see an inherited method.
    if "fit_code" in vars(type(estimator)):
        if n_jobs is not None and "n_jobs" in signature(estimator.fit_code).parameters:
            return estimator.fit_code(X, y, code, sample_weight, n_jobs=n_jobs)
        return estimator.fit_code(X, y, code, sample_weight)

    trainable, constant = trainable_part(code, y, sample_weight)
    models = parallel(n_jobs)(
        delayed(_fit_column)(estimator, X, code[y, column], sample_weight) for column in trainable
    )
    estimators = dict(zip(trainable.tolist(), models, strict=True))
    return EstimatorColumns(estimators, constant)


def fit_columns_on(
    rows: np.ndarray,
    estimator: Classifier,
    X: Table,
    y: np.ndarray,
    code: np.ndarray,
    *,
    sample_weight: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Columns:
    """Run :func:`fit_columns` on some of the rows.

    If X is a precomputed kernel, the result still takes a kernel against all the rows of X.
    """
    if is_pairwise(estimator):
        # The other rows become one more class, which every column skips.
        n_classes = len(code)
        is_training = np.isin(np.arange(len(y)), rows)
        y = np.where(is_training, y, n_classes)
        code = np.vstack([code, np.zeros_like(code[0])])
    else:
        X = take_rows(X, rows)
        y = y[rows]
        if sample_weight is not None:
            sample_weight = sample_weight[rows]
    return fit_columns(estimator, X, y, code, sample_weight=sample_weight, n_jobs=n_jobs)
