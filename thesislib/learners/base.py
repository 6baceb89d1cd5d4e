"""What the built-in binary learners share, and what a fitted code offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target

from thesislib._compiled import exp_minus_abs, kernel
from thesislib._inputs import check_row_weights, encode_labels

# NumPy takes at most a millisecond for these, and needs no compiling.
_FEW_CELLS = 2**17


@kernel
def _to_words(log_odds: np.ndarray) -> np.ndarray:
    """Overwrite each z with tanh(z / 2), several times faster than NumPy does without AVX-512."""
    flat = log_odds.ravel()
    for i in range(len(flat)):
        z, odds = flat[i], exp_minus_abs(flat[i])
        flat[i] = np.copysign((1 - odds) / (1 + odds), z) if z == z else z
    return log_odds


class Columns(ABC):
    """The trained binary classifiers of a code, one per column.

    A learner's ``fit_code`` returns a subclass, which writes ``log_odds``.
    """

    @abstractmethod
    def log_odds(self, X: Any) -> np.ndarray:
        """Return a new array of log(p / (1 - p)) for the positive side, of shape (n_samples, n_columns).

        Unlike the code words, these keep probabilities near 0 and 1 apart.
        """

    def words(self, X: Any) -> np.ndarray:
        """Return the code words 2p - 1 (Definition 4), of shape (n_samples, n_columns)."""
        log_odds = np.require(self.log_odds(X), float, ["C", "W"])
        return np.tanh(log_odds / 2) if log_odds.size <= _FEW_CELLS else _to_words(log_odds)

    def training_words(self, X: Any, rows: Any = slice(None)) -> np.ndarray:
        """Return the words on which a decoder is fitted. X holds those ``rows`` of the training table.

        They are the plain words, unless a subclass knows each row's word from a fit without it.
        """
        return self.words(X)

    def leverages(self, curvatures: np.ndarray) -> np.ndarray | None:
        """Estimate how far a training row has pulled its own log-odds, per unit of its residual.

        ``curvatures`` has each column's sum of p(1 - p) over its rows. None means that it is not
        known, so that a classifier must fit the columns again to see if they overfit.
        """
        return None

    def estimator(self, column: int, learner: Any) -> Any:
        """Return one column as a fitted binary classifier, with 1 for its positive side.

        ``learner`` is the unfitted one that the columns came from.
        """
        return ColumnView(self, column)


class ColumnView:
    """One column of a :class:`Columns` that keeps no separate model for it."""

    def __init__(self, columns: Columns, column: int) -> None:
        self.columns, self.column, self.classes_ = columns, column, np.arange(2)

    def decision_function(self, X: Any) -> np.ndarray:
        return self.columns.log_odds(X)[:, self.column]

    def predict_proba(self, X: Any) -> np.ndarray:
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: Any) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)


class JoinedColumns(Columns):
    """The columns of several fits, side by side."""

    def __init__(self, parts: Sequence[Columns]) -> None:
        self.parts = parts

    def log_odds(self, X: Any) -> np.ndarray:
        return np.hstack([part.log_odds(X) for part in self.parts])

    def words(self, X: Any) -> np.ndarray:
        return np.hstack([part.words(X) for part in self.parts])

    def training_words(self, X: Any, rows: Any = slice(None)) -> np.ndarray:
        return np.hstack([part.training_words(X, rows) for part in self.parts])


class BinaryLearner(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier for exactly two classes."""

    def _binary_problem(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Set ``classes_``, and return the problem as labels, a one-column code and weights."""
        self.classes_, positions = encode_labels(X, y)
        if len(self.classes_) > 2:
            raise ValueError(
                "Only binary classification is supported. The type of the target is "
                f"{type_of_target(y)}; wrap {type(self).__name__} in ECOCClassifier."
            )
        weights = check_row_weights(sample_weight, len(positions))
        if weights is not None and not np.bincount(positions, weights).all():
            raise ValueError("sample_weight leaves only one class with any weight.")
        return positions, np.array([[-1], [1]], dtype=np.int8), weights

    def predict(self, X: Any) -> np.ndarray:
        """Return the likelier label of each row, and the first class at a tie."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def trainable_part(
    code: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Find the columns that have rows on both sides, and the constant log-odds of the others.

    A fold can lack a class. A column with rows on one side then always answers that side, and a
    column with no rows abstains.
    """
    present = code[np.bincount(y, weights, len(code)) > 0]
    positive, negative = (present > 0).any(axis=0), (present < 0).any(axis=0)
    constant = np.select([positive & ~negative, negative & ~positive], [np.inf, -np.inf], 0.0)
    return np.flatnonzero(positive & negative), constant


def shared_row_sets(
    code: np.ndarray, columns: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[np.ndarray, list[int]]]:
    """Group ``columns`` by the rows that they train on. A code without zeros gives one group."""
    groups: dict[bytes, list[int]] = {}
    active = np.ascontiguousarray(code.T != 0)
    for column in columns.tolist():
        groups.setdefault(active[column].tobytes(), []).append(column)
    weighted = weights > 0
    for group in groups.values():
        yield np.flatnonzero(active[group[0]].take(y) & weighted), group
