"""The online estimator. The package's docstring has the method, and a map of the other modules.

The model's state is a *memory* of the rows, and the set of *declared* classes: those that were given
as ``classes``, and stay in ``classes_`` without any rows. Each call works out a new state, and stores
it only at its end.
"""

import warnings
from collections.abc import Iterable
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.parameters import (
    check_choice,
    check_count,
    check_fraction,
    check_positive,
    draw_seed,
)
from thesislib._internal.typing import Seed, TableLike
from thesislib._internal.validation import check_table, distinct_labels, numeric_table, plain_labels
from thesislib.multiclass.online.calibration import MIN_INVERSE_TEMPERATURE
from thesislib.multiclass.online.features import FeatureMap
from thesislib.multiclass.online.memory import (
    ClassRows,
    HeldRows,
    Memory,
    RowsByClass,
    SummedRows,
    not_learnt_error,
)
from thesislib.multiclass.online.migration import migrated
from thesislib.multiclass.online.solution import Solution
from thesislib.multiclass.online.sums import Label
from thesislib.multiclass.prediction import ScoringClassifier

# The number of random features, unless a given feature map has another.
_DEFAULT_N_COMPONENTS = 1000
# A class with no rows trails by this score, which is a probability of 0 at any temperature, since
# exp(-1000) underflows.
_NO_ROWS_PENALTY = 1000 / MIN_INVERSE_TEMPERATURE


def _split_by_class(X: np.ndarray, y: ArrayLike) -> RowsByClass:
    classes, positions = distinct_labels(X, y)
    labels: list = plain_labels(classes)
    order = np.argsort(positions, kind="stable")
    class_ends = np.cumsum(np.bincount(positions))
    rows_of_classes = np.split(order, class_ends[:-1])
    return {
        label: ClassRows(X[rows], weights=np.ones(len(rows)))
        for label, rows in zip(labels, rows_of_classes, strict=True)
    }


def _is_text_or_whole(label: object) -> bool:
    return isinstance(label, str) or (isinstance(label, Real) and label % 1 == 0)


def _check_declared(classes: Iterable[Label] | None, batch: RowsByClass) -> frozenset[Label]:
    """Check the ``classes`` of ``partial_fit``, and return them as Python's own values."""
    if classes is None:
        return frozenset()
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise ValueError(f"classes must be a list of labels, got {classes!r}.")
    declared = frozenset(
        label.item() if isinstance(label, np.generic) else label for label in classes
    )
    if not all(_is_text_or_whole(label) for label in declared):
        raise ValueError(f"classes must hold text or whole numbers, got {classes!r}.")
    undeclared = [label for label in batch if label not in declared]
    if undeclared:
        raise ValueError(f"y has labels that are not in classes: {undeclared[:20]}.")
    return declared


class OnlineECOCClassifier(ScoringClassifier):
    """Learn from a stream in which rows and whole classes arrive and leave.

    Each column of the code (see :class:`ECOCClassifier`) is a ridge regression on random features.
    That needs only the count, the sum and the Gram matrix of each class's rows, so the code can
    change with the classes. A row goes to the class whose mean outputs are nearest to its own, with
    an allowance for how common the class is. The ridge and the calibration come from the sums too.

    X is dense and numeric, and may be unscaled. A missing value counts as its feature's centre.

    The model holds its rows until it has 500, and scales the features by them. From then on it
    keeps only the sums, and a hash of each row. After any additions and removals, it equals a
    model fitted on the rows that remain, with the same feature map and seed. The exception is a
    stream that far outgrows its scales: the model then re-scales the map, and carries its sums
    over approximately.

    Parameters
    ----------
    n_components : int, default=1000
        The number of random features. More are more accurate on large tables. Each class takes
        ``4 * n_components**2`` bytes, which is 4 MB by default, or twice that after a re-scaling.
        Each row adds 8 bytes.
    max_columns : int, optional
        The code is one-vs-all up to this many classes, and beyond it random, with this many columns.
        More than ``2**max_columns`` classes are refused.
    ridge : float or "auto", default="auto"
        The penalty on the squared coefficients. "auto" is generalised cross-validation.
    decay : float, default=1.0
        Each call of ``partial_fit`` first multiplies the weight of all earlier rows by this. Under
        1, the model follows classes that drift.
    max_classes : int, default=250
        A class beyond this number is refused, so that stray labels cannot fill the memory.
    feature_map : object, optional
        Another model's ``feature_map_``, to use unchanged. It sets the number of random features,
        and no row is held.
    random_state : int, RandomState or None
        Seeds the features and the code. None acts as 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes that have rows or were given as ``classes``, sorted. So the arrival of
        another class can move the columns of ``predict_proba``.
    class_count_ : ndarray of shape (n_classes,)
        The rows of each class, less those that were forgotten.
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
        The code. A class that has no rows has zeros.
    feature_map_ : object
        The random features, with their scales. Pass it as ``feature_map`` to models that are to be
        merged.
    ridge_ : float
        The penalty in use. Under "auto" it is NaN until two classes have rows.
    inverse_temperature_ : float
        The factor on the scores in ``predict_proba``.

    Notes
    -----
    Learning is cheap, and the first prediction after a change pays for one solve. So pass rows in
    batches where you can. A call that is refused leaves the model as it was. Until it ends, a call
    needs a second copy of the sums of each class in its batch. There are no row weights.

    While the model holds rows, so does its pickle. Later, the sums of a class of a few rows still
    reveal those rows.

    The scales never narrow. So a long stream that is sorted by a feature, or begins with thousands of
    rows far from all the others, can end some percentage points less accurate than a fit to one
    batch. A model from the release at commit 3d2f944 is never re-scaled.

    Sums show only the means and the scatter of the outputs, so the calibration takes those for
    Gaussian. It can be off by 0.1 or more with under about 50 rows, or where well-separated classes
    have many wrong labels.

    References
    ----------
    Zhuang, Weng, Wei, Xie, Toh and Lin (2022), "ACIL: analytic class-incremental learning with
    absolute memorization and privacy protection", arXiv:2205.14922. It learns new classes by such
    sums under the one-vs-all code. We keep them by class, so that a class can leave.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import OnlineECOCClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = OnlineECOCClassifier()
    >>> for label in (0, 1, 2):
    ...     model = model.partial_fit(X[y == label], y[y == label])
    >>> model.predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    >>> model.forget(X[:10], y[:10]).class_count_.tolist()
    [40, 50, 50]
    >>> model.remove_class(1).classes_.tolist()
    [0, 2]
    """

    def __init__(
        self,
        n_components: int = _DEFAULT_N_COMPONENTS,
        *,
        max_columns: int | None = None,
        ridge: float | str = "auto",
        decay: float = 1.0,
        max_classes: int = 250,
        feature_map: FeatureMap | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.max_columns = max_columns
        self.ridge = ridge
        self.decay = decay
        self.max_classes = max_classes
        self.feature_map = feature_map
        self.random_state = random_state

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Start afresh, and learn the rows X with the labels y."""
        return self._learn(X, y, classes=None, reset=True)

    def partial_fit(
        self, X: TableLike, y: ArrayLike, classes: Iterable[Label] | None = None
    ) -> Self:
        """Learn these rows too. They may be of new classes, or of a single one.

        ``classes`` is optional, and must include every label in ``y``. ``classes_`` holds them all
        from this call on. One that has no rows gets a probability of 0.
        """
        return self._learn(X, y, classes, reset=not self.__sklearn_is_fitted__())

    def forget(self, X: TableLike, y: ArrayLike) -> Self:
        """Unlearn rows that were learnt with these labels. Any other row is refused.

        This needs ``decay=1``. A row leaves the sums up to rounding, or approximately if they have
        been re-scaled since it was learnt. Its effect on the centres and scales stays, unless the
        model still holds its rows. A class leaves with its last row, unless it was given as one of
        ``classes``.
        """
        check_is_fitted(self)
        batch = _split_by_class(self._check_queries(X), y)
        memory = self._solution.memory
        for label, rows in batch.items():
            self._check_known(label)
            if label not in memory.counts():
                raise not_learnt_error(label)
            if self.decay < 1 or memory.has_decayed(label):
                raise ValueError(
                    "Under decay, a row's weight depends on its age, which is not kept. "
                    "So forget needs decay=1. remove_class works with any decay."
                )
            memory = memory.without_rows(label, rows.X)
        return self._store(memory, self._declared, self._solution.seed)

    def remove_class(self, label: Label) -> Self:
        """Unlearn the class with this label, and take it from ``classes_``. That needs no rows."""
        check_is_fitted(self)
        self._check_known(label)
        memory = self._solution.memory.without_class(label)
        return self._store(memory, self._declared - {label}, self._solution.seed)

    def merge(self, other: "OnlineECOCClassifier") -> Self:
        """Take in all that a model with the same feature map has learnt. ``other`` is unchanged.

        So the parts of a large table can be fitted separately. Fit one model on a sample, and give
        its ``feature_map_`` to the model of every part.
        """
        if not isinstance(other, OnlineECOCClassifier):
            raise TypeError(f"Only an OnlineECOCClassifier can be merged, not {other!r}.")
        check_is_fitted(self)
        check_is_fitted(other)
        names = list(getattr(self, "feature_names_in_", []))
        other_names = list(getattr(other, "feature_names_in_", []))
        if names and other_names and names != other_names:
            raise ValueError("The two models were fitted on other columns, or in another order.")
        feature_map = self.feature_map_.joined(other.feature_map_)
        if feature_map is None:
            raise ValueError(
                "The two models have different feature maps. Fit one model on a sample, and give "
                "its feature_map_ to every part: OnlineECOCClassifier(feature_map=...)."
            )
        memory = self._solution.memory.summed()
        other_memory = other._solution.memory.summed()  # noqa: SLF001 - of this very class
        declared = self._declared | other._declared  # noqa: SLF001
        self._check_classes({*memory.counts(), *other_memory.counts(), *declared})
        return self._store(memory.merged(other_memory, feature_map), declared, self._solution.seed)

    @property
    def feature_map_(self) -> FeatureMap:
        check_is_fitted(self)
        return self._solution.memory.feature_map

    @property
    def ridge_(self) -> float:
        check_is_fitted(self)
        return self._solution.ridge

    @property
    def inverse_temperature_(self) -> float:  # type: ignore[override]
        check_is_fitted(self)
        return self._solution.inverse_temperature

    @property
    def code_matrix_(self) -> np.ndarray:
        check_is_fitted(self)
        n_columns = self._solution.code.shape[1]
        code = np.zeros((len(self.classes_), n_columns), dtype=np.int8)
        code[self.class_count_ > 0] = self._solution.code
        return code

    def _learn(
        self, table: TableLike, y: ArrayLike, classes: Iterable[Label] | None, *, reset: bool
    ) -> Self:
        self._check_parameters()
        X = self._check_queries(table, is_first_batch=reset)
        batch = _split_by_class(X, y)
        declared = _check_declared(classes, batch)
        if reset:
            seed = draw_seed(self.random_state or 0)
            memory = self._empty_memory(X.shape[1], seed)
        else:
            seed = self._solution.seed
            memory = self._solution.memory
            declared |= self._declared
        self._check_classes({*memory.counts(), *batch, *declared})
        memory = self._prepared_for(X, memory)
        # Hashes cost memory for each row, and under decay no row can be forgotten.
        memory = memory.with_rows(batch, keep_hashes=self.decay == 1)
        if reset:
            # The batch is accepted, so its width and column names can be recorded.
            check_table(self, table, reset=True)
        return self._store(memory, declared, seed)

    def _empty_memory(self, n_features: int, seed: int) -> Memory:
        if self.feature_map is None:
            rng = np.random.RandomState(seed)
            return HeldRows(FeatureMap.draw(n_features, self.n_components, rng), rows={})
        if n_features != self.feature_map.n_features:
            raise ValueError(
                f"X has {n_features} features, but feature_map takes {self.feature_map.n_features}."
            )
        return SummedRows(self.feature_map, recent={})

    def _prepared_for(self, X: np.ndarray, memory: Memory) -> Memory:
        """Decay the earlier rows, and adapt the feature map to the new ones unless it was given."""
        if self.feature_map is None:
            # Unlike the scaled map, this one is at hand with no pass over the held rows.
            self._check_map(memory.unscaled_map)
            return memory.faded(self.decay).scaled_for(X)
        feature_map = memory.feature_map
        self._check_map(feature_map)
        ignored = np.flatnonzero(feature_map.settled(X).scale != feature_map.scale)
        if len(ignored) > 0:
            warnings.warn(
                f"The features at {ignored[:10].tolist()} were constant in the rows that feature_map "
                "was made from, so they are ignored. Make it from more varied rows.",
                stacklevel=4,
            )
        return memory.summed().faded(self.decay)

    def _store(self, memory: Memory, declared: frozenset[Label], seed: int) -> Self:
        """Make this the model's state. Every update ends here, once nothing can refuse it."""
        counts = memory.counts()
        if not counts and self.feature_map is None:
            # The scales are all that is left of the rows, so they go too.
            memory = HeldRows(memory.unscaled_map, rows={})
        labels = sorted({*counts, *declared})
        self._solution = Solution(memory, self.ridge, self.max_columns, seed)
        self._declared = declared
        self.classes_ = np.array(labels)
        self.class_count_ = np.array([counts.get(label, 0) for label in labels], dtype=int)
        return self

    def _check_parameters(self) -> None:
        check_count("n_components", self.n_components)
        check_count("max_classes", self.max_classes)
        if self.max_columns is not None:
            check_count("max_columns", self.max_columns)
        if isinstance(self.ridge, str):
            check_choice("ridge", self.ridge, ["auto"])
        else:
            check_positive("ridge", self.ridge)
        check_positive("decay", self.decay)
        check_fraction("decay", self.decay, closed=True)
        if not isinstance(self.feature_map, FeatureMap | None):
            raise ValueError("feature_map must be the feature_map_ of a fitted model, or None.")

    def _check_classes(self, labels: set[Label]) -> None:
        """Check all the classes that the model would have after a call."""
        is_text = {isinstance(label, str) for label in labels}
        if is_text == {True, False}:
            raise ValueError("Some labels are text and others are not. Keep to one kind.")
        n_classes = len(labels)
        if n_classes > self.max_classes:
            raise ValueError(
                f"That would make {n_classes:,} classes, and max_classes is {self.max_classes:,}. "
                "Remove a class, or raise max_classes: each takes 4 * n_components**2 bytes."
            )
        # Each class needs its own row of signs, so this is log2(n_classes), rounded up.
        min_columns = (n_classes - 1).bit_length()
        if self.max_columns is not None and min_columns > self.max_columns:
            raise ValueError(
                f"That would make {n_classes:,} classes, and max_columns={self.max_columns} can "
                f"tell only {2**self.max_columns:,} apart. Remove a class, or raise max_columns."
            )

    def _check_known(self, label: Label) -> None:
        labels = self.classes_.tolist()
        if label not in labels:
            raise ValueError(f"There is no class {label!r} among {labels[:20]}.")

    def _check_map(self, feature_map: FeatureMap) -> None:
        """Refuse the arguments that the map in use would override."""
        is_left_to_map = self.feature_map is not None and self.n_components == _DEFAULT_N_COMPONENTS
        if self.n_components != feature_map.n_components and not is_left_to_map:
            raise ValueError(
                f"n_components is {self.n_components}, but the feature map has "
                f"{feature_map.n_components} random features. Another number needs a new fit, with "
                "no feature_map."
            )
        if self.feature_map is not None and self.feature_map.joined(feature_map) is None:
            raise ValueError(
                "feature_map is not the map under which the earlier rows were learnt. "
                "Call fit to start afresh."
            )

    def _check_queries(self, X: TableLike, *, is_first_batch: bool = False) -> np.ndarray:
        # A first batch may yet be refused, so a throwaway estimator records its columns.
        estimator = BaseEstimator() if is_first_batch else self
        X = check_table(estimator, X, reset=is_first_batch)
        return numeric_table(X, needed_by=type(self).__name__, dense=True, allow_nan=True)

    def _entries_per_sample(self) -> int:
        return self.feature_map_.n_components

    def _scores(self, X: np.ndarray) -> np.ndarray:
        has_rows = self.class_count_ > 0
        if not has_rows.any():
            raise NotFittedError("Every class has left. Call partial_fit before you predict.")
        learnt_scores = self._solution.scores(self.feature_map_.transform(X))
        score_without_rows = learnt_scores.min(axis=1, keepdims=True) - _NO_ROWS_PENALTY
        scores = np.repeat(score_without_rows, len(self.classes_), axis=1)
        scores[:, has_rows] = learnt_scores
        return scores

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(migrated(state))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_solution")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
