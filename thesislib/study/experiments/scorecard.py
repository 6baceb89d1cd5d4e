"""Chapter 8: verdicts on the claims, and our values beside all published ones."""

import pandas as pd

from thesislib.study.experiments.claims import CLAIMS, Claim
from thesislib.study.results import KEY, published, select, stored

HOLDS, IN_PART, FAILS, UNTESTED = "Holds", "Holds in part", "Does not hold", "Could not be tested"


def _comparable(results: pd.DataFrame) -> pd.DataFrame:
    """In the paper's Table 2 the setting is the winning decoder, which is no part of the key."""
    return results.assign(setting=results["setting"].mask(results["table"] == "2", ""))


def all_results() -> pd.DataFrame:
    return _comparable(pd.concat(map(stored, CLAIMS), ignore_index=True))


def beside_published(results: pd.DataFrame) -> pd.DataFrame:
    """Return every published cell, with our value in the column ``ours``."""
    ours = select(results, variant="main")[[*KEY, "value"]].rename(columns={"value": "ours"})
    return _comparable(published()).merge(ours, how="left", on=KEY, validate="one_to_one")


def count_cases(claim: Claim, results: pd.DataFrame) -> tuple[int, int]:
    """Return how many cases hold, and how many there are."""
    margins = pd.Series(claim.measure(results) if claim.measure else [], dtype=float).dropna()
    return int((margins.round(9) > 0).sum()), len(margins)


def verdict(held: int, cases: int, always: bool) -> str:
    if not cases:
        return UNTESTED
    if held >= (1 if always else 2 / 3) * cases - 1e-9:
        return HOLDS
    return IN_PART if held >= cases / 4 else FAILS


def scorecard(results: pd.DataFrame) -> pd.DataFrame:
    rows, printed = [], _comparable(published())
    for chapter, claims in CLAIMS.items():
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
