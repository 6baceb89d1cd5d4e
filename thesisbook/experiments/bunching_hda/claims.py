"""The claims of chapter 6, and how each is measured.

``transfer`` defines *target*, *source* and *rule*. ``convergence`` defines the *cuts* of the data
set Segment, and the *rounds* and *steps* of training. The *fall* is that of the loss during
training.
"""

import pandas as pd

from thesisbook.experiments import transfer_checks as checks
from thesisbook.experiments.bunching_hda.convergence import EARLY_ROUNDS, EARLY_STEPS
from thesisbook.experiments.claims import Check, Claim
from thesisbook.experiments.measures import at_most, in_words, mean_case
from thesisbook.experiments.rules import EFFECT, GAIN, Between, Case
from thesisbook.experiments.transfer_controls import RULES
from thesisbook.results import NEAREST, PROTOTYPE, grid, select
from thesislib.evaluation.adaptation import DOMAIN_PAIRS

# The thesis puts no figure on "quickly". We ask that two thirds of the fall come early.
_MIN_EARLY_PERCENT = 66.7
_TARGET = "mfeat-mor"
_SOURCES = [pair.source for pair in DOMAIN_PAIRS.values() if pair.target == _TARGET]
_LEAD = "Lead on Mfeat (points)"
_LEAD_OVER_KNN = checks.rule_lead(_TARGET, NEAREST, "kNN.T")


def _early_fall_check(quantity: str, variant: str) -> Check:
    """Check that most of the fall comes early, as the results under ``variant`` give it.

    Each cut of Segment gives one value: that of its slowest code and α.
    """

    def measure(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
        falls = select(results, table="figure 6.4", variant=variant)
        return [mean_case("at the slowest code and α", falls.groupby("dataset")["value"].min())]

    return Check(quantity, at_most(measure, 100), Between(low=_MIN_EARLY_PERCENT))


def _saving_of_exhaustive_code(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
    minimal = grid(results, "dataset", "setting", table="figure 6.4", method="mECOC")
    exhaustive = grid(results, "dataset", "setting", table="figure 6.4", method="eECOC")
    savings = 100 * (1 - exhaustive / minimal)
    return [mean_case(name.replace("alpha=", "α = "), savings[name]) for name in savings]


def _source_check() -> Check:
    from_one = [checks.source_gain(_TARGET, rule) for rule in RULES]
    from_all = [
        checks.source_gain(
            _TARGET, rule, versus="no source, with all sources", suffix=", five sources"
        )
        for rule in RULES
    ]
    return checks.source_check(*from_one, *from_all)


def _qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    lead = in_words(_LEAD_OVER_KNN, results, published)
    gains = checks.source_gains_in_words(_TARGET, results, published)
    return (
        f"Its nearest-neighbour rule leads a baseline with unscaled features by {lead}. With all else "
        f"the same, the source adds {gains}."
    )


CLAIMS = [
    Claim(
        "Bunching.HDA converges quickly",
        ["Figure 6.2", "Figure 6.4"],
        number=_early_fall_check("Share of the fall in 10 rounds (%)", EARLY_ROUNDS),
        explanation="its gradient descent converges quickly",
        reason=_early_fall_check(
            "Share of the first round's fall in half its steps (%)", EARLY_STEPS
        ),
    ),
    Claim(
        "The exhaustive code reaches a lower loss per column",
        ["Figure 6.4"],
        number=Check("Loss under the minimal code's (%)", _saving_of_exhaustive_code, EFFECT),
        limit="It rests on our guess of the reference logits.",
    ),
    Claim(
        "On digits, Bunching.HDA beats classifiers that see the target alone",
        ["Table 6.4", "Source gain on Mfeat-mor"],
        number=checks.lead_check(
            _LEAD, _LEAD_OVER_KNN, checks.rule_lead(_TARGET, PROTOTYPE, "Bunching.T")
        ),
        explanation="the source data cause the gain",
        reason=_source_check(),
        qualifier=_qualifier,
    ),
    Claim(
        "It beats HFA and SHFR on Mfeat",
        ["Bunching.HDA against its rivals"],
        number=checks.rival_check(GAIN, *_SOURCES),
        limit=checks.REBUILT,
    ),
    Claim(
        "NN is the better rule on Mfeat",
        ["Table 6.4"],
        number=checks.lead_check(
            _LEAD, checks.rule_lead(_TARGET, PROTOTYPE, NEAREST, reverse=True)
        ),
        explanation="Pr suits a low loss, and NN a high one",
        limit="The thesis gives no losses, and no line between low and high.",
    ),
]
