"""Tests for comparing classifiers: on one data set, and over several (Demšar, 2006)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from thesislib._parameters import check_fraction, check_positive

# Scores that differ by rounding error alone are ties.
_DECIMALS = 10


class PairedResult(NamedTuple):
    """The mean of ``a - b``, its confidence interval, and the two-sided test that it is zero."""

    difference: float
    low: float
    high: float
    statistic: float
    pvalue: float


class WilcoxonResult(NamedTuple):
    """The smaller rank sum T, and its two-sided p-value."""

    statistic: float
    pvalue: float


class FriedmanResult(NamedTuple):
    """Each method's mean rank (1 is best), Friedman's χ², and its F form with p-value."""

    mean_ranks: np.ndarray
    chi_square: float
    statistic: float
    pvalue: float


class NemenyiResult(NamedTuple):
    """Mean ranks, the gap between two of them that is significant, and pairwise p-values."""

    mean_ranks: np.ndarray
    critical_difference: float
    pvalues: np.ndarray


def _differences(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    first, second = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if first.ndim != 1 or first.shape != second.shape or len(first) < 2:
        raise ValueError(
            f"Two or more paired scores are needed; got shapes {first.shape} and {second.shape}."
        )
    if not np.isfinite(first - second).all():
        raise ValueError("The scores contain NaN or infinity.")
    return np.round(first - second, _DECIMALS)


def corrected_t_test(
    a: ArrayLike, b: ArrayLike, *, test_to_train: float, confidence: float = 0.95
) -> PairedResult:
    """The corrected resampled t-test of Nadeau and Bengio.

    Folds share training rows, so the variance of the mean difference is taken as
    ``(1 / n + test_to_train) * s²``.

    Parameters
    ----------
    a, b : array of shape (n_folds,)
        The scores of two methods on the same folds.
    test_to_train : float
        Test rows per training row: 1/9 for 10 folds. Zero gives the plain paired t-test.
    confidence : float, default=0.95

    References
    ----------
    Nadeau and Bengio, "Inference for the generalization error", NIPS 12.

    Examples
    --------
    >>> from thesislib.stats import corrected_t_test
    >>> round(corrected_t_test([3, 5, 4, 6], [2, 2, 3, 3], test_to_train=1 / 3).statistic, 3)
    2.268
    """
    check_positive("test_to_train", test_to_train, allow_zero=True)
    check_fraction("confidence", confidence)
    gaps = _differences(a, b)
    mean = float(gaps.mean())
    error = float(np.sqrt((1 / len(gaps) + test_to_train) * gaps.var(ddof=1)))
    statistic = mean / error if error else float(np.copysign(np.inf, mean)) if mean else 0.0
    student = stats.t(len(gaps) - 1)
    reach = float(student.ppf((1 + confidence) / 2)) * error
    pvalue = float(2 * student.sf(abs(statistic)))
    return PairedResult(mean, mean - reach, mean + reach, statistic, pvalue)


def wilcoxon_test(a: ArrayLike, b: ArrayLike) -> WilcoxonResult:
    """Wilcoxon's signed-rank test over data sets. A tie's rank is split between the two sides.

    References
    ----------
    Demšar (2006), "Statistical comparisons of classifiers over multiple data sets", JMLR.
    """
    gaps = _differences(a, b)
    if not gaps.any():
        return WilcoxonResult(len(gaps) * (len(gaps) + 1) / 4, 1.0)
    result = stats.wilcoxon(gaps, zero_method="zsplit")
    return WilcoxonResult(float(result.statistic), float(result.pvalue))


def _ranks(scores: ArrayLike) -> np.ndarray:
    table = np.asarray(scores, dtype=float)
    if table.ndim != 2 or min(table.shape) < 2 or not np.isfinite(table).all():
        raise ValueError("scores must be a finite table of two or more data sets by methods.")
    return stats.rankdata(-table.round(_DECIMALS), axis=1)


def friedman_test(scores: ArrayLike, *, tie_correction: bool = False) -> FriedmanResult:
    """Friedman's test, with the F correction of Iman and Davenport.

    Parameters
    ----------
    scores : array of shape (n_datasets, n_methods)
        Higher is better.
    tie_correction : bool, default=False
        The thesis follows Demšar's formula, which has none. True gives SciPy's χ².

    References
    ----------
    Demšar (2006), "Statistical comparisons of classifiers over multiple data sets", JMLR.
    """
    ranks = _ranks(scores)
    n, k = ranks.shape
    variance = ranks.var() if tie_correction else (k * k - 1) / 12
    chi_square = n * (k - 1) * ranks.mean(axis=0).var() / variance if variance else 0.0
    rest = n * (k - 1) - chi_square
    statistic = (n - 1) * chi_square / rest if rest > 1e-9 else np.inf
    pvalue = stats.f.sf(statistic, k - 1, (k - 1) * (n - 1))
    return FriedmanResult(ranks.mean(axis=0), float(chi_square), float(statistic), float(pvalue))


def nemenyi_test(scores: ArrayLike, *, significance: float = 0.05) -> NemenyiResult:
    """Nemenyi's test of all pairs of methods, on a table as for :func:`friedman_test`.

    References
    ----------
    Demšar (2006), "Statistical comparisons of classifiers over multiple data sets", JMLR.
    """
    check_fraction("significance", significance)
    ranks = _ranks(scores)
    n, k = ranks.shape
    mean_ranks = ranks.mean(axis=0)
    unit = np.sqrt(k * (k + 1) / (12 * n))
    studentized = stats.studentized_range(k, np.inf)
    pvalues = studentized.sf(np.abs(mean_ranks[:, None] - mean_ranks) / unit)
    return NemenyiResult(mean_ranks, float(studentized.isf(significance) * unit), pvalues)
