"""What the model has learnt: its first rows as they are, and from then on only sums.

Both forms are immutable, so that a call which fails leaves the model as it was.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thesislib._row_keys import row_keys
from thesislib.multiclass.online.features import FeatureMap
from thesislib.multiclass.online.hashes import is_among
from thesislib.multiclass.online.rescaling import carried_over, rescaled_map
from thesislib.multiclass.online.sums import ClassSums

# The rows are held until there are this many, which is enough to scale the feature map.
ROWS_TO_SCALE = 500

Sums = dict[Any, ClassSums]


class Rows(NamedTuple):
    """Some rows of one class."""

    X: np.ndarray
    weights: np.ndarray


def not_learnt(label: Any) -> ValueError:
    return ValueError(
        f"Some of these rows were not learnt as the class {label!r}, or are forgotten "
        "already. The model is unchanged."
    )


def _merged(first: Sums, second: Sums) -> Sums:
    shared = {label: first[label].merged(second[label]) for label in first if label in second}
    return first | second | shared


def _dropped(by_class: dict[Any, Any], label: Any) -> dict[Any, Any]:
    return {other: one for other, one in by_class.items() if other != label}


def _forgotten(sums: Sums, label: Any, X: np.ndarray, feature_map: FeatureMap) -> Sums:
    if len(X) == 0:
        return sums
    if label not in sums or (rest := sums[label].without_rows(X, feature_map)) is None:
        raise not_learnt(label)
    return sums | {label: rest} if rest.n_samples else _dropped(sums, label)


@dataclass(frozen=True, eq=False)
class SummedRows:
    """Sums from before a re-scaling are kept apart, so that their error leaves with their rows."""

    feature_map: FeatureMap
    recent: Sums
    carried: Sums = field(default_factory=dict)

    @property
    def unscaled_map(self) -> FeatureMap:
        return self.feature_map.unscaled()

    @property
    def sums(self) -> Sums:
        return _merged(self.carried, self.recent)

    def _parts(self) -> list[tuple[Any, ClassSums]]:
        return [*self.carried.items(), *self.recent.items()]

    def summed(self) -> "SummedRows":
        return self

    def counts(self) -> dict[Any, int]:
        counts: dict[Any, int] = {}
        for label, one in self._parts():
            counts[label] = counts.get(label, 0) + one.n_samples
        return counts

    def has_decayed(self, label: Any) -> bool:
        parts = [one for other, one in self._parts() if other == label]
        return any(one.fade * one.weight != one.n_samples for one in parts)

    def faded(self, decay: float) -> "SummedRows":
        if decay == 1:
            return self
        # Decayed rows cannot be forgotten, so the carried ones need not stay apart.
        faded = {label: one.faded(decay) for label, one in self.sums.items()}
        return SummedRows(self.feature_map, faded)

    def scaled_for(self, X: np.ndarray) -> "SummedRows":
        """Make the feature map fit these rows too, before they are added."""
        settled = self.feature_map.settled(X)
        rescaled = rescaled_map(settled, [one for _, one in self._parts()], X)
        if rescaled is None:
            return replace(self, feature_map=settled)
        return SummedRows(rescaled, {}, carried_over(self.sums, settled, rescaled))

    def with_rows(self, batch: dict[Any, Rows], *, keep_hashes: bool) -> "SummedRows":
        sums = dict(self.recent)
        for label, (X, weights) in batch.items():
            earlier = sums.get(label) or ClassSums.empty(len(self.feature_map.offsets))
            sums[label] = earlier.with_rows(X, weights, self.feature_map, keep_hashes=keep_hashes)
        return replace(self, recent=sums)

    def without_rows(self, label: Any, X: np.ndarray) -> "SummedRows":
        is_carried = np.zeros(len(X), dtype=bool)
        if label in self.carried:
            keys = row_keys(X)
            _, others = self.carried[label].hashes.removed(keys)
            is_carried = ~is_among(keys, others)
        recent = _forgotten(self.recent, label, X[~is_carried], self.feature_map)
        carried = _forgotten(self.carried, label, X[is_carried], self.feature_map)
        return SummedRows(self.feature_map, recent, carried)

    def without_class(self, label: Any) -> "SummedRows":
        recent = _dropped(self.recent, label)
        return SummedRows(self.feature_map, recent, _dropped(self.carried, label))

    def merged(self, other: "SummedRows", feature_map: FeatureMap) -> "SummedRows":
        recent = _merged(self.recent, other.recent)
        return SummedRows(feature_map, recent, _merged(self.carried, other.carried))


@dataclass(frozen=True, eq=False)
class HeldRows:
    """The map and the sums are derived on first use, and so depend on the present rows alone."""

    unscaled_map: FeatureMap
    rows: dict[Any, Rows]
    keep_hashes: bool = True

    @cached_property
    def feature_map(self) -> FeatureMap:
        if not self.rows:
            return self.unscaled_map
        return self.unscaled_map.fitted(np.vstack([one.X for one in self.rows.values()]))

    @cached_property
    def sums(self) -> Sums:
        empty = SummedRows(self.feature_map, {})
        return empty.with_rows(self.rows, keep_hashes=self.keep_hashes).sums

    def summed(self) -> SummedRows:
        return SummedRows(self.feature_map, self.sums)

    def counts(self) -> dict[Any, int]:
        return {label: len(one.X) for label, one in self.rows.items()}

    def has_decayed(self, label: Any) -> bool:
        return bool((self.rows[label].weights != 1).any())

    def faded(self, decay: float) -> "HeldRows":
        rows = {}
        for label, (X, weights) in self.rows.items():
            # A weight of zero would leave a class without a mean.
            rows[label] = Rows(X, np.maximum(decay * weights, np.finfo(float).tiny ** 0.5))
        return replace(self, rows=rows)

    def scaled_for(self, X: np.ndarray) -> "HeldRows":
        """The map follows the held rows of its own accord."""
        return self

    def with_rows(self, batch: dict[Any, Rows], *, keep_hashes: bool) -> "HeldRows | SummedRows":
        rows = dict(self.rows)
        for label, added in batch.items():
            earlier = rows.get(label)
            if earlier is not None:
                added = Rows(np.vstack([earlier.X, added.X]), np.r_[earlier.weights, added.weights])
            rows[label] = added
        held = HeldRows(self.unscaled_map, rows, keep_hashes)
        if sum(held.counts().values()) < ROWS_TO_SCALE:
            return held
        return held.summed()

    def without_rows(self, label: Any, X: np.ndarray) -> "HeldRows":
        held = self.rows[label]
        leaving = is_among(row_keys(held.X), row_keys(X))
        if leaving.sum() < len(X):
            raise not_learnt(label)
        if leaving.all():
            return self.without_class(label)
        rest = Rows(held.X[~leaving], held.weights[~leaving])
        return replace(self, rows=self.rows | {label: rest})

    def without_class(self, label: Any) -> "HeldRows":
        return replace(self, rows=_dropped(self.rows, label))


Memory = HeldRows | SummedRows
