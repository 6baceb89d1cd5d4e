"""The published protocols of chapters 3, 4, 5 and 9."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from thesislib._parameters import check_choice, check_count, check_positive
from thesislib.codes import DenseCode
from thesislib.conformal import ConformalECOCClassifier, ConformalKNNClassifier, ConformalWrapper
from thesislib.decoders import HammingDecoder, LossDecoder, PerformanceDecoder
from thesislib.evaluation.methods import (
    EquidistantCode,
    ExhaustiveOrRandomCode,
    NestedFractionalClassifier,
    RedecodedClassifier,
)
from thesislib.evaluation.metrics import SET_METRICS, gives_p_values
from thesislib.evaluation.protocol import Protocol
from thesislib.learners import RidgeLogistic, StumpAdaBoost
from thesislib.multiclass import ECOCClassifier, ECOCOneClassifier, WOLCClassifier

GRAPH_METHODS = {
    "BGP.Cent": "graph-centroid",
    "BGP.Sing": "graph-single",
    "BGP.Comp": "graph-complete",
    "BGP.Aver": "graph-average",
}


def _ridge_parameters(estimator: Any) -> list[str]:
    """Name the ridge of each RidgeLogistic in a method, counting ECOCClassifier's default."""
    parts = {"": estimator} | {f"{name}__": part for name, part in estimator.get_params().items()}
    return [
        f"{prefix}ridge" if isinstance(part, RidgeLogistic) else f"{prefix}estimator__ridge"
        for prefix, part in parts.items()
        if isinstance(part, RidgeLogistic)
        or (isinstance(part, ECOCClassifier) and part.estimator is None)
    ]


@dataclass(frozen=True, kw_only=True)
class InstanceDecoding(Protocol):
    """Section 3.4.1 of the thesis."""

    name = "3"
    _published_tables: ClassVar = {"accuracy": "3.2"}

    datasets: Sequence[str] = (
        *("balance", "iris", "thyroid", "vehicle", "glass", "dermatology"),
        *("segment", "ecoli", "zoo", "mfeat-mor", "pendigits", "optdigits"),
    )
    folds: int = 10
    repeats: int = 10
    given_split: str = "train"
    ridges: Sequence[float] = (1.0, 10.0, 20.0, 30.0, 40.0, 50.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for ridge in self._as_list("ridges") or [None]:
            check_positive("ridges", ridge)

    @property
    def methods(self) -> dict[str, Any]:
        return {"IDS": self.with_decoder("instance"), "eECOC": self.with_decoder("hamming")}

    def with_decoder(self, decoder: Any) -> ECOCClassifier:
        learner = self._learner(RidgeLogistic())
        return ECOCClassifier(learner, code=ExhaustiveOrRandomCode(), decoder=decoder)

    def settings(self, estimator: Any) -> dict[str, Any]:
        if not (names := _ridge_parameters(estimator)):
            return super().settings(estimator)
        return {
            f"ridge={ridge:g}": clone(estimator).set_params(**dict.fromkeys(names, ridge))
            for ridge in self.ridges
        }

    def seeds(self, repeat: int, fold: int) -> dict[str, Any]:
        # A random code is drawn once per repeat.
        draw = int(np.random.default_rng([self.seed, repeat]).integers(2**31))
        return super().seeds(repeat, fold) | {"code__random_state": draw}


@dataclass(frozen=True, kw_only=True)
class WeightedDecoding(Protocol):
    """Section 4.4.1 of the thesis."""

    name = "4"
    _published_tables: ClassVar = {"accuracy": "4.1"}

    folds: int = 10
    given_split: str = "holdout"
    ridge: float = 1e-8
    inner_folds: int = 9

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("ridge", self.ridge)
        check_count("inner_folds", self.inner_folds, 2)

    @property
    def methods(self) -> dict[str, Any]:
        plain = self.with_decoder("fractional")
        fractional = NestedFractionalClassifier(
            plain.estimator, code=plain.code, inner_folds=self.inner_folds
        )
        return {
            "Unweighted": self.with_decoder("loss"),
            "FP.Weighted": fractional,
            "Perf.Weighted": self.with_decoder("performance"),
            "Sep.Weighted": self.with_decoder("separability"),
            **{name: self.with_decoder(decoder) for name, decoder in GRAPH_METHODS.items()},
        }

    def with_decoder(self, decoder: Any) -> ECOCClassifier:
        learner = self._learner(RidgeLogistic(self.ridge))
        return ECOCClassifier(learner, code=EquidistantCode(), decoder=decoder)

    def seeds(self, repeat: int, fold: int) -> dict[str, Any]:
        return super().seeds(repeat, fold) | {"inner_seed": (self.seed, repeat * self.folds + fold)}


@dataclass(frozen=True, kw_only=True)
class ConformalMachines(Protocol):
    """Section 5.4.1 of the thesis."""

    name = "5"
    pools_folds = True
    _published_tables: ClassVar = {
        "error": "5.2",
        "empty": "5.3",
        "multiple": "5.4",
        "single": "5.5",
    }

    datasets: Sequence[str] = ("iris", "vehicle", "dermatology", "glass", "zoo", "mfeat-mor")
    folds: int = 10
    most_queries: int | None = 200
    metric: Any = SET_METRICS
    significance: Sequence[float] = tuple(tenth / 10 for tenth in range(11))
    inner_folds: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("inner_folds", self.inner_folds, 2)

    @property
    def methods(self) -> dict[str, Any]:
        mode: dict[str, Any] = {
            "method": "transductive",
            "cv": self.inner_folds,
            "group_copies": False,
        }
        machine = ConformalECOCClassifier(
            self._learner(RidgeLogistic()), code=EquidistantCode(), **mode
        )
        return {
            "MCCD": machine,
            "PCCD": clone(machine).set_params(aggregate="poisson"),
            "CNN": ConformalKNNClassifier(**mode),
        }

    def with_decoder(self, decoder: Any) -> ECOCClassifier:
        return ECOCClassifier(
            self._learner(RidgeLogistic()), code=EquidistantCode(), decoder=decoder
        )

    def settings(self, estimator: Any) -> dict[str, Any]:
        if not gives_p_values(estimator):
            estimator = ConformalWrapper(
                estimator, method="cross", cv=self.inner_folds, group_copies=False
            )
        return super().settings(estimator)


@dataclass(frozen=True, kw_only=True)
class GrownCodes(Protocol):
    """The experiment of Zhang and Wu."""

    name = "9"
    _published_tables: ClassVar = {"accuracy": "2"}

    datasets: Sequence[str] = (
        *("ecoli", "thyroid", "vowel", "balance", "yeast", "segment", "optdigits", "vehicle"),
    )
    folds: int = 10
    repeats: int = 10
    shuffle: bool = False

    @property
    def methods(self) -> dict[str, Any]:
        def fixed(code: Any) -> ECOCClassifier:
            return self.with_decoder(HammingDecoder()).set_params(code=code)

        grown = ECOCOneClassifier(self._learner(StumpAdaBoost()), calibrate=False)
        return {
            "1vs1": fixed("one-vs-one"),
            "1vsALL": fixed("one-vs-all"),
            "Random": fixed(DenseCode(10)),
            "ECOC-ONE": RedecodedClassifier(grown, decoder=HammingDecoder()),
            "DECOC": fixed("discriminant"),
            "WOLC-ECOC": WOLCClassifier(self._learner(StumpAdaBoost()), calibrate=False),
        }

    def with_decoder(self, decoder: Any) -> ECOCClassifier:
        return ECOCClassifier(self._learner(StumpAdaBoost()), code="one-vs-one", decoder=decoder)

    def settings(self, estimator: Any) -> dict[str, Any]:
        names = [
            name
            for name, part in estimator.get_params().items()
            if name.rpartition("__")[2] == "decoder"
            and repr(part) in ("HammingDecoder()", "'hamming'")
        ]
        if not names:
            return super().settings(estimator)
        decoders = {
            "HD": HammingDecoder(),
            "LB": LossDecoder("linear"),
            "LW": PerformanceDecoder("linear"),
        }
        return {
            f"decoder={name}": clone(estimator).set_params(**dict.fromkeys(names, decoder))
            for name, decoder in decoders.items()
        }

    def repeats_of(self, estimator: Any) -> int:
        if self.shuffle or self.base_learner is not None:
            return self.repeats
        deterministic = [repr(self.methods[name]) for name in ("1vs1", "1vsALL", "DECOC")]
        return 1 if repr(estimator) in deterministic else self.repeats


PROTOCOLS = {
    kind.name: kind
    for kind in (InstanceDecoding, WeightedDecoding, ConformalMachines, GrownCodes, Protocol)
}


def get_protocol(name: str | int, **changes: Any) -> Protocol:
    """Return the protocol of a chapter, or plain stratified folds.

    Parameters
    ----------
    name : {"3", "4", "5", "9", "cv"}
        The manual's page on evaluation says what each one does.
    **changes
        New values for the attributes of :class:`Protocol`. "3" also has ``ridges``, "4" has
        ``ridge`` and ``inner_folds``, and "5" has ``inner_folds``.

    Examples
    --------
    >>> from thesislib.evaluation import get_protocol
    >>> protocol = get_protocol("3", repeats=2)
    >>> list(protocol.methods), protocol.datasets[:2]
    (['IDS', 'eECOC'], ['balance', 'iris'])
    """
    check_choice("protocol", str(name), PROTOCOLS)
    kind = PROTOCOLS[str(name)]
    known = [item.name for item in fields(kind)]
    if unknown := [keyword for keyword in changes if keyword not in known]:
        raise TypeError(f"The protocol {name!r} has no {unknown[0]!r}. It has: {', '.join(known)}.")
    return kind(**changes)
