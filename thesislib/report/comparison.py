"""Cross-validating the candidates on a user's table, and the tables that come of it."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from thesislib import BunchingClassifier, ConformalECOCClassifier, ECOCClassifier
from thesislib._errors import UserError
from thesislib.adaptation.domains import Table
from thesislib.datasets import LabelledTable
from thesislib.datasets.tables.labelled import MOST_CATEGORIES, SMALLEST_CLASS
from thesislib.evaluation import Result, evaluate, get_protocol
from thesislib.evaluation.metrics import SET_METRICS
from thesislib.report import candidates
from thesislib.report.candidates import DEFAULT, Plan
from thesislib.stats import corrected_t_test

TABLES = (
    *("ranking", "accuracy-by-fold", "confusion"),
    *("binary-problems", "prediction-sets", "source-gain"),
)
FOLDS = SMALLEST_CLASS
MOST_ROWS, MOST_CELLS = 20_000, 4_000_000
_MOST_ROWS_FOR_CROSS = 2000
_LEVELS = (0.05, 0.1, 0.2)
_TEST_TO_TRAIN = 1 / (FOLDS - 1)


@dataclass(frozen=True)
class Comparison:
    """``tables`` holds what goes into the CSV files, by name."""

    n_samples: int
    plan: Plan
    recommended: str
    tables: dict[str, pd.DataFrame]


class _WithSource(BaseEstimator):
    """Bunching.HDA with its source bound to it, so that ``fit`` takes the target alone."""

    def __init__(self, source: Table) -> None:
        self.source = source

    def fit(self, X: Any, y: Any) -> Self:
        self.model_ = BunchingClassifier().fit(X, y, [self.source])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(X)


def conformal_method(n_samples: int) -> str:
    return "cross" if n_samples <= _MOST_ROWS_FOR_CROSS else "split"


def _width(X: pd.DataFrame) -> int:
    words = X.select_dtypes(exclude="number")
    return X.shape[1] - words.shape[1] + int(words.nunique().clip(upper=MOST_CATEGORIES).sum())


def _sample(table: LabelledTable, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Thin a large table evenly by class, so that every class can still be split."""
    share = min(MOST_ROWS, MOST_CELLS // _width(table.X)) / len(table.y)
    by_class = table.y.sample(frac=1, random_state=seed).groupby(table.y)
    kept = by_class.cumcount() < np.maximum(FOLDS, np.round(share * by_class.transform("size")))
    rows = kept.sort_index().to_numpy()
    return table.X[rows], table.y[rows]


def _encoded_source(source: LabelledTable, classes: pd.Index, seed: int) -> Table:
    X, labels = _sample(source, seed)
    y = (
        classes.str.casefold().get_indexer(labels.str.casefold())
        if classes.str.casefold().is_unique
        else classes.get_indexer(labels)
    )
    if (y < 0).all():
        raise UserError(
            f"The source shares no class with the table. Its first label is {labels.iloc[0]!r}, "
            f"and the table's is {classes[0]!r}."
        )
    return source.encoder().fit_transform(X[y >= 0]), y[y >= 0]


def _intervals(scores: pd.DataFrame, reference: str, lead: str) -> pd.DataFrame:
    """Each column's mean over the folds, and its paired difference from the reference column."""
    rows = {}
    for name, own in scores.items():
        alone, paired = (
            corrected_t_test(own, other, test_to_train=_TEST_TO_TRAIN)
            for other in (0 * own, scores[reference])
        )
        rows[name] = {
            "accuracy": alone.difference,
            "accuracy, low": max(alone.low, 0),
            "accuracy, high": min(alone.high, 100),
            lead: paired.difference,
            f"{lead}, low": paired.low,
            f"{lead}, high": paired.high,
        }
    return pd.DataFrame(rows).T.rename_axis("method")


def _recommend(scores: pd.DataFrame) -> str:
    """The best of many wins partly by luck, so it must beat the default by a standard error."""
    best = str(scores.mean().round(9).idxmax())
    lead = corrected_t_test(scores[best], scores[DEFAULT], test_to_train=_TEST_TO_TRAIN)
    return best if lead.statistic > 1 else DEFAULT


def _binary_problems(
    code: np.ndarray, wrong: np.ndarray, y: np.ndarray, classes: pd.Index
) -> pd.DataFrame:
    def describe(side: np.ndarray) -> str:
        if side.sum() == 1:
            return classes[side][0]
        return "all others" if side.sum() == len(side) - 1 else f"{side.sum()} classes"

    sizes, rows = np.bincount(y), []
    for column, errors in zip(code.T, wrong.T, strict=True):
        sides = sorted((column > 0, column < 0), key=np.sum)
        rows.append(
            {
                "one side": describe(sides[0]),
                "other side": describe(sides[1]),
                "rows": sizes[column != 0].sum(),
                "balanced error": 50
                * sum(errors[side].sum() / sizes[side].sum() for side in sides),
            }
        )
    table = pd.DataFrame(rows).sort_values("balanced error", ascending=False, kind="stable")
    return table.set_index(["one side", "other side"])


def _predictions(model: Any, train: Table, test: Table) -> np.ndarray:
    X, y = test
    return np.array([y, model.predict(X)])


def _column_errors(model: Any, train: Table, test: Table) -> tuple[np.ndarray, np.ndarray]:
    """Observe the code, and how many test rows of each class each column gets wrong."""
    code, (X, y) = model.code_matrix_, test
    wrong = np.zeros(code.shape)
    np.add.at(wrong, y, (code[y] != 0) & ((model.transform(X) > 0) != (code[y] > 0)))
    return code, wrong


def _by_fold(result: Result) -> pd.DataFrame:
    return result.scores.pivot_table("value", "fold", "method", sort=False).rename_axis(None)


def _confusion(result: Result, method: str, classes: pd.Index) -> pd.DataFrame:
    folds = result.observations.loc[result.observations["method"] == method, "value"]
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, tuple(np.hstack(list(folds))), 1)
    return pd.DataFrame(counts, classes.rename("true class"), classes)


def _set_rates(result: Result) -> pd.DataFrame:
    rates = pd.DataFrame(
        {name: result.table(name).iloc[:, 0].array for name in SET_METRICS},
        pd.Index(_LEVELS, name="significance"),
    )
    return rates.assign(coverage=1 - rates["error"])[
        ["coverage", "size", "single", "multiple", "empty"]
    ]


def compare(table: LabelledTable, source: LabelledTable | None, seed: int) -> Comparison:
    X, labels = _sample(table, seed)
    y, classes = pd.factorize(labels, sort=True)
    other = None if source is None else _encoded_source(source, classes, seed)
    plan = candidates.make_plan(len(y), _width(X), len(classes), seed)
    run = partial(
        evaluate,
        datasets={"the table": replace(table, X=X, y=pd.Series(y))},
        protocol=get_protocol("cv", folds=FOLDS, seed=seed, significance=_LEVELS),
    )

    methods = {
        name: make_pipeline(*steps) for name, steps in candidates.steps_by_name(plan, seed).items()
    }
    with warnings.catch_warnings():
        # A baseline that stops early is ranked as it is.
        warnings.simplefilter("ignore", ConvergenceWarning)
        ranked = run(methods, observe=_predictions, progress="Codes, decoders and baselines")
    scores = _by_fold(ranked)
    ranking = _intervals(scores, DEFAULT, "lead over the default")
    recommended = _recommend(scores)

    columns = {"Columns": ECOCClassifier(decoder="instance", random_state=seed)}
    observed = run(columns, observe=_column_errors, progress="Binary problems").observations
    codes, wrong = zip(*observed["value"], strict=True)
    machine = ConformalECOCClassifier(method=conformal_method(len(y)), random_state=seed)
    if machine.method == "cross":
        machine.set_params(cv=5)
    sets = run({"Sets": machine}, metric=SET_METRICS, progress="Prediction sets")
    tables = {
        "ranking": ranking.round(9).sort_values("accuracy", ascending=False, kind="stable"),
        "accuracy-by-fold": scores.T.rename(columns=lambda k: f"fold {k + 1}"),
        "confusion": _confusion(ranked, recommended, classes),
        "binary-problems": _binary_problems(codes[0], np.sum(wrong, axis=0), y, classes),
        "prediction-sets": _set_rates(sets),
    }
    if other is not None:
        noise = np.random.default_rng(seed).normal(size=other[0].shape)
        cases = {
            "With the source": _WithSource(other),
            "No source": BunchingClassifier(),
            "Noise as the source": _WithSource((noise, other[1])),
        }
        paired = _by_fold(run(cases, progress="The source"))
        tables["source-gain"] = _intervals(paired, "No source", "lead over no source")
    return Comparison(len(y), plan, recommended, tables)
