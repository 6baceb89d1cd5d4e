"""Every chapter's claims, and the results that they are assessed on.

Only a *full run*, which follows the whole published protocol, is a test of the claims. So wherever
a function takes an output folder ``out``, it uses a chapter's results in that folder if they come
from a full run, and otherwise those that are stored with the book.
"""

import json
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from thesisbook.experiments.agreement import comparable
from thesisbook.experiments.claims import Assessment, Claim, assess
from thesislib.datasets import published
from thesislib.datasets._location import DATA_FOLDER, PROJECT_ROOT
from thesislib.datasets.published_values import read_results

# The key of a run's record that says whether it was a full run.
FULL = "full_protocol"
# The results of one more full run, on a seed that was first used after the rules for the verdicts
# were fixed.
FRESH_SEED = DATA_FOLDER / "fresh-seed"


def claims_by_chapter() -> dict[str, list[Claim]]:
    """Collect ``CLAIMS`` from each chapter's module, which is named after the chapter."""
    claims = {}
    for notebook in sorted(PROJECT_ROOT.glob("chapters/*.ipynb")):
        _, _, name = notebook.stem.partition("-")
        module_name = f"thesisbook.experiments.{name.replace('-', '_')}"
        if find_spec(module_name):
            module = import_module(module_name)
            if hasattr(module, "CLAIMS"):
                claims[notebook.stem] = module.CLAIMS
    return claims


def _results_file(chapter: str, folder: Path) -> Path:
    return folder / "results" / f"{chapter}.csv"


def _is_full(chapter: str, out: Path) -> bool:
    record = _results_file(chapter, out).with_suffix(".json")
    return record.is_file() and json.loads(record.read_bytes()).get(FULL, False)


def chapter_results(chapter: str, out: Path | None = None) -> pd.DataFrame:
    """Return the results table of one chapter."""
    folder = out if out and _is_full(chapter, out) else DATA_FOLDER
    return read_results(_results_file(chapter, folder))


def all_results(out: Path | None = None) -> pd.DataFrame:
    """Return the results of all chapters that have claims, as one table."""
    tables = [chapter_results(chapter, out) for chapter in claims_by_chapter()]
    return pd.concat(tables, ignore_index=True)


def score(chapter: str, results: pd.DataFrame) -> list[Assessment]:
    """Assess a chapter's claims on these results."""
    results = comparable(results)
    published_cells = comparable(published())
    return [assess(claim, results, published_cells) for claim in claims_by_chapter()[chapter]]


def scorecard(out: Path | None = None) -> dict[str, list[Assessment]]:
    """Assess the claims of every chapter."""
    return {
        chapter: score(chapter, chapter_results(chapter, out)) for chapter in claims_by_chapter()
    }
