"""From intervals to verdicts, and the intervals themselves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from thesisbook.experiments import instance_decompositions, measures, scorecard
from thesisbook.experiments.agreement import comparable
from thesisbook.experiments.breast_cancer import hits
from thesisbook.experiments.breast_cancer.tables import (
    matched_interval,
    own_alpha_gains,
    source_tables,
)
from thesisbook.experiments.rules import (
    EFFECT,
    EFFECT_ON_RATE,
    GAIN,
    MATCH,
    MATCH_OF_RATE,
    Between,
    Case,
    Verdict,
    combine,
    decide,
)
from thesisbook.results import as_results, interval_table, leads_by_dataset, select
from thesislib.datasets import published
from thesislib.evaluation import Domains, evaluate, get_protocol

YES, IN_PART, NO, UNCLEAR, UNTESTED = Verdict


@pytest.mark.parametrize(
    ("rule", "low", "high", "verdict"),
    [
        (GAIN, 3.2, 3.8, YES),
        (GAIN, 0.1, 4, IN_PART),
        (GAIN, 7, 9, YES),
        (GAIN, -1, 6, UNCLEAR),
        (GAIN, -1, 2.4, NO),
        (EFFECT, 0.1, 1.9, YES),
        (EFFECT, 0, 2, UNCLEAR),
        (EFFECT, 0.1, 1.8, IN_PART),
        (EFFECT, -5, 0.9, NO),
        (MATCH, 3, 7, YES),
        (MATCH, 4, 7.1, UNCLEAR),
        (MATCH, 7.1, 9, NO),
        (MATCH, 0, 2.9, NO),
        (Between(0, 0), 0, 0.3 - 0.1 - 0.2, YES),
        (Between(high=0), -1, 1, UNCLEAR),
        (Between(low=2), 0, 1, NO),
        (GAIN, np.nan, np.nan, UNTESTED),
    ],
)
def test_a_rule_beside_a_published_five(rule, low, high, verdict):
    case = Case("", (low + high) / 2, low, high, published=5)
    assert decide(rule, case) is verdict


@pytest.mark.parametrize(
    ("lead", "rival_difference", "verdict"),
    [
        (-1, 6, UNCLEAR),
        (-9, 3, NO),
        (5, -6, UNCLEAR),
        (20, -6, YES),
        (5, -3, IN_PART),
        (-9, np.nan, UNCLEAR),
        (9, np.nan, UNCLEAR),
    ],
)
def test_a_verdict_must_stand_against_both_versions_of_a_rival(lead, rival_difference, verdict):
    assert decide(GAIN, Case("", lead, lead - 1, lead + 1, 5, rival_difference)) is verdict


@given(
    st.sampled_from([GAIN, EFFECT, MATCH, Between(high=0)]),
    # For each case: the estimate, the half-width, the added noise, and the rival's difference.
    st.lists(
        st.tuples(st.integers(-8, 8), st.integers(0, 5), st.integers(0, 5), st.integers(-4, 4)),
        min_size=1,
        max_size=3,
    ),
)
@settings(max_examples=500)
def test_noise_never_earns_a_kinder_verdict(rule, cases):
    def verdict(is_noisy):
        verdicts = []
        for value, width, noise, rival in cases:
            width += noise * is_noisy
            verdicts.append(decide(rule, Case("", value, value - width, value + width, 5, rival)))
        return combine(verdicts)

    support = {YES: 2, IN_PART: 1, UNCLEAR: 0, NO: 0}
    assert support[verdict(True)] <= support[verdict(False)]


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([YES, YES, UNCLEAR], UNCLEAR),
        ([YES, UNCLEAR, UNCLEAR, NO], NO),
        ([YES, IN_PART], IN_PART),
        ([YES, UNTESTED], YES),
        ([], UNTESTED),
    ],
)
def test_several_cases(cases, verdict):
    assert combine(cases) is verdict


def test_no_claim_has_a_bound_of_its_own():
    common = (GAIN, EFFECT, EFFECT_ON_RATE, MATCH, MATCH_OF_RATE)
    for claims in scorecard.claims_by_chapter().values():
        checks = [check for claim in claims for check in (claim.number, claim.reason) if check]
        for check in checks:
            assert check.rule in common or isinstance(check.rule, Between)


def test_every_published_lead_in_accuracy_is_judged_against_both_versions_of_its_rival():
    cells = comparable(published())
    # Scaling moves every published accuracy, and every difference of two, far from ours.
    moved = cells.assign(value=5 * cells["value"])
    results = comparable(scorecard.all_results())
    unnoted = {
        claim.number.quantity
        for claims in scorecard.claims_by_chapter().values()
        for claim in claims
        if claim.number
        for case in claim.number.measure(results, moved)
        if not np.isnan(case.published) and not case.rival_difference
    }
    assert unnoted == {
        "Lead in mean rank",
        "Error less ε, at the worst ε",
        # Its rival is the version of CNN that matches the published one.
        "Lead over scaled CNN at ε = 0.1, paired with the published one",
        "Columns saved, with over four classes (%)",
        "Columns beyond the longest of them",
    }


def table(values):
    return as_results("t", {"dataset": list("abcdefghijkl")[: len(values)], "value": values})


def test_a_mean_over_sets_meets_the_published_mean_over_the_same_sets():
    def values(results):
        return results.set_index("dataset")["value"]

    results = table([1.0, 4, 7])
    printed = table([2.0, 5, 8.3, 100])
    (plain,) = measures.mean_beside_published(values)(results, printed)
    (paired,) = measures.mean_beside_published(values, paired=True)(results, printed)
    assert (plain.value, plain.published) == pytest.approx((4, 5.1))
    assert (plain.low, plain.high) == pytest.approx(
        stats.ttest_1samp([1, 4, 7], 0).confidence_interval()
    )
    interval = stats.ttest_rel([1, 4, 7], [2, 5, 8.3]).confidence_interval()
    assert (paired.value, paired.low, paired.high) == pytest.approx(
        (4, 5.1 + interval.low, 5.1 + interval.high)
    )


def test_leads_as_results_leave_out_a_set_with_one_test_part():
    protocol = get_protocol("cv", folds=2, given_split="holdout")
    methods = {"A": GaussianNB(), "B": DummyClassifier()}
    result = evaluate(methods, ["iris", "optdigits"], protocol=protocol)
    leads = interval_table("t", leads_by_dataset(result, "A"))
    assert leads[["dataset", "method"]].drop_duplicates().to_numpy().tolist() == [["iris", "B"]]
    expected = result.compare("A", dataset="iris").loc["B", ["lead", "low", "high"]]
    assert leads.set_index("variant")["value"][["main", "low", "high"]].tolist() == list(expected)


def test_wilcoxons_interval_ends_where_his_test_begins_to_reject():
    leads = np.random.default_rng(0).normal(2, 3, 12)
    results = pd.concat(
        table(values).assign(table="3.2", method=method, setting=setting)
        for method, values in {"IDS": leads, "eECOC": 0 * leads}.items()
        for setting in ("ridge=20", "ridge=30")
    )
    case = instance_decompositions.CLAIMS[1].number.measure(results, results)[0]
    shifts = [case.low - 1e-9, case.low + 1e-9, case.high - 1e-9, case.high + 1e-9]
    rejected = [stats.wilcoxon(leads - shift).pvalue <= 0.05 for shift in shifts]
    assert rejected == [True, False, False, True]


def test_the_matched_interval_against_the_example_of_rs_propcis():
    rows = np.repeat([0, 1, 2], [20, 40, 100])
    assert matched_interval(rows != 1, rows != 0) == pytest.approx((-21.601726, -3.089632))


def test_the_matched_interval_covers_a_small_true_gain():
    draws = np.random.default_rng(0).choice(3, (2000, 300), p=[0.02, 0.01, 0.97])
    low, high = np.transpose([matched_interval(draw != 1, draw != 0) for draw in draws])
    assert 0.94 < np.mean((low <= 1) & (high >= 1)) < 0.98


def test_folds_that_all_show_no_gain_still_leave_an_interval(iris):
    domains = {"d": Domains(iris, [iris])}
    result = evaluate({"Bunching.HDA.Pr": GaussianNB()}, domains, protocol="7", observe=hits)
    gains = select(source_tables(result, "main", 1 / 4), table="source gain")
    # No row of 150 is gained or lost. With Agresti and Min's halves that is 1 of 152.
    half_width = 100 * 1.96 / 152
    assert gains["value"].tolist()[:3] == pytest.approx([0, -half_width, half_width], abs=1e-3)


def test_an_alpha_is_never_chosen_on_the_fold_that_scores_it():
    def gain(favourite):
        runs = pd.DataFrame(
            {"dataset": "d", "run": fold, "method": rule, "setting": alpha}
            | {"value": 10.0 * (alpha == favourite(fold, rule))}
            for fold in range(2)
            for rule in range(2)
            for alpha in range(2)
        )
        return own_alpha_gains(runs, 1)[0]["value"]

    assert gain(lambda fold, rule: rule) == 5
    assert gain(lambda fold, rule: (rule + fold) % 2) == -5
