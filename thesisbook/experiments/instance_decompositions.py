"""Chapter 3: other readings of the same columns, the significance tests, and the claims."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from thesisbook.display.tidy import grid, select
from thesisbook.display.units import RATE
from thesisbook.experiments import measures
from thesisbook.experiments.claims import Check, Claim
from thesisbook.experiments.measures import by_set, each, in_words, lead, ours_over_sets, over_sets
from thesisbook.experiments.results import Record, as_results, summarise
from thesisbook.experiments.rules import Case, Effect, Gain
from thesislib import ECOCClassifier
from thesislib.codes import separation
from thesislib.datasets.published import published
from thesislib.decoders import HammingDecoder, InstanceDecoder, LossDecoder
from thesislib.decoders.base import positive_bits
from thesislib.evaluation import Result
from thesislib.evaluation.data import Rows
from thesislib.evaluation.metrics import percent_correct
from thesislib.stats import corrected_t_test, wilcoxon_test

WRONG_BITS = "more wrong bits than the code corrects"
KEPT = "distance kept"


def other_readings(model: Any, X: Any, y: np.ndarray) -> dict[str, float]:
    """A metric that scores the tie rules of IDS and eECOC, and loss decoding of eECOC's columns."""
    kind = type(model.decoder_) if type(model) is ECOCClassifier else None
    if kind not in (HammingDecoder, InstanceDecoder) or not np.isin(y, model.classes_).all():
        return {}
    y = np.searchsorted(model.classes_, y)
    words, code = model.transform(X), model.code_matrix_
    scores = model.decoder_.decision_function(words)
    tied = scores == scores.max(axis=1, keepdims=True)
    # The mean accuracy when ties are broken by lot, without drawing any.
    found = {"random ties": 100 * np.mean(tied[np.arange(len(y)), y] / tied.sum(axis=1))}
    if kind is InstanceDecoder:
        return found
    by_loss = LossDecoder().fit(words, y, code).predict(words)
    wrong_bits = (positive_bits(words) != (code[y] > 0)).sum(axis=1)
    return found | {
        "ties to the second class": percent_correct(
            np.where(tied[:, 1], 1, tied.argmax(axis=1)), y
        ),
        "loss decoding": percent_correct(by_loss, y),
        "tied rows": 100 * np.mean(tied.sum(axis=1) > 1),
        WRONG_BITS: 100 * np.mean(wrong_bits > separation(code).correction_number),
    }


def distance_kept(model: Any, train: Rows, test: Rows) -> float:
    """Observe the percentage of their distance that two training rows keep in the decoding matrix.

    It is the mean over pairs of different classes that have errors, but none in the same column.
    """
    X, y = train
    rows = np.column_stack([np.searchsorted(model.classes_, y), positive_bits(model.transform(X))])
    rows, counts = np.unique(rows, axis=0, return_counts=True)
    encoding, decoding = model.code_matrix_[rows[:, 0]].astype(float), 2.0 * rows[:, 1:] - 1
    errors = 1.0 * (encoding != decoding)
    before, after = (words.shape[1] - words @ words.T for words in (encoding, decoding))
    errs = errors.any(axis=1)
    pairs = (before > 0) & (errors @ errors.T == 0) & (errs[:, None] | errs)
    if not pairs.any():
        return np.nan
    weights = np.outer(counts, counts)[pairs]
    return 100 * float(np.average(after[pairs] / before[pairs], weights=weights))


def by_code(result: Result) -> pd.DataFrame:
    """Return each code's accuracy, and the :func:`distance_kept` under it."""
    kept = result.observations.astype({"value": float}).assign(variant=KEPT)
    both = pd.concat([result.scores.assign(variant="main"), kept], ignore_index=True)
    return summarise("section 3.3.2", both)


def by_ridge(result: Result) -> pd.DataFrame:
    """Return the scores of each fold. A method that has no ridge stands under every one."""
    labels = [f"ridge={ridge:g}" for ridge in result.provenance["protocol"]["ridges"]]
    scores = result.scores.rename(columns={"repeat": "run"})
    scores["variant"] = scores["metric"].replace("accuracy", "main")
    runs = pd.concat(
        part[part["setting"].isin(["", label])].assign(setting=label)
        for _, part in scores.groupby("dataset", sort=False)
        for label in dict.fromkeys(labels)
    )
    return runs[["dataset", "setting", "run", "fold", "method", "variant", "value"]]


def rivals(extra_methods: Sequence[str]) -> dict[str, tuple[str, str]]:
    """What IDS is tested against: the method and variant behind each label."""
    readings = {name: ("eECOC", name) for name in ("main", "random ties", "loss decoding")}
    return readings | {f"your {name}": (name, "main") for name in extra_methods}


def _fold_tests(runs: pd.DataFrame, against: dict[str, tuple[str, str]]) -> list[Record]:
    test_to_train = 1 / runs["fold"].max()
    records = []
    for (name, setting), part in runs.groupby(["dataset", "setting"], sort=False):
        ids = select(part, method="IDS", variant="main")["value"]
        for label, (method, variant) in against.items():
            rival = select(part, method=method, variant=variant)["value"]
            pvalue = corrected_t_test(ids, rival, test_to_train=test_to_train).pvalue
            place = {"dataset": name, "setting": setting, "method": "p-value"}
            records.append({**place, "variant": f"IDS against {label}", "value": pvalue})
    return records


def _wilcoxon_tests(accuracies: pd.DataFrame, against: dict[str, tuple[str, str]]) -> list[Record]:
    ours = grid(accuracies, "dataset", ["setting", "method", "variant"])
    printed = grid(published(), "dataset", ["setting", "method"], table="3.2")
    records = []
    for setting in accuracies["setting"].unique():
        ids = ours[setting, "IDS", "main"]
        pairs = {label: (ids, ours[setting, *rival]) for label, rival in against.items()}
        if setting in printed and set(ids.index) == set(printed.index):
            pairs["from the published Table 3.2"] = (
                printed[setting, "IDS"],
                printed[setting, "eECOC"],
            )
        for variant, pair in pairs.items():
            result = wilcoxon_test(*pair) if len(pair[0]) > 1 else (np.nan, np.nan)
            records += [
                {"setting": setting, "variant": variant, "method": method, "value": number}
                for method, number in zip(("Wilcoxon T", "p-value"), result, strict=True)
            ]
    return records


def tables(runs: pd.DataFrame, extra_methods: Sequence[str] = ()) -> pd.DataFrame:
    """Return Tables 3.2 and 3.3, with the t-test behind each bold cell."""
    accuracies, against = summarise("3.2", runs), rivals(extra_methods)
    tests = as_results("3.2", _fold_tests(runs, against))
    return pd.concat([accuracies, tests, as_results("3.3", _wilcoxon_tests(accuracies, against))])


def _leads(results: pd.DataFrame) -> pd.DataFrame:
    """A row per data set, and a column per ridge."""
    ids, hamming = (
        grid(results, "dataset", "setting", table="3.2", method=name) for name in ("IDS", "eECOC")
    )
    return ids - hamming


def _lead_over(variant: str) -> measures.Values:
    return lambda results: (
        by_set(results, "3.2")["IDS"] - by_set(results, "3.2", variant=variant)["eECOC"]
    )


def _wilcoxon_interval(results: pd.DataFrame, printed: pd.DataFrame) -> list[Case]:
    """Hodges and Lehmann's estimate, with the shifts that Wilcoxon's test would not reject."""
    cases = []
    for setting in ("ridge=20", "ridge=30"):
        ours = _leads(results)[setting]
        mine, theirs = (
            np.sort(np.add.outer(leads, leads)[np.triu_indices(len(leads))] / 2)
            for leads in (ours.to_numpy(), _leads(printed)[setting][ours.index].to_numpy())
        )
        # The number of ways to get each rank sum, if the signs are drawn by lot.
        ways = reduce(np.convolve, (np.r_[1, np.zeros(rank), 1] for rank in range(len(ours))))
        critical = np.searchsorted(np.cumsum(ways) / ways.sum(), 0.025, side="right") - 1
        low, high = (mine[critical], mine[-1 - critical]) if critical >= 0 else (-np.inf, np.inf)
        label = setting.replace("ridge=", "r = ")
        cases.append(Case(label, np.median(mine), low, high, np.median(theirs)))
    return cases


def _growth(results: pd.DataFrame) -> pd.Series:
    return _leads(results)["ridge=50"] - _leads(results)["ridge=1"]


def _tracks_errors(results: pd.DataFrame) -> pd.Series:
    leads = _leads(results).round(6)
    errors = grid(results, "dataset", "setting", table="3.2", variant=WRONG_BITS).round(6)
    varying = (leads.nunique(axis=1) > 1) & (errors.nunique(axis=1) > 1)
    return leads[varying].corrwith(errors[varying], axis=1)


def _kept_beyond_exhaustive(code: str) -> Any:
    return ours_over_sets(lead("section 3.3.2", [code], ["exhaustive"], variant=KEPT), code)


_LEAD = over_sets(lead("3.2", ["IDS"], ["eECOC"]))
_BY_LOT = ours_over_sets(_lead_over("random ties"), "ties drawn by lot")
_BY_LOSS = ours_over_sets(_lead_over("loss decoding"), "loss decoding")

CLAIMS = [
    Claim(
        "Instance-based decoding beats Hamming decoding",
        ["Table 3.2", "Wins and losses of IDS"],
        Check("Lead of IDS over all sets and ridges (points)", _LEAD, Gain(1)),
        "it learns which errors the classifiers make",
        Check("Lead that is left when ties are cured", each(_BY_LOT, _BY_LOSS), Effect(1)),
        qualifier=lambda *tables: (
            f"It leads by {in_words(_LEAD, *tables)}, with classifiers that were weakened on "
            f"purpose. Against loss decoding, which also weighs how sure they are, it leads by "
            f"{in_words(_BY_LOSS, *tables)}."
        ),
    ),
    Claim(
        "Its lead is significant over the data sets, at two ridges",
        ["Table 3.3"],
        Check(
            "Median lead, with the range that Wilcoxon's test accepts", _wilcoxon_interval, Gain(1)
        ),
    ),
    Claim(
        "Its lead grows with the ridge",
        ["Table 3.2 as curves"],
        Check("Lead at r = 50, less that at r = 1", over_sets(_growth), Gain(1)),
        "more binary errors mean a larger lead",
        Check(
            "Correlation of the lead with the share of rows that have too many wrong bits",
            measures.at_most(ours_over_sets(_tracks_errors), 1),
            Effect(0.3),
            RATE,
        ),
    ),
    Claim(
        "Codes other than the exhaustive one cope better with errors that rows do not share",
        ["Separate errors"],
        None,
        "they keep more of the distance between two such rows",
        Check(
            "Distance kept, less the exhaustive code's (%)",
            each(*map(_kept_beyond_exhaustive, ("one-vs-all", "minimal", "random"))),
            Effect(5),
        ),
        limit="For one-vs-all, that would be so if errors fell on all columns alike.",
    ),
]
