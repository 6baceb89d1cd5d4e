"""Chapter 8: verdicts on the claims, and our values beside all published ones."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from thesislib.datasets._location import DATA_FOLDER, PROJECT_ROOT
from thesislib.datasets.published import KEY, published, read_results
from thesislib.display.tidy import select
from thesislib.study.claims import Claim
from thesislib.study.results import USER

HOLDS, IN_PART, FAILS, UNTESTED = "Holds", "Holds in part", "Does not hold", "Could not be tested"


def _comparable(results: pd.DataFrame) -> pd.DataFrame:
    """In the paper's Table 2 the setting is the winning decoder, which is no part of the key."""
    return results.assign(setting=results["setting"].mask(results["table"] == "2", ""))


def claims_by_chapter() -> dict[str, list[Claim]]:
    """Collect ``CLAIMS`` from the module that has each chapter's name."""
    found = {}
    for path in sorted(PROJECT_ROOT.glob("chapters/*.ipynb")):
        module = f"thesislib.study.{path.stem.partition('-')[2].replace('-', '_')}"
        if find_spec(module) and (claims := getattr(import_module(module), "CLAIMS", None)):
            found[path.stem] = claims
    return found


def _chapter_results(chapter: str, out: Path | None) -> pd.DataFrame:
    if out and (path := out / "results" / f"{chapter}.csv").exists():
        fresh = read_results(path)
        if USER not in set(fresh["source"]):
            return fresh
    return read_results(DATA_FOLDER / "results" / f"{chapter}.csv")


def all_results(out: Path | None = None) -> pd.DataFrame:
    """Return the results under ``out``, or else the stored ones.

    A run with a user's own work is no test of the source's claims, and is passed over.
    """
    parts = [_chapter_results(chapter, out) for chapter in claims_by_chapter()]
    return _comparable(pd.concat(parts, ignore_index=True))


def beside_published(results: pd.DataFrame) -> pd.DataFrame:
    """Return every published cell, with our value in the column ``ours``."""
    ours = select(results, variant="main")[[*KEY, "value"]].rename(columns={"value": "ours"})
    return _comparable(published()).merge(ours, how="left", on=KEY, validate="one_to_one")


def count_cases(claim: Claim, results: pd.DataFrame) -> tuple[int, int]:
    """Return how many cases hold, and how many there are."""
    margins = pd.Series(claim.measure(results) if claim.measure else [], dtype=float).dropna()
    held = margins.round(9) >= 0 if claim.inclusive else margins.round(9) > 0
    return int(held.sum()), len(margins)


def verdict(held: int, cases: int, always: bool) -> str:
    if not cases:
        return UNTESTED
    if held >= (1 if always else 2 / 3) * cases - 1e-9:
        return HOLDS
    return IN_PART if held >= cases / 4 else FAILS


def scorecard(results: pd.DataFrame) -> pd.DataFrame:
    rows, printed = [], _comparable(published())
    for chapter, claims in claims_by_chapter().items():
        for claim in claims:
            held, cases = count_cases(claim, results)
            rows.append(
                {
                    "chapter": chapter,
                    "section": claim.section,
                    "claim": claim.statement,
                    "rule": claim.rule,
                    "published": claim.reported or "{} of {}".format(*count_cases(claim, printed)),
                    "ours": f"{held} of {cases}" if cases else "No cases",
                    "verdict": verdict(held, cases, claim.always),
                }
            )
    return pd.DataFrame(rows)
