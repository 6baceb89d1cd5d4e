"""Cross-validating the candidates on a user's table, and the tables that come of it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from thesislib.adaptation.domains import Table
from thesislib.datasets import LabelledTable
from thesislib.datasets.tables.labelled import MOST_CATEGORIES, SMALLEST_CLASS
from thesislib.stats import corrected_t_test
from thesislib.study.compare import candidates, trials
from thesislib.study.compare.candidates import DEFAULT, Plan
from thesislib.study.experiments.protocol import percent_correct, shuffled_folds
from thesislib.study.settings import UserError
from thesislib.study.tasks import run_table, run_tasks

FOLDS = SMALLEST_CLASS
MOST_ROWS, MOST_CELLS = 20_000, 4_000_000
_TEST_TO_TRAIN = 1 / (FOLDS - 1)


@dataclass(frozen=True)
class Comparison:
    """``tables`` holds what goes into the CSV files, by name."""

    n_rows: int
    plan: Plan
    recommended: str
    tables: dict[str, pd.DataFrame]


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


def compare(table: LabelledTable, source: LabelledTable | None, seed: int) -> Comparison:
    X, labels = _sample(table, seed)
    y, classes = pd.factorize(labels, sort=True)
    other = None if source is None else _encoded_source(source, classes, seed)
    folds = []
    for train, test in shuffled_folds(y, FOLDS, seed):
        rows = table.encoder().fit(X.iloc[train]).transform(X)
        folds.append(trials.Fold((rows[train], y[train]), (rows[test], y[test]), seed))
    plan = candidates.make_plan(len(y), _width(X), len(classes), seed)

    tries = [(trials.try_code, item) for item in plan.decoders.items()]
    tries += [(trials.try_model, item) for item in plan.models.items()]  # type: ignore[misc]
    tasks = [partial(function, fold, *item) for function, item in tries for fold in folds]
    predictions: dict[str, list[np.ndarray]] = {}
    for outcome in run_tasks("Codes, decoders and baselines", tasks):
        for name, predicted in outcome.items():
            predictions.setdefault(name, []).append(predicted)
    truth = [fold.test[1] for fold in folds]
    scores = pd.DataFrame(
        {name: map(percent_correct, own, truth) for name, own in predictions.items()}
    )
    ranking = _intervals(scores, DEFAULT, "lead over the default")
    recommended = _recommend(scores)
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (np.concatenate(truth), np.concatenate(predictions[recommended])), 1)

    columns = run_tasks("Binary problems", [partial(trials.try_columns, fold) for fold in folds])
    method = trials.conformal_method(len(y))
    sets = run_table("Prediction sets", [partial(trials.try_sets, fold, method) for fold in folds])
    sets = sets.assign(coverage=1 - sets["error"]).groupby("significance").mean()
    tables = {
        "ranking": ranking.round(9).sort_values("accuracy", ascending=False, kind="stable"),
        "accuracy-by-fold": scores.T.rename_axis("method").rename(
            columns=lambda k: f"fold {k + 1}"
        ),
        "confusion": pd.DataFrame(confusion, classes.rename("true class"), classes),
        "binary-problems": _binary_problems(
            columns[0][0], np.sum([wrong for _, wrong in columns], axis=0), y, classes
        ),
        "prediction-sets": sets[["coverage", "size", "single", "multiple", "empty"]],
    }
    if other is not None:
        paired = run_tasks(
            "The source", [partial(trials.try_source, fold, other) for fold in folds]
        )
        tables["source-gain"] = _intervals(pd.DataFrame(paired), "No source", "lead over no source")
    return Comparison(len(y), plan, recommended, tables)
