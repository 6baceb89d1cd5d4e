"""What the model has learnt: its first rows as they are, and from then on only sums by class.

Sums are tied to a feature map, and a map needs rows to set its scales. So a memory starts as
:class:`HeldRows`, and becomes :class:`SummedRows` once it has enough. The two offer the same methods.
Both are immutable, so that a call which fails leaves the model as it was.

:mod:`thesislib.multiclass.online` defines the sums and the feature map.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from thesislib._internal.copies import row_keys
from thesislib.multiclass.online.features import FeatureMap
from thesislib.multiclass.online.hashes import RowHashes
from thesislib.multiclass.online.rescaling import carried_over, rescaled_map
from thesislib.multiclass.online.sums import ClassSums, Label, SumsByClass

# The rows are held until there are this many, which is enough to scale the feature map.
ROWS_TO_SCALE = 500
# A held row decays no further, since a weight of 0 would leave its class without a mean. The sums
# also hold squared weights, and the square of this one does not underflow.
_MIN_WEIGHT = np.finfo(float).tiny ** 0.5

Value = TypeVar("Value")


class ClassRows(NamedTuple):
    """Some rows of one class. A weight is 1 until it decays."""

    X: np.ndarray
    weights: np.ndarray


RowsByClass: TypeAlias = dict[Label, ClassRows]


def not_learnt_error(label: Label) -> ValueError:
    return ValueError(
        f"Some of these rows were not learnt as the class {label!r}, or are forgotten "
        "already. The model is unchanged."
    )


def _merged(first: SumsByClass, second: SumsByClass) -> SumsByClass:
    in_both = {label: first[label].merged(second[label]) for label in first if label in second}
    return first | second | in_both


def _without_class(by_class: dict[Label, Value], label: Label) -> dict[Label, Value]:
    return {key: value for key, value in by_class.items() if key != label}


def _without_rows(
    sums: SumsByClass, label: Label, X: np.ndarray, feature_map: FeatureMap
) -> SumsByClass:
    """Subtract rows from a class's sums. The class leaves with its last row."""
    if len(X) == 0:
        return sums
    rest = sums[label].without_rows(X, feature_map) if label in sums else None
    if rest is None:
        raise not_learnt_error(label)
    if rest.n_samples == 0:
        return _without_class(sums, label)
    return sums | {label: rest}


@dataclass(frozen=True, eq=False)
class SummedRows:
    """The sums of each class under a feature map.

    Sums that were *carried* over a re-scaling of the map are approximate. They are kept apart from
    the *recent* ones, so that their error leaves with their rows.
    """

    feature_map: FeatureMap
    recent: SumsByClass
    carried: SumsByClass = field(default_factory=dict)

    @property
    def unscaled_map(self) -> FeatureMap:
        return self.feature_map.unscaled()

    @property
    def sums(self) -> SumsByClass:
        """The carried and recent sums together. A class that has both gets a new Gram matrix."""
        return _merged(self.carried, self.recent)

    def _parts(self) -> list[tuple[Label, ClassSums]]:
        """List the carried and the recent sums without adding them up, so a label may occur twice."""
        return [*self.carried.items(), *self.recent.items()]

    def summed(self) -> "SummedRows":
        return self

    def counts(self) -> dict[Label, int]:
        """The number of rows in each class that has any."""
        counts: Counter[Label] = Counter()
        for label, part in self._parts():
            counts[label] += part.n_samples
        return counts

    def has_decayed(self, label: Label) -> bool:
        parts = [part for key, part in self._parts() if key == label]
        return any(part.faded_weight != part.n_samples for part in parts)

    def faded(self, decay: float) -> "SummedRows":
        """Multiply the weight of every row by ``decay``."""
        if decay == 1:
            return self
        # Decayed rows cannot be forgotten, so the carried ones need not stay apart.
        faded = {label: sums.faded(decay) for label, sums in self.sums.items()}
        return SummedRows(self.feature_map, faded)

    def scaled_for(self, X: np.ndarray) -> "SummedRows":
        """Return the memory with a feature map that suits the rows X too. They are not yet added."""
        settled = self.feature_map.settled(X)
        rescaled = rescaled_map(settled, [part for _, part in self._parts()], X)
        if rescaled is None:
            return replace(self, feature_map=settled)
        return SummedRows(rescaled, recent={}, carried=carried_over(self.sums, settled, rescaled))

    def with_rows(self, batch: RowsByClass, *, keep_hashes: bool) -> "SummedRows":
        recent = dict(self.recent)
        for label, (X, weights) in batch.items():
            if label not in recent:
                recent[label] = ClassSums.empty(self.feature_map.n_components)
            recent[label] = recent[label].with_rows(
                X, weights, self.feature_map, keep_hashes=keep_hashes
            )
        return replace(self, recent=recent)

    def without_rows(self, label: Label, X: np.ndarray) -> "SummedRows":
        """Subtract each row from the sums that hold it, and from the carried ones if both do."""
        is_carried = np.zeros(len(X), dtype=bool)
        if label in self.carried:
            _, is_carried = self.carried[label].hashes.removed(row_keys(X))
        recent = _without_rows(self.recent, label, X[~is_carried], self.feature_map)
        carried = _without_rows(self.carried, label, X[is_carried], self.feature_map)
        return SummedRows(self.feature_map, recent, carried)

    def without_class(self, label: Label) -> "SummedRows":
        recent = _without_class(self.recent, label)
        carried = _without_class(self.carried, label)
        return SummedRows(self.feature_map, recent, carried)

    def merged(self, other: "SummedRows", feature_map: FeatureMap) -> "SummedRows":
        """Add the sums of both. ``feature_map`` is their two maps, joined."""
        recent = _merged(self.recent, other.recent)
        carried = _merged(self.carried, other.carried)
        return SummedRows(feature_map, recent, carried)


@dataclass(frozen=True, eq=False)
class HeldRows:
    """The first rows, as they are.

    The map and the sums are derived on first use. So they depend on the present rows alone, and not
    on their order of arrival.
    """

    unscaled_map: FeatureMap
    rows: RowsByClass
    # Whether the sums will need hashes, which they do not under decay.
    keep_hashes: bool = True

    @cached_property
    def feature_map(self) -> FeatureMap:
        if not self.rows:
            return self.unscaled_map
        return self.unscaled_map.fitted(np.vstack([rows.X for rows in self.rows.values()]))

    @cached_property
    def sums(self) -> SumsByClass:
        empty = SummedRows(self.feature_map, recent={})
        return empty.with_rows(self.rows, keep_hashes=self.keep_hashes).sums

    def summed(self) -> SummedRows:
        return SummedRows(self.feature_map, self.sums)

    def counts(self) -> dict[Label, int]:
        return {label: len(rows.X) for label, rows in self.rows.items()}

    def has_decayed(self, label: Label) -> bool:
        return bool((self.rows[label].weights != 1).any())

    def faded(self, decay: float) -> "HeldRows":
        faded = {
            label: ClassRows(X, np.maximum(decay * weights, _MIN_WEIGHT))
            for label, (X, weights) in self.rows.items()
        }
        return replace(self, rows=faded)

    def scaled_for(self, X: np.ndarray) -> "HeldRows":
        """Return this memory unchanged, since its map is derived from the held rows."""
        return self

    def with_rows(self, batch: RowsByClass, *, keep_hashes: bool) -> "Memory":
        """Hold these rows too, or turn all into sums if that makes ``ROWS_TO_SCALE`` or more."""
        rows = dict(self.rows)
        for label, (X, weights) in batch.items():
            if label in rows:
                X = np.vstack([rows[label].X, X])
                weights = np.append(rows[label].weights, weights)
            rows[label] = ClassRows(X, weights)
        held = HeldRows(self.unscaled_map, rows, keep_hashes)
        if sum(held.counts().values()) < ROWS_TO_SCALE:
            return held
        return held.summed()

    def without_rows(self, label: Label, X: np.ndarray) -> "HeldRows":
        held = self.rows[label]
        # Each row to forget must be matched by a held row of its own.
        to_forget = RowHashes().added(row_keys(X))
        unmatched, is_leaving = to_forget.removed(row_keys(held.X))
        if len(unmatched) > 0:
            raise not_learnt_error(label)
        if is_leaving.all():
            return self.without_class(label)
        rest = ClassRows(held.X[~is_leaving], held.weights[~is_leaving])
        return replace(self, rows=self.rows | {label: rest})

    def without_class(self, label: Label) -> "HeldRows":
        return replace(self, rows=_without_class(self.rows, label))


Memory: TypeAlias = HeldRows | SummedRows
