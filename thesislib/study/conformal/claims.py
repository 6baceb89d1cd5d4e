"""The claims of chapter 5."""

import pandas as pd

from thesislib.display.tidy import grid
from thesislib.study.claims import Claim, lead, values

_PLATEAU = ["dermatology", "zoo"]
_MOST_EXCESS_ERROR = 0.05


def _validity(results: pd.DataFrame) -> pd.Series:
    errors = grid(results, ["dataset", "method"], "setting", table="5.2", method=["MCCD", "PCCD"])
    return _MOST_EXCESS_ERROR - (
        errors - errors.columns.str.removeprefix("epsilon=").astype(float)
    ).max(axis=1)


def _poisson_lead(results: pd.DataFrame) -> pd.Series:
    levels = [f"epsilon=0.{tenth}" for tenth in range(1, 6)]
    leads = lead("5.5", ["PCCD"], ["MCCD"], 0.02, setting=levels, dataset=_PLATEAU)(results)
    return leads.groupby("dataset").mean()


def _more_singles(results: pd.DataFrame) -> pd.Series:
    return lead("5.5", ["MCCD", "PCCD"], ["CNN"], 0.02, setting="epsilon=0.1")(results)


CLAIMS = [
    Claim(
        "MCCD and PCCD are valid",
        "validity-and-efficiency",
        "Error never 0.05 above ε, for each set and machine",
        _validity,
        inclusive=True,
        always=True,
    ),
    Claim(
        "Pooling saves fits",
        "what-does-pooling-save",
        "Fewer fits, for each set and code",
        lead("fits per query", ["unpooled"], ["pooled"]),
        "By argument",
        always=True,
    ),
    Claim(
        "They are more efficient than CNN",
        "validity-and-efficiency",
        "0.02 more single labels at ε = 0.1, for each set",
        _more_singles,
    ),
    Claim(
        "PCCD is more efficient than MCCD on Dermatology and Zoo",
        "why-does-pccd-s-error-level-off",
        "0.02 more single labels, as the mean up to ε = 0.5",
        _poisson_lead,
    ),
    Claim(
        "The errors are negatively correlated there",
        "why-does-pccd-s-error-level-off",
        "Mean correlation under zero, for both sets",
        values("figure 5.7", sign=-1, dataset=_PLATEAU),
        "Figure 5.7",
    ),
]
