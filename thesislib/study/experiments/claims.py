"""Chapter 8: each empirical claim of the two sources, as cases that results make true or false.

A measure takes a results table and returns one number per case. A case holds if it is above zero.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thesislib.study.experiments.cancer import PAIRS
from thesislib.study.experiments.transfer import NEAREST, PROTOTYPE, RULES
from thesislib.study.experiments.weighting import GRAPH_METHODS
from thesislib.study.experiments.wolc import METHODS, WOLC
from thesislib.study.results import grid, select

Measure = Callable[[pd.DataFrame], Any]
_HDA_TABLES = ["6.2", "6.3", "6.4"]
_PLATEAU = ["dermatology", "zoo"]


class Claim(NamedTuple):
    """``reported`` describes the source's evidence, where its tables cannot be put to our rule."""

    statement: str
    section: str
    rule: str
    measure: Measure | None
    reported: str = ""
    always: bool = False


def _table(results: pd.DataFrame, table: Any, **labels: Any) -> pd.DataFrame:
    return grid(results, ["dataset", "setting"], "method", table=table, **labels)


def _lead(table: Any, ours: list[str], theirs: list[str], by: float = 0, **labels: Any) -> Measure:
    """The best of ``ours`` over the best of ``theirs``, beyond a margin."""

    def measure(results: pd.DataFrame) -> pd.Series:
        found = _table(results, table, **labels).reindex(columns=[*ours, *theirs])
        return found[ours].max(axis=1) - found[theirs].max(axis=1) - by

    return measure


def _values(table: str, above: float = 0, sign: int = 1, **labels: Any) -> Measure:
    return lambda results: (
        sign * (select(results, table=table, **{"variant": "main"} | labels)["value"] - above)
    )


def _growing_lead(results: pd.DataFrame) -> pd.Series:
    leads = _lead("3.2", ["IDS"], ["eECOC"])(results).unstack(sort=False)
    return leads.iloc[:, -1] - leads.iloc[:, 0] if leads.shape[1] > 1 else pd.Series()


def _lead_over_loss(results: pd.DataFrame) -> pd.Series:
    rivals = _table(results, "3.2", variant=["loss decoding"])["eECOC"]
    return _table(results, "3.2")["IDS"] - rivals - 1


def _best_rank(results: pd.DataFrame) -> list[float]:
    ranks = _table(results, "4.2").iloc[0]
    return [ranks.drop("FP.Weighted").min() - ranks["FP.Weighted"]]


def _validity(results: pd.DataFrame) -> pd.Series:
    errors = grid(results, ["dataset", "method"], "setting", table="5.2", method=["MCCD", "PCCD"])
    return 0.0501 - (errors - errors.columns.str.removeprefix("epsilon=").astype(float)).max(axis=1)


def _poisson_lead(results: pd.DataFrame) -> pd.Series:
    levels = [f"epsilon=0.{tenth}" for tenth in range(1, 6)]
    leads = _lead("5.5", ["PCCD"], ["MCCD"], 0.02, setting=levels, dataset=_PLATEAU)(results)
    return leads.groupby("dataset").mean()


def _more_singles(results: pd.DataFrame) -> pd.Series:
    return _lead("5.5", ["MCCD", "PCCD"], ["CNN"], 0.02, setting="epsilon=0.1")(results)


def _over_baselines(results: pd.DataFrame) -> pd.Series:
    found = _table(results, _HDA_TABLES)
    best = found.filter(regex=r"\.T$").max(axis=1).groupby("dataset").transform("max")
    return (found[list(RULES)].max(axis=1) - best).drop(("dslr", "source=webcam"), errors="ignore")


def _over_rivals(results: pd.DataFrame) -> pd.Series:
    leads = _lead(["6.2", "6.4"], list(RULES), ["HFA", "SHFR"], 0.999)(results)
    return leads.drop(("dslr", "source=webcam"), errors="ignore")


def _rule_order(results: pd.DataFrame) -> pd.Series:
    leads = _lead(_HDA_TABLES, [PROTOTYPE], [NEAREST])(results).groupby("dataset").mean()
    return leads.where(leads.index != "mfeat-mor", -leads)


def _cancer_leads(results: pd.DataFrame, table: str, by: float) -> pd.Series:
    return pd.concat(
        [_lead(table, [rule], [baseline], by)(results) for rule, baseline in PAIRS.items()]
    )


def _best_alphas(results: pd.DataFrame) -> list[int]:
    tables = (grid(results, "method", "setting", table=f"7.{number}") for number in range(3, 7))
    return [table.idxmax(axis=1).nunique() - 1 for table in tables]


def _layout(results: pd.DataFrame) -> list[float]:
    apart = grid(results, "setting", "method", table="figure 7.1").to_numpy()
    meeting = [np.delete(row, k).min() - row[k] for k, row in enumerate(apart)]
    return [*meeting, apart[2, :2].min() - apart[0, 1]]


def _level_on_text(results: pd.DataFrame) -> pd.Series:
    return 1 - _lead("6.3", list(RULES), ["HFA", "SHFR"])(results).abs()


def _ablation(results: pd.DataFrame, variant: str) -> pd.Series:
    found = grid(results, "dataset", "variant", table="ablation")
    return found["main"] - found[variant] - 0.25


def _source_gain(datasets: list[str]) -> Measure:
    return _values("source gain", variant="low", setting="versus=no source", dataset=datasets)


CLAIMS = {
    "03-instance-decompositions": [
        Claim(
            "IDS beats Hamming decoding",
            "twelve-data-sets",
            "Ahead, for each set and ridge",
            _lead("3.2", ["IDS"], ["eECOC"]),
        ),
        Claim(
            "Its lead is significant",
            "twelve-data-sets",
            "Wilcoxon's p under 0.05, for each ridge",
            _values("3.3", 0.05, -1, method="p-value"),
            "2 of 6",
        ),
        Claim(
            "Its lead grows as the classifiers weaken",
            "twelve-data-sets",
            "Larger at the last ridge than the first, for each set",
            _growing_lead,
        ),
        Claim(
            "It absorbs binary errors",
            "where-does-the-gain-come-from",
            "A point ahead of loss decoding too, for each set and ridge",
            _lead_over_loss,
            "Theorem 1",
        ),
    ],
    "04-weighted-decoding": [
        Claim(
            "FP.Weighted beats unweighted decoding",
            "the-experiment",
            "Ahead, for each set",
            _lead("4.1", ["FP.Weighted"], ["Unweighted"]),
        ),
        Claim(
            "It has the best mean rank",
            "ranks-over-all-data-sets",
            "First of the eight methods",
            _best_rank,
        ),
        Claim(
            "The methods differ",
            "ranks-over-all-data-sets",
            "Friedman's p under 0.05",
            _values("section 4.4.2", 0.05, -1, method="p-value"),
            "F = 7.93",
        ),
        Claim(
            "FP.Weighted adds a point or more to Perf and Sep",
            "the-experiment",
            "For each set",
            _lead("4.1", ["FP.Weighted"], ["Perf.Weighted", "Sep.Weighted"], 0.999),
        ),
        Claim(
            "BGP.Weighted adds a point or more",
            "the-experiment",
            "Its best variant over unweighted, for each set",
            _lead("4.1", list(GRAPH_METHODS), ["Unweighted"], 0.999),
        ),
    ],
    "05-conformal": [
        Claim(
            "MCCD and PCCD are valid",
            "validity-and-efficiency",
            "Error never 0.05 above ε, for each set and machine",
            _validity,
            always=True,
        ),
        Claim(
            "Pooling saves fits",
            "what-does-pooling-save",
            "Fewer fits, for each set and code",
            _lead("fits per query", ["unpooled"], ["pooled"]),
            "By argument",
            True,
        ),
        Claim(
            "They are more efficient than CNN",
            "validity-and-efficiency",
            "0.02 more single labels at ε = 0.1, for each set",
            _more_singles,
        ),
        Claim(
            "PCCD is more efficient than MCCD on Dermatology and Zoo",
            "why-does-pccd-s-error-level-off",
            "0.02 more single labels, as the mean up to ε = 0.5",
            _poisson_lead,
        ),
        Claim(
            "The errors are negatively correlated there",
            "why-does-pccd-s-error-level-off",
            "Mean correlation under zero, for both sets",
            _values("figure 5.7", sign=-1, dataset=_PLATEAU),
            "Figure 5.7",
        ),
    ],
    "06-bunching-hda": [
        Claim(
            "IMPROVE-T converges quickly",
            "convergence",
            "Two thirds of the first round's fall in half its steps, for each code and α",
            _values("figure 6.4", 66.7, variant="percent of the first round's fall in 5 steps"),
            "Figure 6.2",
        ),
        Claim(
            "Bunching.HDA converges quickly",
            "convergence",
            "90% of the fall in 10 rounds, for each code and α",
            _values("figure 6.4", 90, variant="percent of the fall in 10 rounds"),
            "Figure 6.4",
        ),
        Claim(
            "The exhaustive code has the lower loss",
            "convergence",
            "Per column at the end, for each α",
            _lead("figure 6.4", ["mECOC"], ["eECOC"]),
            "Figure 6.4",
        ),
        Claim(
            "It beats the target-only baselines",
            "accuracy-on-mfeat",
            "Its better rule over the best baseline, for each source",
            _over_baselines,
        ),
        Claim(
            "It beats HFA and SHFR on Office and Mfeat",
            "accuracy-on-mfeat",
            "By a point, for each source. Our SHFR was rebuilt without its paper",
            _over_rivals,
        ),
        Claim(
            "Pr wins on Office and Wikipedia, and NN on Mfeat",
            "accuracy-on-mfeat",
            "For each target",
            _rule_order,
        ),
        Claim(
            "Pr suits a low loss, and NN a high one",
            "accuracy-on-mfeat",
            "The thesis gives no losses, and no line between low and high",
            None,
            "By argument",
        ),
        Claim(
            "The source improves the accuracy",
            "does-the-source-help",
            "Significantly over no source, for each target and rule",
            _source_gain(["mfeat-mor", "dslr", "text"]),
            "No such control",
        ),
    ],
    "06b-office-wikipedia": [
        Claim(
            "It is level with HFA and SHFR on Wikipedia",
            "the-experiment",
            "Within a point",
            _level_on_text,
        ),
        Claim(
            "It wins with webcam pictures as the source",
            "the-data",
            "Ahead of HFA and SHFR. We lack the data",
            _lead("6.2", list(RULES), ["HFA", "SHFR"], setting="source=webcam"),
        ),
    ],
    "07-breast-cancer": [
        Claim(
            "Each rule gains 2 points or more on its baseline",
            "against-the-baselines",
            "Accuracy, for each domain and rule",
            partial(_cancer_leads, table="7.7", by=1.999),
        ),
        Claim(
            "Each rule leads in balanced accuracy too",
            "against-the-baselines",
            "For each domain and rule",
            partial(_cancer_leads, table="7.8", by=0),
        ),
        Claim(
            "The gains are significant",
            "against-the-baselines",
            "The thesis's t-test, for each domain and rule",
            _values("7.7, leads", variant="low"),
            "Stated for all",
        ),
        Claim(
            "The best α depends on the rule",
            "the-experiment",
            "For each domain and measure",
            _best_alphas,
        ),
        Claim(
            "The domains meet in the code space",
            "the-code-space",
            "A subtype's two centres are nearest each other; and the luminal ones lie together",
            _layout,
            "Figure 7.1",
        ),
        Claim(
            "Two domains beat one",
            "does-the-source-help",
            "Significantly over no source, for each domain and rule",
            _source_gain(["protein", "gene"]),
            "No such control",
        ),
    ],
    "09-wolc-ecoc": [
        Claim(
            "WOLC-ECOC beats all 15 pairs",
            "accuracy",
            "The best, for each set. Our DECOC and ECOC-ONE were rebuilt without their papers",
            _lead("2", [WOLC], METHODS[:-1]),
        ),
        Claim(
            "Its code is shorter than one-vs-one's",
            "length",
            "For each set",
            _lead("3", ["1vs1"], [WOLC]),
        ),
        Claim(
            "Its code is longer than the other three rivals'",
            "length",
            "Than one-vs-all, DECOC and ECOC-ONE, for each set",
            _lead("3", [WOLC], ["1vsALL", "DECOC", "ECOC-ONE"]),
        ),
        Claim(
            "Its training risk never rises",
            "convergence",
            "For each set",
            _values("rounds that raise the risk", 1e-6, -1, method=WOLC),
            "Figure 2",
            True,
        ),
        Claim(
            "Without optimised weights, the risk can rise",
            "convergence",
            "In some round of LC-ECOC, for each set",
            _values("rounds that raise the risk", method="LC-ECOC"),
            "By argument",
        ),
        Claim(
            "Accuracy improves as the code grows",
            "which-part-does-the-work",
            "By a quarter point, for each set",
            partial(_ablation, variant="no growth"),
            "Figure 2",
        ),
        Claim(
            "Optimised weights help",
            "which-part-does-the-work",
            "By a quarter point, for each set",
            partial(_ablation, variant="no optimised weights"),
            "No ablation",
        ),
        Claim(
            "Clustered layers help",
            "which-part-does-the-work",
            "By a quarter point, for each set",
            partial(_ablation, variant="no clustering"),
            "No ablation",
        ),
    ],
}
