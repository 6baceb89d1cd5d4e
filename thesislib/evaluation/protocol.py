"""What an experiment fixes apart from its methods and data: folds, seeds, settings and metric.

A protocol's *source* is the publication that it follows: the thesis, or Zhang and Wu's paper. A
*column* of a method is the binary classifier of one column of its code.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from thesislib._internal.arrays import evenly_spaced
from thesislib._internal.parameters import check_choice, check_count, check_fraction
from thesislib._internal.typing import Classifier, Split
from thesislib.codes import Code
from thesislib.datasets import published
from thesislib.decoders import Decoder
from thesislib.evaluation.data import (
    Datasets,
    Groups,
    GroupsLike,
    PreparedData,
    name_datasets,
    prepare,
)
from thesislib.evaluation.metrics import Metrics
from thesislib.evaluation.splits import group_folds, shuffled_folds, unshuffled_folds
from thesislib.multiclass import ECOCClassifier

# The UCI sets of Table 3.1 of the thesis.
THESIS_SETS = (
    "balance", "thyroid", "iris", "car", "vehicle", "glass", "dermatology",
    "segment", "ecoli", "zoo", "mfeat-mor", "pendigits", "optdigits",
)  # fmt: skip

# Values for the parameters of these names, wherever a method has left them at None.
Seeds: TypeAlias = dict[str, Any]


class Fold(NamedTuple):
    """One split of a data set: which it is, the positions of its rows, and the seeds for a method.

    ``source_rows`` has the positions of the rows that a method gets from each source.
    """

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray
    seeds: Seeds
    source_rows: list[np.ndarray]

    @property
    def random_state(self) -> int:
        return self.seeds["random_state"]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How methods are tested. :func:`get_protocol` makes one, and takes these as keywords.

    Attributes
    ----------
    datasets : list of str
        The bundled data sets that the source uses.
    folds, repeats : int
        The number of stratified folds, and how often the whole cross-validation is repeated.
    seed : int
        Shuffles the folds, and gives each its own value for every ``random_state`` left at None.
    shuffle : bool
        False deals each class's rows to the folds in the order of the file.
    given_split : {"ignore", "train", "holdout"}
        For data whose makers marked test rows: cross-validate on all rows, cross-validate on the
        training part, or train on that part and test on the other.
    most_queries : int or None
        Test on at most this many rows of each fold, evenly spaced.
    metric : str, function, or a list or dict of them
        What is measured in each fold, such as "accuracy". :func:`evaluate` lists the choices.
    significance : list of float
        The levels at which prediction sets are measured.
    base_learner : binary classifier or None
        Replaces the base learner of the protocol's own ``methods``.
    change_fold : function or None
        For a control of your own. It is called as ``change_fold(fold)``, and returns a fold to use
        in its place, or None to leave it out. A fold is a named tuple with a ``repeat``, a
        ``number``, the row positions ``train`` and ``test``, and ``source_rows``, a list of the
        row positions in each source. Change it with ``fold._replace``.
    """

    name: ClassVar[str] = "cv"
    # Whether a mean weights each fold by its test rows.
    pools_folds: ClassVar[bool] = False
    # The number of the source's table for each metric. It is empty if nothing was published.
    _published_tables: ClassVar[dict[str, str]] = {}
    # The keys that label a row of those tables.
    _published_rows: ClassVar[list[str]] = ["dataset"]
    # The one of its methods that lends its learner and decoder to another code.
    _plain_method: ClassVar[str] = "ECOC, default"
    _min_folds: ClassVar[int] = 2

    datasets: Sequence[str] = THESIS_SETS
    folds: int = 5
    repeats: int = 1
    seed: int = 0
    shuffle: bool = True
    given_split: str = "ignore"
    most_queries: int | None = None
    metric: Metrics = "accuracy"
    significance: Sequence[float] = (0.1,)
    base_learner: Classifier | None = None
    change_fold: Callable[[Fold], Fold | None] | None = None

    def __post_init__(self) -> None:
        check_count("folds", self.folds, self._min_folds)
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

    def _as_list(self, name: str) -> list:
        """Store an attribute as a list, even if one value was given, and return it."""
        given = getattr(self, name)
        items = [given] if np.isscalar(given) else list(given)
        object.__setattr__(self, name, items)
        return items

    def _learner(self, default: Classifier | None = None) -> Classifier | None:
        return default if self.base_learner is None else clone(self.base_learner)

    @property
    def methods(self) -> dict[str, Classifier]:
        """The source's methods under their published names, as new, unfitted estimators."""
        return {"ECOC, default": self.with_decoder("auto")}

    def with_decoder(self, decoder: str | Decoder) -> ECOCClassifier:
        """Return a method that reads this protocol's trained columns by another decoder."""
        return ECOCClassifier(self._learner(), decoder=decoder)

    def with_code(self, code: str | Code | ArrayLike) -> Classifier:
        """Return a method with this protocol's learner and decoder, under another code or matrix.

        It differs in nothing else from eECOC in "3", Unweighted in "4", MCCD in "5", Bunching.HDA.Pr
        in "6" and "7", and 1vs1 in "9".
        """
        return self.methods[self._plain_method].set_params(code=code)

    def published(self, metric: str | None = None) -> pd.DataFrame:
        """Return the source's values for its own protocol, laid out as :meth:`Result.table`."""
        if not self._published_tables:
            raise ValueError(f"The protocol {self.name!r} has no published values.")
        metric = metric or next(iter(self._published_tables))
        check_choice("published metric", metric, self._published_tables)
        cells = published().set_index("table").loc[self._published_tables[metric]]
        return cells.pivot_table("value", index=self._published_rows, columns="method", sort=False)

    # The rest serves evaluate(), and is no part of the stable API.

    def parameters(self) -> dict[str, object]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"name": self.name} | values

    def load(self, datasets: Datasets, groups: Groups = None) -> dict[str, PreparedData]:
        """Return each data set by name, with the rows that this protocol uses."""
        return {
            name: self._prepare(name, data, own_groups)
            for name, data, own_groups in name_datasets(datasets, groups)
        }

    def _prepare(self, name: str, data: object, groups: GroupsLike) -> PreparedData:
        prepared = prepare(name, data, groups)
        return prepared.training_part() if self.given_split == "train" else prepared

    @property
    def test_to_train(self) -> float:
        """The term by which the corrected t-test allows for the rows that folds have in common."""
        return 1 / (self.folds - 1)

    def settings(self, estimator: Classifier) -> dict[str, Classifier]:
        """Return a copy of a method for each *setting* that the protocol tries, such as "ridge=10".

        A method that the protocol does not vary has the one setting "".
        """
        return {"": estimator}

    def repeats_of(self, estimator: Classifier) -> int:
        return self.repeats

    def seeds(self, repeat: int, fold: int) -> Seeds:
        return {"random_state": self.seed + repeat * self.folds + fold}

    def _seed_of_repeat(self, repeat: int) -> int:
        return int(np.random.default_rng([self.seed, repeat]).integers(2**31))

    def _splits(self, data: PreparedData, repeat: int) -> list[Split]:
        if data.groups is not None:
            seed = self._seed_of_repeat(repeat) if self.shuffle else None
            return group_folds(data.y, data.groups, self.folds, seed)
        if self.given_split == "holdout" and data.is_test is not None:
            return [(np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test))]
        if self.shuffle:
            return list(shuffled_folds(data.y, self.folds, self.seed, repeat))
        return unshuffled_folds(data.y, self.folds)

    def _source_rows(self, data: PreparedData, repeat: int) -> list[np.ndarray]:
        return [np.arange(len(source.y)) for source in data.sources]

    def split(self, data: PreparedData) -> Iterator[Fold]:
        """Yield every fold of every repeat."""
        for repeat in range(self.repeats):
            source_rows = self._source_rows(data, repeat)
            for number, (train, test) in enumerate(self._splits(data, repeat)):
                if self.most_queries is not None:
                    test = test[evenly_spaced(len(test), self.most_queries)]
                fold = Fold(repeat, number, train, test, self.seeds(repeat, number), source_rows)
                changed = self.change_fold(fold) if self.change_fold else fold
                if changed is not None:
                    yield changed
