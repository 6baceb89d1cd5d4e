"""Our values beside the published ones, and how many of them agree."""

import pandas as pd

from thesisbook.display.tidy import select
from thesislib.datasets.published import KEY, published

PROBABLY = "as probably run"
ACCURACIES, RATES, OTHERS = "Accuracy (%)", "Conformal rates", "Ranks, T and lengths"
CLOSE = {ACCURACIES: 2.0, RATES: 0.05}


def comparable(results: pd.DataFrame) -> pd.DataFrame:
    """In the paper's Table 2 the setting is the winning decoder, which is no part of the key."""
    return results.assign(setting=results["setting"].mask(results["table"] == "2", ""))


def _kind(table: str) -> str:
    if table.startswith("5."):
        return RATES
    return OTHERS if table in ("3.3", "4.2", "4.3", "3") else ACCURACIES


def beside_published(results: pd.DataFrame, variant: str = "main") -> pd.DataFrame:
    """Return every published cell with ``ours``, which is the main value where the variant has none.

    ``gap`` is the distance between the two. ``close`` is defined for accuracies and rates only.
    """
    ours = pd.concat(select(comparable(results), variant=name) for name in (variant, "main"))
    ours = ours.drop_duplicates(KEY)[[*KEY, "value"]].rename(columns={"value": "ours"})
    cells = comparable(published()).merge(ours, how="left", on=KEY, validate="one_to_one")
    kind, gap = cells["table"].map(_kind), (cells["ours"] - cells["value"]).abs().round(9)
    return cells.assign(kind=kind, gap=gap, close=gap <= kind.map(CLOSE))


def percent_close(results: pd.DataFrame, variant: str, kind: str = ACCURACIES) -> float:
    cells = select(beside_published(results, variant), kind=kind).dropna(subset="ours")
    return 100 * float(cells["close"].mean())


def agreement(results: pd.DataFrame) -> pd.DataFrame:
    """For each table of accuracies or rates: its cells, and how both variants agree with them."""
    parts = {}
    for variant in ("main", PROBABLY):
        cells = select(beside_published(results, variant), kind=list(CLOSE)).dropna(subset="ours")
        parts[variant] = cells.groupby(["kind", "source", "table"], sort=False).agg(
            cells=("gap", "size"), close=("close", "sum"), gap=("gap", "mean")
        )
    return pd.concat(parts, axis=1)
