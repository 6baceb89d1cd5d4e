"""One method on one fold: the task that :func:`evaluate` hands to a worker."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from thesislib.evaluation.data import Problem, Rows
from thesislib.evaluation.metrics import Score, Scorer
from thesislib.evaluation.protocol import Fold
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.learners.pairwise import is_pairwise, kernel_against


class Outcome(NamedTuple):
    """Triples of setting, metric and value; what was observed, by setting; and the warnings."""

    scores: list[Score]
    observed: dict[str, Any]
    warned: list[tuple[str, type[Warning]]]


def seeded(estimator: Any, seeds: Mapping[str, Any]) -> Any:
    """Copy an estimator, and fill in the seeds that it leaves open."""
    estimator = clone(estimator)
    parameters = estimator.get_params()
    # Our ensembles seed their own parts, as they would outside an evaluation.
    parts = {"": estimator} | {f"{name}__": part for name, part in parameters.items()}
    owners = sorted(prefix for prefix, part in parts.items() if isinstance(part, BaseLearnerOwner))
    chosen = {}
    for name in (name for name, value in parameters.items() if value is None):
        owner = next((prefix for prefix in owners if name.startswith(prefix)), None)
        key = name.rpartition("__")[2] if owner is None else name.removeprefix(owner)
        if key in seeds:
            chosen[name] = seeds[key]
    return estimator.set_params(**chosen)


def _portable(category: type[Warning]) -> type[Warning]:
    """A user's own kind of warning might not unpickle from the cache."""
    known = ("builtins", "sklearn.exceptions")
    return next(kind for kind in category.__mro__ if kind.__module__ in known)


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """A splitter, or an estimator inside a grid, has a seed that no parameter leads to."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002


def _takes_groups(model: Any) -> bool:
    routing = getattr(getattr(model, "cv", None), "get_metadata_routing", None)
    splits_by_group = routing is not None and routing().consumes("split", ["groups"])
    return bool(splits_by_group) or has_fit_parameter(model, "groups")


def _fit(estimator: Any, train: Rows, data: Problem, fold: Fold) -> Any:
    model = seeded(estimator, fold.seeds)
    if data.groups is not None and _takes_groups(model):
        model.fit(*train, groups=data.groups[fold.train])
    else:
        model.fit(*train)
    return model


def run_trial(
    label: str,
    settings: Mapping[str, Any],
    data: Problem,
    fold: Fold,
    scorer: Scorer,
    observe: Callable[..., Any] | None,
    config: Mapping[str, Any],
) -> Outcome:
    """``config`` is scikit-learn's configuration in the calling process."""
    scores, observed = [], {}
    try:
        with (
            config_context(**config),
            _global_seed(fold.seeds["random_state"]),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always")
            for setting, estimator in settings.items():
                train, test = data.parts(fold.train, fold.test)
                if is_pairwise(estimator):
                    train, test = ((kernel_against(X, fold.train), y) for X, y in (train, test))
                model = _fit(estimator, train, data, fold)
                scores += [
                    (", ".join(filter(None, (setting, level))), metric, value)
                    for level, metric, value in scorer.scores(model, *test)
                ]
                if observe is not None:
                    observed[setting] = observe(model, train, test)
    except Exception as error:
        error.add_note(f"While evaluating {label}, in fold {fold.number}.")
        raise
    warned = dict.fromkeys((str(one.message), _portable(one.category)) for one in caught)
    return Outcome(scores, observed, list(warned))
