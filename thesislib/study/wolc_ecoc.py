"""Chapter 9: what is watched while a code grows, the paper's tables, our tests, and the claims."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from thesislib.display.tidy import grid, select, value
from thesislib.display.units import PERCENT, Unit
from thesislib.evaluation import Result
from thesislib.evaluation.data import Rows
from thesislib.evaluation.metrics import percent_correct
from thesislib.stats import corrected_t_test, wilcoxon_test
from thesislib.study.claims import Check, Claim, Measure
from thesislib.study.measures import (
    against_rebuilt,
    by_set,
    counted,
    each,
    in_words,
    lead,
    ours_over_sets,
    over_sets,
    stored,
)
from thesislib.study.results import (
    Record,
    as_results,
    by_fold,
    interval_records,
    summarise,
    with_variants,
)
from thesislib.study.rules import Between, Effect, Gain, Matches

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


def _worth(variant: str, label: str = "") -> Measure:
    def gains(results: pd.DataFrame) -> pd.Series:
        found = grid(results, "dataset", "variant", table="ablation")
        return found["main"] - found[variant]

    return ours_over_sets(gains, label)


def _over(rival: str) -> Measure:
    leads = over_sets(lead("2", [WOLC], [rival]), f"over {rival}")
    if rival not in ("ECOC-ONE", "DECOC"):
        return leads
    return against_rebuilt(leads, lambda results: value(results, table="2", method=rival))


def _eq_3_lead(results: pd.DataFrame) -> pd.Series:
    return by_set(results, "2", variant=EQ_3)[WOLC] - by_set(results, "2")["1vs1"]


def _columns_saved(results: pd.DataFrame) -> pd.Series:
    """The percentage, on the sets of over four classes. With fewer, one-vs-one is tiny."""
    lengths = by_set(results, "3")
    return (100 * (1 - lengths[WOLC] / lengths["1vs1"]))[lengths["1vsALL"] > 4]


def _rises(method: str) -> Any:
    return lambda results: by_set(results, "rounds that raise the risk")[method]


def _qualifier(results: pd.DataFrame, printed: pd.DataFrame) -> str:
    accuracy, length = (by_set(results, table).mean() for table in ("2", "3"))
    as_published = by_set(results, "2", variant=EQ_3)[WOLC].mean()
    pvalue = value(results, table="Wilcoxon p-value", method="1vs1")
    return (
        f"Its lead is {in_words(_over('1vs1'), results, printed)}; Wilcoxon's p = {pvalue:.2f}. It "
        f"scores {accuracy[WOLC]:.1f}% with our fixed margin and {as_published:.1f}% with the "
        f"paper's Eq. 3 at a C of our choice, against {accuracy['1vs1']:.1f}%. It needs "
        f"{length[WOLC]:.1f} binary problems on average, where one-vs-one needs {length['1vs1']:.1f}."
    )


# The optimal weights are not unique, and another solver may grow another code.
_GROWN = PERCENT._replace(tolerance=0.6)
_EQ_3_LEAD = over_sets(_eq_3_lead, "over 1vs1, with Eq. 3", printed=lead("2", [WOLC], ["1vs1"]))

CLAIMS = [
    Claim(
        "WOLC-ECOC is more accurate than one-vs-one",
        "accuracy",
        Check("Lead (points)", each(_over("1vs1"), _EQ_3_LEAD), Gain(1), _GROWN),
        qualifier=_qualifier,
    ),
    Claim(
        "It is more accurate than one-vs-all and a random code",
        "accuracy",
        Check("Lead (points)", each(*map(_over, ("1vsALL", "Random"))), Gain(1), _GROWN),
        "its optimised weights help",
        Check("Worth of the weights", _worth("no optimised weights"), Effect(1), _GROWN),
        limit="Both score higher in our hands than in the paper.",
    ),
    Claim(
        "It is more accurate than ECOC-ONE and DECOC",
        "accuracy",
        Check("Lead (points)", each(*map(_over, ("ECOC-ONE", "DECOC"))), Gain(1), _GROWN),
        limit="We rebuilt both without their papers.",
    ),
    Claim(
        "On Vehicle, its accuracy generally improves as the code grows",
        "which-part-does-the-work",
        Check(
            "Worth of growth",
            stored("Vehicle", table="gain from growth", dataset="vehicle"),
            Effect(1),
            _GROWN,
        ),
        "clustered layers get it past stubborn pairs",
        Check("Worth of the layers", _worth("no clustering"), Effect(1), _GROWN),
    ),
    Claim(
        "Its code is much shorter than one-vs-one's",
        "length",
        Check(
            "Columns saved, with over four classes (%)",
            over_sets(_columns_saved),
            Gain(10),
            Unit(0, 4),
        ),
    ),
    Claim(
        "Its code is longer than those of one-vs-all, DECOC and ECOC-ONE",
        "length",
        Check(
            "Columns beyond the longest of them, paired with the published ones",
            over_sets(lead("3", [WOLC], ["1vsALL", "DECOC", "ECOC-ONE"]), paired=True),
            Matches(3),
            _GROWN,
        ),
        "the added columns are worth it",
        Check("Worth of growth", _worth("no growth", "all sets"), Effect(1), _GROWN),
    ),
    Claim(
        "Its training risk never rises",
        "convergence",
        Check("Rises per fit", counted(_rises(WOLC)), Between(0, 0), Unit(1, 0)),
        "the optimised weights are what ensures this",
        Check("Rises per fit without them", ours_over_sets(_rises("LC-ECOC")), Effect(0.1), _GROWN),
    ),
]
