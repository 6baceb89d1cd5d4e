"""Chapter 5: the claims, and how each is measured.

A machine is *valid* if its error, the share of sets that miss the true label, is at most the
significance ε. In the thesis, PCCD's error stops rising with ε on two data sets: the *plateau*.

The package's docstring defines the *machines*, ``fit_counts`` defines *pooling*, and
:mod:`thesisbook.experiments.rules` the bounds of the claims.
"""

from functools import partial

import pandas as pd

from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.conformal.complexity import COUNTED, ORDERS, STATED, TABLE
from thesisbook.experiments.conformal.controls import ROUNDED, SCALED, SMOOTHED
from thesisbook.experiments.conformal.rates import INNER_LEVELS, PLATEAU_LEAD
from thesisbook.experiments.measures import (
    against_rival,
    by_set,
    counted,
    each,
    in_our_version_only,
    in_words,
    lead,
    mean_beside_published,
    mean_case,
    mean_of,
    stored,
)
from thesisbook.experiments.rules import EFFECT_ON_RATE, GAIN, MATCH_OF_RATE, Between, Case
from thesisbook.results import grid, select, value
from thesisbook.units import RATE, Unit

_MACHINES = ["MCCD", "PCCD"]
_PLATEAU_SETS = ("dermatology", "zoo")
# An error's excess over ε needs one more digit than a rate.
_EXCESS = Unit(decimals=3, tolerance=0.01)


def _excess_errors(results: pd.DataFrame, machine: str) -> pd.DataFrame:
    """The error less ε, with a row per data set and a column per ε."""
    errors = grid(results, "dataset", "setting", table="5.2", method=machine, setting=INNER_LEVELS)
    levels = errors.columns.str.removeprefix("epsilon=").astype(float)
    return errors - levels


def _worst_excess(results: pd.DataFrame, published: pd.DataFrame) -> list[Case]:
    cases = []
    for machine in _MACHINES:
        excess = _excess_errors(results, machine)
        worst_level = excess.mean().idxmax()
        published_excess = _excess_errors(published, machine).reindex_like(excess)
        cases.append(mean_case(machine, excess[worst_level], published_excess.mean().max()))
    return cases


def _validity_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    mean_excess = in_words(_worst_excess, results, published, unit=_EXCESS, noun="")
    largest_excess = max(_excess_errors(results, machine).max(axis=None) for machine in _MACHINES)
    return (
        "Each gives sets of labels, and promises to miss the true one at most at a chosen rate. "
        f"Averaged over the data sets, MCCD's error is at worst over that rate by {mean_excess}. "
        f"On a single data set, neither is over by more than {RATE.format(largest_excess)}."
    )


def _saving(results: pd.DataFrame) -> pd.Series:
    fits = grid(results, ["dataset", "setting"], "method", table="fits per query")
    return fits["unpooled"] / fits["pooled"]


def _changes_of_p(results: pd.DataFrame) -> pd.Series:
    return select(results, table="fits per query", method="largest gap in p")["value"]


def _saving_qualifier(results: pd.DataFrame, _: pd.DataFrame) -> str:
    saving = _saving(results)
    return (
        f"A query takes {saving.min():.1f} to {saving.max():.1f} times fewer, and can still take "
        "thousands."
    )


def _counted_over_stated(cost: str) -> Measure:
    def read(results: pd.DataFrame) -> pd.Series:
        costs = grid(results, "setting", "variant", table=TABLE, method=cost)
        return costs[COUNTED] / costs[STATED]

    return counted(read, cost)


def _lead_in_singles(results: pd.DataFrame) -> pd.Series:
    """Return the machines' lead over CNN in the share of sets with a single label, at ε = 0.1.

    The rival is our CNN on z-scores, since only that version matches the published CNN.
    """
    at_tenth = select(results, setting="epsilon=0.1")
    machines = by_set(at_tenth, "5.5")[_MACHINES].mean(axis=1)
    neighbours = by_set(at_tenth, "5.5", variant=SCALED)["CNN"]
    # The thesis names Mfeat-mor as an exception to its claim.
    return (machines - neighbours).drop("mfeat-mor")


def _published_lead_in_singles(published: pd.DataFrame) -> pd.Series:
    singles = by_set(published, "5.5", setting="epsilon=0.1")
    return singles[_MACHINES].mean(axis=1) - singles["CNN"]


def _plateau_lead(dataset: str) -> Measure:
    read_leads = lead("5.5", "PCCD", "MCCD", setting=INNER_LEVELS)
    measure = stored(
        dataset.capitalize(),
        lambda published: read_leads(published)[dataset],
        table=PLATEAU_LEAD,
        dataset=dataset,
        setting="exact",
    )
    rival = partial(value, table="5.5", dataset=dataset, method="MCCD", setting=INNER_LEVELS)
    return against_rival(measure, rival, RATE)


def _on_plateau_sets(suffix: str = "", **labels: str) -> Measure:
    measures = [
        stored(name.capitalize() + suffix, dataset=name, **labels) for name in _PLATEAU_SETS
    ]
    return each(*measures)


def _plateau_errors(results: pd.DataFrame, **labels: str) -> str:
    cells = select(results, table="5.2", method="PCCD", setting="epsilon=0.7")
    errors = [value(cells, dataset=name, **labels) for name in _PLATEAU_SETS]
    return " and ".join(map(RATE.format, errors))


def _plateau_qualifier(results: pd.DataFrame, published: pd.DataFrame) -> str:
    return (
        f"Where an error of 0.7 is allowed, it errs at {_plateau_errors(results)}; published "
        f"{_plateau_errors(published)}. Rounding its scores does make the error level off, though "
        f"not at the published height on both sets: {_plateau_errors(results, variant=ROUNDED)} at "
        "six decimals."
    )


CLAIMS = [
    Claim(
        "The conformal machines MCCD and PCCD are valid",
        exhibits=["Table 5.2"],
        number=Check(
            "Error less ε, at the worst ε",
            _worst_excess,
            Between(high=MATCH_OF_RATE.slack),
            _EXCESS,
        ),
        qualifier=_validity_qualifier,
    ),
    Claim(
        "Pooling saves binary fits",
        exhibits=["Binary fits per query"],
        number=Check("Fits without pooling, per fit with it", counted(_saving), Between(low=1.1)),
        explanation="it loses no information",
        reason=Check(
            "Largest change of a p-value",
            counted(_changes_of_p),
            Between(0, 0),
            Unit(decimals=3, tolerance=0),
        ),
        qualifier=_saving_qualifier,
    ),
    Claim(
        "Time and space grow as section 5.3 states",
        exhibits=["The cost of one query"],
        number=Check(
            "Counted over stated", each(*map(_counted_over_stated, ORDERS)), Between(0.5, 2), RATE
        ),
    ),
    Claim(
        "In Table 5.5, they give more single labels than nearest neighbours on some sets",
        exhibits=["Table 5.5"],
        number=Check(
            "Lead over scaled CNN at ε = 0.1, paired with the published one",
            mean_beside_published(
                _lead_in_singles, read_published=_published_lead_in_singles, paired=True
            ),
            MATCH_OF_RATE,
            RATE,
        ),
        explanation="they are the more efficient machines",
        reason=Check(
            "Lead over scaled CNN at ε = 0.1", mean_of(_lead_in_singles), EFFECT_ON_RATE, RATE
        ),
        limit="We leave out Mfeat-mor, which the thesis names as an exception.",
    ),
    Claim(
        "PCCD errs far less often than allowed on Dermatology and Zoo, and so gives more single labels",
        exhibits=["Table 5.2", "The plateau"],
        number=Check(
            "Lead of PCCD over MCCD in single labels, mean over ε",
            each(*map(_plateau_lead, _PLATEAU_SETS)),
            GAIN,
            RATE,
        ),
        explanation="correlated errors cause this",
        reason=Check(
            "The lead that is left without ties",
            each(
                _on_plateau_sets(", exact scores", table=PLATEAU_LEAD, setting="exact"),
                _on_plateau_sets(", ties drawn by lot", table=PLATEAU_LEAD, setting=SMOOTHED),
            ),
            EFFECT_ON_RATE,
            RATE,
        ),
        qualifier=_plateau_qualifier,
    ),
    Claim(
        "On those two sets, the columns' errors are negatively correlated",
        exhibits=["Figure 5.7"],
        number=Check(
            "Mean correlation of the errors",
            in_our_version_only(_on_plateau_sets(table="figure 5.7")),
            Between(high=0),
            RATE,
        ),
        limit="The thesis does not define its measure of correlation, so ours cannot settle this.",
    ),
]
