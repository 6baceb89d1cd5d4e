"""Chapter 9: what is watched while a code grows, the tables of Zhang and Wu's paper, and its claims.

Each *column* of a code is a binary problem. *WOLC-ECOC* adds a column to its code in each *round*,
and then finds the decoding weights with the least *risk*, a hinge loss on the training rows. The
paper's rivals are *pairs* of a code and a decoder, where the decoder is the setting. An *ablation* is
WOLC-ECOC with one part taken out, and *LC-ECOC* is the ablation that takes its weights from training
accuracy.

:mod:`thesisbook.results` defines *settings* and *variants*, and ``rules`` the bounds of the
claims.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.measures import (
    Reader,
    against_rival,
    by_set,
    counted,
    each,
    in_words,
    lead,
    mean_beside_published,
    mean_lead,
    mean_of,
    stored,
)
from thesisbook.experiments.rules import EFFECT, EFFECT_ON_RATE, GAIN, Between
from thesisbook.results import (
    Record,
    as_results,
    by_fold,
    grid,
    interval_table,
    leads_by_dataset,
    paired_lead,
    select,
    summarise,
    value,
    with_variants,
)
from thesisbook.units import PERCENT, Unit
from thesislib import WOLCClassifier
from thesislib._internal.typing import Classifier, Table
from thesislib.evaluation import Result
from thesislib.evaluation.data import LabelledRows
from thesislib.evaluation.metrics import percent_correct
from thesislib.stats import corrected_t_test

WOLC = "WOLC-ECOC"
# Variants in the results table. One shuffles the folds. The other follows the paper's Eq. 3, which
# optimises the margin of the hinge loss too, where our main variant keeps it fixed.
SHUFFLED = "shuffled"
EQ_3 = "Eq. 3"

# The labels of a code, and those of a pair.
_CODE_KEYS = ["dataset", "method", "variant"]
_PAIR_KEYS = [*_CODE_KEYS, "setting"]
# The ablations whose risk is followed, and their names as methods.
_WATCHED = {"main": WOLC, "no optimised weights": "LC-ECOC"}
# A smaller rise of the risk is put down to rounding error.
_MIN_RISE = 1e-8
# With this many classes or fewer, one-vs-one's code is tiny, and there is nothing to save.
_FEW_CLASSES = 4
# The unit of the checks on a grown code. Its tolerance is wider, because the optimal weights are not
# unique, and another solver may grow another code.
_GROWN = PERCENT._replace(tolerance=0.6)


def code_length(model: Classifier, X: Table, y: np.ndarray) -> dict[str, float]:
    """A metric that counts the columns, of a method that has a code."""
    return {"length": model.code_matrix_.shape[1]} if hasattr(model, "code_matrix_") else {}


def growth(model: WOLCClassifier, train: LabelledRows, test: LabelledRows) -> pd.DataFrame:
    """Observe the risk, the training accuracy and the test accuracy, with a row for each round."""
    curves = pd.DataFrame({"risk": model.risk_history_})
    for name, (X, y) in {"training": train, "test": test}.items():
        curves[name] = [percent_correct(predicted, y) for predicted in model.staged_predict(X)]
    return curves


def _growth_records(ablation: Result) -> list[Record]:
    """How often the risk rose in each watched fit, and the curves of the whole method."""
    fits = select(with_variants(ablation.observations), variant=list(_WATCHED))
    records = []
    for fit in fits.itertuples():
        curves = fit.value
        labels = {"dataset": fit.dataset, "variant": "main", "run": fit.repeat, "fold": fit.fold}
        n_rises = np.count_nonzero(np.diff(curves["risk"]) > _MIN_RISE)
        rises = {"kind": "rises", "method": _WATCHED[fit.variant], "setting": "", "value": n_rises}
        records.append(labels | rises)
        if fit.variant != "main":
            continue
        for (number, curve), height in curves.stack().items():
            point = {"method": curve, "setting": f"round={number}", "value": height}
            records.append({**labels, "kind": "growth", **point})
    return records


def fold_records(
    by_variant: Mapping[str, Result], ablation: Result, decoders: Result
) -> pd.DataFrame:
    """Join the folds of all the chapter's evaluations.

    Parameters
    ----------
    by_variant : dict of Result
        The paper's experiment under the name "main", and each variant of it.
    ablation : Result
        One run of each ablation, with its :func:`growth`. The scores in ``by_variant`` take the
        place of those of an ablation with the same name.
    decoders : Result
        Each code under each decoder, which is named as the code's variant.

    Returns
    -------
    folds : DataFrame
        Its column "kind" is "pairs", "decoders", "rises" or "growth".
    """
    parts = [
        by_fold(result, "length").assign(variant=variant) for variant, result in by_variant.items()
    ]
    ablated = by_fold(ablation, "length")
    parts.append(ablated[~ablated["variant"].isin(list(by_variant))])
    pairs = pd.concat(parts).assign(kind="pairs")
    # WOLC-ECOC has its own decoder, the optimised weights.
    pairs["setting"] = pairs["setting"].mask(pairs["method"] == WOLC, "decoder=OW")

    decoded = by_fold(decoders, "length")
    decoded = decoded.assign(
        kind="decoders", setting="decoder=" + decoded["variant"], variant="main"
    )
    grown = pd.DataFrame(_growth_records(ablation))
    columns = ["dataset", "variant", "run", "fold", "kind", "method", "setting", "value", "length"]
    return pd.concat([pairs, decoded, grown], ignore_index=True)[columns]


def _best_decoders(pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep each code's folds under the decoder that is best on the test rows, as the paper does."""
    # Rounding removes floating-point error, so that a tie goes to the first decoder on every
    # machine.
    means = pairs.groupby(_PAIR_KEYS, sort=False, as_index=False)["value"].mean().round(9)
    best_rows = means.groupby(_CODE_KEYS, sort=False)["value"].idxmax()
    return pairs.merge(means.loc[best_rows, _PAIR_KEYS])


def _by_run(folds: pd.DataFrame) -> pd.DataFrame:
    runs = folds.groupby([*_PAIR_KEYS, "run"], sort=False, as_index=False)
    return runs[["value", "length"]].mean()


def _tests_over_runs(folds: pd.DataFrame, rivals: list[str]) -> list[Record]:
    """The plain t-test of WOLC-ECOC against each rival, on each data set."""
    records = []
    for dataset, rows in folds.groupby("dataset", sort=False):
        # A deterministic method ran once, and would score the same in every run.
        runs = rows.pivot_table("value", index="run", columns="method").ffill()
        if len(runs) == 1:
            continue
        for rival in rivals:
            test = corrected_t_test(runs[WOLC], runs[rival], test_to_train=0)
            records.append({"dataset": dataset, "method": rival, "value": test.pvalue})
    return records


def _tests_over_datasets(by_variant: Mapping[str, Result]) -> list[Record]:
    """Wilcoxon's test of WOLC-ECOC against each rival, on unshuffled and on shuffled folds."""
    records = []
    for variant in ("main", SHUFFLED):
        best = by_variant[variant].at_best_setting()
        if len(best.table()) > 1:
            for rival, pvalue in best.compare(WOLC)["p"].items():
                records.append({"method": rival, "variant": variant, "value": pvalue})
    return records


def _gains_from_growth(wolc: pd.DataFrame) -> list[Record]:
    """WOLC-ECOC's lead over its ablation with no growth, which is in another evaluation."""
    records = []
    for dataset, rows in wolc.groupby("dataset", sort=False):
        records += paired_lead(
            {"dataset": dataset, "method": WOLC},
            rows,
            "main",
            "no growth",
            by="variant",
            paired_on="fold",
            test_to_train=1 / (rows["fold"].nunique() - 1),
        )
    return records


def _growth_curves(points: pd.DataFrame) -> pd.DataFrame:
    """Average over the folds. A fold that has stopped growing keeps its last value."""
    keys = ["dataset", "method", "fold"]
    parts = []
    for _, rows in points.groupby("dataset", sort=False):
        by_round = rows.pivot_table("value", index=keys, columns="setting", sort=False)
        parts.append(by_round.ffill(axis=1).stack())
    return summarise("figure 2", pd.concat(parts).reset_index(name="value"))


def tables(folds: pd.DataFrame, by_variant: Mapping[str, Result]) -> pd.DataFrame:
    """Return Tables 2 and 3, Figure 2, and the tests and controls, from the :func:`fold_records`."""
    pairs = select(folds, kind="pairs")
    wolc = select(pairs, method=WOLC)
    best = _best_decoders(pairs)
    best_by_run = _by_run(best)
    main = select(best, variant="main")
    rivals = [name for name in main["method"].unique() if name != WOLC]
    leads = leads_by_dataset(by_variant["main"].at_best_setting(), WOLC)
    parts = [
        summarise("2", best_by_run),
        # A user's method may have no code, and so no length.
        summarise("3", best_by_run.assign(setting="").dropna(), value="length"),
        summarise("all pairs", _by_run(select(pairs, variant=["main", SHUFFLED]))),
        summarise("ablation", _by_run(wolc).assign(setting="")),
        summarise("decoders", select(folds, kind="decoders")),
        summarise("rounds that raise the risk", select(folds, kind="rises")),
        _growth_curves(select(folds, kind="growth")),
        interval_table("lead of WOLC", leads),
        as_results("lead of WOLC", _tests_over_runs(main, rivals), variant="p-value over runs"),
        as_results("gain from growth", _gains_from_growth(wolc)),
        as_results("Wilcoxon p-value", _tests_over_datasets(by_variant)),
    ]
    return pd.concat(parts, ignore_index=True).assign(source="wolc")


def _lead_over(rival: str) -> Measure:
    return mean_lead("2", [WOLC], [rival], f"over {rival}")


def _one_vs_one(results: pd.DataFrame) -> float:
    return value(results, table="2", method="1vs1")


def _lead_with_eq_3(results: pd.DataFrame) -> pd.Series:
    return by_set(results, "2", variant=EQ_3)[WOLC] - by_set(results, "2")["1vs1"]


def _worth(ablation: str, label: str = "") -> Measure:
    """Measure what a part is worth: the mean accuracy that is lost by the ``ablation`` without it."""

    def read(results: pd.DataFrame) -> pd.Series:
        accuracies = grid(results, "dataset", "variant", table="ablation")
        return accuracies["main"] - accuracies[ablation]

    return mean_of(read, label)


def _percent_of_columns_saved(results: pd.DataFrame) -> pd.Series:
    lengths = by_set(results, "3")
    saved = 100 * (1 - lengths[WOLC] / lengths["1vs1"])
    # One-vs-all has one column for each class.
    n_classes = lengths["1vsALL"]
    return saved[n_classes > _FEW_CLASSES]


def _rises(method: str) -> Reader:
    return lambda results: by_set(results, "rounds that raise the risk")[method]


def _lead_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    accuracy = by_set(results, "2").mean()
    length = by_set(results, "3").mean()
    with_eq_3 = by_set(results, "2", variant=EQ_3)[WOLC].mean()
    pvalue = value(results, table="Wilcoxon p-value", method="1vs1")
    return (
        f"Its lead is {in_words(_lead_over('1vs1'), results, published)}; a rank test gives "
        f"p = {pvalue:.2f}. It scores {accuracy[WOLC]:.1f}% in our form and {with_eq_3:.1f}% in the "
        f"paper's, with a setting of our choice. One-vs-one scores {accuracy['1vs1']:.1f}%, and "
        f"{_one_vs_one(published):.1f}% in the paper. "
        f"WOLC-ECOC needs {length[WOLC]:.1f} binary problems on average, where one-vs-one needs "
        f"{length['1vs1']:.1f}."
    )


def _lead_check(*leads: Measure) -> Check:
    return Check("Lead (points)", each(*leads), GAIN, _GROWN)


def _worth_check(part: str, worth: Measure) -> Check:
    return Check(f"Worth of {part}", worth, EFFECT, _GROWN)


CLAIMS = [
    Claim(
        "WOLC-ECOC is more accurate than one-vs-one",
        exhibits=["Table 2"],
        number=_lead_check(
            _lead_over("1vs1"),
            against_rival(
                mean_beside_published(
                    _lead_with_eq_3, "over 1vs1, with Eq. 3", read_published=lead("2", WOLC, "1vs1")
                ),
                _one_vs_one,
            ),
        ),
        limit="This is a near thing. Our one-vs-one is just under 2 points above the paper's, and at 2 "
        "it would count as another version, which would leave the claim inconclusive.",
        qualifier=_lead_qualifier,
    ),
    Claim(
        "It is more accurate than one-vs-all and a random code",
        exhibits=["Table 2", "Ablation"],
        number=_lead_check(_lead_over("1vsALL"), _lead_over("Random")),
        explanation="its optimised weights help",
        reason=_worth_check("the weights", _worth("no optimised weights")),
        limit="Both score higher in our hands than in the paper.",
    ),
    Claim(
        "It is more accurate than ECOC-ONE and DECOC",
        exhibits=["Table 2"],
        number=_lead_check(_lead_over("ECOC-ONE"), _lead_over("DECOC")),
        limit="We rebuilt both without their papers.",
    ),
    Claim(
        "On Vehicle, its accuracy generally improves as the code grows",
        exhibits=["Figure 2", "Ablation"],
        number=_worth_check(
            "growth", stored("Vehicle", table="gain from growth", dataset="vehicle")
        ),
        explanation="clustered layers help with pairs of classes that stay confused",
        reason=_worth_check("the layers", _worth("no clustering")),
    ),
    Claim(
        "Its code is much shorter than one-vs-one's",
        exhibits=["Table 3"],
        number=Check(
            "Columns saved, with over four classes (%)",
            mean_beside_published(_percent_of_columns_saved),
            GAIN,
            Unit(decimals=0, tolerance=4),
        ),
    ),
    Claim(
        "Its code is longer than those of one-vs-all, DECOC and ECOC-ONE",
        exhibits=["Table 3", "Ablation"],
        number=Check(
            "Columns beyond the longest of them",
            mean_beside_published(lead("3", WOLC, "1vsALL", "DECOC", "ECOC-ONE")),
            GAIN,
            _GROWN,
        ),
        explanation="the added columns are worth it",
        reason=_worth_check("growth", _worth("no growth", "all sets")),
    ),
    Claim(
        "Its training risk never rises",
        exhibits=["Rises of the risk"],
        number=Check(
            "Rises per fit", counted(_rises(WOLC)), Between(0, 0), Unit(decimals=1, tolerance=0)
        ),
        explanation="the optimised weights are what ensures this",
        reason=Check(
            "Rises per fit with weights from accuracy",
            mean_of(_rises("LC-ECOC")),
            EFFECT_ON_RATE,
            _GROWN,
        ),
    ),
]
