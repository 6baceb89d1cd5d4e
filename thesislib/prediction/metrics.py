"""Scoring predictions: the same rules serve the report's promise and its check on new rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from thesislib._calibration import as_logits
from thesislib._errors import UserError


def outcomes(y: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """What the metrics need to know of each row. Classes are positions, and others have none."""
    rows = np.arange(len(y))
    is_known = y < probabilities.shape[1]
    return pd.DataFrame(
        {
            "true": y,
            "predicted": predicted,
            "probability": np.where(is_known, probabilities[rows, y * is_known], 0.0),
            "confidence": probabilities[rows, predicted],
        }
    )


def set_outcomes(y: np.ndarray, sets: np.ndarray) -> pd.DataFrame:
    """Whether each row's prediction set holds its class, and how many classes it holds."""
    is_true_class = y[:, None] == np.arange(sets.shape[1])
    return pd.DataFrame({"coverage": (sets & is_true_class).any(axis=1), "size": sets.sum(axis=1)})


def _accuracy(rows: pd.DataFrame) -> float:
    return 100 * float(np.mean(rows["true"] == rows["predicted"]))


def _balanced_accuracy(rows: pd.DataFrame) -> float:
    is_right = rows["true"] == rows["predicted"]
    return 100 * float(is_right.groupby(rows["true"]).mean().mean())


def _macro_f1(rows: pd.DataFrame) -> float:
    return 100 * float(f1_score(rows["true"], rows["predicted"], average="macro", zero_division=0))


def _log_loss(rows: pd.DataFrame) -> float:
    return float(-as_logits(rows["probability"].to_numpy()).mean())


class Metric(NamedTuple):
    """``score`` takes :func:`outcomes`, and gives a percentage or a loss.

    The decision divides each probability by a power of its class's share of the rows. ``balances``
    are the powers that may suit the metric: 0 picks the likeliest class, and 1 counts all alike.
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


ACCURACY = Metric("accuracy", "accuracy", "the share of rows that get their true class", _accuracy)
BALANCED_ACCURACY = Metric(
    "balanced_accuracy",
    "balanced accuracy",
    "the share of a class's rows that are found, averaged over the classes",
    _balanced_accuracy,
    balances=(1.0,),
)
MACRO_F1 = Metric(
    "f1_macro",
    "macro F1",
    "the harmonic mean of a class's precision and recall, averaged over the classes",
    _macro_f1,
    balances=(0.0, 0.25, 0.5, 0.75, 1.0),
)
LOG_LOSS = Metric(
    "log_loss",
    "log-loss",
    "minus the mean logarithm of the probability of the true class, so lower is better",
    _log_loss,
    is_loss=True,
)
METRICS = {metric.name: metric for metric in (ACCURACY, BALANCED_ACCURACY, MACRO_F1, LOG_LOSS)}


def find_metric(name: str) -> Metric:
    key = name.lower().replace("-", "_").replace(" ", "_")
    if key not in METRICS:
        raise UserError(f"There is no metric {name!r}. Choose from {', '.join(METRICS)}.")
    return METRICS[key]


def all_scores(rows: pd.DataFrame) -> dict[str, float]:
    """``rows`` has the columns of :func:`outcomes` and of :func:`set_outcomes`."""
    scores = {name: metric.score(rows) for name, metric in METRICS.items()}
    scores["coverage"] = 100 * float(rows["coverage"].mean())
    scores["set_size"] = float(rows["size"].mean())
    return scores
