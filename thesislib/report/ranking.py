"""Scores with their intervals, and the rule that picks the recommendation.

Each function takes *outcomes*: a data frame with each held-out row's fold, its true and predicted
class, and so on. A model's *lead* over another is how much better it scores, so a lower loss is a
positive lead.

An interval is Nadeau and Bengio's corrected t interval over the folds, which allows for the overlap of
their training rows. For a percentage it is widened to Wilson's, if that is wider.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.stats import norm

from thesislib.prediction.metrics import ACCURACY, TIE_DECIMALS, Metric
from thesislib.report.candidates import BASELINE, DISTILLED, KERNEL
from thesislib.stats import corrected_t_test
from thesislib.stats.significance import PairedResult

OutcomesByModel: TypeAlias = Mapping[str, pd.DataFrame]
OVER_KERNEL = f"lead over {KERNEL}"
OVER_BASELINE = "lead over the largest class"
# A 95% interval reaches this many standard errors to each side.
_Z = norm.ppf(0.975)
# A model with no mistake has residuals of 0, so its design effect would be 0 / 0. With this added to
# each, the rows of a cluster count as right or wrong all together.
_RESIDUAL_SHIFT = 1e-6


class Interval(NamedTuple):
    """An estimate, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def _scores_by_fold(outcomes: pd.DataFrame, metric: Metric) -> pd.Series:
    folds = outcomes.groupby("fold")
    return pd.Series({f"fold {fold}": metric.score(rows) for fold, rows in folds})


def _t_test(by_fold: pd.Series) -> PairedResult:
    """Test the mean of the folds' values against 0."""
    n_folds = len(by_fold)
    return corrected_t_test(by_fold, np.zeros(n_folds), test_to_train=1 / (n_folds - 1))


def _t_interval(value: float, by_fold: pd.Series) -> Interval:
    """Return the corrected t interval of the folds' values, moved to be centred on ``value``.

    That is the value over all rows, which need not be the mean of the folds' values.
    """
    test = _t_test(by_fold)
    half_width = test.high - test.difference
    return Interval(value, value - half_width, value + half_width)


def _effective_size(outcomes: pd.DataFrame, metric: Metric) -> float:
    """The number of independent, equally weighted rows that would give as precise a score.

    The rows of a cluster, such as one subject's, count for less as far as they are right or wrong
    together. That is Kish's design effect.
    """
    weights = pd.Series(1.0, index=outcomes.index)
    if metric.counts_classes_alike:
        weights /= outcomes.groupby("true")["true"].transform("size")
    is_right = outcomes["true"] == outcomes["predicted"]
    residuals = weights * (is_right - np.average(is_right, weights=weights) + _RESIDUAL_SHIFT)
    cluster_residuals = residuals.groupby(outcomes["cluster"]).sum()
    design_effect = (cluster_residuals**2).sum() / (residuals**2).sum()
    # Kish's effective size for unequal weights, divided by the design effect of the clusters.
    return weights.sum() ** 2 / (weights**2).sum() / max(design_effect, 1.0)


def _wilson_interval(percent: float, outcomes: pd.DataFrame, metric: Metric) -> Interval:
    """Wilson's score interval for a percentage, at the effective number of rows."""
    n_folds = outcomes["fold"].nunique()
    # The folds' overlap raises the variance by this factor, as in the corrected t-test.
    overlap = 1 + n_folds / (n_folds - 1)
    z_squared_per_row = _Z**2 * overlap / _effective_size(outcomes, metric)
    share = percent / 100
    centre = (share + z_squared_per_row / 2) / (1 + z_squared_per_row)
    spread = np.sqrt(z_squared_per_row * share * (1 - share) + z_squared_per_row**2 / 4)
    half_width = spread / (1 + z_squared_per_row)
    return Interval(percent, 100 * (centre - half_width), 100 * (centre + half_width))


def score_interval(outcomes: pd.DataFrame, metric: Metric) -> Interval:
    """The score over all held-out rows, with the widest ends of several intervals.

    A few folds can agree by luck, so a percentage gets Wilson's interval too. If a fold holds all rows
    of a class, they count as missed. But the saved model may yet find that class, so the intervals are
    also taken with those rows counted as right.
    """
    is_learnable = outcomes["is_learnable"]
    best_case = outcomes.assign(
        predicted=outcomes["predicted"].where(is_learnable, outcomes["true"]),
        probability=outcomes["probability"].where(is_learnable, 1.0),
    )
    intervals = []
    for case in (outcomes, best_case):
        score = metric.score(case)
        intervals.append(_t_interval(score, _scores_by_fold(case, metric)))
        if not metric.is_loss:
            intervals.append(_wilson_interval(score, case, metric))
    low = min(interval.low for interval in intervals)
    high = max(interval.high for interval in intervals)
    if not metric.is_loss:
        high = min(high, 100.0)
    return Interval(intervals[0].value, float(max(low, 0.0)), float(high))


def _lead(outcomes: pd.DataFrame, other: pd.DataFrame, metric: Metric) -> tuple[float, pd.Series]:
    """Return the lead over the ``other`` model on all rows, and that in each fold."""
    lead = round(metric.score(outcomes) - metric.score(other), TIE_DECIMALS)
    by_fold = _scores_by_fold(outcomes, metric) - _scores_by_fold(other, metric)
    by_fold = by_fold.round(TIE_DECIMALS)
    if metric.is_loss:
        return -lead, -by_fold
    return lead, by_fold


def _interval_columns(title: str, intervals: Mapping[str, Interval]) -> pd.DataFrame:
    return pd.DataFrame(
        list(intervals.values()),
        index=pd.Index(intervals, name="method"),
        columns=[title, f"{title}, low", f"{title}, high"],
    )


def score_columns(outcomes: OutcomesByModel, metric: Metric) -> pd.DataFrame:
    """Each model's score, and the ends of its interval."""
    intervals = {name: score_interval(rows, metric) for name, rows in outcomes.items()}
    return _interval_columns(metric.title, intervals)


def lead_columns(
    outcomes: OutcomesByModel, metric: Metric, *, over: str, title: str
) -> pd.DataFrame:
    """Each model's lead ``over`` one of them, and the ends of its interval, which is paired by fold."""
    intervals = {}
    for name, rows in outcomes.items():
        lead, by_fold = _lead(rows, outcomes[over], metric)
        intervals[name] = _t_interval(lead, by_fold)
    return _interval_columns(title, intervals)


def ranking_table(outcomes: OutcomesByModel, metric: Metric) -> pd.DataFrame:
    """A row for each model, the best first. It has the accuracy, whatever the metric."""
    parts = [score_columns(outcomes, ACCURACY)]
    if metric != ACCURACY:
        parts.append(score_columns(outcomes, metric))
    parts.append(lead_columns(outcomes, metric, over=KERNEL, title=OVER_KERNEL))
    parts.append(lead_columns(outcomes, metric, over=BASELINE, title=OVER_BASELINE))
    table = pd.concat(parts, axis=1).round(TIE_DECIMALS)
    return table.sort_values(metric.title, ascending=metric.is_loss, kind="stable")


def fold_table(outcomes: OutcomesByModel, metric: Metric) -> pd.DataFrame:
    """A row for each model, with its score in each fold."""
    scores = {name: _scores_by_fold(rows, metric) for name, rows in outcomes.items()}
    return pd.DataFrame(scores).T.rename_axis("method")


def recommend(outcomes: OutcomesByModel, metric: Metric) -> str:
    """Return Kernel ECOC, or the best model that leads it by more than a standard error.

    That much is asked because the best of several wins partly by luck. The model that a source taught
    (see :mod:`.source`) needs only some lead, since distillation has already tested its pairs.
    """
    recommended = KERNEL
    best_lead = 0.0
    for name, rows in outcomes.items():
        if name == BASELINE:
            continue
        lead, by_fold = _lead(rows, outcomes[KERNEL], metric)
        if lead > best_lead and (name == DISTILLED or _t_test(by_fold).statistic > 1):
            recommended = name
            best_lead = lead
    return recommended
