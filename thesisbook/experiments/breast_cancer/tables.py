"""From the scores of each fold to Tables 7.3 to 7.8, and the intervals behind the claims."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from thesisbook.display.adaptation import NEAREST, PROTOTYPE
from thesisbook.display.tidy import select
from thesisbook.experiments import transfer
from thesisbook.experiments.results import Record, as_results, interval_records, summarise

PAIRS = {
    NEAREST: "kNN.T",
    PROTOTYPE: "Bunching.T",
    "Bunching.HDA.RF": "RF.T",
    "Bunching.HDA.NB": "NB.T",
}
ALL_RULES = "mean of the rules"
IMBALANCE, OWN_ALPHA = "cost of imbalance", "own alpha"
_TABLES = {"value": ("7.3", "7.4", "7.7"), "balanced": ("7.5", "7.6", "7.8")}


def accuracy_tables(by_alpha: pd.DataFrame, baselines: pd.DataFrame) -> pd.DataFrame:
    """Return Tables 7.3 to 7.8 from the scores of each fold."""
    cells, parts = by_alpha.assign(setting=by_alpha["variant"], variant="main"), []
    for measure, (*by_target, both) in _TABLES.items():
        for table, name in zip(by_target, ("protein", "gene"), strict=True):
            parts.append(summarise(table, select(cells, dataset=name), measure))
        parts.append(summarise(both, at_best_alpha(by_alpha, baselines)[measure], measure))
    return pd.concat(parts, ignore_index=True)


def _by_fold(runs: pd.DataFrame, measure: str = "value") -> pd.DataFrame:
    return runs.pivot_table(measure, "run", "method")


def pair_leads(best: Mapping[str, pd.DataFrame]) -> list[pd.DataFrame]:
    """Each rule over its baseline, by the thesis's t-test, which ignores that folds overlap."""
    parts = []
    for measure, runs in best.items():
        records = []
        for name, part in runs.groupby("dataset", sort=False):
            folds = _by_fold(part, measure)
            for rule, baseline in PAIRS.items():
                place = {"dataset": name, "method": rule, "setting": f"versus={baseline}"}
                records += interval_records(place, folds[rule], folds[baseline], 0)
        parts.append(as_results(f"{_TABLES[measure][2]}, leads", records))
    return parts


def at_best_alpha(by_alpha: pd.DataFrame, baselines: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: pd.concat([baselines, transfer.best_alpha(by_alpha, name)]) for name in _TABLES}


def mean_leads(
    best: Mapping[str, pd.DataFrame], reading: str, test_to_train: float
) -> list[Record]:
    """The four rules over their four baselines, and how much less that is in balanced accuracy."""
    records = []
    for name in best["value"]["dataset"].unique():
        leads = {}
        for measure, runs in best.items():
            folds = _by_fold(select(runs, dataset=name), measure)
            leads[measure] = folds[list(PAIRS)].mean(axis=1) - folds[list(PAIRS.values())].mean(
                axis=1
            )
        leads[IMBALANCE] = leads["value"] - leads["balanced"]
        for measure, lead in leads.items():
            place = {"dataset": name, "setting": reading, "method": measure}
            records += interval_records(place, lead, 0 * lead, test_to_train)
    return records


def own_alpha_gains(by_alpha: pd.DataFrame, test_to_train: float) -> list[Record]:
    """An α per rule against one for all, each chosen on the other folds."""
    records = []
    for name, part in by_alpha.groupby("dataset", sort=False):
        own, shared = [], []
        for fold, scores in part.groupby("run"):
            rest = part[part["run"] != fold].pivot_table("value", "variant", "method").round(9)
            tested = scores.pivot_table("value", "variant", "method")
            own.append(np.mean([tested.loc[alpha, rule] for rule, alpha in rest.idxmax().items()]))
            shared.append(tested.loc[rest.mean(axis=1).idxmax()].mean())
        place = {"dataset": name, "setting": "main", "method": OWN_ALPHA}
        records += interval_records(place, own, shared, test_to_train)
    return records


def matched_interval(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Agresti and Min's 95% interval, in points, for the gap between two methods' hits on the same rows."""
    n, gained, lost = len(first) + 2, (first & ~second).sum() + 0.5, (second & ~first).sum() + 0.5
    reach = stats.norm.ppf(0.975) * np.sqrt(gained + lost - (gained - lost) ** 2 / n)
    return 100 * (gained - lost - reach) / n, 100 * (gained - lost + reach) / n


def source_gains(runs: pd.DataFrame, test_to_train: float) -> pd.DataFrame:
    """Folds that all show the same gain would give an interval of no width, so rows count too."""
    records = []
    for (name, reading, rule), part in runs.groupby(["dataset", "setting", "method"], sort=False):
        sides = [select(part, variant=variant) for variant in ("source", "no source")]
        versus = "no source" if reading == "main" else f"no source, {reading}"
        place = {"dataset": name, "method": rule, "setting": f"versus={versus}"}
        mean, low, high = interval_records(
            place, sides[0]["value"], sides[1]["value"], test_to_train
        )
        least, most = matched_interval(*(np.concatenate(list(side["hits"])) for side in sides))
        low["value"], high["value"] = min(low["value"], least), max(high["value"], most)
        records += [mean, low, high]
    for (name, reading), part in runs.groupby(["dataset", "setting"], sort=False):
        folds = part.pivot_table("value", "run", "variant")
        place = {"dataset": name, "method": ALL_RULES, "setting": reading}
        records += interval_records(place, folds["source"], folds["no source"], test_to_train)
    return as_results("source gain", records)
