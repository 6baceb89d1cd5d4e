"""The rates of the prediction sets, and how the columns err together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from thesisbook.display.tidy import select
from thesisbook.experiments.conformal.controls import CHEAPER_MODES, SMOOTHED
from thesisbook.experiments.results import as_results, control, interval_records, with_variants
from thesislib.evaluation import Result
from thesislib.evaluation.data import Rows

TABLES = {"5.2": "error", "5.3": "empty", "5.4": "multiple", "5.5": "single"}
INNER_LEVELS = [f"epsilon=0.{tenth}" for tenth in range(1, 10)]
PLATEAU_LEAD = "lead of PCCD"


def rate_tables(result: Result) -> pd.DataFrame:
    """Return Tables 5.2 to 5.5. Set sizes and the cheaper modes are kept at two levels only."""
    parts = []
    for table, metric in {**TABLES, "set size": "size"}.items():
        means = result.table(metric).round(12).stack().rename("value")
        rates = with_variants(means.reset_index())
        every_level = ~rates["variant"].isin(CHEAPER_MODES) & (table in TABLES)
        usual_level = rates["setting"].isin(["epsilon=0.05", "epsilon=0.1"])
        parts.append(as_results(table, rates[every_level | usual_level]))
    return pd.concat(parts, ignore_index=True)


def plateau_leads(result: Result) -> pd.DataFrame:
    """PCCD's lead over MCCD in single labels, as the mean over the levels, with its interval."""
    singles = select(result.scores, metric="single", setting=INNER_LEVELS)
    records = []
    for name, part in singles.groupby("dataset", sort=False):
        folds = part.pivot_table("value", "fold", "method")
        for scores, method in {"exact": "PCCD", SMOOTHED: control("PCCD", SMOOTHED)}.items():
            place = {"dataset": name, "setting": scores, "method": "PCCD"}
            records += interval_records(place, folds[method], folds["MCCD"], 1 / (len(folds) - 1))
    return as_results(PLATEAU_LEAD, records)


def wrong_bits(model: Any, train: Rows, test: Rows) -> np.ndarray:
    """Observe which columns get each test row wrong."""
    X, y = test
    return (model.transform(X) > 0) != (model.code_matrix_[np.searchsorted(model.classes_, y)] > 0)


def error_correlation(wrong: np.ndarray) -> float:
    """The mean correlation over pairs of columns, leaving out a column that never errs."""
    varying = wrong[:, np.ptp(wrong * 1, axis=0) > 0]
    if varying.shape[1] < 2:
        return np.nan
    return float(np.corrcoef(varying.T)[np.triu_indices(varying.shape[1], 1)].mean())


def correlation_table(result: Result) -> pd.DataFrame:
    """Return Figure 5.7 from the :func:`wrong_bits`, with a jackknife interval over the folds."""
    records = []
    for name, part in result.observations.groupby("dataset", sort=False):
        folds = list(part["value"])
        whole = error_correlation(np.concatenate(folds))
        others = [np.concatenate(folds[:k] + folds[k + 1 :]) for k in range(len(folds))]
        error = np.sqrt((len(folds) - 1) * np.var(list(map(error_correlation, others))))
        reach = stats.t.ppf(0.975, len(folds) - 1) * error
        records += [
            {"dataset": name, "variant": variant, "value": whole + side * reach if side else whole}
            for variant, side in {"main": 0, "low": -1, "high": 1}.items()
        ]
    return as_results("figure 5.7", records, method="error correlation")
