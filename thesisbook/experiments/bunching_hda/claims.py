"""Chapter 6: the claims, and how each is measured."""

from typing import Any

import pandas as pd

from thesisbook.display.adaptation import NEAREST, PROTOTYPE
from thesisbook.display.tidy import grid, select
from thesisbook.experiments import transfer_checks as checks
from thesisbook.experiments.bunching_hda.experiment import (
    CODES,
    EARLY_ROUNDS,
    EARLY_STEPS,
    PROBLEMS,
)
from thesisbook.experiments.claims import Check, Claim
from thesisbook.experiments.measures import at_most, each, in_words, mean_case
from thesisbook.experiments.rules import Between, Case, Effect, Gain
from thesisbook.experiments.transfer import RULES


def _slowest(variant: str) -> Any:
    def measure(results: pd.DataFrame, _: pd.DataFrame) -> list[Case]:
        falls = select(results, table="figure 6.4", variant=variant)
        return [mean_case("at the slowest code and α", falls.groupby("dataset")["value"].min())]

    return at_most(measure, 100)


def _lower_loss(results: pd.DataFrame, _: pd.DataFrame) -> list[Case]:
    minimal, exhaustive = (
        grid(results, "dataset", "setting", table="figure 6.4", method=name) for name in CODES
    )
    savings = 100 * (1 - exhaustive / minimal)
    return [mean_case(name.replace("alpha=", "α = "), savings[name]) for name in savings]


# The thesis puts no figure on "quickly".
_MOST_OF_IT = Between(low=66.7)
_TARGET = "mfeat-mor"
_VIEWS = [name for name, problem in PROBLEMS.items() if problem.target == _TARGET]
_OVER_NEIGHBOURS = checks.rule_lead(_TARGET, NEAREST, "kNN.T")
_WITH_ALL = "no source, with all sources"

CLAIMS = [
    Claim(
        "Bunching.HDA converges quickly",
        ["Figure 6.2", "Figure 6.4"],
        Check("Share of the fall in 10 rounds (%)", _slowest(EARLY_ROUNDS), _MOST_OF_IT),
        "its gradient descent converges quickly",
        Check(
            "Share of the first round's fall in half its steps (%)",
            _slowest(EARLY_STEPS),
            _MOST_OF_IT,
        ),
    ),
    Claim(
        "The exhaustive code reaches a lower loss per column",
        ["Figure 6.4"],
        Check("Loss under the minimal code's (%)", _lower_loss, Effect(1)),
        limit="It rests on our guess of the reference logits.",
    ),
    Claim(
        "On digits, Bunching.HDA beats classifiers that see the target alone",
        ["Table 6.4", "Source gain on Mfeat-mor"],
        Check(
            "Lead on Mfeat (points)",
            each(_OVER_NEIGHBOURS, checks.rule_lead(_TARGET, PROTOTYPE, "Bunching.T")),
            Gain(2),
            checks.POINTS,
        ),
        "the source data cause the gain",
        checks.source_check(
            1,
            *(checks.source_gain(_TARGET, rule) for rule in RULES),
            *(checks.source_gain(_TARGET, rule, _WITH_ALL, "five sources") for rule in RULES),
        ),
        qualifier=lambda *tables: (
            f"It leads a nearest-neighbour baseline with unscaled features by "
            f"{in_words(_OVER_NEIGHBOURS, *tables)}. The same model gains "
            f"{in_words(checks.source_gain(_TARGET, NEAREST), *tables)} from its source."
        ),
    ),
    Claim(
        "It beats HFA and SHFR on Mfeat",
        ["Bunching.HDA against its rivals"],
        checks.rival_check(Gain(2), *_VIEWS),
        limit=checks.REBUILT,
    ),
    Claim(
        "NN is the better rule on Mfeat",
        ["Table 6.4"],
        Check(
            "Lead on Mfeat (points)",
            checks.rule_lead(_TARGET, PROTOTYPE, NEAREST, reverse=True),
            Gain(2),
            checks.POINTS,
        ),
        "Pr suits a low loss, and NN a high one",
        limit="The thesis gives no losses, and no line between low and high.",
    ),
]
