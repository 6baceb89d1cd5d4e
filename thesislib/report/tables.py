"""Where the recommended model is right and wrong, from its held-out outcomes."""

import numpy as np
import pandas as pd

from thesislib.prediction.metrics import set_outcomes

_SIGNIFICANCES = (0.05, 0.1, 0.2)
_SHARES_ANSWERED = range(100, 0, -10)


def confusion_table(rows: pd.DataFrame, classes: pd.Index) -> pd.DataFrame:
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (rows["true"], rows["predicted"]), 1)
    return pd.DataFrame(counts, classes.rename("true class"), classes)


def mistake_table(confusion: pd.DataFrame) -> pd.DataFrame:
    """Each kind of mistake, the commonest first."""
    counts = confusion.mask(np.eye(len(confusion), dtype=bool), 0)
    counts = counts.rename_axis(columns="predicted").stack()
    table = counts[counts > 0].sort_values(ascending=False, kind="stable").to_frame("rows")
    table["share of the class"] = 100 * table["rows"].div(confusion.sum(axis=1), level="true class")
    return table


def class_table(rows: pd.DataFrame, confusion: pd.DataFrame) -> pd.DataFrame:
    """A class that is never predicted has no precision."""
    n_right = np.diag(confusion)
    sets = rows.groupby(confusion.index[rows["true"]])[["coverage", "size"]].mean()
    columns = {
        "rows": confusion.sum(axis=1),
        "recall": 100 * n_right / confusion.sum(axis=1),
        "precision": 100 * n_right / confusion.sum(axis=0),
        "coverage": 100 * sets["coverage"],
        "size": sets["size"],
    }
    return pd.DataFrame(columns, confusion.index).rename_axis("class")


def answered_table(rows: pd.DataFrame) -> pd.DataFrame:
    """The accuracy if only the rows whose prediction has at least some probability are answered."""
    table = {}
    for share in _SHARES_ANSWERED:
        # Rounded down to what the page prints, so that the user can apply the same threshold.
        threshold = np.floor(1000 * rows["confidence"].quantile(1 - share / 100)) / 1000
        answered = rows[rows["confidence"] >= threshold]
        table[threshold] = {
            "answered": 100 * len(answered) / len(rows),
            "accuracy": 100 * np.mean(answered["true"] == answered["predicted"]),
        }
    return pd.DataFrame(table).T.rename_axis("least probability")


def set_table(y: np.ndarray, p_values: np.ndarray) -> pd.DataFrame:
    table = {}
    for significance in _SIGNIFICANCES:
        sets = set_outcomes(y, p_values > significance)
        table[significance] = sets.assign(
            single=sets["size"] == 1, multiple=sets["size"] > 1
        ).mean()
    return pd.DataFrame(table).T.rename_axis("significance")
