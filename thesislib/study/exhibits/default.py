"""Chapter 10's comparison of the default with scikit-learn."""

from collections.abc import Sequence

import pandas as pd

from thesislib.study.compare.candidates import DEFAULT, MULTINOMIAL, ONE_VS_ONE, OUTPUT_CODE
from thesislib.study.exhibits import shared
from thesislib.study.page import COUNT, PERCENT, Unit, quote, show_table
from thesislib.study.results import grid

_NAMES = {
    DEFAULT: "Ours",
    MULTINOMIAL: "Multinomial",
    ONE_VS_ONE: "One-vs-one",
    OUTPUT_CODE: "Output code",
}
_LOSS = Unit(3, 0.01)


def _scores(results: pd.DataFrame, datasets: Sequence[str]) -> pd.DataFrame:
    parts = {
        title: grid(results, "dataset", "method", table=table).loc[list(datasets)]
        for title, table in {"Accuracy (%)": "accuracy", "Log-loss": "log-loss"}.items()
    }
    return pd.concat(parts, axis=1).rename(columns=_NAMES)


def score_table(results: pd.DataFrame, datasets: Sequence[str], caption: str) -> None:
    table = _scores(results, datasets)
    table.loc["mean"] = table.mean()
    accuracy, loss = table[["Accuracy (%)"]].round(1), table[["Log-loss"]].round(3)
    best = [accuracy.eq(accuracy.max(axis=1), axis=0), loss.eq(loss.min(axis=1), axis=0)]
    show_table(
        f"{caption} The best in each row is bold. scikit-learn's two wrappers give no probabilities.",
        table,
        {"Log-loss": _LOSS, "mean": PERCENT, **shared.accuracy_units(datasets)},
        marked=pd.concat(best, axis=1),
    )


def quote_findings(results: pd.DataFrame, datasets: Sequence[str], prefix: str) -> None:
    table = _scores(results, datasets)
    accuracy, loss = table["Accuracy (%)"], table["Log-loss"].mean()
    names = ("ours", "multinomial", "pairs", "output_code")
    quote(
        PERCENT,
        **{f"{prefix}_{name}": mean for name, mean in zip(names, accuracy.mean(), strict=True)},
    )
    quote(_LOSS, **{f"{prefix}_loss": loss["Ours"], f"{prefix}_their_loss": loss["Multinomial"]})
    quote(COUNT, **{f"{prefix}_behind": (accuracy["Ours"] < accuracy.max(axis=1) - 1).sum()})
