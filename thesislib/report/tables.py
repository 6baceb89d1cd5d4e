"""Where the recommended model is right and wrong.

The tables come from its *outcomes*: a data frame with each held-out row's true and predicted class, the
probability of that prediction, and what its prediction set holds.
"""

import numpy as np
import pandas as pd

from thesislib.prediction.metrics import ACCURACY, set_outcomes

# The prediction sets are measured at aims of 95%, 90% and 80%. The page's template looks up 0.1.
_SIGNIFICANCES = (0.05, 0.1, 0.2)
# The accuracy is measured where about these percentages of the rows are answered.
_PERCENTS_ANSWERED = range(100, 0, -10)


def confusion_table(outcomes: pd.DataFrame, classes: pd.Index) -> pd.DataFrame:
    """A row for each true class, and a column for each predicted one."""
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (outcomes["true"], outcomes["predicted"]), 1)
    return pd.DataFrame(counts, index=classes.rename("true class"), columns=classes)


def mistake_table(confusion: pd.DataFrame) -> pd.DataFrame:
    """Each kind of mistake, the commonest first."""
    is_right = np.eye(len(confusion), dtype=bool)
    counts = confusion.mask(is_right, 0).rename_axis(columns="predicted").stack()
    table = counts[counts > 0].sort_values(ascending=False, kind="stable").to_frame("rows")
    class_sizes = confusion.sum(axis=1)
    table["share of the class"] = 100 * table["rows"].div(class_sizes, level="true class")
    return table


def class_table(outcomes: pd.DataFrame, confusion: pd.DataFrame) -> pd.DataFrame:
    """Each class's recall, precision and sets. A class that is never predicted has no precision."""
    classes = confusion.index
    n_right = np.diag(confusion)
    class_sizes = confusion.sum(axis=1)
    sets = outcomes.groupby(classes[outcomes["true"]])[["coverage", "size"]].mean()
    columns = {
        "rows": class_sizes,
        "recall": 100 * n_right / class_sizes,
        "precision": 100 * n_right / confusion.sum(axis=0),
        "coverage": 100 * sets["coverage"],
        "size": sets["size"],
    }
    return pd.DataFrame(columns, index=classes).rename_axis("class")


def answered_table(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The accuracy if only the rows whose prediction has at least some probability are answered."""
    table = {}
    for percent in _PERCENTS_ANSWERED:
        quantile = outcomes["confidence"].quantile(1 - percent / 100)
        # Rounded down to the three decimals that the page prints, so that the user can apply it.
        threshold = np.floor(1000 * quantile) / 1000
        answered = outcomes[outcomes["confidence"] >= threshold]
        table[threshold] = {
            "answered": 100 * len(answered) / len(outcomes),
            "accuracy": ACCURACY.score(answered),
        }
    return pd.DataFrame(table).T.rename_axis("least probability")


def set_table(y: np.ndarray, p_values: np.ndarray) -> pd.DataFrame:
    """The sets' coverage and mean size, and the shares that hold one class and several."""
    table = {}
    for significance in _SIGNIFICANCES:
        sets = set_outcomes(y, p_values > significance)
        sets["single"] = sets["size"] == 1
        sets["multiple"] = sets["size"] > 1
        table[significance] = sets.mean()
    return pd.DataFrame(table).T.rename_axis("significance")
