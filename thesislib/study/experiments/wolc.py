"""Chapter 9: WOLC-ECOC against fifteen pairs of a code and a decoder."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from thesislib import ECOCOneClassifier, StumpAdaBoost, WOLCClassifier
from thesislib._parameters import check_count
from thesislib.codes import DenseCode
from thesislib.codes._names import build_code
from thesislib.datasets import load_uci
from thesislib.decoders import HammingDecoder, LossDecoder, PerformanceDecoder
from thesislib.decoders._names import make_decoder
from thesislib.learners import fit_columns
from thesislib.learners.base import Columns
from thesislib.study.experiments.protocol import Record, Split, percent_correct, shuffled_folds
from thesislib.study.tasks import run_table

WOLC = "WOLC-ECOC"
METHODS = ["1vs1", "1vsALL", "Random", "ECOC-ONE", "DECOC", WOLC]
SHUFFLED, EQ_3 = "shuffled", "Eq. 3"
ABLATIONS: dict[str, dict[str, Any]] = {
    "no clustering": {"clustering": False},
    "no optimised weights": {"optimize_weights": False},
    "no growth": {"max_rounds": 0},
}
THESIS_DECODERS = (
    *("hamming", "loss", "instance", "performance", "separability"),
    *("fractional", "graph-centroid", "optimized"),
)
_DECODERS = {
    "HD": HammingDecoder(),
    "LB": LossDecoder("linear"),
    "LW": PerformanceDecoder("linear"),
}
_DETERMINISTIC = {"1vs1": "one-vs-one", "1vsALL": "one-vs-all", "DECOC": "discriminant"}


def unshuffled_folds(y: np.ndarray, folds: int) -> list[Split]:
    """Each fold takes one unbroken stretch of every class, in the file's order."""
    check_count("folds", folds, 2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(folds).split(y, y))


@dataclass(frozen=True)
class _Trial:
    """One fold of one run. Its records have a ``kind``, which names the table that they feed."""

    place: Record
    X: np.ndarray
    y: np.ndarray
    split: Split
    seed: int

    @property
    def training(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X[self.split[0]], self.y[self.split[0]]

    def record(self, kind: str, method: str, setting: str, value: float, **more: Any) -> Record:
        return {
            **self.place,
            "kind": kind,
            "method": method,
            "setting": setting,
            "value": value,
        } | more

    def decode(
        self, kind: str, method: str, code: np.ndarray, columns: Columns, decoders: dict[str, Any]
    ) -> Iterator[Record]:
        (train, test), words = self.split, columns.words(self.X)
        for name, decoder in decoders.items():
            fitted = clone(decoder).fit(words[train], self.y[train], code, X=self.X[train])
            accuracy = percent_correct(fitted.predict(words[test]), self.y[test])
            yield self.record(kind, method, f"decoder={name}", accuracy, length=code.shape[1])

    def train(self, code: Any) -> tuple[np.ndarray, Columns]:
        matrix = build_code(code, *self.training, self.seed)
        return matrix, fit_columns(StumpAdaBoost(), *self.training, matrix)

    def grow(self, **settings: Any) -> WOLCClassifier:
        return WOLCClassifier(random_state=self.seed, **settings).fit(*self.training)

    def score(self, model: WOLCClassifier, **labels: str) -> Record:
        test, length = self.split[1], model.code_matrix_.shape[1]
        accuracy = percent_correct(model.predict(self.X[test]), self.y[test])
        return self.record("pairs", WOLC, "decoder=OW", accuracy, length=length, **labels)

    def stages(self, model: WOLCClassifier) -> Iterator[Record]:
        history = zip(model.risk_history_, model.staged_predict(self.X), strict=True)
        for number, (risk, predicted) in enumerate(history):
            train, test = (percent_correct(predicted[rows], self.y[rows]) for rows in self.split)
            for name, value in {"risk": risk, "training": train, "test": test}.items():
                yield self.record("growth", name, f"round={number}", value)


def _compare(trial: _Trial, deterministic_too: bool, in_depth: bool) -> list[Record]:
    codes: dict[str, Any] = {
        "Random": DenseCode(10),
        **(_DETERMINISTIC if deterministic_too else {}),
    }
    trained = {name: trial.train(code) for name, code in codes.items()}
    one = ECOCOneClassifier(random_state=trial.seed).fit(*trial.training)
    trained["ECOC-ONE"] = one.code_matrix_, one.columns_
    records = [
        r for name in trained for r in trial.decode("pairs", name, *trained[name], _DECODERS)
    ]
    model = trial.grow()
    records.append(trial.score(model))
    if in_depth:
        records += trial.stages(model)
        ablated = {name: trial.grow(**change) for name, change in ABLATIONS.items()}
        records += [trial.score(other, variant=name) for name, other in ablated.items()]
        for name, grown in {WOLC: model, "LC-ECOC": ablated["no optimised weights"]}.items():
            rises = np.diff(grown.risk_history_) > 1e-8
            records.append(trial.record("rises", name, "", int(rises.sum())))
        trained |= {"Spectral": trial.train("spectral"), WOLC: (model.code_matrix_, model.columns_)}
        decoders = {name: make_decoder(name, trial.seed) for name in THESIS_DECODERS}
        records += [
            r for name in trained for r in trial.decode("decoders", name, *trained[name], decoders)
        ]
    return records


def _published_program(trial: _Trial, C: float) -> list[Record]:
    with warnings.catch_warnings():
        # A collapse is a result here, and shows in the accuracy.
        warnings.filterwarnings("ignore", "At C=")
        return [trial.score(trial.grow(C=C), variant=EQ_3)]


def cross_validate(
    datasets: Sequence[str], folds: int, runs: int, side_runs: int, C: float, seed: int
) -> pd.DataFrame:
    """Return the records of every fold. Shuffled folds and Eq. 3 get ``side_runs`` runs each."""
    check_count("runs", runs)
    check_count("side_runs", side_runs)
    tasks = []
    for name, data in zip(datasets, map(load_uci, datasets), strict=True):
        plan = [("main", run, unshuffled_folds(data.y, folds)) for run in range(runs)]
        plan += [
            (SHUFFLED, run, list(shuffled_folds(data.y, folds, seed, run)))
            for run in range(side_runs)
        ]
        for variant, run, splits in plan:
            for fold, split in enumerate(splits):
                place = {"dataset": name, "variant": variant, "run": run, "fold": fold}
                trial = _Trial(place, data.X, data.y, split, seed + run * folds + fold)
                first = variant == "main" and run == 0
                tasks.append(partial(_compare, trial, first or variant == SHUFFLED, first))
                if variant == "main" and run < side_runs:
                    tasks.append(partial(_published_program, trial, C))
    return run_table("Codes and decoders", tasks)
