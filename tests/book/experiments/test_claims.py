"""Every check of every claim, both ways, on small made-up results.

With its defaults, a chapter's table makes all its claims hold, and also serves as the published one.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from thesisbook.experiments import scorecard
from thesisbook.experiments.agreement import PROBABLY
from thesisbook.experiments.breast_cancer.tables import ALL_RULES, IMBALANCE, OWN_ALPHA, PAIRS
from thesisbook.experiments.claims import assess
from thesisbook.experiments.conformal.complexity import ORDERS
from thesisbook.experiments.conformal.controls import SMOOTHED
from thesisbook.experiments.instance_decompositions import KEPT, WRONG_BITS
from thesisbook.experiments.rules import Verdict
from thesisbook.results import as_results
from thesislib.evaluation.chapters import GRAPH_METHODS

NN = "Bunching.HDA.NN"
PR = "Bunching.HDA.Pr"
SETS = [*"abcdefghijkl", "mfeat-mor"]
# A spread over the sets, so that each mean has a narrow interval.
NOISE = np.linspace(-0.1, 0.1, len(SETS))


def per_set(table, method, values, **labels):
    return as_results(
        table, {"dataset": SETS, "value": values + 0 * NOISE}, method=method, **labels
    )


def cell(table, value, **labels):
    return as_results(table, {"value": [value]}, **{"method": "m"} | labels)


def interval(table, value, half_width=0.2, **labels):
    ends = {
        "variant": ["main", "low", "high"],
        "value": [value, value - half_width, value + half_width],
    }
    return as_results(table, ends, **{"method": "m"} | labels)


def chapter_3(lead=8, cured=4, growth=5, errors=1, kept=20):
    for ridge, weakness in {1: 0, 20: 0.4, 30: 0.6, 50: 1}.items():
        ids = 70 + lead + growth * weakness + NOISE * (1 + weakness)
        at = {"setting": f"ridge={ridge}"}
        yield per_set("3.2", "IDS", ids, **at)
        yield per_set("3.2", "eECOC", 70, **at)
        yield per_set(
            "3.2", "eECOC", 20 + errors * (weakness + NOISE * weakness**2), variant=WRONG_BITS, **at
        )
        for variant in ("random ties", "loss decoding"):
            yield per_set("3.2", "eECOC", ids - cured + NOISE, variant=variant, **at)
    yield per_set("section 3.3.2", "exhaustive", 70, variant=KEPT)
    for code in ("one-vs-all", "minimal", "random"):
        yield per_set("section 3.3.2", code, 70 + kept + NOISE, variant=KEPT)


def chapter_4(gain=6, over_simple=2, graph=2, ratio=0.4, equidistant=3):
    yield per_set("4.1", "Unweighted", 80)
    yield per_set("4.1", "FP.Weighted", 80 + gain + NOISE)
    for name in ("Perf.Weighted", "Sep.Weighted"):
        yield per_set("4.1", name, 80 + gain - over_simple)
    for k, name in enumerate(GRAPH_METHODS):
        yield per_set("4.1", name, 80 + graph - k / 100 + NOISE / 10)
    yield interval("gain over unweighted", gain, dataset="mfeat-mor")
    yield per_set("Eq. 4.6", "ratio before", 0.5)
    yield per_set("Eq. 4.6", "ratio after", ratio + NOISE / 100)
    yield per_set("section 4.5", "equidistant", 80 + equidistant + NOISE)
    yield per_set("section 4.5", "random", 80)


def chapter_5(excess=0, saving=3, p_change=0, cost=1, singles=0.2, plateau=0.3, correlation=-0.2):
    for tenth in range(1, 10):
        at = {"setting": f"epsilon=0.{tenth}"}
        for machine in ("MCCD", "PCCD"):
            yield per_set("5.2", machine, tenth / 10 + excess * (tenth == 4) + NOISE / 100, **at)
            yield per_set("5.5", machine, 0.6 + singles + NOISE / 100, **at)
        for variant in ("main", "z-scores"):
            yield per_set("5.5", "CNN", 0.6, variant=variant, **at)
    for name in ("dermatology", "zoo"):
        yield cell("5.5", 0.5, dataset=name, method="MCCD", setting="epsilon=0.5")
        yield cell("5.5", 0.5 + plateau, dataset=name, method="PCCD", setting="epsilon=0.5")
        for scores in ("exact", SMOOTHED):
            yield interval("lead of PCCD", plateau, 0.005, dataset=name, setting=scores)
        yield interval("figure 5.7", correlation, 0.05, dataset=name)
    for method, count in {
        "pooled": 10,
        "unpooled": 10 * saving,
        "largest gap in p": p_change,
    }.items():
        yield per_set("fits per query", method, count)
    for name in ORDERS:
        yield cell("section 5.3", 100 * cost, method=name)
        yield cell("section 5.3", 100, method=name, variant="stated")


def adaptation(table, target, sources, better, baseline, source, rivals, rules, their_level):
    accuracy = {NN: 70, PR: 70} | {better: 70 + rules}
    for name in ("kNN.T", "Bunching.T"):
        yield cell(table, 60, dataset=target, method=name)
    for name in sources:
        at = {"dataset": target, "setting": f"source={name}"}
        for method, value in (accuracy | dict.fromkeys(("HFA", "SHFR"), their_level)).items():
            yield cell(table, value, method=method, **at)
        yield interval("section 6.5.3", rivals, **at)
    leads = {(NN, "kNN.T"): baseline, (PR, "Bunching.T"): baseline}
    for (rule, rival), lead in (leads | {(PR, NN): accuracy[PR] - accuracy[NN]}).items():
        yield interval("leads", lead, dataset=target, method=rule, setting=f"versus={rival}")
    for rule in (NN, PR):
        for versus in ("no source", "no source, with all sources"):
            yield interval(
                "source gain", source, dataset=target, method=rule, setting=f"versus={versus}"
            )


def chapter_6(rounds=95, steps=80, loss=8, baseline=15, source=3, rivals=5, rules=5, level=70):
    falls = {
        "percent of the fall in 10 rounds": rounds,
        "percent of the first round's fall in 5 steps": steps,
    }
    for variant, fall in falls.items():
        yield per_set("figure 6.4", "mECOC", fall + NOISE, variant=variant, setting="alpha=1")
    yield per_set("figure 6.4", "mECOC", 10, setting="alpha=1")
    yield per_set("figure 6.4", "eECOC", loss + NOISE / 10, setting="alpha=1")
    views = [f"mfeat-{view}" for view in ("fou", "fac", "pix", "kar", "zer")]
    yield from adaptation("6.4", "mfeat-mor", views, NN, baseline, source, rivals, rules, level)


def chapter_6b(baseline=15, source=3, office=5, text=0, rules=5):
    yield from adaptation("6.2", "dslr", ["amazon"], PR, baseline, source, office, rules, 70)
    yield from adaptation("6.3", "text", ["image"], PR, baseline, source, text, rules, 75)


def chapter_7(
    lead=8, probable=8, source=4, balanced=8, imbalance=0, distinct=1, own_alpha=3, layout=1
):
    for name in ("protein", "gene"):
        for rule, baseline in PAIRS.items():
            for table in ("7.7", "7.8"):
                yield cell(table, 60, dataset=name, method=baseline)
                yield cell(table, 68, dataset=name, method=rule)
            yield interval("7.7, leads", lead, dataset=name, method=rule)
            yield interval(
                "source gain", source, dataset=name, method=rule, setting="versus=no source"
            )
        for reading in ("main", PROBABLY):
            yield interval("source gain", source, dataset=name, method=ALL_RULES, setting=reading)
        means = {"value": lead, "balanced": balanced, IMBALANCE: imbalance, OWN_ALPHA: own_alpha}
        for method, value in means.items():
            yield interval("mean lead", value, dataset=name, setting="main", method=method)
    yield interval("mean lead", probable, dataset="protein", setting=PROBABLY, method="value")
    for table in ("7.3", "7.4", "7.5", "7.6"):
        for k, rule in enumerate((NN, PR)):
            for alpha in (0, 1):
                yield cell(table, 1.0 * (alpha == k * distinct), method=rule, setting=str(alpha))
    positions = np.array([0, 2, 10, 20])
    distances = np.abs(positions[:, None] - positions - 0.5)
    for (i, j), distance in np.ndenumerate(distances if layout > 0 else 30 - distances):
        yield cell("figure 7.1", distance, setting=str(i), method=str(j))


def chapter_9(lead=4, parts=3, length=20, rises=0, rises_without=2):
    for variant in ("main", "Eq. 3"):
        yield per_set("2", "WOLC-ECOC", 80 + lead + NOISE, variant=variant)
    for name, columns in {
        "1vs1": 45,
        "1vsALL": 10,
        "Random": 10,
        "ECOC-ONE": 11,
        "DECOC": 9,
    }.items():
        yield per_set("2", name, 80)
        yield per_set("3", name, columns)
    yield per_set("3", "WOLC-ECOC", length + NOISE)
    yield per_set("ablation", "WOLC-ECOC", 80)
    yield interval("gain from growth", parts, dataset="vehicle")
    for variant in ("no optimised weights", "no growth", "no clustering"):
        yield per_set("ablation", "WOLC-ECOC", 80 - parts + NOISE, variant=variant)
    yield per_set("rounds that raise the risk", "WOLC-ECOC", rises)
    yield per_set("rounds that raise the risk", "LC-ECOC", rises_without * (1 + NOISE))


# For each claim in order: the change that refutes its number, and the one that refutes its reason.
# None stands where a claim has no such check.
NO_DATA = "the check lacks its data"
NO_MEASURE = "the publication does not say what it measured"
REFUTATIONS = {
    ("03-instance-decompositions", chapter_3): [
        ({"lead": -3}, {"cured": 0}),
        ({"lead": -3}, None),
        ({"growth": 0}, {"errors": -1}),
        (None, {"kept": 0}),
    ],
    ("04-weighted-decoding", chapter_4): [
        ({"gain": 0}, {"ratio": 0.5}),
        ({"gain": 4, "over_simple": 0}, None),
        ({"graph": 0}, None),
        ({"gain": -1, "over_simple": -2}, None),
        ({"gain": -1, "over_simple": -2}, None),
        (None, {"equidistant": 0}),
    ],
    ("05-conformal", chapter_5): [
        ({"excess": 0.1}, None),
        ({"saving": 1}, {"p_change": 0.01}),
        ({"cost": 3}, None),
        ({"singles": 0}, {"singles": 0}),
        ({"plateau": 0}, {"plateau": 0}),
        (NO_MEASURE, None),
    ],
    ("06-bunching-hda", chapter_6): [
        ({"rounds": 50}, {"steps": 50}),
        ({"loss": 10}, None),
        ({"baseline": 0}, {"source": 0}),
        ({"rivals": 0}, None),
        ({"rules": 0}, None),
    ],
    ("06b-office-wikipedia", chapter_6b): [
        ({"baseline": 0}, {"source": 0}),
        ({"office": 0}, None),
        ({"text": -3}, None),
        ({"rules": 0}, None),
        (NO_DATA, None),
    ],
    ("07-breast-cancer", chapter_7): [
        ({"lead": 0, "probable": 0}, {"source": 0}),
        ({"lead": 0}, {"source": 0}),
        (None, {"source": 0}),
        ({"lead": 0}, None),
        ({"balanced": 0}, None),
        ({"imbalance": 5}, {"imbalance": 5}),
        ({"distinct": 0}, {"own_alpha": 0}),
        ({"layout": -1}, None),
    ],
    ("09-wolc-ecoc", chapter_9): [
        ({"lead": 0}, None),
        ({"lead": 0}, {"parts": 0}),
        ({"lead": 0}, None),
        ({"parts": 0}, {"parts": 0}),
        ({"length": 45}, None),
        ({"length": 11}, {"parts": 0}),
        ({"rises": 1}, {"rises_without": 0}),
    ],
}
CLAIMS = scorecard.claims_by_chapter()
CHECKS = [
    pytest.param(claim, make, is_number, change, id=f"{chapter[:3]} {claim.statement} {is_number}")
    for (chapter, make), changes in REFUTATIONS.items()
    for claim, pair in zip(CLAIMS[chapter], changes, strict=True)
    for is_number, change in zip((True, False), pair, strict=True)
]


@cache
def unchanged(make):
    return pd.concat(make(), ignore_index=True)


def assessed(claim, make, **change):
    results = pd.concat(make(**change), ignore_index=True) if change else unchanged(make)
    return assess(claim._replace(qualifier=None), results, unchanged(make))


def test_no_chapter_is_left_out():
    assert {chapter for chapter, _ in REFUTATIONS} == set(CLAIMS)


@pytest.mark.parametrize(("claim", "make", "is_number", "change"), CHECKS)
def test_a_check_both_ways(claim, make, is_number, change):
    def verdicts(**change):
        findings = assessed(claim, make, **change).of(is_number)
        return {verdict for finding in findings for verdict in finding.verdicts}

    if change is None:
        assert (claim.number if is_number else claim.reason) is None
    elif change is NO_DATA:
        assert verdicts() == {Verdict.UNTESTED}
    elif change is NO_MEASURE:
        assert verdicts() == verdicts(correlation=0.2) == {Verdict.UNCLEAR}
    else:
        assert (verdicts(), verdicts(**change)) == ({Verdict.YES}, {Verdict.NO})


def test_a_loss_to_a_stronger_rival_of_our_own_refutes_nothing():
    claim = CLAIMS["06-bunching-hda"][3]
    assert (
        assessed(claim, chapter_6, rivals=0, level=71).text(is_number=True) == "Does not replicate"
    )
    assert assessed(claim, chapter_6, rivals=0, level=75).text(is_number=True) == "Inconclusive"


def test_a_reading_adds_to_the_main_verdict_and_does_not_replace_it():
    assessment = assessed(CLAIMS["07-breast-cancer"][0], chapter_7, lead=0)
    assert assessment.text(is_number=True) == "Does not replicate; as probably run, replicates"
    assert assessment.text(is_number=False) == "Holds"
