"""The claims of chapter 7, and how each is measured.

The *mean lead* is that of the four rules over their four baselines. It is measured in accuracy
("value") and in balanced accuracy ("balanced"). ``IMBALANCE`` is the first less the second.
*Points* are percentage points. ``transfer`` defines *target*, *source* and *rule*, and ``experiment``
defines a *reading*.
"""

from functools import partial

import numpy as np
import pandas as pd

from thesisbook.experiments import transfer_checks as checks
from thesisbook.experiments.agreement import PROBABLY
from thesisbook.experiments.breast_cancer.tables import (
    ALL_RULES,
    BASELINE_TABLES,
    IMBALANCE,
    OWN_ALPHA,
    PAIRS,
    lead_of_rules,
)
from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import against_rival, by_set, counted, each, in_words, stored
from thesisbook.experiments.rules import EFFECT, MATCH, Between
from thesisbook.experiments.transfer_checks import POINTS
from thesisbook.results import SHORT, grid, value

_TARGETS = ("protein", "gene")
# This unit has a wider tolerance, since one tumour of the smallest subtype weighs much in a balanced
# accuracy.
_BALANCED_POINTS = POINTS._replace(tolerance=1)
_LEAD = "Lead of the four rules (points)"
_SOURCE_TABLE = "All four rules, with and without the source"


def _published_lead(target: str, measure: str, published: pd.DataFrame) -> float:
    if measure == IMBALANCE:
        plain = _published_lead(target, "value", published)
        return plain - _published_lead(target, "balanced", published)
    return float(lead_of_rules(by_set(published, BASELINE_TABLES[measure]))[target])


def _baselines_score(target: str, measure: str, results: pd.DataFrame) -> float:
    if measure == IMBALANCE:
        plain = _baselines_score(target, "value", results)
        return plain - _baselines_score(target, "balanced", results)
    table = BASELINE_TABLES[measure]
    return value(results, table=table, dataset=target, method=list(PAIRS.values()))


def _mean_lead(
    target: str, measure: str = "value", *, reading: str = "main", is_published: bool = True
) -> Measure:
    labels = {"table": "mean lead", "dataset": target, "setting": reading, "method": measure}
    if not is_published:
        return stored(f"{target}s", **labels)
    lead = stored(f"{target}s", partial(_published_lead, target, measure), **labels)
    return against_rival(lead, partial(_baselines_score, target, measure))


def _on_both_targets(measure: str, *, is_published: bool = True) -> Measure:
    return each(*(_mean_lead(target, measure, is_published=is_published) for target in _TARGETS))


def _pair_lead(target: str, rule: str) -> Measure:
    def published_lead(published: pd.DataFrame) -> float:
        scores = by_set(published, "7.7").loc[target]
        return float(scores[rule] - scores[PAIRS[rule]])

    label = f"{target}s, {SHORT[rule]}"
    lead = stored(label, published_lead, table="7.7, leads", dataset=target, method=rule)
    return against_rival(lead, partial(value, table="7.7", dataset=target, method=PAIRS[rule]))


def _mean_source_gain(target: str, *, reading: str = "main") -> Measure:
    label = f"{target}s, four rules"
    return stored(label, table="source gain", dataset=target, method=ALL_RULES, setting=reading)


def _distinct_best_alphas(results: pd.DataFrame) -> pd.Series:
    counts = [
        grid(results, "method", "setting", table=table).idxmax(axis=1).nunique()
        for table in ("7.3", "7.4", "7.5", "7.6")
    ]
    return pd.Series(counts)


def _centre_ratios(results: pd.DataFrame) -> pd.Series:
    """Return ratios of distances between the subtypes' centres, which the claim puts above 1.

    Each subtype of the proteins has one: its distance to the nearest other subtype of the genes,
    over that to its own. The last ratio is the distance from triple negative to the nearer luminal
    subtype, over that between the two luminal ones.
    """
    # A row per subtype of the proteins, and a column per subtype of the genes.
    distances = grid(results, "setting", "method", table="figure 7.1").to_numpy()
    ratios = [np.delete(row, k).min() / row[k] for k, row in enumerate(distances)]
    # The first two subtypes are the luminal ones, and the third is triple negative.
    ratios.append(distances[2, :2].min() / distances[0, 1])
    return pd.Series(ratios)


def _protein_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    described = in_words(_mean_lead("protein"), results, published)
    probable = in_words(_mean_lead("protein", reading=PROBABLY), results, published)
    gain = in_words(_mean_source_gain("protein"), results, published)
    return (
        f"As the thesis describes the method, the mean lead is {described}, and the source adds "
        f"{gain}. To fit its tables, we then added an intercept and trained for one round, not 50. "
        f"That makes the lead {probable}. After one round the source can hardly have acted."
    )


def _gene_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    lead = in_words(_mean_lead("gene"), results, published)
    return (
        f"The mean lead is {lead}. We have 1,492 of the thesis's 17,815 genes, and choose among "
        "them on training rows only."
    )


def _small_gain_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    gains = checks.source_gains_in_words("protein", results, published)
    return (
        f"On proteins it adds {gains}. One rule can refute the claim, though a few hundred tumours "
        "cannot rule out a small gain under every rule."
    )


CLAIMS = [
    Claim(
        "On the proteins of breast tumours, Bunching.HDA beats classifiers that see the target alone",
        ["Table 7.7", _SOURCE_TABLE],
        number=checks.lead_check(_LEAD, _mean_lead("protein"))._replace(
            probably=_mean_lead("protein", reading=PROBABLY)
        ),
        explanation="the gene data cause the gain",
        reason=checks.source_check(_mean_source_gain("protein"))._replace(
            probably=_mean_source_gain("protein", reading=PROBABLY)
        ),
        qualifier=_protein_qualifier,
    ),
    Claim(
        "On the genes of those tumours, it beats them too",
        ["Table 7.7", _SOURCE_TABLE],
        number=checks.lead_check(_LEAD, _mean_lead("gene")),
        explanation="the protein data cause the gain",
        reason=checks.source_check(_mean_source_gain("gene")),
        qualifier=_gene_qualifier,
    ),
    Claim(
        "Two kinds of tumour data are better than one",
        [_SOURCE_TABLE],
        explanation="the second kind adds 2 points or more under every rule",
        reason=checks.source_check(
            *(checks.source_gain(target, rule) for target in _TARGETS for rule in PAIRS),
        ),
        qualifier=_small_gain_qualifier,
    ),
    Claim(
        "Each of the eight gains is significant",
        ["Table 7.7"],
        number=checks.lead_check(
            "Lead by the thesis's t-test",
            *(_pair_lead(target, rule) for target in _TARGETS for rule in PAIRS),
        ),
    ),
    Claim(
        "The rules lead in balanced accuracy too",
        ["Table 7.8"],
        number=checks.lead_check(
            "Lead in balanced accuracy", _on_both_targets("balanced"), unit=_BALANCED_POINTS
        ),
    ),
    Claim(
        "Imbalance costs the rules about as much as the baselines",
        ["Table 7.7", "Table 7.8"],
        number=Check(
            "Accuracy less balanced accuracy, beyond the baselines'",
            _on_both_targets(IMBALANCE),
            MATCH,
            _BALANCED_POINTS,
        ),
        explanation="the rules add no problem with rare classes",
        reason=Check(
            "The same gap, against a limit",
            _on_both_targets(IMBALANCE, is_published=False),
            Between(high=MATCH.slack),
            _BALANCED_POINTS,
        ),
    ),
    Claim(
        "The best α differs between the rules",
        ["Table 7.3", "Table 7.4"],
        number=Check(
            "Distinct best values in a table",
            counted(_distinct_best_alphas),
            Between(low=2),
            POINTS,
        ),
        explanation="each rule needs its own α",
        reason=Check(
            "Gain of an α for each rule over one for all, chosen on other folds",
            _on_both_targets(OWN_ALPHA, is_published=False),
            EFFECT,
            POINTS,
        ),
    ),
    Claim(
        "The domains meet in the code space, and the luminal subtypes lie together",
        ["Figure 7.1"],
        number=Check(
            "Distance to the nearest wrong centre, over that to the right one",
            counted(_centre_ratios),
            Between(low=1),
            POINTS,
        ),
        limit="These are training rows, as in the thesis.",
    ),
]
