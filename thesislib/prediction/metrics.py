"""Scoring predictions. The same rules serve the report's scores, and their check on new rows.

A metric takes *outcomes*: a data frame that says, for each labelled row, what was true and what the
model made of it. Classes are positions among the model's classes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from thesislib._internal.calibration import as_logits
from thesislib.exceptions import UserError

# Values are rounded to this many decimals before they are compared, so that ties fall alike on every
# processor.
TIE_DECIMALS = 9


def row_outcomes(y: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """Each row's true and predicted class, and the probability that the model gave to each.

    A class that the model lacks has a position after the others, and a probability of 0.
    """
    rows = np.arange(len(y))
    is_known = y < probabilities.shape[1]
    true_probabilities = np.zeros(len(y))
    true_probabilities[is_known] = probabilities[rows[is_known], y[is_known]]
    return pd.DataFrame(
        {
            "true": y,
            "predicted": predicted,
            "probability": true_probabilities,
            "confidence": probabilities[rows, predicted],
        }
    )


def set_outcomes(y: np.ndarray, sets: np.ndarray) -> pd.DataFrame:
    """Whether each row's prediction set holds its class, and how many classes it holds."""
    is_true_class = y[:, None] == np.arange(sets.shape[1])
    return pd.DataFrame({"coverage": (sets & is_true_class).any(axis=1), "size": sets.sum(axis=1)})


def _accuracy(outcomes: pd.DataFrame) -> float:
    return 100 * float(np.mean(outcomes["true"] == outcomes["predicted"]))


def _balanced_accuracy(outcomes: pd.DataFrame) -> float:
    is_right = outcomes["true"] == outcomes["predicted"]
    recalls = is_right.groupby(outcomes["true"]).mean()
    return 100 * float(recalls.mean())


def _macro_f1(outcomes: pd.DataFrame) -> float:
    f1 = f1_score(outcomes["true"], outcomes["predicted"], average="macro", zero_division=0)
    return 100 * float(f1)


def _log_loss(outcomes: pd.DataFrame) -> float:
    return float(-as_logits(outcomes["probability"].to_numpy()).mean())


class Metric(NamedTuple):
    """A way to score outcomes, as a percentage or as a loss. ``title`` and ``meaning`` are for people.

    A model's decision divides each probability by a power of its class's share of the rows.
    ``balances`` are the powers that may suit the metric: 0 picks the likeliest class, and 1 counts all
    classes alike.
    """

    name: str
    title: str
    meaning: str
    score: Callable[[pd.DataFrame], float]
    balances: tuple[float, ...] = (0.0,)
    is_loss: bool = False

    @property
    def counts_classes_alike(self) -> bool:
        return any(self.balances)

    def text(self, value: float, unit: str = "%") -> str:
        text = f"{value:.3f}" if self.is_loss else f"{value:.1f}{unit}"
        return text.replace("-", "−")

    def interval_text(self, low: float, high: float) -> str:
        return f"95% interval {self.text(low, unit='')} to {self.text(high, unit='')}"


ACCURACY = Metric(
    name="accuracy",
    title="accuracy",
    meaning="the share of rows that get their true class",
    score=_accuracy,
)
BALANCED_ACCURACY = Metric(
    name="balanced_accuracy",
    title="balanced accuracy",
    meaning="the share of a class's rows that are found, averaged over the classes",
    score=_balanced_accuracy,
    balances=(1.0,),
)
MACRO_F1 = Metric(
    name="f1_macro",
    title="macro F1",
    meaning="the harmonic mean of a class's precision and recall, averaged over the classes",
    score=_macro_f1,
    balances=(0.0, 0.25, 0.5, 0.75, 1.0),
)
LOG_LOSS = Metric(
    name="log_loss",
    title="log-loss",
    meaning="minus the mean logarithm of the probability of the true class, so lower is better",
    score=_log_loss,
    is_loss=True,
)
METRICS = {metric.name: metric for metric in (ACCURACY, BALANCED_ACCURACY, MACRO_F1, LOG_LOSS)}


def find_metric(name: str) -> Metric:
    key = name.lower().replace("-", "_").replace(" ", "_")
    if key not in METRICS:
        raise UserError(f"There is no metric {name!r}. Choose from {', '.join(METRICS)}.")
    return METRICS[key]


def all_scores(outcomes: pd.DataFrame) -> dict[str, float]:
    """Return every metric by name, with the sets' coverage in percent and their mean size.

    ``outcomes`` has the columns of :func:`row_outcomes` and of :func:`set_outcomes`.
    """
    scores = {name: metric.score(outcomes) for name, metric in METRICS.items()}
    scores["coverage"] = 100 * float(outcomes["coverage"].mean())
    scores["set_size"] = float(outcomes["size"].mean())
    return scores
