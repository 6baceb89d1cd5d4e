"""Timing a fit in a process that has imported the library from a folder of our choice."""

import sys
from functools import partial
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.timing import seconds


def import_from(folder: str) -> None:
    sys.path.insert(0, folder)
    if not str(import_module("thesislib").__file__).startswith(folder):
        raise RuntimeError(f"thesislib was not imported from {folder}.")


def time_fit(name: str, arguments: tuple[Any, ...]) -> float:
    """One prediction is included, since the online model puts off its solve until then."""
    model = getattr(import_module("thesislib"), name)()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)

    def fit_and_predict(X: Any, *rest: Any) -> None:
        model.fit(X, *rest).predict(X[:1])

    with threadpool_limits(1):
        return seconds(partial(fit_and_predict, *arguments))
