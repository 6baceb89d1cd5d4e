"""The claims of chapter 6b. Its experiment is that of chapter 6, in ``bunching_hda``.

``transfer`` defines the *target*, the *source* and the *rules*, and ``claims`` the parts of a claim.
"""

import math

import pandas as pd

from thesisbook.experiments import transfer_checks as checks
from thesisbook.experiments.claims import Check, Claim
from thesisbook.experiments.measures import in_words
from thesisbook.experiments.rules import GAIN, MATCH, Case
from thesisbook.experiments.transfer_controls import RULES
from thesisbook.results import NEAREST, PROTOTYPE

# The targets of the data sets Office and Wikipedia.
_TARGETS = ("dslr", "text")


def _prototype_leads(rival: str) -> Check:
    leads = [checks.rule_lead(target, PROTOTYPE, rival) for target in _TARGETS]
    return checks.lead_check("Lead (points)", *leads)


def _qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    lead = in_words(checks.rule_lead("dslr", PROTOTYPE, "Bunching.T"), results, published)
    on_office = checks.source_gains_in_words("dslr", results, published)
    on_wikipedia = checks.source_gains_in_words("text", results, published)
    return (
        f"Its prototype rule leads by {lead} on photographs. On text, our target-only version is "
        f"stronger than the thesis's. With all else the same, the source adds {on_office}, on "
        f"photographs. On text it adds {on_wikipedia}."
    )


def _unmeasured_webcam(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
    """Return a case with no interval, which gives the verdict "Not tested"."""
    return [Case("from webcam", math.nan, math.nan, math.nan)]


CLAIMS = [
    Claim(
        "On photographs and text, Bunching.HDA beats its target-only version",
        ["Table 6.2", "Table 6.3", "Source gain on dSLR and Text"],
        number=_prototype_leads("Bunching.T"),
        explanation="the source data cause the gain",
        reason=checks.source_check(
            *(checks.source_gain(target, rule) for target in _TARGETS for rule in RULES)
        ),
        limit="We lacked the paper of Bunching.T's own optimiser.",
        qualifier=_qualifier,
    ),
    Claim(
        "It beats HFA and SHFR on Office",
        ["Table 6.2"],
        number=checks.rival_check(GAIN, "amazon"),
        limit=checks.REBUILT,
    ),
    Claim(
        "It is level with HFA and SHFR on Wikipedia",
        ["Table 6.3"],
        number=checks.rival_check(MATCH, "image"),
        limit=checks.REBUILT,
    ),
    Claim(
        "Pr is the better rule on both",
        ["Table 6.2", "Table 6.3"],
        number=_prototype_leads(NEAREST),
    ),
    Claim(
        "It wins with webcam pictures as the source",
        ["Table 6.2"],
        number=Check("Lead over the better rival", _unmeasured_webcam, GAIN),
        limit="We lack the data.",
    ),
]
