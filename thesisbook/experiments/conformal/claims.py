"""The claims of chapter 5."""

import pandas as pd

from thesisbook.display.tidy import grid, select, value
from thesisbook.display.units import RATE, Unit
from thesisbook.experiments.claims import Check, Claim, Measure
from thesisbook.experiments.conformal.complexity import COUNTED, ORDERS, STATED, TABLE
from thesisbook.experiments.conformal.controls import ROUNDED, SCALED, SMOOTHED
from thesisbook.experiments.conformal.rates import INNER_LEVELS, PLATEAU_LEAD
from thesisbook.experiments.measures import (
    by_set,
    counted,
    each,
    in_words,
    lead,
    mean_case,
    ours_over_sets,
    over_sets,
    stored,
)
from thesisbook.experiments.rules import Between, Case, Effect, Gain, Matches

_PLATEAU = ("dermatology", "zoo")
_MACHINES = ["MCCD", "PCCD"]
_FINE = Unit(3, 0.01)


def _excess(results: pd.DataFrame, machine: str) -> pd.DataFrame:
    errors = grid(results, "dataset", "setting", table="5.2", method=machine, setting=INNER_LEVELS)
    return errors - errors.columns.str.removeprefix("epsilon=").astype(float)


def _worst_excess(results: pd.DataFrame, printed: pd.DataFrame) -> list[Case]:
    cases = []
    for machine in _MACHINES:
        ours = _excess(results, machine)
        theirs = _excess(printed, machine).reindex_like(ours).mean().max()
        cases.append(mean_case(machine, ours[ours.mean().idxmax()], theirs))
    return cases


def _fits(results: pd.DataFrame) -> pd.DataFrame:
    return grid(results, ["dataset", "setting"], "method", table="fits per query")


def _saving(results: pd.DataFrame) -> pd.Series:
    return _fits(results)["unpooled"] / _fits(results)["pooled"]


def _over_stated(cost: str) -> Measure:
    def ratios(results: pd.DataFrame) -> pd.Series:
        found = grid(results, "setting", "variant", table=TABLE, method=cost)
        return found[COUNTED] / found[STATED]

    return counted(ratios, cost)


def _more_singles(results: pd.DataFrame) -> pd.Series:
    """Our scaled CNN matches the published one, and the unscaled one is weaker."""
    at_tenth = select(results, setting="epsilon=0.1")
    ours = by_set(at_tenth, "5.5")[_MACHINES].mean(axis=1)
    return (ours - by_set(at_tenth, "5.5", variant=SCALED)["CNN"]).drop("mfeat-mor")


def _published_singles(printed: pd.DataFrame) -> pd.Series:
    singles = by_set(printed, "5.5", setting="epsilon=0.1")
    return singles[_MACHINES].mean(axis=1) - singles["CNN"]


def _plateau_lead(name: str) -> Measure:
    leads = lead("5.5", ["PCCD"], ["MCCD"], setting=INNER_LEVELS)
    labels = {"table": PLATEAU_LEAD, "dataset": name, "setting": "exact"}
    return stored(name.capitalize(), lambda printed: leads(printed)[name], **labels)


def _on_both(suffix: str = "", **labels: str) -> Measure:
    return each(*(stored(name.capitalize() + suffix, dataset=name, **labels) for name in _PLATEAU))


def _plateau_qualifier(results: pd.DataFrame, printed: pd.DataFrame) -> str:
    def errors(frame: pd.DataFrame, **variant: str) -> str:
        cells = select(frame, table="5.2", method="PCCD", setting="epsilon=0.7")
        return " and ".join(RATE.format(value(cells, dataset=name, **variant)) for name in _PLATEAU)

    return (
        f"Where an error of 0.7 is allowed, it errs at {errors(results)}; published "
        f"{errors(printed)}. Rounding its scores does make the error level off, though not at "
        f"the published height on both sets: {errors(results, variant=ROUNDED)} at six decimals."
    )


def _validity_qualifier(results: pd.DataFrame, printed: pd.DataFrame) -> str:
    worst = max(_excess(results, machine).max(axis=None) for machine in _MACHINES)
    return (
        "Each gives sets of labels, and promises to miss the true one at most at a chosen rate. "
        "The most by which MCCD's mean error exceeds that rate is "
        f"{in_words(_worst_excess, results, printed, unit=_FINE, noun='')}. On a single data set, "
        f"neither is over by more than {RATE.format(worst)}."
    )


CLAIMS = [
    Claim(
        "The conformal machines MCCD and PCCD are valid",
        ["Table 5.2"],
        Check("Error less ε, at the worst ε", _worst_excess, Between(high=0.05), _FINE),
        qualifier=_validity_qualifier,
    ),
    Claim(
        "Pooling saves binary fits",
        ["Binary fits per query"],
        Check("Fits without pooling, per fit with it", counted(_saving), Between(low=1.1)),
        "it loses no information",
        Check(
            "Largest change of a p-value",
            counted(lambda results: _fits(results)["largest gap in p"]),
            Between(0, 0),
            Unit(3, 0),
        ),
        qualifier=lambda results, _: (
            f"A query takes {_saving(results).min():.1f} to {_saving(results).max():.1f} times "
            "fewer, and can still take thousands."
        ),
    ),
    Claim(
        "Time and space grow as section 5.3 states",
        ["The cost of one query"],
        Check("Counted over stated", each(*map(_over_stated, ORDERS)), Between(0.5, 2), RATE),
    ),
    Claim(
        "In Table 5.5, they give more single labels than nearest neighbours on some sets",
        ["Table 5.5"],
        Check(
            "Lead over scaled CNN at ε = 0.1, paired with the published one",
            over_sets(_more_singles, printed=_published_singles, paired=True),
            Matches(0.05),
            RATE,
        ),
        "they are the more efficient machines",
        Check("Lead over scaled CNN at ε = 0.1", ours_over_sets(_more_singles), Effect(0.02), RATE),
        limit="We leave out Mfeat-mor, which the thesis names as an exception.",
    ),
    Claim(
        "PCCD errs far less than it may on Dermatology and Zoo, and so gives more single labels",
        ["Table 5.2", "The plateau"],
        Check(
            "Lead of PCCD over MCCD in single labels, mean over ε",
            each(*map(_plateau_lead, _PLATEAU)),
            Gain(0.05),
            RATE,
        ),
        "correlated errors cause this",
        Check(
            "The lead that is left without ties",
            each(
                _on_both(", exact scores", table=PLATEAU_LEAD, setting="exact"),
                _on_both(", ties drawn by lot", table=PLATEAU_LEAD, setting=SMOOTHED),
            ),
            Effect(0.05),
            RATE,
        ),
        qualifier=_plateau_qualifier,
    ),
    Claim(
        "On those two sets, the columns' errors are negatively correlated",
        ["Figure 5.7"],
        Check(
            "Mean correlation of the errors", _on_both(table="figure 5.7"), Between(high=0), RATE
        ),
        limit="The thesis does not define its measure of correlation.",
    ),
]
