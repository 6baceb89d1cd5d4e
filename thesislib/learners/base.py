"""What the built-in binary learners share, and what a fitted code offers.

A *code* is a matrix with a row for each class. Each of its *columns* is a binary problem: the
classes marked +1 and -1 are its two *sides*, and those marked 0 are left out. A sample's *code word*
has an entry in [-1, 1] for each column: 2p - 1, for the probability p of the positive side.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target

from thesislib._internal.jit import compiled, exp_minus_abs
from thesislib._internal.typing import Classifier, Table, TableLike
from thesislib._internal.validation import check_row_weights, encode_labels

# Up to this many log-odds are turned into words by NumPy, which takes a millisecond and no compiling.
_MAX_NUMPY_CELLS = 2**17


@compiled
def _to_words(log_odds: np.ndarray) -> np.ndarray:
    """Overwrite each z with tanh(z / 2), several times faster than NumPy does without AVX-512."""
    cells = log_odds.ravel()
    for i in range(len(cells)):
        z = cells[i]
        odds = exp_minus_abs(z)
        cells[i] = z if np.isnan(z) else np.copysign((1 - odds) / (1 + odds), z)
    return log_odds


def side_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Return the probabilities of the negative and the positive side, of shape (n_samples, 2)."""
    return expit(np.outer(log_odds, [-1, 1]))


class Columns(ABC):
    """The trained binary classifiers of a code, one per column.

    :func:`~thesislib.learners.fit_columns` returns one. So does a learner's ``fit_code``, which
    needs a subclass that writes ``log_odds``. The other methods have defaults.

    Examples
    --------
    >>> import numpy as np
    >>> from thesislib.learners import Columns
    >>> class TwoThresholds(Columns):
    ...     def log_odds(self, X):
    ...         return np.asarray(X) - [1.0, 3.0]
    >>> TwoThresholds().words([[1], [5]]).round(2).tolist()
    [[0.0, -0.76], [0.96, 0.76]]
    """

    @abstractmethod
    def log_odds(self, X: Table) -> np.ndarray:
        """Return the positive side's log(p / (1 - p)), in a new array of shape (n_samples, n_columns).

        Unlike the code words, these still tell probabilities apart when they are near 0 or 1.
        """

    def words(self, X: Table) -> np.ndarray:
        """Return the code words 2p - 1, of shape (n_samples, n_columns).

        This is the encoding function of Ismailoglu (2017), Definition 4.
        """
        log_odds = np.require(self.log_odds(X), dtype=float, requirements=["C", "W"])
        if log_odds.size <= _MAX_NUMPY_CELLS:
            return np.tanh(log_odds / 2)
        return _to_words(log_odds)

    def training_words(self, X: Table, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the words on which a decoder is fitted. X holds the ``rows`` of the training table.

        They are the plain words, unless a subclass knows each row's word from a fit without it.
        """
        return self.words(X)

    def leverages(self, curvatures: np.ndarray) -> np.ndarray | None:
        """Estimate how far a training row has pulled its own log-odds, per unit of its residual.

        ``curvatures`` has each column's sum of p(1 - p) over its rows. None means that it is not
        known, so that a classifier must fit the columns again to see if they overfit.
        """
        return None

    def estimator(self, column: int, learner: Classifier) -> Classifier:
        """Return one column as a fitted binary classifier, with 1 for its positive side.

        ``learner`` is the unfitted one that the columns came from.
        """
        return ColumnView(self, column)


class ColumnView:
    """One column of a :class:`Columns` that keeps no separate model for it."""

    def __init__(self, columns: Columns, column: int) -> None:
        self.columns = columns
        self.column = column
        self.classes_ = np.arange(2)

    def decision_function(self, X: Table) -> np.ndarray:
        return self.columns.log_odds(X)[:, self.column]

    def predict_proba(self, X: Table) -> np.ndarray:
        return side_probabilities(self.decision_function(X))

    def predict(self, X: Table) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)


class JoinedColumns(Columns):
    """The columns of several fits, side by side."""

    def __init__(self, parts: Sequence[Columns]) -> None:
        self.parts = parts

    def log_odds(self, X: Table) -> np.ndarray:
        return np.hstack([part.log_odds(X) for part in self.parts])

    def words(self, X: Table) -> np.ndarray:
        return np.hstack([part.words(X) for part in self.parts])

    def training_words(self, X: Table, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.hstack([part.training_words(X, rows) for part in self.parts])


class BinaryLearner(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier for exactly two classes. A subclass writes ``decision_function``."""

    def _binary_problem(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Set ``classes_``. Return the labels as 0 and 1, a code of one column, and the weights."""
        self.classes_, sides = encode_labels(X, y)
        if len(self.classes_) > 2:
            # scikit-learn's estimator checks look for the first sentence.
            raise ValueError(
                "Only binary classification is supported. The type of the target is "
                f"{type_of_target(y)}; wrap {type(self).__name__} in ECOCClassifier."
            )
        weights = check_row_weights(sample_weight, len(sides))
        if weights is not None and not np.bincount(sides, weights=weights).all():
            raise ValueError("sample_weight leaves only one class with any weight.")
        code = np.array([[-1], [1]], dtype=np.int8)
        return sides, code, weights

    def predict(self, X: TableLike) -> np.ndarray:
        """Return the likelier label of each row, and the first class at a tie."""
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def trainable_part(
    code: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that have rows on both sides, and a constant log-odds for every column.

    A fold can lack a class. A column with rows on one side then always answers that side, with
    infinite log-odds. A column with no rows abstains, with 0. The trainable columns get 0 too.
    """
    class_weights = np.bincount(y, weights=weights, minlength=len(code))
    present = code[class_weights > 0]
    has_positive = (present > 0).any(axis=0)
    has_negative = (present < 0).any(axis=0)
    constant = np.zeros(code.shape[1])
    constant[has_positive & ~has_negative] = np.inf
    constant[has_negative & ~has_positive] = -np.inf
    return np.flatnonzero(has_positive & has_negative), constant


def shared_row_sets(
    code: np.ndarray, columns: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[np.ndarray, list[int]]]:
    """Yield each set of training rows, with those of ``columns`` that train on it.

    A code without zeros gives one set. Rows of weight 0 are left out.
    """
    uses_class = np.ascontiguousarray(code.T != 0)
    groups: dict[bytes, list[int]] = {}
    for column in columns.tolist():
        groups.setdefault(uses_class[column].tobytes(), []).append(column)
    has_weight = weights > 0
    for group in groups.values():
        uses_row = uses_class[group[0]].take(y)
        yield np.flatnonzero(uses_row & has_weight), group
