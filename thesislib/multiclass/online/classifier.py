"""The estimator."""

import warnings
from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from thesislib._inputs import check_table, distinct_labels, numeric_table, plain_labels
from thesislib._parameters import check_choice, check_count, check_fraction, check_positive
from thesislib.multiclass.online.calibration import MIN_INVERSE_TEMPERATURE
from thesislib.multiclass.online.features import FeatureMap
from thesislib.multiclass.online.memory import HeldRows, Memory, Rows, SummedRows, not_learnt
from thesislib.multiclass.online.migration import migrated
from thesislib.multiclass.online.solution import Solution
from thesislib.multiclass.prediction import ScoringClassifier

# The default number of random features.
_N_COMPONENTS = 1000
# A class with no rows trails by this score, which is a probability of 0 at any temperature.
_NO_ROWS_PENALTY = 1000 / MIN_INVERSE_TEMPERATURE


class OnlineECOCClassifier(ScoringClassifier):
    """Learn from a stream in which rows and whole classes arrive and leave.

    Each column of the code is a ridge regression on random features. That needs only some sums of
    each class's rows, so the code can change with the classes. The ridge and the calibration come
    from the sums too. X is dense and numeric. It may be unscaled, and may hold NaN.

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
        Zeros for a class that has no rows.
    feature_map_ : object
        Pass it as ``feature_map`` to models that are to be merged.
    ridge_ : float
        The penalty in use. Under "auto" it is NaN until two classes have rows.
    inverse_temperature_ : float
        The factor on the scores in ``predict_proba``.

    References
    ----------
    Zhuang, Weng, Wei, Xie, Toh and Lin (2022), "ACIL: analytic class-incremental learning with
    absolute memorization and privacy protection", arXiv:2205.14922.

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
    >>> model.remove_class(1).classes_.tolist()
    [0, 2]
    """

    def __init__(
        self,
        n_components: int = _N_COMPONENTS,
        *,
        max_columns: int | None = None,
        ridge: float | str = "auto",
        decay: float = 1.0,
        max_classes: int = 250,
        feature_map: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.max_columns = max_columns
        self.ridge = ridge
        self.decay = decay
        self.max_classes = max_classes
        self.feature_map = feature_map
        self.random_state = random_state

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

    def _check_classes(self, labels: set[Any]) -> None:
        if len({isinstance(label, str) for label in labels}) > 1:
            raise ValueError("Some labels are text and others are not. Keep to one kind.")
        if len(labels) > self.max_classes:
            raise ValueError(
                f"That would make {len(labels):,} classes, and max_classes is {self.max_classes:,}. "
                "Remove a class, or raise max_classes: each takes 4 * n_components**2 bytes."
            )
        if self.max_columns is not None and (len(labels) - 1).bit_length() > self.max_columns:
            raise ValueError(
                f"That would make {len(labels):,} classes, and max_columns={self.max_columns} can "
                f"tell only {2**self.max_columns:,} apart. Remove a class, or raise max_columns."
            )

    def _check_queries(self, X: Any, is_first: bool = False) -> np.ndarray:
        # The columns of a first batch are only recorded once it has been accepted.
        X = check_table(BaseEstimator() if is_first else self, X, reset=is_first)
        return numeric_table(X, type(self).__name__, dense=True, allow_nan=True)

    def _check_map(self, feature_map: FeatureMap) -> None:
        """Refuse the arguments that the map in use would override."""
        size = len(feature_map.offsets)
        is_left_to_map = self.feature_map is not None and self.n_components == _N_COMPONENTS
        if self.n_components != size and not is_left_to_map:
            raise ValueError(
                f"n_components is {self.n_components}, but the feature map has {size} random "
                "features. Another number needs a new fit, with no feature_map."
            )
        if self.feature_map is not None and self.feature_map.joined(feature_map) is None:
            raise ValueError(
                "feature_map is not the map under which the earlier rows were learnt. "
                "Call fit to start afresh."
            )

    def _empty_memory(self, n_features: int, seed: int) -> Memory:
        if self.feature_map is None:
            rng = np.random.RandomState(seed)
            return HeldRows(FeatureMap.draw(n_features, self.n_components, rng), {})
        if (width := len(self.feature_map.centre)) != n_features:
            raise ValueError(f"X has {n_features} features, but feature_map takes {width}.")
        return SummedRows(self.feature_map, {})

    def _ready_for(self, memory: Memory, X: np.ndarray) -> Memory:
        """Fade the earlier rows, and fit the map to the new ones unless it was given."""
        if self.feature_map is None:
            self._check_map(memory.unscaled_map)
            return memory.faded(self.decay).scaled_for(X)
        feature_map = memory.feature_map
        self._check_map(feature_map)
        if len(unused := np.flatnonzero(feature_map.settled(X).scale != feature_map.scale)):
            warnings.warn(
                f"The features at {unused[:10].tolist()} were constant in the rows that feature_map "
                "was made from, so they are ignored. Make it from more varied rows.",
                stacklevel=4,
            )
        return memory.summed().faded(self.decay)

    def _keep(self, memory: Memory, declared: frozenset[Any], seed: int) -> Self:
        counts = memory.counts()
        if not counts and self.feature_map is None:
            # The scales are all that is left of the rows, so they go too.
            memory = HeldRows(memory.unscaled_map, {})
        labels = sorted({*counts, *declared})
        self._solution = Solution(memory, self.ridge, self.max_columns, seed)
        self._declared = declared
        self.classes_ = np.array(labels)
        self.class_count_ = np.array([counts.get(label, 0) for label in labels], dtype=int)
        return self

    def _learn(self, table: Any, y: Any, classes: Any, reset: bool) -> Self:
        self._check_parameters()
        X = self._check_queries(table, reset)
        batch = _by_class(X, y)
        declared = _declared_classes(classes, batch)
        if reset:
            seed = check_random_state(self.random_state or 0).randint(2**31 - 1)
            memory = self._empty_memory(X.shape[1], seed)
        else:
            seed, memory = self._solution.seed, self._solution.memory
            declared |= self._declared
        self._check_classes({*memory.counts(), *batch, *declared})
        memory = self._ready_for(memory, X).with_rows(batch, keep_hashes=self.decay == 1)
        if reset:
            check_table(self, table, reset=True)
        return self._keep(memory, declared, seed)

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and learn these rows."""
        return self._learn(X, y, classes=None, reset=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn these rows too. They may be of new classes, or of a single one.

        ``classes`` is optional, and must include every label in ``y``. ``classes_`` holds them all
        from now on. One that has no rows gets a probability of 0.
        """
        return self._learn(X, y, classes, reset=not self.__sklearn_is_fitted__())

    def _check_known(self, label: Any) -> None:
        if label not in (labels := self.classes_.tolist()):
            raise ValueError(f"There is no class {label!r} among {labels[:20]}.")

    def forget(self, X: Any, y: Any) -> Self:
        """Unlearn rows that were learnt with these labels. Any other row is refused.

        A class leaves with its last row, unless it was given as one of ``classes``.
        """
        check_is_fitted(self)
        memory = self._solution.memory
        for label, rows in _by_class(self._check_queries(X), y).items():
            self._check_known(label)
            if label not in memory.counts():
                raise not_learnt(label)
            if self.decay < 1 or memory.has_decayed(label):
                raise ValueError(
                    "Under decay, a row's weight depends on its age, which is not kept. "
                    "So forget needs decay=1. remove_class works with any decay."
                )
            memory = memory.without_rows(label, rows.X)
        return self._keep(memory, self._declared, self._solution.seed)

    def remove_class(self, label: Any) -> Self:
        """Unlearn a whole class, and take it from ``classes_``. That needs none of its rows."""
        check_is_fitted(self)
        self._check_known(label)
        memory = self._solution.memory.without_class(label)
        return self._keep(memory, self._declared - {label}, self._solution.seed)

    def merge(self, other: "OnlineECOCClassifier") -> Self:
        """Take in all that a model with the same feature map has learnt. ``other`` is unchanged."""
        if not isinstance(other, OnlineECOCClassifier):
            raise TypeError(f"Only an OnlineECOCClassifier can be merged, not {other!r}.")
        check_is_fitted(self)
        check_is_fitted(other)
        names = [list(getattr(one, "feature_names_in_", ())) for one in (self, other)]
        if all(names) and names[0] != names[1]:
            raise ValueError("The two models were fitted on other columns, or in another order.")
        if (feature_map := self.feature_map_.joined(other.feature_map_)) is None:
            raise ValueError(
                "The two models have different feature maps. Fit one model on a sample, and give "
                "its feature_map_ to every part: OnlineECOCClassifier(feature_map=...)."
            )
        ours = self._solution.memory.summed()
        theirs = other._solution.memory.summed()  # noqa: SLF001 - of this very class
        declared = self._declared | other._declared  # noqa: SLF001
        self._check_classes({*ours.counts(), *theirs.counts(), *declared})
        return self._keep(ours.merged(theirs, feature_map), declared, self._solution.seed)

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
        code = np.zeros((len(self.classes_), self._solution.code.shape[1]), dtype=np.int8)
        code[self.class_count_ > 0] = self._solution.code
        return code

    def _cells_per_sample(self) -> int:
        return len(self.feature_map_.offsets)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        if not self.class_count_.any():
            raise NotFittedError("Every class has left. Call partial_fit before you predict.")
        learnt = self._solution.scores(self.feature_map_.transform(X))
        lowest = learnt.min(axis=1, keepdims=True) - _NO_ROWS_PENALTY
        scores = np.repeat(lowest, len(self.classes_), axis=1)
        scores[:, self.class_count_ > 0] = learnt
        return scores

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrated(state))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_solution")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _by_class(X: np.ndarray, y: Any) -> dict[Any, Rows]:
    labels, positions = distinct_labels(X, y)
    order = np.argsort(positions, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(positions))[:-1])
    return {
        label: Rows(X[rows], np.ones(len(rows)))
        for label, rows in zip(plain_labels(labels), members, strict=True)
    }


def _declared_classes(classes: Any, labels: Iterable[Any]) -> frozenset[Any]:
    if classes is None:
        return frozenset()
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise ValueError(f"classes must be a list of labels, got {classes!r}.")
    declared = frozenset(one.item() if isinstance(one, np.generic) else one for one in classes)
    if not all(isinstance(one, str) or _is_whole(one) for one in declared):
        raise ValueError(f"classes must hold text or whole numbers, got {classes!r}.")
    if outside := [label for label in labels if label not in declared]:
        raise ValueError(f"y has labels that are not in classes: {outside[:20]}.")
    return declared


def _is_whole(label: Any) -> bool:
    return isinstance(label, Real) and label % 1 == 0
