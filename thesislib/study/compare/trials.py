"""What is measured on one fold of a user's table. Each function is a task."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from thesislib import BunchingClassifier, ConformalECOCClassifier, ECOCClassifier
from thesislib.adaptation.domains import Table
from thesislib.conformal import region_metrics
from thesislib.decoders._names import make_decoder
from thesislib.study.compare.candidates import Steps, pair_name
from thesislib.study.experiments.protocol import Record, percent_correct

LEVELS = (0.05, 0.1, 0.2)
_MOST_ROWS_FOR_CROSS = 2000


class Fold(NamedTuple):
    """Rows that were encoded and imputed by what the training rows hold."""

    train: Table
    test: Table
    seed: int


def try_code(fold: Fold, code: str, decoders: Sequence[str]) -> dict[str, np.ndarray]:
    """Train a code's columns once, and return each decoder's predictions."""
    (X, y), queries = fold.train, fold.test[0]
    model = ECOCClassifier(code=code, decoder="hamming", random_state=fold.seed).fit(X, y)
    words, asked = model.transform(X), model.transform(queries)
    return {
        pair_name(code, name): make_decoder(name, fold.seed)
        .fit(words, y, model.code_matrix_)
        .predict(asked)
        for name in decoders
    }


def try_model(fold: Fold, name: str, steps: Steps) -> dict[str, np.ndarray]:
    with warnings.catch_warnings():
        # A baseline that stops early is ranked as it is.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return {name: clone(make_pipeline(*steps)).fit(*fold.train).predict(fold.test[0])}


def conformal_method(n_rows: int) -> str:
    return "cross" if n_rows <= _MOST_ROWS_FOR_CROSS else "split"


def try_sets(fold: Fold, method: str) -> list[Record]:
    machine = ConformalECOCClassifier(method=method, cv=5, random_state=fold.seed)
    p = machine.fit(*fold.train).predict_p(fold.test[0])
    return [
        {"significance": level, **region_metrics(p > level, fold.test[1])._asdict()}
        for level in LEVELS
    ]


def try_columns(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """Return the default code, and how many test rows of each class each column gets wrong."""
    model = ECOCClassifier(decoder="hamming", random_state=fold.seed).fit(*fold.train)
    code, (X, y) = model.code_matrix_, fold.test
    wrong = np.zeros(code.shape)
    np.add.at(wrong, y, (code[y] != 0) & ((model.transform(X) > 0) != (code[y] > 0)))
    return code, wrong


def try_source(fold: Fold, source: Table) -> dict[str, Any]:
    X, y = source
    noise = np.random.default_rng(fold.seed).normal(size=X.shape)
    cases = {"With the source": [source], "No source": None, "Noise as the source": [(noise, y)]}
    return {
        name: percent_correct(
            BunchingClassifier().fit(*fold.train, sources).predict(fold.test[0]), fold.test[1]
        )
        for name, sources in cases.items()
    }
