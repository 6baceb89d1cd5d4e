"""From the scores of each fold to chapter 7's tables, and the intervals behind its claims.

A *measure* is a column of the runs: "value" is the accuracy, and "balanced" the balanced accuracy.
``test_to_train`` is the number of test rows per training row, by which an interval allows for the
overlap of the folds' training rows. ``transfer`` defines *target*, *source*, *rule* and α, and
``experiment`` defines a *reading*.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist

from thesisbook.experiments.transfer import best_alpha
from thesisbook.results import (
    NEAREST,
    PROTOTYPE,
    Record,
    as_results,
    interval_records,
    paired_lead,
    select,
    summarise,
)
from thesislib.datasets.tcga import SUBTYPES, subtype

# Each rule's baseline: the same kind of classifier, on the target alone.
PAIRS = {
    NEAREST: "kNN.T",
    PROTOTYPE: "Bunching.T",
    "Bunching.HDA.RF": "RF.T",
    "Bunching.HDA.NB": "NB.T",
}
# What the results list as the method, for a quantity that no single method has.
ALL_RULES = "mean of the rules"
IMBALANCE = "cost of imbalance"
OWN_ALPHA = "own alpha"
# For each measure, the table of each target by α, and the table of both against the baselines.
_ALPHA_TABLES = {
    "value": {"protein": "7.3", "gene": "7.4"},
    "balanced": {"protein": "7.5", "gene": "7.6"},
}
BASELINE_TABLES = {"value": "7.7", "balanced": "7.8"}


def subtype_table() -> pd.DataFrame:
    """Return Table 7.1, from the rule by which the library labels the tumours."""
    rows = {}
    for has_receptor, receptors in {True: "either is positive", False: "both are negative"}.items():
        for has_her2, her2 in {False: "negative", True: "positive"}.items():
            name = SUBTYPES[subtype(has_receptor, has_receptor, has_her2)]
            rows[name] = {"Oestrogen and progesterone receptors": receptors, "HER2": her2}
    return pd.DataFrame(rows).T.rename_axis("subtype")


def at_best_alpha(by_alpha: pd.DataFrame, baselines: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each measure, the runs of the baselines, and those of each rule at its best α."""
    return {
        measure: pd.concat([baselines, best_alpha(by_alpha, measure)])
        for measure in BASELINE_TABLES
    }


def accuracy_tables(by_alpha: pd.DataFrame, baselines: pd.DataFrame) -> pd.DataFrame:
    """Return Tables 7.3 to 7.8."""
    alpha_as_setting = by_alpha.assign(setting=by_alpha["variant"], variant="main")
    parts = []
    for measure, best in at_best_alpha(by_alpha, baselines).items():
        for target, table in _ALPHA_TABLES[measure].items():
            parts.append(summarise(table, select(alpha_as_setting, dataset=target), measure))
        parts.append(summarise(BASELINE_TABLES[measure], best, measure))
    return pd.concat(parts, ignore_index=True)


def pair_leads(best: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return each rule's lead over its baseline.

    The intervals are those of the thesis's t-test, which ignores that the folds overlap.
    """
    parts = []
    for measure, runs in best.items():
        records = []
        for target, part in runs.groupby("dataset", sort=False):
            for rule, baseline in PAIRS.items():
                key = {"dataset": target, "method": rule, "setting": f"versus={baseline}"}
                records += paired_lead(key, part, rule, baseline, measure=measure)
        parts.append(as_results(f"{BASELINE_TABLES[measure]}, leads", records))
    return pd.concat(parts)


def lead_of_rules(scores: pd.DataFrame) -> pd.Series:
    """For each row, the mean of the four rules' columns less that of their baselines' columns."""
    return scores[list(PAIRS)].mean(axis=1) - scores[list(PAIRS.values())].mean(axis=1)


def mean_leads(
    best: Mapping[str, pd.DataFrame], reading: str, test_to_train: float
) -> list[Record]:
    """Return the mean lead of the four rules over their four baselines, in each measure.

    The records of ``IMBALANCE`` give the lead in accuracy less the lead in balanced accuracy.
    """
    records = []
    for target in best["value"]["dataset"].unique():
        leads = {}
        for measure, runs in best.items():
            part = select(runs, dataset=target)
            by_fold = part.pivot_table(values=measure, index="run", columns="method")
            leads[measure] = lead_of_rules(by_fold)
        leads[IMBALANCE] = leads["value"] - leads["balanced"]
        for name, lead in leads.items():
            key = {"dataset": target, "setting": reading, "method": name}
            records += interval_records(key, lead, np.zeros(len(lead)), test_to_train)
    return records


def _by_alpha_and_rule(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.pivot_table(values="value", index="variant", columns="method")


def own_alpha_gains(by_alpha: pd.DataFrame, test_to_train: float) -> list[Record]:
    """Return the gain of a separate α for each rule over one α for all rules.

    Each fold is scored with the values of α that are best on the other folds.
    """
    records = []
    for target, part in by_alpha.groupby("dataset", sort=False):
        with_separate_alphas = []
        with_shared_alpha = []
        for fold, fold_runs in part.groupby("run"):
            # Rounding removes floating-point error, so that every machine breaks a tie alike.
            validation = _by_alpha_and_rule(part[part["run"] != fold]).round(9)
            test = _by_alpha_and_rule(fold_runs)
            scores = [test.loc[alpha, rule] for rule, alpha in validation.idxmax().items()]
            with_separate_alphas.append(np.mean(scores))
            shared_alpha = validation.mean(axis=1).idxmax()
            with_shared_alpha.append(test.loc[shared_alpha].mean())
        key = {"dataset": target, "setting": "main", "method": OWN_ALPHA}
        records += interval_records(key, with_separate_alphas, with_shared_alpha, test_to_train)
    return records


def matched_interval(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return a 95% interval, in percentage points, for one method's lead over another on the same rows.

    The arguments say which rows each gets right. This is the interval of Agresti and Min (2005):
    Wald's, after half a row is added to each of the four cells of the two-by-two table.
    """
    # The four half rows add two rows in all.
    n_samples = len(first) + 2
    only_first = (first & ~second).sum() + 0.5
    only_second = (second & ~first).sum() + 0.5
    lead = only_first - only_second
    margin = stats.norm.ppf(0.975) * np.sqrt(only_first + only_second - lead**2 / n_samples)
    return 100 * (lead - margin) / n_samples, 100 * (lead + margin) / n_samples


def _hits(runs: pd.DataFrame, variant: str) -> np.ndarray:
    return np.concatenate(select(runs, variant=variant)["hits"].tolist())


def source_gains(runs: pd.DataFrame, test_to_train: float) -> pd.DataFrame:
    """Return the gain from the source for each rule, and for the mean of the rules.

    Folds that all show the same gain would give an interval of no width. So a rule's interval is
    widened to include :func:`matched_interval`, which counts rows.
    """

    def gain(key: Record, part: pd.DataFrame) -> list[Record]:
        return paired_lead(
            key, part, "source", "no source", by="variant", test_to_train=test_to_train
        )

    records = []
    for (target, reading, rule), part in runs.groupby(["dataset", "setting", "method"], sort=False):
        versus = "no source" if reading == "main" else f"no source, {reading}"
        mean, low, high = gain(
            {"dataset": target, "method": rule, "setting": f"versus={versus}"}, part
        )
        matched_low, matched_high = matched_interval(
            _hits(part, "source"), _hits(part, "no source")
        )
        low["value"] = min(low["value"], matched_low)
        high["value"] = max(high["value"], matched_high)
        records += [mean, low, high]
    for (target, reading), part in runs.groupby(["dataset", "setting"], sort=False):
        records += gain({"dataset": target, "method": ALL_RULES, "setting": reading}, part)
    return as_results("source gain", records)


def centre_distances(projections: pd.DataFrame) -> pd.DataFrame:
    """Return the distance from each subtype's protein centre to each subtype's gene centre.

    A centre is the mean of the subtype's mapped rows in ``projections``. In the results, the
    ``setting`` is the subtype of the proteins, and the ``method`` that of the genes.
    """
    centres = projections.groupby(["domain", "subtype"]).mean()
    protein = centres.loc["protein"].reindex(SUBTYPES)
    gene = centres.loc["gene"].reindex(SUBTYPES)
    records = [
        {"setting": SUBTYPES[row], "method": SUBTYPES[column], "value": distance}
        for (row, column), distance in np.ndenumerate(cdist(protein, gene))
    ]
    return as_results("figure 7.1", records)
