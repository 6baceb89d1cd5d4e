"""Our values beside the published ones, and how many of them agree.

A *cell* is one number of a published table. We have up to two values for it. The variant "main" is
the method as the publication describes it. The variant *as probably run* is the method under a guess
at an unstated choice, which is compatible with the cells that appendix B held back. Where evidence
from outside the tables supports that guess too, the same value is also listed as *confirmed*.
"""

import pandas as pd

from thesisbook.results import select
from thesislib.datasets import published
from thesislib.datasets.published_values import KEY

# The variants of appendix B's results.
PROBABLY = "as probably run"
CONFIRMED_CELLS = "confirmed"

# The kinds of cell.
ACCURACIES = "Accuracy (%)"
RATES = "Conformal rates"
OTHERS = "Ranks, T and lengths"
# Our value agrees if it is at most this far from the published one.
CLOSE = {ACCURACIES: 2.0, RATES: 0.05}
# The tables of the kind OTHERS: Wilcoxon's T, the mean ranks and their differences, and the lengths
# of codes in Zhang and Wu's paper.
_OTHER_TABLES = ("3.3", "4.2", "4.3", "3")


def comparable(results: pd.DataFrame) -> pd.DataFrame:
    """Return the results with labels on which ours and the published ones can be matched.

    In Table 2 of Zhang and Wu's paper, the setting names each cell's winning decoder. Our winner may
    be another, so those settings are blanked.
    """
    is_table_2 = results["table"] == "2"
    return results.assign(setting=results["setting"].mask(is_table_2, ""))


def _kind_of_cells(table: str) -> str:
    if table.startswith("5."):
        return RATES
    return OTHERS if table in _OTHER_TABLES else ACCURACIES


def beside_published(results: pd.DataFrame, variant: str = "main") -> pd.DataFrame:
    """Return every published cell, with four more columns.

    ``ours`` is our value under the ``variant``, or the main one where that has none. ``gap`` is its
    distance from the published ``value``, and ``kind`` the kind of cell. ``close`` says whether
    they agree, and can be true for accuracies and rates only.
    """
    results = comparable(results)
    by_preference = pd.concat([select(results, variant=variant), select(results, variant="main")])
    values = by_preference.drop_duplicates(KEY).set_index(KEY)["value"]
    cells = comparable(published()).join(values.rename("ours"), on=KEY, validate="one_to_one")
    cells["kind"] = cells["table"].map(_kind_of_cells)
    # Rounding keeps floating-point error from pushing a gap of exactly CLOSE over the limit.
    cells["gap"] = (cells["ours"] - cells["value"]).abs().round(9)
    cells["close"] = cells["gap"] <= cells["kind"].map(CLOSE)
    return cells


def _reproduced(results: pd.DataFrame, variant: str, kind: str | list[str]) -> pd.DataFrame:
    return select(beside_published(results, variant), kind=kind).dropna(subset="ours")


def percent_close(results: pd.DataFrame, variant: str, kind: str = ACCURACIES) -> float:
    """Return the percentage of the reproduced cells of one ``kind`` that agree with our values."""
    return 100 * float(_reproduced(results, variant, kind)["close"].mean())


def percent_repeated(results: pd.DataFrame, other_results: pd.DataFrame) -> float:
    """Return the percentage of the reproduced accuracies on which two runs of ours agree."""
    first = _reproduced(results, "main", ACCURACIES)["ours"]
    second = _reproduced(other_results, "main", ACCURACIES)["ours"]
    return 100 * float(((first - second).abs().round(9) <= CLOSE[ACCURACIES]).mean())


def agreement(results: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each table of accuracies or rates, on how well we agree with it.

    For each variant, the columns give the number of ``cells`` that we reproduced, how many of them
    are ``close``, and their mean ``gap``.
    """
    by_variant = {}
    for variant in ("main", CONFIRMED_CELLS, PROBABLY):
        cells = _reproduced(results, variant, kind=[ACCURACIES, RATES])
        by_table = cells.groupby(["kind", "source", "table"], sort=False)
        by_variant[variant] = by_table.agg(
            cells=("gap", "size"), close=("close", "sum"), gap=("gap", "mean")
        )
    return pd.concat(by_variant, axis=1)
