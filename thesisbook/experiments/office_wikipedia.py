"""The claims of chapter 6b, whose experiment is that of chapter 6."""

import math

from thesisbook.display.adaptation import NEAREST, PROTOTYPE
from thesisbook.experiments import transfer_checks as checks
from thesisbook.experiments.claims import Check, Claim
from thesisbook.experiments.measures import each, in_words
from thesisbook.experiments.rules import Case, Gain, Matches
from thesisbook.experiments.transfer import RULES

_TARGETS = ("dslr", "text")
_OFFICE, _WIKIPEDIA = (checks.source_gain(target, PROTOTYPE) for target in _TARGETS)


def _leads_over(rival: str) -> Check:
    leads = each(*(checks.rule_lead(target, PROTOTYPE, rival) for target in _TARGETS))
    return Check("Lead (points)", leads, Gain(2), checks.POINTS)


CLAIMS = [
    Claim(
        "On photographs and text, Bunching.HDA beats its target-only version",
        ["Table 6.2", "Table 6.3", "Source gain on dSLR and Text"],
        _leads_over("Bunching.T"),
        "the source data cause the gain",
        checks.source_check(
            1, *(checks.source_gain(target, rule) for target in _TARGETS for rule in RULES)
        ),
        limit="We lacked the paper of Bunching.T's own optimiser.",
        qualifier=lambda *tables: (
            f"It leads by {in_words(_leads_over('Bunching.T').measure, *tables)} on photographs. On "
            "text, our target-only version is stronger than the thesis's. With all else the same, "
            f"the source adds {in_words(_OFFICE, *tables)} on photographs and "
            f"{in_words(_WIKIPEDIA, *tables)} on text."
        ),
    ),
    Claim(
        "It beats HFA and SHFR on Office",
        ["Table 6.2"],
        checks.rival_check(Gain(2), "amazon"),
        limit=checks.REBUILT,
    ),
    Claim(
        "It is level with HFA and SHFR on Wikipedia",
        ["Table 6.3"],
        checks.rival_check(Matches(2), "image"),
        limit=checks.REBUILT,
    ),
    Claim("Pr is the better rule on both", ["Table 6.2", "Table 6.3"], _leads_over(NEAREST)),
    Claim(
        "It wins with webcam pictures as the source",
        ["Table 6.2"],
        Check(
            "Lead over the better rival",
            lambda *_: [Case("from webcam", math.nan, math.nan, math.nan)],
            Gain(2),
        ),
        limit="We lack the data.",
    ),
]
