"""Setting the parameters of an estimator's *part*, its code or decoder, that was given by name.

scikit-learn reaches ``decoder__h`` only if ``decoder`` is an object. Here a name such as
"fractional" is first replaced by the object that it stands for, so that a grid search can tune it.
"""

from collections.abc import Callable, Mapping
from typing import Self

from sklearn.base import BaseEstimator

from thesislib._internal.parameters import check_choice
from thesislib.codes._names import CODES
from thesislib.decoders._names import DECODERS

# The parameters that take a name, and how to make the object for each name.
_FACTORIES: dict[str, Mapping[str, Callable[[], BaseEstimator]]] = {
    "code": CODES,
    "decoder": DECODERS,
}


class NamedPartsMixin(BaseEstimator):
    """For estimators whose ``code`` or ``decoder`` may be a name."""

    def set_params(self, **params: object) -> Self:
        """Set parameters. ``code__n_columns`` and the like also reach a part given by name."""
        current = self.get_params(deep=False)
        nested_parts = {name.partition("__")[0] for name in params if "__" in name}
        for part in nested_parts.intersection(current):
            choice = params.get(part, current[part])
            if isinstance(choice, str) and part in _FACTORIES:
                factories = _FACTORIES[part]
                check_choice(part, choice, factories)
                params[part] = factories[choice]()
            elif choice is not None and not hasattr(choice, "set_params"):
                raise ValueError(f"{part}={choice!r} has no parameters of its own to set.")
        return super().set_params(**params)
