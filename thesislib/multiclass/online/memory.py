"""What the model has learnt: its first rows as they are, and from then on only sums.

Both forms are immutable, so that a call which fails leaves the model as it was.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from thesislib._row_keys import row_keys
from thesislib.multiclass.online.features import FeatureMap
from thesislib.multiclass.online.hashes import is_among
from thesislib.multiclass.online.rescaling import carried_over, rescaled_map
from thesislib.multiclass.online.sums import ClassSums

# The rows are held until there are this many, which is enough to scale the feature map.
ROWS_TO_SCALE = 200


class Rows(NamedTuple):
    """Some rows of one class."""

    X: np.ndarray
    weights: np.ndarray


def not_learnt(label: Any) -> ValueError:
    return ValueError(
        f"Some of these rows were not learnt as the class {label!r}, or are forgotten "
        "already. The model is unchanged."
    )


@dataclass(frozen=True, eq=False)
class SummedRows:
    feature_map: FeatureMap
    sums: dict[Any, ClassSums]

    @property
    def unscaled_map(self) -> FeatureMap:
        return self.feature_map.unscaled()

    def counts(self) -> dict[Any, int]:
        return {label: one.n_samples for label, one in self.sums.items()}

    def has_decayed(self, label: Any) -> bool:
        one = self.sums[label]
        return one.fade * one.weight != one.n_samples

    def faded(self, decay: float) -> "SummedRows":
        return replace(self, sums={label: one.faded(decay) for label, one in self.sums.items()})

    def scaled_for(self, X: np.ndarray) -> "SummedRows":
        """Make the feature map fit these rows too, before they are added."""
        settled = self.feature_map.settled(X)
        if (rescaled := rescaled_map(settled, self.sums, X)) is None:
            return SummedRows(settled, self.sums)
        return SummedRows(rescaled, carried_over(self.sums, settled, rescaled))

    def with_rows(self, batch: dict[Any, Rows], *, keep_hashes: bool) -> "SummedRows":
        sums = dict(self.sums)
        for label, (X, weights) in batch.items():
            earlier = sums.get(label) or ClassSums.empty(len(self.feature_map.offsets))
            sums[label] = earlier.with_rows(X, weights, self.feature_map, keep_hashes=keep_hashes)
        return replace(self, sums=sums)

    def without_rows(self, label: Any, X: np.ndarray) -> "SummedRows":
        if (rest := self.sums[label].without_rows(X, self.feature_map)) is None:
            raise not_learnt(label)
        if rest.n_samples == 0:
            return self.without_class(label)
        return replace(self, sums=self.sums | {label: rest})

    def without_class(self, label: Any) -> "SummedRows":
        return replace(self, sums={k: one for k, one in self.sums.items() if k != label})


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
    def sums(self) -> dict[Any, ClassSums]:
        empty = SummedRows(self.feature_map, {})
        return empty.with_rows(self.rows, keep_hashes=self.keep_hashes).sums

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
        return SummedRows(held.feature_map, held.sums)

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
        return replace(self, rows={k: one for k, one in self.rows.items() if k != label})


Memory = HeldRows | SummedRows
