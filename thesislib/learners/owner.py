"""The ``estimator`` argument of everything that wraps a binary learner: its default, and its checks."""

from collections.abc import Callable, Iterator, Mapping
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from thesislib._internal.parameters import seeded_clone
from thesislib._internal.typing import Classifier, Seed, Table
from thesislib.learners.logistic import RidgeLogistic
from thesislib.learners.pairwise import check_square, is_pairwise


def _class_weights(parameters: Mapping) -> Iterator[Mapping]:
    """Yield each dict of class weights among a learner's parameters, or in the grid of a search."""
    for name, value in parameters.items():
        if name.endswith("class_weight"):
            candidates = value if isinstance(value, list | tuple) else [value]
            yield from (weights for weights in candidates if isinstance(weights, Mapping))
        elif name.endswith(("param_grid", "param_distributions")):
            grids = [value] if isinstance(value, Mapping) else value
            for grid in grids:
                yield from _class_weights(grid)


class BaseLearnerOwner(BaseEstimator):
    """An estimator whose ``estimator`` argument is a binary learner, or None for a default."""

    estimator: Classifier | None
    random_state: Seed
    default_learner: Callable[[], Classifier] = RidgeLogistic

    def _learner(self) -> Classifier:
        """Return a fresh, unfitted learner. The user's own gets a seed wherever it had none."""
        if self.estimator is None:
            return self.default_learner()
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
            raise TypeError(f"estimator must be a classifier object, got {self.estimator!r}.")
        return seeded_clone(self.estimator, self.random_state)

    def _check_learner(self, X: Table, classes: np.ndarray) -> None:
        """Refuse a kernel that is not square, and class weights that the learner would misread."""
        if is_pairwise(self.estimator):
            check_square(X)
        learner = self._learner()
        parameters = learner.get_params() if hasattr(learner, "get_params") else {}
        labels = set(classes.tolist())
        # The classes are split into two groups for each binary problem, which get these labels.
        binary_labels = {0, 1}
        for weights in _class_weights(parameters):
            keys = set(weights)
            # Even the keys 0 and 1 are probably meant as labels, if y has those among others.
            keys_are_labels = bool(keys & labels) and labels != binary_labels
            if keys_are_labels or not keys <= binary_labels:
                raise ValueError(
                    f"The base learner has class_weight={weights!r}, but it is trained on binary "
                    "problems labelled 0 and 1, and never sees your labels. "
                    f"{self._class_weight_remedy()}"
                )

    def _class_weight_remedy(self) -> str:
        """Return the advice that ends the error about class weights. A subclass may have better."""
        return "Pass sample_weight to fit instead."

    def set_params(self, **params: object) -> Self:
        """Set parameters. ``estimator__ridge`` and the like also reach the default learner."""
        sets_nested = any(name.startswith("estimator__") for name in params)
        if sets_nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = self.default_learner()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        learner = self.default_learner() if self.estimator is None else self.estimator
        if isinstance(learner, BaseEstimator):
            learner_tags = get_tags(learner).input_tags
            tags.input_tags.sparse = learner_tags.sparse
            tags.input_tags.allow_nan = learner_tags.allow_nan
            tags.input_tags.pairwise = learner_tags.pairwise
        return tags
