"""Comparing the results of a run with the stored results of the same profile, full or quick.

Each value may move by the tolerance that ``result_tolerances`` gives it. Standard deviations are not
compared, since one flipped prediction moves them further than it moves a mean. Nor are values that a
run only copied from the stored one, since they could not fail.

:mod:`thesisbook.build` defines the *stored* results and the two profiles.
"""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd

from thesisbook.build.record import COPIED_ROWS, read_outputs, record_file, results_file
from thesisbook.build.result_tolerances import tolerances
from thesislib._internal.outputs import Files
from thesislib.datasets.published_values import KEY, read_results

# The columns that identify a value.
_LABELS = [*KEY, "variant"]
# This is added to each tolerance, so that a difference of exactly one tolerance does not fail by
# floating-point error.
_MARGIN = 1e-9


def read_run(name: str, files: Files) -> pd.DataFrame:
    """Return a run's results. The column ``copied`` marks those that it did not compute."""
    results = read_results(io.BytesIO(files[results_file(name)]))
    record = json.loads(files[record_file(name)])
    return results.assign(copied=results.index.isin(record.get(COPIED_ROWS, [])))


def compare_results(name: str, fresh: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each value of either table, and whether it ``matches``.

    A value that one table lacks does not match. One that a run only copied is left out.
    """
    both = pd.merge(
        stored.loc[~stored["copied"], [*_LABELS, "value"]].rename(columns={"value": "stored"}),
        fresh[[*_LABELS, "value", "copied"]].rename(columns={"value": "found"}),
        on=_LABELS,
        how="outer",
        indicator="side",
    )
    both = both[both["copied"].ne(True)]
    tolerance = np.array(tolerances(name, both.assign(value=both["stored"])))
    is_close = np.isclose(
        both["found"], both["stored"], rtol=0, atol=tolerance + _MARGIN, equal_nan=True
    )
    matches = is_close & (both["side"] == "both")
    compared = both.assign(chapter=name, tolerance=tolerance, matches=matches)
    return compared[["chapter", *_LABELS, "stored", "found", "tolerance", "matches"]]


def _format(value: float) -> str:
    return "none" if pd.isna(value) else f"{value:g}"


def _describe(row: pd.Series) -> str:
    labels = [row.chapter, f"table {row.table!r}", row.dataset, row.setting, row.method]
    if row.variant != "main":
        labels.append(row.variant)
    return (
        f"  {', '.join(filter(None, labels))}: stored {_format(row.stored)}, "
        f"found {_format(row.found)}, tolerance {row.tolerance:g}"
    )


class Verification:
    """The outcome of comparing a run's results with the stored ones.

    ``compared`` has a table of :func:`compare_results` for each chapter. ``left_out`` maps each
    reason for not comparing to the chapters or values that it applies to.
    """

    def __init__(self) -> None:
        self.compared: list[pd.DataFrame] = []
        self.left_out: dict[str, list[str]] = {}

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def add(self, name: str, files: Files, folder: Path | None) -> None:
        """Compare a chapter's output ``files`` with the results that are stored in ``folder``.

        ``folder`` is None for a run with changed parameters, which has no stored results.
        """
        has_results = results_file(name) in files
        stored_files = read_outputs(name, folder) if folder else {}
        if results_file(name) in stored_files:
            stored = read_run(name, stored_files)
            fresh = read_run(name, files) if has_results else stored.head(0)
            self.compared.append(compare_results(name, fresh, stored))
            if n_copied := fresh["copied"].sum():
                self.leave_out(f"{n_copied} values of {name}", "the run copied them")
        elif has_results:
            self.leave_out(name, "no results are stored" if folder else "parameters were changed")

    @property
    def mismatches(self) -> pd.DataFrame:
        if not self.compared:
            return pd.DataFrame()
        values = pd.concat(self.compared)
        return values[~values["matches"]].drop(columns="matches")

    def summary(self, max_listed: int | None = None) -> str:
        """Name the values that do not match, and end with how many do."""
        lines = [
            f"Not compared, because {reason}: {', '.join(names)}."
            for reason, names in self.left_out.items()
        ]
        mismatches = self.mismatches
        if not mismatches.empty:
            lines.append("These values do not match:")
            listed = mismatches.iloc[:max_listed]
            lines += [_describe(row) for _, row in listed.iterrows()]
            if n_more := len(mismatches) - len(listed):
                lines.append(f"  and {n_more:,} more.")
        if n_values := sum(map(len, self.compared)):
            n_matches = n_values - len(mismatches)
            lines.append(
                f"{n_matches:,} of {n_values:,} values match the stored results, within tolerance."
            )
        else:
            lines.append("No value was compared with a stored result.")
        return "\n".join(lines)
