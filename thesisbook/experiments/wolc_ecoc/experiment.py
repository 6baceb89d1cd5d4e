"""Chapter 9: what is watched while a code grows, the paper's tables, and our tests."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from thesisbook.display.tidy import select
from thesisbook.experiments.results import (
    Record,
    as_results,
    by_fold,
    interval_records,
    summarise,
    with_variants,
)
from thesislib.evaluation import Result
from thesislib.evaluation.data import Rows
from thesislib.evaluation.metrics import percent_correct
from thesislib.stats import corrected_t_test, wilcoxon_test

WOLC = "WOLC-ECOC"
METHODS = ["1vs1", "1vsALL", "Random", "ECOC-ONE", "DECOC", WOLC]
SHUFFLED, EQ_3 = "shuffled", "Eq. 3"
_PAIR = ["dataset", "method", "variant", "setting"]


def code_length(model: Any, X: Any, y: np.ndarray) -> dict[str, float]:
    """A metric that counts the columns, of a method that has a code."""
    return {"length": model.code_matrix_.shape[1]} if hasattr(model, "code_matrix_") else {}


def growth(model: Any, train: Rows, test: Rows) -> pd.DataFrame:
    """Observe the risk and both accuracies after each round."""
    accuracies = {
        name: [percent_correct(predicted, y) for predicted in model.staged_predict(X)]
        for name, (X, y) in {"training": train, "test": test}.items()
    }
    return pd.DataFrame({"risk": model.risk_history_, **accuracies})


def _growth_records(ablation: Result) -> Iterator[Record]:
    watched = {"main": WOLC, "no optimised weights": "LC-ECOC"}
    for row in select(with_variants(ablation.observations), variant=list(watched)).itertuples():
        place = {"dataset": row.dataset, "variant": "main", "run": row.repeat, "fold": row.fold}
        rises = (np.diff(row.value["risk"]) > 1e-8).sum()
        yield {
            **place,
            "kind": "rises",
            "method": watched[row.variant],
            "setting": "",
            "value": rises,
        }
        for (number, name), amount in row.value.stack().items() if row.variant == "main" else ():
            yield {
                **place,
                "kind": "growth",
                "method": name,
                "setting": f"round={number}",
                "value": amount,
            }


def fold_records(
    accuracy: Mapping[str, Result], ablation: Result, decoders: Result
) -> pd.DataFrame:
    """Join the folds of all runs. A record's ``kind`` names the table that it feeds."""
    ablated = by_fold(ablation, "length")
    pairs = pd.concat(
        [by_fold(result, "length").assign(variant=variant) for variant, result in accuracy.items()]
        + [ablated[~ablated["variant"].isin(list(accuracy))]]
    )
    pairs["setting"] = pairs["setting"].mask(pairs["method"] == WOLC, "decoder=OW")
    decoded = by_fold(decoders, "length")
    parts = [
        pairs.assign(kind="pairs"),
        decoded.assign(kind="decoders", setting="decoder=" + decoded["variant"], variant="main"),
        pd.DataFrame(_growth_records(ablation)),
    ]
    labels = ["dataset", "variant", "run", "fold", "kind", "method", "setting"]
    return pd.concat(parts, ignore_index=True)[[*labels, "value", "length"]]


def _best_decoders(pairs: pd.DataFrame) -> pd.DataFrame:
    """The paper's choice: for each code, the folds of the decoder that is best on the test rows."""
    means = pairs.groupby(_PAIR, sort=False, as_index=False)["value"].mean().round(9)
    return pairs.merge(means.loc[means.groupby(_PAIR[:3], sort=False)["value"].idxmax(), _PAIR])


def _by_run(folds: pd.DataFrame) -> pd.DataFrame:
    return folds.groupby([*_PAIR, "run"], sort=False, as_index=False)[["value", "length"]].mean()


def _leads(best: pd.DataFrame) -> Iterator[Record]:
    """WOLC's lead on each set, with an interval over folds and a p-value over runs."""
    for dataset, part in select(best, variant="main").groupby("dataset", sort=False):
        folds = part.pivot_table("value", "fold", "method", sort=False)
        by_run = part.pivot_table("value", "run", "method").ffill()
        for rival in folds.columns.drop(WOLC):
            place = {"dataset": dataset, "method": rival}
            yield from interval_records(place, folds[WOLC], folds[rival], 1 / (len(folds) - 1))
            if len(by_run) > 1:
                pvalue = corrected_t_test(by_run[WOLC], by_run[rival], test_to_train=0).pvalue
                yield {**place, "variant": "p-value over runs", "value": pvalue}


def _growth_gains(pairs: pd.DataFrame) -> Iterator[Record]:
    for dataset, part in select(pairs, method=WOLC).groupby("dataset", sort=False):
        folds, place = (
            part.pivot_table("value", "fold", "variant"),
            {"dataset": dataset, "method": WOLC},
        )
        yield from interval_records(place, folds["main"], folds["no growth"], 1 / (len(folds) - 1))


def _over_sets(best: pd.DataFrame) -> Iterator[Record]:
    for variant in ("main", SHUFFLED):
        means = select(best, variant=variant).pivot_table("value", "dataset", "method", sort=False)
        for rival in means.columns.drop(WOLC) if len(means) > 1 else ():
            pvalue = wilcoxon_test(means[WOLC], means[rival]).pvalue
            yield {"method": rival, "variant": variant, "value": pvalue}


def _growth_curves(stages: pd.DataFrame) -> pd.DataFrame:
    """Average over folds, where a fold that has stopped keeps its last value."""
    keys = ["dataset", "method", "fold"]
    parts = [
        part.pivot_table("value", keys, "setting", sort=False).ffill(axis=1).stack()
        for _, part in stages.groupby("dataset", sort=False)
    ]
    return summarise("figure 2", pd.concat(parts).rename("value").reset_index())


def tables(folds: pd.DataFrame) -> pd.DataFrame:
    """Return Tables 2 and 3, Figure 2, and the tests and controls."""
    pairs = select(folds, kind="pairs")
    best = _best_decoders(pairs)
    parts = [
        summarise("2", _by_run(best)),
        summarise("3", _by_run(best).assign(setting="").dropna(), "length"),
        summarise("all pairs", _by_run(select(pairs, variant=["main", SHUFFLED]))),
        summarise("ablation", _by_run(select(pairs, method=WOLC)).assign(setting="")),
        summarise("decoders", select(folds, kind="decoders")),
        summarise("rounds that raise the risk", select(folds, kind="rises")),
        _growth_curves(select(folds, kind="growth")),
        as_results("lead of WOLC", list(_leads(best))),
        as_results("gain from growth", list(_growth_gains(pairs))),
        as_results("Wilcoxon p-value", list(_over_sets(best))),
    ]
    return pd.concat(parts, ignore_index=True).assign(source="wolc")
