"""Reaching the parameters of a code or decoder that was given by name."""

from typing import Any

from sklearn.base import BaseEstimator

from thesislib._parameters import check_choice
from thesislib.codes._names import CODES
from thesislib.decoders._names import DECODERS

_NAMES: dict[str, dict[str, Any]] = {"code": CODES, "decoder": DECODERS}


class NamedPartsMixin(BaseEstimator):
    def set_params(self, **params: Any) -> Any:
        """Set parameters. ``code__n_columns`` and the like also reach a part given by name."""
        current = self.get_params(deep=False)
        for part in {name.partition("__")[0] for name in params if "__" in name} & current.keys():
            choice = params.get(part, current[part])
            if isinstance(choice, str) and part in _NAMES:
                check_choice(part, choice, _NAMES[part])
                params[part] = _NAMES[part][choice]()
            elif choice is not None and not hasattr(choice, "set_params"):
                raise ValueError(f"{part}={choice!r} has no parameters of its own to set.")
        return super().set_params(**params)
