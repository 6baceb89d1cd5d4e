"""Checking an estimator's parameters, and turning names into the objects that they stand for.

scikit-learn's ``check_scalar`` is not used, because it accepts NaN, and True as a count.
"""

import math
from collections.abc import Callable, Collection, Mapping
from inspect import signature
from numbers import Integral, Real

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from thesislib._internal.typing import Seed

# The bound on the seeds that we draw. Every library takes seeds below it.
MAX_SEED = 2**31 - 1


def _as_float(value: object) -> float:
    """Return a number as a float, and anything else as NaN, which fails every comparison."""
    return float(value) if isinstance(value, Real) else math.nan


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"Unknown {name} {value!r}. Choose from {listed}.")


def check_flag(name: str, value: object, *, allow_auto: bool = False) -> None:
    if isinstance(value, bool | np.bool_) or (allow_auto and value == "auto"):
        return
    choices = "True, False or 'auto'" if allow_auto else "True or False"
    raise ValueError(f"{name} must be {choices}, got {value!r}.")


def check_positive(name: str, value: object, *, allow_zero: bool = False) -> None:
    number = _as_float(value)
    if 0 < number < math.inf or (allow_zero and number == 0):
        return
    bound = "0 or more" if allow_zero else "above 0"
    raise ValueError(f"{name} must be a finite number {bound}, got {value!r}.")


def check_fraction(name: str, value: object, *, closed: bool = False) -> None:
    """Refuse all but a number between 0 and 1. ``closed`` allows 0 and 1 themselves."""
    number = _as_float(value)
    if 0 < number < 1 or (closed and number in (0, 1)):
        return
    interval = "from 0 to 1" if closed else "strictly between 0 and 1"
    raise ValueError(f"{name} must be a number {interval}, got {value!r}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")


def refuse_if_set(estimator: object, name: str, needs: str) -> None:
    """Refuse a parameter that can have no effect, unless it is at its default or None.

    ``needs`` names, for the message, the setting under which it would have an effect.
    """
    parameter = signature(type(estimator)).parameters.get(name)
    value = getattr(estimator, name)
    if parameter is not None and value is not None and value != parameter.default:
        raise ValueError(f"{name}={value!r} can have no effect here. It needs {needs}.")


def draw_seed(random_state: Seed) -> int:
    return int(check_random_state(random_state).randint(MAX_SEED))


def seeded_clone(part: BaseEstimator, random_state: Seed) -> BaseEstimator:
    """Copy an estimator, code or decoder, and draw a seed for each ``random_state`` that is None."""
    part = clone(part, safe=False)
    if random_state is None or not hasattr(part, "get_params"):
        return part
    open_seeds = [
        name
        for name, value in sorted(part.get_params().items())
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    # Making a generator takes as long as a small fit.
    if not open_seeds:
        return part
    rng = check_random_state(random_state)
    return part.set_params(**{name: draw_seed(rng) for name in open_seeds})


def named_part(
    parameter: str,
    choice: object,
    factories: Mapping[str, Callable[[], BaseEstimator]],
    random_state: Seed,
) -> BaseEstimator:
    """Return a fresh, seeded object for ``choice``, which is an object or a name in ``factories``."""
    if isinstance(choice, str):
        check_choice(parameter, choice, factories)
        choice = factories[choice]()
    return seeded_clone(choice, random_state)
