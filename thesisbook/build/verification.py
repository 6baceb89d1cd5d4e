"""Comparing the results of a run with the stored results of the same profile."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thesisbook.build.chapters import Chapter
from thesisbook.build.outputs import Files
from thesisbook.build.record import COPIED_ROWS, read_outputs
from thesisbook.build.result_tolerances import tolerances
from thesislib.datasets.published import KEY, read_results

LABELS = [*KEY, "variant"]
MISMATCHES_FILE = "results/mismatches.csv"


def profile_folder(root: Path, quick: bool) -> Path:
    """The folder whose ``results`` are those of the quick profile, or of the full protocol."""
    return root / "data" / "quick" if quick else root / "data"


def stored_folder(root: Path, chapter: Chapter, parameters: Mapping[str, Any]) -> Path | None:
    """Where the results of a run with these changed parameters are stored, if anywhere."""
    if not parameters:
        return profile_folder(root, quick=False)
    if parameters == chapter.parameters(quick=True, overrides={}):
        return profile_folder(root, quick=True)
    return None


def read_run(name: str, files: Files) -> pd.DataFrame:
    """Return a run's results. The column ``copied`` marks those that it did not compute."""
    results = read_results(io.BytesIO(files[f"results/{name}.csv"]))
    record = json.loads(files[f"results/{name}.json"])
    return results.assign(copied=results.index.isin(record.get(COPIED_ROWS, [])))


def compare_results(name: str, fresh: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each value of either table, and whether it ``matches``.

    A value that one table lacks does not match. One that a run only copied is left out.
    """
    both = pd.merge(
        stored.loc[~stored["copied"], [*LABELS, "value"]].rename(columns={"value": "stored"}),
        fresh[[*LABELS, "value", "copied"]].rename(columns={"value": "found"}),
        on=LABELS,
        how="outer",
        indicator="side",
    )
    both = both[both["copied"].ne(True)]
    tolerance = np.array(tolerances(name, both.assign(value=both["stored"])))
    # The margin keeps a difference of exactly one tolerance from failing by rounding.
    is_close = np.isclose(
        both["found"], both["stored"], rtol=0, atol=tolerance + 1e-9, equal_nan=True
    )
    values = both[[*LABELS, "stored", "found"]]
    values.insert(0, "chapter", name)
    return values.assign(tolerance=tolerance, matches=is_close & (both["side"] == "both"))


def _describe(row: Any) -> str:
    labels = [row.chapter, f"table {row.table!r}", row.dataset, row.setting, row.method]
    if row.variant != "main":
        labels.append(row.variant)
    stored, found = ("none" if pd.isna(one) else f"{one:g}" for one in (row.stored, row.found))
    place = ", ".join(filter(None, labels))
    return f"  {place}: stored {stored}, found {found}, tolerance {row.tolerance:g}"


@dataclass
class Verification:
    """The values that a run compared, and those that it could not, by the reason."""

    compared: list[pd.DataFrame] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def add(self, name: str, files: Files, folder: Path | None) -> None:
        """Compare a chapter's output ``files`` with the results that are stored in ``folder``."""
        table = f"results/{name}.csv"
        stored = read_outputs(name, folder) if folder else {}
        if table in stored:
            expected = read_run(name, stored)
            fresh = read_run(name, files) if table in files else expected.iloc[:0]
            self.compared.append(compare_results(name, fresh, expected))
            if n_copied := fresh["copied"].sum():
                self.leave_out(f"{n_copied} values of {name}", "the run copied them")
        elif table in files:
            reason = "no results are stored" if folder else "parameters were changed"
            self.leave_out(name, reason)

    @property
    def mismatches(self) -> pd.DataFrame:
        if not self.compared:
            return pd.DataFrame()
        values = pd.concat(self.compared)
        return values[~values["matches"]].drop(columns="matches")

    def summary(self, most_listed: int | None = None) -> str:
        """Name the values that do not match, and end with how many do."""
        lines = []
        for reason, names in self.left_out.items():
            lines.append(f"Not compared, because {reason}: {', '.join(names)}.")
        n_values = sum(map(len, self.compared))
        mismatches = self.mismatches
        if not n_values:
            return "\n".join([*lines, "No value was compared with a stored result."])
        if len(mismatches):
            lines.append("These values do not match:")
            listed = mismatches.iloc[:most_listed]
            lines += map(_describe, listed.itertuples())
            if len(listed) < len(mismatches):
                lines.append(f"  and {len(mismatches) - len(listed):,} more.")
        n_matches = n_values - len(mismatches)
        lines.append(
            f"{n_matches:,} of {n_values:,} values match the stored results, within tolerance."
        )
        return "\n".join(lines)
