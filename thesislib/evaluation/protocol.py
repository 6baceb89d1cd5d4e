"""What an experiment fixes apart from its methods and data: folds, seeds, settings and metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from thesislib._parameters import check_choice, check_count, check_fraction
from thesislib.datasets.published import published
from thesislib.evaluation.data import Problem, as_problems
from thesislib.evaluation.splits import Split, group_folds, shuffled_folds, unshuffled_folds
from thesislib.multiclass import ECOCClassifier

THESIS_SETS = (
    *("balance", "thyroid", "iris", "car", "vehicle", "glass", "dermatology"),
    *("segment", "ecoli", "zoo", "mfeat-mor", "pendigits", "optdigits"),
)


class Fold(NamedTuple):
    """``seeds`` holds values for the parameters of those names that a method has left at None."""

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray
    seeds: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How methods are tested. :func:`get_protocol` makes one, and takes these as keywords.

    Attributes
    ----------
    datasets : list of str
        The bundled data sets that the source uses.
    folds, repeats : int
        Stratified cross-validation, so many times over.
    seed : int
        Shuffles the folds, and gives each its own value for every ``random_state`` left at None.
    shuffle : bool
        False deals each class's rows to the folds in the order of the file.
    given_split : {"ignore", "train", "holdout"}
        For data whose makers marked test rows: cross-validate on all rows, cross-validate on the
        training part, or train on that part and test on the other.
    most_queries : int or None
        Test on at most so many rows of each fold, evenly spaced.
    metric : str, function, or a list or dict of them
        As for :func:`evaluate`.
    significance : list of float
        The levels at which prediction sets are measured.
    base_learner : binary classifier or None
        Replaces the one in ``methods``.
    """

    name: ClassVar[str] = "cv"
    # Whether a mean weights each fold by its test rows.
    pools_folds: ClassVar[bool] = False
    _published_tables: ClassVar[dict[str, str]] = {}

    datasets: Sequence[str] = THESIS_SETS
    folds: int = 5
    repeats: int = 1
    seed: int = 0
    shuffle: bool = True
    given_split: str = "ignore"
    most_queries: int | None = None
    metric: Any = "accuracy"
    significance: Sequence[float] = (0.1,)
    base_learner: Any = None

    def __post_init__(self) -> None:
        check_count("folds", self.folds, 2)
        check_count("repeats", self.repeats)
        check_count("seed", self.seed, 0)
        check_choice("given_split", self.given_split, ("ignore", "train", "holdout"))
        if self.most_queries is not None:
            check_count("most_queries", self.most_queries)
        learner = self.base_learner
        if learner is not None and (isinstance(learner, type) or not hasattr(learner, "fit")):
            raise TypeError(f"base_learner must be a binary classifier object, got {learner!r}.")
        self._as_list("datasets")
        for level in self._as_list("significance"):
            check_fraction("significance", level, closed=True)

    def _as_list(self, name: str) -> list[Any]:
        given = getattr(self, name)
        items = [given] if np.isscalar(given) else list(given)
        object.__setattr__(self, name, items)
        return items

    def _learner(self, default: Any = None) -> Any:
        return default if self.base_learner is None else clone(self.base_learner)

    @property
    def methods(self) -> dict[str, Any]:
        """The source's methods under their published names, as new, unfitted estimators."""
        return {"ECOC, default": self.with_decoder("auto")}

    def with_decoder(self, decoder: Any) -> ECOCClassifier:
        """Return a method that reads this protocol's trained columns by another decoder."""
        return ECOCClassifier(self._learner(), decoder=decoder)

    def published(self, metric: str | None = None) -> pd.DataFrame:
        """Return the source's values for its own protocol, laid out as :meth:`Result.table`."""
        if not self._published_tables:
            raise ValueError(f"The protocol {self.name!r} has no published values.")
        metric = metric or next(iter(self._published_tables))
        check_choice("published metric", metric, self._published_tables)
        cells = published().set_index("table").loc[self._published_tables[metric]]
        rows = ["dataset", "setting"] if self.name in ("3", "5") else ["dataset"]
        return cells.pivot_table("value", rows, "method", sort=False)

    # The rest serves evaluate(), and is no part of the stable API.

    def parameters(self) -> dict[str, Any]:
        return {"name": self.name} | {item.name: getattr(self, item.name) for item in fields(self)}

    def load(self, datasets: Any, groups: Any = None) -> dict[str, Problem]:
        problems = as_problems(datasets, groups)
        if self.given_split == "train":
            return {name: problem.training_part() for name, problem in problems.items()}
        return problems

    def settings(self, estimator: Any) -> dict[str, Any]:
        """Return the variants of a method to fit, by their labels. "" stands for all settings."""
        return {"": estimator}

    def repeats_of(self, estimator: Any) -> int:
        return self.repeats

    def seeds(self, repeat: int, fold: int) -> dict[str, Any]:
        return {"random_state": self.seed + repeat * self.folds + fold}

    def _splits(self, data: Problem, repeat: int) -> list[Split]:
        if data.groups is not None:
            seed = int(np.random.default_rng([self.seed, repeat]).integers(2**31))
            return group_folds(data.y, data.groups, self.folds, seed if self.shuffle else None)
        if self.given_split == "holdout" and data.is_test is not None:
            return [(np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test))]
        if self.shuffle:
            return list(shuffled_folds(data.y, self.folds, self.seed, repeat))
        return unshuffled_folds(data.y, self.folds)

    def split(self, data: Problem) -> Iterator[Fold]:
        for repeat in range(self.repeats):
            for number, (train, test) in enumerate(self._splits(data, repeat)):
                step = -(-len(test) // (self.most_queries or len(test)))
                yield Fold(repeat, number, train, test[::step], self.seeds(repeat, number))
