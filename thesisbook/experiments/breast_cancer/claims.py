"""The claims of chapter 7."""

from functools import partial

import numpy as np
import pandas as pd

from thesisbook.display.adaptation import NEAREST, SHORT
from thesisbook.display.tidy import grid
from thesisbook.experiments.agreement import PROBABLY
from thesisbook.experiments.breast_cancer.tables import ALL_RULES, IMBALANCE, OWN_ALPHA, PAIRS
from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import by_set, counted, each, in_words, stored
from thesisbook.experiments.rules import Between, Effect, Gain, Matches
from thesisbook.experiments.transfer_checks import POINTS, source_check, source_gain

_DOMAINS = ("protein", "gene")


def _published_lead(target: str, measure: str, printed: pd.DataFrame) -> float:
    if measure == IMBALANCE:
        plain, balanced = (_published_lead(target, one, printed) for one in ("value", "balanced"))
        return plain - balanced
    scores = by_set(printed, "7.7" if measure == "value" else "7.8").loc[target]
    return float(scores[list(PAIRS)].mean() - scores[list(PAIRS.values())].mean())


def _mean_lead(target: str, measure: str = "value", reading: str = "main") -> Measure:
    printed = partial(_published_lead, target, measure)
    labels = {"table": "mean lead", "dataset": target, "setting": reading, "method": measure}
    return stored(f"{target}s", printed, **labels)


def _both(measure: str, *, is_published: bool = True) -> Measure:
    if is_published:
        return each(*(_mean_lead(target, measure) for target in _DOMAINS))
    labels = {"table": "mean lead", "setting": "main", "method": measure}
    return each(*(stored(f"{target}s", dataset=target, **labels) for target in _DOMAINS))


def _pair_lead(target: str, rule: str) -> Measure:
    def printed(source: pd.DataFrame) -> float:
        scores = by_set(source, "7.7").loc[target]
        return float(scores[rule] - scores[PAIRS[rule]])

    label = f"{target}s, {SHORT[rule]}"
    return stored(label, printed, table="7.7, leads", dataset=target, method=rule)


def _source_gain(target: str, reading: str = "main") -> Measure:
    labels = {"table": "source gain", "dataset": target, "method": ALL_RULES, "setting": reading}
    return stored(f"{target}s, four rules", **labels)


def _best_alphas(results: pd.DataFrame) -> pd.Series:
    tables = (grid(results, "method", "setting", table=f"7.{number}") for number in range(3, 7))
    return pd.Series([table.idxmax(axis=1).nunique() for table in tables])


def _layout(results: pd.DataFrame) -> pd.Series:
    """Distances to the nearest other centre, over those to the centre that should be nearest."""
    apart = grid(results, "setting", "method", table="figure 7.1").to_numpy()
    meeting = [np.delete(row, k).min() / row[k] for k, row in enumerate(apart)]
    return pd.Series([*meeting, apart[2, :2].min() / apart[0, 1]])


def _protein_qualifier(results: pd.DataFrame, printed: pd.DataFrame) -> str:
    described, probable = (
        in_words(_mean_lead("protein", reading=reading), results, printed)
        for reading in ("main", PROBABLY)
    )
    worth = in_words(_source_gain("protein"), results, printed)
    return (
        f"As the thesis describes the method, the mean lead is {described}, and the source adds "
        f"{worth}. To fit its tables, we then added an intercept and trained for one round, not 50. "
        f"That makes the lead {probable}. After one round the source can hardly have acted."
    )


def _gene_qualifier(results: pd.DataFrame, printed: pd.DataFrame) -> str:
    return (
        f"The mean lead is {in_words(_mean_lead('gene'), results, printed)}. We have 1,492 of the "
        "thesis's 17,815 genes, and choose among them on training rows only."
    )


_LEAD = "Lead of the four rules (points)"

CLAIMS = [
    Claim(
        "On the proteins of breast tumours, Bunching.HDA beats classifiers that see the target alone",
        ["Table 7.7", "All four rules, with and without the source"],
        Check(
            _LEAD, _mean_lead("protein"), Gain(2), POINTS, _mean_lead("protein", reading=PROBABLY)
        ),
        "the gene data cause the gain",
        source_check(4, _source_gain("protein"))._replace(
            probably=_source_gain("protein", PROBABLY)
        ),
        limit="The bound is half the published lead.",
        qualifier=_protein_qualifier,
    ),
    Claim(
        "On the genes of those tumours, it beats them too",
        ["Table 7.7", "All four rules, with and without the source"],
        Check(_LEAD, _mean_lead("gene"), Gain(2), POINTS),
        "the protein data cause the gain",
        source_check(1.2, _source_gain("gene")),
        limit="The bound is half the published lead.",
        qualifier=_gene_qualifier,
    ),
    Claim(
        "Two kinds of tumour data are better than one",
        ["All four rules, with and without the source"],
        None,
        "the second kind adds 2 points or more",
        source_check(2, *(source_gain(target, rule) for target in _DOMAINS for rule in PAIRS)),
        qualifier=lambda *tables: (
            "A few hundred tumours cannot rule out a small gain: under the nearest-neighbour rule "
            f"it is {in_words(source_gain('protein', NEAREST), *tables)} on proteins."
        ),
    ),
    Claim(
        "Each of the eight gains is significant",
        ["Table 7.7"],
        Check(
            "Lead by the thesis's t-test",
            each(*(_pair_lead(target, rule) for target in _DOMAINS for rule in PAIRS)),
            Gain(2),
            POINTS,
        ),
    ),
    Claim(
        "The rules lead in balanced accuracy too",
        ["Table 7.8"],
        Check(
            "Lead in balanced accuracy", _both("balanced"), Gain(2), POINTS._replace(tolerance=1)
        ),
    ),
    Claim(
        "Imbalance costs the rules about as much as the baselines",
        ["Table 7.7", "Table 7.8"],
        Check(
            "Accuracy less balanced accuracy, beyond the baselines'",
            _both(IMBALANCE),
            Matches(3),
            POINTS._replace(tolerance=1),
        ),
        "the rules add no problem with rare classes",
        Check(
            "The same gap, against a limit",
            _both(IMBALANCE, is_published=False),
            Between(high=3),
            POINTS._replace(tolerance=1),
        ),
    ),
    Claim(
        "The best α differs between the rules",
        ["Table 7.3", "Table 7.4"],
        Check("Distinct best values in a table", counted(_best_alphas), Between(low=2), POINTS),
        "each rule needs its own α",
        Check(
            "Gain of an α for each rule over one for all, chosen on other folds",
            _both(OWN_ALPHA, is_published=False),
            Effect(1),
            POINTS,
        ),
    ),
    Claim(
        "The domains meet in the code space, and the luminal subtypes lie together",
        ["Figure 7.1"],
        Check(
            "Distance to the nearest wrong centre, over that to the right one",
            counted(_layout),
            Between(low=1),
            POINTS,
        ),
        limit="These are training rows, as in the thesis.",
    ),
]
