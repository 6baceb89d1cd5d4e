"""Every chapter's claims, and the results that they are scored on."""

import json
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from thesisbook.experiments.agreement import comparable
from thesisbook.experiments.claims import Claim, Verdicts, assess
from thesislib.datasets._location import DATA_FOLDER, PROJECT_ROOT
from thesislib.datasets.published import published, read_results

# The key of a run's record that says whether it followed the whole published protocol.
FULL = "full_protocol"
# The results of one more full run, on a seed that was first used after the rules were fixed.
FRESH_SEED = DATA_FOLDER / "fresh-seed"


def claims_by_chapter() -> dict[str, list[Claim]]:
    """Collect ``CLAIMS`` from the module that has each chapter's name."""
    found = {}
    for path in sorted(PROJECT_ROOT.glob("chapters/*.ipynb")):
        module = f"thesisbook.experiments.{path.stem.partition('-')[2].replace('-', '_')}"
        if find_spec(module) and (claims := getattr(import_module(module), "CLAIMS", None)):
            found[path.stem] = claims
    return found


def _is_full(chapter: str, out: Path) -> bool:
    record = out / "results" / f"{chapter}.json"
    return record.is_file() and json.loads(record.read_bytes()).get(FULL, False)


def is_passed_over(chapter: str, out: Path | None) -> bool:
    """Whether ``out`` holds a run of the chapter that is no test of the source's claims."""
    return bool(
        out and (out / "results" / f"{chapter}.csv").exists() and not _is_full(chapter, out)
    )


def chapter_results(chapter: str, out: Path | None = None) -> pd.DataFrame:
    """Return the results of a full run under ``out``, or else the stored ones."""
    folder = out if out and _is_full(chapter, out) else DATA_FOLDER
    return read_results(folder / "results" / f"{chapter}.csv")


def all_results(out: Path | None = None) -> pd.DataFrame:
    return pd.concat(
        [chapter_results(name, out) for name in claims_by_chapter()], ignore_index=True
    )


def score(chapter: str, results: pd.DataFrame) -> list[Verdicts]:
    tables = comparable(results), comparable(published())
    return [assess(claim, *tables) for claim in claims_by_chapter()[chapter]]


def scorecard(out: Path | None = None) -> dict[str, list[Verdicts]]:
    return {name: score(name, chapter_results(name, out)) for name in claims_by_chapter()}
