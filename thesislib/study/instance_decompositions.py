"""Chapter 3: other readings of the same columns, the significance tests, and the claims."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesislib import ECOCClassifier
from thesislib.codes import separation
from thesislib.datasets.published import published
from thesislib.decoders import HammingDecoder, InstanceDecoder, LossDecoder
from thesislib.decoders.base import positive_bits
from thesislib.display.tidy import grid, select
from thesislib.evaluation import Result
from thesislib.evaluation.metrics import percent_correct
from thesislib.stats import corrected_t_test, wilcoxon_test
from thesislib.study.claims import Claim, by_case, lead, values
from thesislib.study.results import Record, as_results, summarise

WRONG_BITS = "more wrong bits than the code corrects"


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
        if setting in printed:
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


def _growing_lead(results: pd.DataFrame) -> pd.Series:
    leads = lead("3.2", ["IDS"], ["eECOC"])(results).unstack(sort=False)
    return leads.iloc[:, -1] - leads.iloc[:, 0] if leads.shape[1] > 1 else pd.Series()


def _lead_over_loss(results: pd.DataFrame) -> pd.Series:
    rivals = by_case(results, "3.2", variant=["loss decoding"])["eECOC"]
    return by_case(results, "3.2")["IDS"] - rivals - 1


CLAIMS = [
    Claim(
        "IDS beats Hamming decoding",
        "twelve-data-sets",
        "Ahead, for each set and ridge",
        lead("3.2", ["IDS"], ["eECOC"]),
    ),
    Claim(
        "Its lead is significant",
        "twelve-data-sets",
        "Wilcoxon's p under 0.05, for each ridge",
        values("3.3", 0.05, -1, method="p-value"),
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
]
