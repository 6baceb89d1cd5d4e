import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats as peer

from thesislib import stats
from thesislib.stats.diagram import indistinct_groups

# The scores of 8 methods on 13 data sets, as in Table 4.1, with many ties.
TABLE = np.random.default_rng(0).integers(0, 6, (13, 8)) + np.arange(8) / 2


def test_without_a_correction_it_is_the_paired_t_test():
    result = stats.corrected_t_test(TABLE[:, 5], TABLE[:, 0], test_to_train=0)
    expected = peer.ttest_rel(TABLE[:, 5], TABLE[:, 0])
    assert (result.statistic, result.pvalue) == pytest.approx((expected.statistic, expected.pvalue))
    assert (result.low, result.high) == pytest.approx(expected.confidence_interval())


def test_the_correction_by_hand():
    # The differences 1, 3, 1, 3 have mean 2 and variance 4/3.
    result = stats.corrected_t_test([3, 5, 4, 6], [2, 2, 3, 3], test_to_train=1 / 3)
    assert result.statistic == pytest.approx(2 / np.sqrt((1 / 4 + 1 / 3) * 4 / 3))


def test_identical_scores_are_no_evidence():
    assert stats.corrected_t_test([0.3, 1], [0.1 + 0.2, 1], test_to_train=0.1).pvalue == 1
    assert stats.wilcoxon_test([1, 2, 3], [1, 2, 3]).pvalue == 1
    assert stats.friedman_test(np.ones((4, 3)), tie_correction=True).pvalue == 1


def test_wilcoxon_by_hand():
    # The one loss has rank 2. Of the 32 sign patterns, 3 have a sum that small on a given side.
    assert stats.wilcoxon_test([1, -2, 3, 4, 5], [0] * 5) == pytest.approx((2, 6 / 32))


def test_friedman_in_both_forms():
    corrected = stats.friedman_test(TABLE, tie_correction=True)
    assert corrected.chi_square == pytest.approx(peer.friedmanchisquare(*TABLE.T).statistic)
    plain = stats.friedman_test(TABLE)
    chi_square = 12 * 13 / (8 * 9) * ((plain.mean_ranks**2).sum() - 8 * 81 / 4)
    assert plain.statistic == pytest.approx(12 * chi_square / (13 * 7 - chi_square))
    assert plain.mean_ranks[-1] < plain.mean_ranks[0]


def test_nemenyi_gives_the_critical_difference_of_section_4_4_2():
    result = stats.nemenyi_test(TABLE)
    assert result.critical_difference == pytest.approx(2.91, abs=0.005)
    differences = abs(result.mean_ranks[:, None] - result.mean_ranks)
    assert ((result.pvalues < 0.05) == (differences > result.critical_difference)).all()


def test_the_diagram_orders_and_joins_methods():
    assert indistinct_groups(np.array([1, 1.5, 2.4, 2.6, 5]), 1.5) == [(0, 2), (1, 3)]
    ax = stats.critical_difference_diagram([[1, 3, 2]] * 9, list("abc"), ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "c", "a"]


def test_equal_differences_give_an_infinite_statistic():
    assert stats.corrected_t_test([0.1] * 3, [0] * 3, test_to_train=0.5).statistic == np.inf
