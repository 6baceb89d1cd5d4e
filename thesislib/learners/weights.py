"""Handing row weights to any learner, and refusing class weights that it would misread."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object


def _weight_argument(estimator: Any) -> str:
    """Name the argument of ``fit`` that takes row weights. A pipeline's last step gets them."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    parameters = signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    forwards = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    if forwards and getattr(estimator, "estimator", None) is not None:
        return _weight_argument(estimator.estimator)
    raise ValueError(
        f"The base learner {type(estimator).__name__} does not take sample_weight, which "
        "class_weight needs too. Choose a learner that does, or use cost."
    )


def fit_weighted(model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> None:
    """Under metadata routing, the learner's own requests decide, if it has made any."""
    routed = get_config()["enable_metadata_routing"]
    if weights is None:
        model.fit(X, y)
    elif routed and get_routing_for_object(model).consumes("fit", ["sample_weight"]):
        model.fit(X, y, sample_weight=weights)
    else:
        with config_context(enable_metadata_routing=False):
            model.fit(X, y, **{_weight_argument(model): weights})


def _class_weights(name: str, value: Any) -> list[Any]:
    """Find a ``class_weight`` among a learner's parameters, or in the grid of a search."""
    if name.endswith("class_weight"):
        return list(value) if isinstance(value, list | tuple) else [value]
    if name.endswith(("param_grid", "param_distributions")):
        grids = [value] if isinstance(value, Mapping) else value
        return [one for grid in grids for item in grid.items() for one in _class_weights(*item)]
    return []


def refuse_weights_by_label(learner: Any, classes: np.ndarray, remedy: str) -> None:
    """A learner sees each column's sides as 0 and 1, and never the user's labels."""
    labels, sides = set(classes.tolist()), {0, 1}
    parameters = learner.get_params() if hasattr(learner, "get_params") else {}
    for weights in (one for item in parameters.items() for one in _class_weights(*item)):
        keys = set(weights) if isinstance(weights, Mapping) else set()
        if keys - sides or (keys & labels and labels != sides):
            raise ValueError(
                f"The base learner has class_weight={weights!r}, but it sees only the two sides "
                f"of a column, and never your labels. {remedy}"
            )
