"""Checking constructor arguments, and turning names into the objects they stand for."""

from collections.abc import Callable, Collection, Mapping
from inspect import signature
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"Unknown {name} {value!r}. Choose from {listed}.")


def check_flag(name: str, value: object, *, allow_auto: bool = False) -> None:
    if not (isinstance(value, bool | np.bool_) or (allow_auto and value == "auto")):
        choices = "True, False or 'auto'" if allow_auto else "True or False"
        raise ValueError(f"{name} must be {choices}, got {value!r}.")


def check_positive(name: str, value: Any, *, allow_zero: bool = False) -> None:
    finite = isinstance(value, Real) and np.isfinite(float(value))
    if not finite or value < 0 or (value == 0 and not allow_zero):
        bound = "0 or more" if allow_zero else "above 0"
        raise ValueError(f"{name} must be a finite number {bound}, got {value!r}.")


def check_fraction(name: str, value: Any, *, closed: bool = False) -> None:
    inside = isinstance(value, Real) and (
        0 <= float(value) <= 1 if closed else 0 < float(value) < 1
    )
    if not inside:
        span = "from 0 to 1" if closed else "strictly between 0 and 1"
        raise ValueError(f"{name} must be a number {span}, got {value!r}.")


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")


def refuse_if_set(estimator: object, name: str, needs: str) -> None:
    """Refuse an argument that the others leave with no effect, unless it is the default or None."""
    parameter = signature(type(estimator)).parameters.get(name)
    value = getattr(estimator, name)
    if parameter is not None and value is not None and value != parameter.default:
        raise ValueError(f"{name}={value!r} can have no effect here. It needs {needs}.")


def seeded_clone(part: Any, random_state: Any) -> Any:
    """Copy an estimator, code or decoder, and fill in the seeds that its owner left open."""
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
    return part.set_params(**{name: rng.randint(2**31 - 1) for name in open_seeds})


def named_part(
    kind: str, choice: Any, names: Mapping[str, Callable[[], Any]], random_state: Any
) -> Any:
    """Return a fresh, seeded object for ``choice``, which is an object or one of ``names``."""
    if isinstance(choice, str):
        check_choice(kind, choice, names)
        choice = names[choice]()
    return seeded_clone(choice, random_state)
