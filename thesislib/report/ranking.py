"""Scores with their intervals, and the rule that picks the recommendation.

Each function takes the held-out outcomes of a model, or of several by name.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

from thesislib.prediction.metrics import ACCURACY, Metric
from thesislib.report.candidates import BASELINE, DISTILLED, KERNEL
from thesislib.stats import corrected_t_test
from thesislib.stats.significance import PairedResult

Outcomes = Mapping[str, pd.DataFrame]
OVER_KERNEL = f"lead over {KERNEL}"
OVER_BASELINE = "lead over the largest class"


class Interval(NamedTuple):
    """An estimate, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def by_fold(rows: pd.DataFrame, metric: Metric) -> pd.Series:
    return pd.Series({f"fold {fold}": metric.score(part) for fold, part in rows.groupby("fold")})


def _t_test(by_fold: pd.Series) -> PairedResult:
    return corrected_t_test(by_fold, 0 * by_fold, test_to_train=1 / (len(by_fold) - 1))


def _t_interval(value: float, by_fold: pd.Series) -> Interval:
    test = _t_test(by_fold)
    reach = test.high - test.difference
    return Interval(value, value - reach, value + reach)


def _wilson_interval(percent: float, rows: pd.DataFrame, metric: Metric) -> Interval:
    """The rows of a cluster count for less, as far as they are right or wrong together.

    That is Kish's design effect. The folds' overlap is allowed for as in the corrected t-test.
    """
    weights = pd.Series(1.0, rows.index)
    if metric.counts_classes_alike:
        weights /= rows.groupby("true")["true"].transform("size")
    is_right = rows["true"] == rows["predicted"]
    # The small shift gives a model with no mistake the effect of whole clusters.
    residuals = weights * (is_right - np.average(is_right, weights=weights) + 1e-6)
    design_effect = (residuals.groupby(rows["cluster"]).sum() ** 2).sum() / (residuals**2).sum()
    n_rows = weights.sum() ** 2 / (weights**2).sum() / max(design_effect, 1.0)
    n_folds = rows["fold"].nunique()
    slack = norm.ppf(0.975) ** 2 * (1 + n_folds / (n_folds - 1)) / n_rows
    share = percent / 100
    centre = (share + slack / 2) / (1 + slack)
    reach = np.sqrt(slack * share * (1 - share) + slack**2 / 4) / (1 + slack)
    return Interval(percent, 100 * (centre - reach), 100 * (centre + reach))


def score_interval(rows: pd.DataFrame, metric: Metric) -> Interval:
    """The score over all held-out rows, with the widest of several intervals.

    A few folds can agree by luck, so a percentage gets Wilson's interval too. A row that was not
    learnable counts as missed, but a model of all rows may find its like. So it is also tried as found.
    """
    found = rows.assign(
        predicted=rows["predicted"].where(rows["is_learnable"], rows["true"]),
        probability=rows["probability"].where(rows["is_learnable"], 1.0),
    )
    intervals = []
    for case in (rows, found):
        score = metric.score(case)
        intervals.append(_t_interval(score, by_fold(case, metric)))
        if not metric.is_loss:
            intervals.append(_wilson_interval(score, case, metric))
    low = max(min(interval.low for interval in intervals), 0.0)
    high = min(max(interval.high for interval in intervals), np.inf if metric.is_loss else 100.0)
    return Interval(intervals[0].value, float(low), float(high))


def _leads_by_fold(rows: pd.DataFrame, other: pd.DataFrame, metric: Metric) -> pd.Series:
    leads = (by_fold(rows, metric) - by_fold(other, metric)).round(9)
    return -leads if metric.is_loss else leads


def lead_interval(rows: pd.DataFrame, other: pd.DataFrame, metric: Metric) -> Interval:
    """How much better ``rows`` score than the ``other`` model's. The interval is paired by fold."""
    lead = round(metric.score(rows) - metric.score(other), 9)
    return _t_interval(-lead if metric.is_loss else lead, _leads_by_fold(rows, other, metric))


def _columns(title: str, intervals: Mapping[str, Interval]) -> pd.DataFrame:
    titles = [title, f"{title}, low", f"{title}, high"]
    return pd.DataFrame(list(intervals.values()), pd.Index(intervals, name="method"), titles)


def scores(outcomes: Outcomes, metric: Metric) -> pd.DataFrame:
    intervals = {name: score_interval(rows, metric) for name, rows in outcomes.items()}
    return _columns(metric.title, intervals)


def leads(outcomes: Outcomes, over: str, metric: Metric, title: str) -> pd.DataFrame:
    intervals = {
        name: lead_interval(rows, outcomes[over], metric) for name, rows in outcomes.items()
    }
    return _columns(title, intervals)


def ranking_table(outcomes: Outcomes, metric: Metric) -> pd.DataFrame:
    parts = [scores(outcomes, one) for one in dict.fromkeys([ACCURACY, metric])]
    parts.append(leads(outcomes, KERNEL, metric, OVER_KERNEL))
    parts.append(leads(outcomes, BASELINE, metric, OVER_BASELINE))
    table = pd.concat(parts, axis=1).round(9)
    return table.sort_values(metric.title, ascending=metric.is_loss, kind="stable")


def recommend(outcomes: Outcomes, metric: Metric) -> str:
    """The best of several wins partly by luck, so it must beat Kernel ECOC by a standard error.

    A source whose pairs passed their test has evidence of its own, so any lead will do for it.
    """
    lead = {
        name: lead_interval(rows, outcomes[KERNEL], metric).value
        for name, rows in outcomes.items()
        if name != BASELINE
    }
    for name in sorted(lead, key=lambda name: -lead[name]):
        is_clear = _t_test(_leads_by_fold(outcomes[name], outcomes[KERNEL], metric)).statistic > 1
        if lead[name] > 0 and (is_clear or name == DISTILLED):
            return name
    return KERNEL
