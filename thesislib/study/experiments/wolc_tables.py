"""Chapter 9: from the records of single folds to the paper's tables and our tests."""

from collections.abc import Iterator

import pandas as pd

from thesislib.stats import corrected_t_test, wilcoxon_test
from thesislib.study.experiments.protocol import Record, interval_records
from thesislib.study.experiments.wolc import SHUFFLED, WOLC
from thesislib.study.results import as_results, select, summarise

_PAIR = ["dataset", "method", "variant", "setting"]


def _best_decoders(pairs: pd.DataFrame) -> pd.DataFrame:
    """The paper's choice: for each code, the folds of the decoder that is best on the test rows."""
    means = pairs.groupby(_PAIR, sort=False, as_index=False)["value"].mean().round(9)
    return pairs.merge(means.loc[means.groupby(_PAIR[:3], sort=False)["value"].idxmax(), _PAIR])


def _by_run(folds: pd.DataFrame) -> pd.DataFrame:
    return folds.groupby([*_PAIR, "run"], sort=False, as_index=False)[["value", "length"]].mean()


def _leads(best: pd.DataFrame) -> Iterator[Record]:
    """WOLC's lead on each set, with an interval over folds and a p-value over runs."""
    for dataset, part in select(best, variant="main").groupby("dataset", sort=False):
        by_fold = part.pivot_table("value", "fold", "method", sort=False)
        by_run = part.pivot_table("value", "run", "method").ffill()
        for rival in by_fold.columns.drop(WOLC):
            place = {"dataset": dataset, "method": rival}
            yield from interval_records(
                place, by_fold[WOLC], by_fold[rival], 1 / (len(by_fold) - 1)
            )
            if len(by_run) > 1:
                pvalue = corrected_t_test(by_run[WOLC], by_run[rival], test_to_train=0).pvalue
                yield {**place, "variant": "p-value over runs", "value": pvalue}


def _over_sets(best: pd.DataFrame) -> Iterator[Record]:
    for variant in ("main", SHUFFLED):
        means = select(best, variant=variant).pivot_table("value", "dataset", "method", sort=False)
        for rival in means.columns.drop(WOLC) if len(means) > 1 else ():
            pvalue = wilcoxon_test(means[WOLC], means[rival]).pvalue
            yield {"method": rival, "variant": variant, "value": pvalue}


def _growth(stages: pd.DataFrame) -> pd.DataFrame:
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
    first_run = select(pairs, method=WOLC, run=0).assign(setting="")
    parts = [
        summarise("2", _by_run(best)),
        summarise("3", _by_run(best).assign(setting=""), "length"),
        summarise("all pairs", _by_run(select(pairs, variant=["main", SHUFFLED]))),
        summarise("ablation", first_run),
        summarise("decoders", select(folds, kind="decoders")),
        summarise("rounds that raise the risk", select(folds, kind="rises")),
        _growth(select(folds, kind="growth")),
        as_results("lead of WOLC", list(_leads(best))),
        as_results("Wilcoxon p-value", list(_over_sets(best))),
    ]
    return pd.concat(parts, ignore_index=True).assign(source="wolc")
