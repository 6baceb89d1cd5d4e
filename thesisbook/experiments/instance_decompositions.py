"""Chapter 3: the controls for instance-based decoding, its significance tests, and the claims.

Each *column* of a code is a binary problem with a classifier of its own, and a row's *word* is the
list of those classifiers' answers. *IDS* decodes a query's word by the nearest words of the training
rows, which form the *decoding matrix*. Its rival *eECOC* is Hamming decoding of the same columns.

Each *setting* is one ridge, the penalty that weakens the columns' logistic regressions. A *reading*
is here one way to decode the columns. :mod:`thesisbook.results` defines *variants* and *controls*,
and ``rules`` the bounds of the claims.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import (
    against_rival,
    at_most,
    by_set,
    each,
    in_words,
    lead,
    mean_beside_published,
    mean_lead,
    mean_of,
)
from thesisbook.experiments.rules import EFFECT, EFFECT_ON_RATE, GAIN, Case
from thesisbook.results import Record, as_results, grid, select, summarise, value
from thesisbook.units import RATE
from thesislib import ECOCClassifier, datasets
from thesislib._internal.typing import Classifier, Table
from thesislib.codes import separation
from thesislib.decoders import HammingDecoder, InstanceDecoder, LossDecoder
from thesislib.decoders.base import positive_bits
from thesislib.evaluation import Result
from thesislib.evaluation.data import LabelledRows
from thesislib.evaluation.metrics import percent_correct
from thesislib.learners.multinomial import logistic_regression
from thesislib.stats import corrected_t_test, wilcoxon_test

# Variants in the results table.
WRONG_BITS = "more wrong bits than the code corrects"
KEPT = "distance kept"
RECOMPUTED = "from the published Table 3.2"
# The ridges at which the thesis finds the lead of IDS significant.
_SIGNIFICANT_RIDGES = (20, 30)
# The probability beyond each end of a 95% interval.
_TAIL = 0.025


def multinomial_regression(ridge: float) -> Pipeline:
    """A model of all classes at once, with the scaling and the penalty that the columns have."""
    # This is scikit-learn's C for the penalty ridge * |w|^2 of RidgeLogistic.
    return make_pipeline(StandardScaler(), logistic_regression(C=1 / (2 * ridge), max_iter=1000))


def other_readings(model: Classifier, X: Table, y: np.ndarray) -> dict[str, float]:
    """A metric that decodes the columns of IDS and eECOC in other ways. All values are percentages.

    Both get their accuracy with ties broken by lot. eECOC also gets another tie rule, loss
    decoding, and the shares of rows that are tied or have too many wrong bits.
    """
    # The exact types leave out a user's subclass, which may decode in any way.
    if type(model) is not ECOCClassifier or not np.isin(y, model.classes_).all():
        return {}
    decoder = model.decoder_
    if type(decoder) not in (HammingDecoder, InstanceDecoder):
        return {}
    y = np.searchsorted(model.classes_, y)
    words = model.transform(X)
    scores = decoder.decision_function(words)
    is_best = scores == scores.max(axis=1, keepdims=True)
    n_best = is_best.sum(axis=1)
    # A row whose true class ties with others is right with a chance of 1 / n_best. Taking that
    # expected value needs no random numbers.
    readings = {"random ties": 100 * np.mean(is_best[np.arange(len(y)), y] / n_best)}
    if type(decoder) is InstanceDecoder:
        return readings

    code = model.code_matrix_
    preferring_second = np.where(is_best[:, 1], 1, is_best.argmax(axis=1))
    by_loss = LossDecoder().fit(words, y, code).predict(words)
    n_wrong_bits = (positive_bits(words) != (code[y] > 0)).sum(axis=1)
    return readings | {
        "ties to the second class": percent_correct(preferring_second, y),
        "loss decoding": percent_correct(by_loss, y),
        "tied rows": 100 * np.mean(n_best > 1),
        WRONG_BITS: 100 * np.mean(n_wrong_bits > separation(code).correction_number),
    }


def _hamming_distances(words: np.ndarray) -> np.ndarray:
    """The distances between all pairs of words of -1 and +1."""
    # A dot product is the agreements less the disagreements, and those two add up to the length.
    return (words.shape[1] - words @ words.T) / 2


def distance_kept(model: ECOCClassifier, train: LabelledRows, test: LabelledRows) -> float:
    """Observe the percentage of their distance that two training rows keep in the decoding matrix.

    The distance before is that between the code words of their classes. The result is the mean over
    pairs of rows of different classes, where at least one row has a wrong bit, and no column is
    wrong for both. It is NaN if there is no such pair.
    """
    X, y = train
    y = np.searchsorted(model.classes_, y)
    bits = positive_bits(model.transform(X))
    # Rows with the same class and word are taken once, with a weight.
    _, rows, counts = np.unique(
        np.column_stack([y, bits]), axis=0, return_index=True, return_counts=True
    )
    encoding = model.code_matrix_[y[rows]].astype(float)
    decoding = np.where(bits[rows], 1.0, -1.0)
    before = _hamming_distances(encoding)
    after = _hamming_distances(decoding)

    errors = (encoding != decoding).astype(float)
    n_shared_errors = errors @ errors.T
    has_errors = errors.any(axis=1)
    is_pair = (before > 0) & (n_shared_errors == 0) & (has_errors[:, None] | has_errors)
    if not is_pair.any():
        return np.nan
    weights = np.outer(counts, counts)[is_pair]
    return 100 * float(np.average(after[is_pair] / before[is_pair], weights=weights))


def by_code(result: Result) -> pd.DataFrame:
    """Return the results table of each code's accuracy, and the :func:`distance_kept` under it."""
    accuracies = result.scores.assign(variant="main")
    kept = result.observations.astype({"value": float}).assign(variant=KEPT)
    return summarise("section 3.3.2", pd.concat([accuracies, kept], ignore_index=True))


def by_ridge(result: Result) -> pd.DataFrame:
    """Return the scores of each fold, with each of the :func:`other_readings` as a variant.

    A method that has no ridge is repeated under every one.
    """
    ridges = result.provenance["protocol"]["ridges"]
    settings = dict.fromkeys(f"ridge={ridge:g}" for ridge in ridges)
    scores = result.scores.rename(columns={"repeat": "run"})
    scores["variant"] = scores["metric"].replace("accuracy", "main")
    repeated = pd.concat(
        select(rows, setting=["", setting]).assign(setting=setting)
        for _, rows in scores.groupby("dataset", sort=False)
        for setting in settings
    )
    return repeated[["dataset", "setting", "run", "fold", "method", "variant", "value"]]


class Rival(NamedTuple):
    """The labels of something that IDS is tested against."""

    method: str
    variant: str


def rivals(extra_methods: Sequence[str]) -> dict[str, Rival]:
    """Name three ways to decode eECOC's columns, and the user's methods."""
    readings = {name: Rival("eECOC", name) for name in ("main", "random ties", "loss decoding")}
    return readings | {f"your {name}": Rival(name, "main") for name in extra_methods}


def _t_tests(scores: pd.DataFrame, against: dict[str, Rival]) -> list[Record]:
    """The corrected t-test of IDS against each rival, on each data set at each ridge."""
    # With k folds, there is one test row to k - 1 training rows. Folds count from 0, so k - 1 is the
    # number of the last.
    test_to_train = 1 / scores["fold"].max()
    records = []
    for (dataset, setting), rows in scores.groupby(["dataset", "setting"], sort=False):
        labels = {"dataset": dataset, "setting": setting, "method": "p-value"}
        ids = select(rows, method="IDS", variant="main")["value"]
        for name, rival in against.items():
            other = select(rows, method=rival.method, variant=rival.variant)["value"]
            test = corrected_t_test(ids, other, test_to_train=test_to_train)
            records.append({**labels, "variant": f"IDS against {name}", "value": test.pvalue})
    return records


def _wilcoxon_records(labels: Record, ids: pd.Series, other: pd.Series) -> list[Record]:
    statistic, pvalue = wilcoxon_test(ids, other) if len(ids) > 1 else (np.nan, np.nan)
    return [
        {**labels, "method": "Wilcoxon T", "value": statistic},
        {**labels, "method": "p-value", "value": pvalue},
    ]


def _wilcoxon_tests(accuracies: pd.DataFrame, against: dict[str, Rival]) -> list[Record]:
    """Wilcoxon's test over the data sets at each ridge, on our accuracies and on the thesis's."""
    means = grid(accuracies, "dataset", ["setting", "method", "variant"])
    published = grid(datasets.published(), "dataset", ["setting", "method"], table="3.2")
    has_published_sets = set(means.index) == set(published.index)
    records = []
    for setting in accuracies["setting"].unique():
        for name, rival in against.items():
            records += _wilcoxon_records(
                {"setting": setting, "variant": name},
                means[setting, "IDS", "main"],
                means[setting, rival.method, rival.variant],
            )
        if has_published_sets and setting in published:
            records += _wilcoxon_records(
                {"setting": setting, "variant": RECOMPUTED},
                published[setting, "IDS"],
                published[setting, "eECOC"],
            )
    return records


def tables(scores: pd.DataFrame, extra_methods: Sequence[str] = ()) -> pd.DataFrame:
    """Return Tables 3.2 and 3.3 from :func:`by_ridge`, with the t-test behind each bold cell."""
    accuracies = summarise("3.2", scores)
    against = rivals(extra_methods)
    t_tests = as_results("3.2", _t_tests(scores, against))
    wilcoxon_tests = as_results("3.3", _wilcoxon_tests(accuracies, against))
    return pd.concat([accuracies, t_tests, wilcoxon_tests])


def _leads(results: pd.DataFrame) -> pd.DataFrame:
    """The lead of IDS over eECOC, with a row per data set and a column per ridge."""
    ids = grid(results, "dataset", "setting", table="3.2", method="IDS")
    hamming = grid(results, "dataset", "setting", table="3.2", method="eECOC")
    return ids - hamming


def _lead_over(variant: str, label: str) -> Measure:
    def read(results: pd.DataFrame) -> pd.Series:
        return by_set(results, "3.2")["IDS"] - by_set(results, "3.2", variant=variant)["eECOC"]

    return mean_of(read, label)


def _walsh_averages(leads: pd.Series) -> np.ndarray:
    """The sorted means of all pairs of leads, where a lead is also paired with itself."""
    sums = np.add.outer(leads.to_numpy(), leads.to_numpy())
    return np.sort(sums[np.triu_indices(len(leads))] / 2)


def _critical_rank_sum(n_datasets: int) -> int:
    """The largest T at which Wilcoxon's test rejects, or -1 with too few data sets."""
    # n_ways[t] counts the subsets of the ranks that sum to t. Each rank is in a subset, or is not.
    n_ways = np.ones(1)
    for rank in range(1, n_datasets + 1):
        n_ways = np.pad(n_ways, (0, rank)) + np.pad(n_ways, (rank, 0))
    cumulative = np.cumsum(n_ways) / n_ways.sum()
    return int(np.count_nonzero(cumulative <= _TAIL)) - 1


def _median_leads(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
    """Measure the median lead of IDS over the data sets, at each of ``_SIGNIFICANT_RIDGES``.

    The estimate is Hodges and Lehmann's, the median of the Walsh averages. The interval holds the
    leads that Wilcoxon's test would not reject. With too few data sets for the test, it is
    unbounded.
    """
    leads = _leads(results)
    published_leads = _leads(published).loc[leads.index]
    critical = _critical_rank_sum(len(leads))
    cases = []
    for ridge in _SIGNIFICANT_RIDGES:
        averages = _walsh_averages(leads[f"ridge={ridge}"])
        case = Case(
            f"r = {ridge}",
            value=np.median(averages),
            low=averages[critical] if critical >= 0 else -np.inf,
            high=averages[-1 - critical] if critical >= 0 else np.inf,
            published=np.median(_walsh_averages(published_leads[f"ridge={ridge}"])),
        )
        cases.append(case)
    return cases


def _hamming_accuracy(results: pd.DataFrame, ridges: Sequence[int] = _SIGNIFICANT_RIDGES) -> float:
    settings = [f"ridge={ridge}" for ridge in ridges]
    return value(results, table="3.2", method="eECOC", setting=settings)


def _growth_of_hamming(results: pd.DataFrame) -> float:
    return _hamming_accuracy(results, [50]) - _hamming_accuracy(results, [1])


def _growth_of_lead(results: pd.DataFrame) -> pd.Series:
    leads = _leads(results)
    return leads["ridge=50"] - leads["ridge=1"]


def _correlation_with_errors(results: pd.DataFrame) -> pd.Series:
    """Correlate the lead of IDS with the share of rows that have too many wrong bits.

    There is one correlation over the ridges for each data set on which both numbers vary.
    """
    # Rounding keeps floating-point error from counting as variation.
    leads = _leads(results).round(6)
    errors = grid(results, "dataset", "setting", table="3.2", variant=WRONG_BITS).round(6)
    both_vary = (leads.nunique(axis=1) > 1) & (errors.nunique(axis=1) > 1)
    return leads[both_vary].corrwith(errors[both_vary], axis=1)


def _kept_beyond_exhaustive(code: str) -> Measure:
    return mean_of(lead("section 3.3.2", code, "exhaustive", variant=KEPT), code)


_LEAD = mean_lead("3.2", ["IDS"], ["eECOC"])
_OVER_RANDOM_TIES = _lead_over("random ties", "ties drawn by lot")
_OVER_LOSS_DECODING = _lead_over("loss decoding", "loss decoding")


def _lead_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    return (
        f"It leads by {in_words(_LEAD, results, published)}, with classifiers that were weakened "
        "on purpose. Against loss decoding, which also weighs how sure they are, it leads by "
        f"{in_words(_OVER_LOSS_DECODING, results, published)}."
    )


CLAIMS = [
    Claim(
        "Instance-based decoding beats Hamming decoding",
        exhibits=["Table 3.2", "Wins and losses of IDS"],
        number=Check("Lead of IDS over all sets and ridges (points)", _LEAD, GAIN),
        explanation="it learns which errors the classifiers make",
        reason=Check(
            "Lead that is left when ties are cured",
            each(_OVER_RANDOM_TIES, _OVER_LOSS_DECODING),
            EFFECT,
        ),
        qualifier=_lead_qualifier,
    ),
    Claim(
        "Its lead is significant over the data sets, at two ridges",
        exhibits=["Table 3.3"],
        number=Check(
            "Median lead, with the range that Wilcoxon's test accepts",
            against_rival(_median_leads, _hamming_accuracy),
            GAIN,
        ),
    ),
    Claim(
        "Its lead grows with the ridge",
        exhibits=["Table 3.2 as curves"],
        number=Check(
            "Lead at r = 50, less that at r = 1",
            against_rival(mean_beside_published(_growth_of_lead), _growth_of_hamming),
            GAIN,
        ),
        explanation="more binary errors mean a larger lead",
        reason=Check(
            "Correlation of the lead with the share of rows that have too many wrong bits",
            at_most(mean_of(_correlation_with_errors), 1),
            EFFECT_ON_RATE,
            RATE,
        ),
    ),
    Claim(
        "Codes other than the exhaustive one cope better with errors that rows do not share",
        exhibits=["Separate errors"],
        explanation="they keep more of the distance between two such rows",
        reason=Check(
            "Distance kept, less the exhaustive code's (%)",
            each(*map(_kept_beyond_exhaustive, ["one-vs-all", "minimal", "random"])),
            EFFECT,
        ),
        limit="For one-vs-all, that would be so if errors fell on all columns alike.",
    ),
]
