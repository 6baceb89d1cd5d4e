"""Opening pickles whose sums have no hashes. They keep their decoder until the next update."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from thesislib.multiclass.online.memory import SummedRows
from thesislib.multiclass.online.solution import Solution

# The rows of no information that join the stored decoder's residuals.
_PSEUDO_ROWS = 25
# How its log-odds grow with the separation of the classes.
_LOG_ODDS_PER_SEPARATION = 0.85


class StoredSolution(Solution):
    """Its precision comes from the training residuals. A pickle may not have solved for it yet."""

    inverse_temperature = 1.0

    @cached_property
    def _model(self) -> tuple[np.ndarray, ...]:
        weight = self._weights.sum()
        moments = self._moments(self._targets())
        scatter = self._scatter()
        scatter[np.diag_indices_from(scatter)] += self.ridge
        coef = cho_solve(cho_factor(scatter), moments)

        words = (self._means - self._mean) @ coef
        between = self._priors @ np.square(words).sum(axis=1)
        total = np.vdot(coef, moments - self.ridge * coef)
        within = max(total - weight * between, 0) / moments.shape[1]
        variance = (within + _PSEUDO_ROWS / len(words)) / (weight + _PSEUDO_ROWS)
        separation = np.sqrt(2 * between / variance)
        damping = max(1, separation / (2 * _LOG_ODDS_PER_SEPARATION))
        return self._decoder(coef, precision=1 / variance / damping)


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    if "_sums" not in state:
        return state
    state = dict(state)
    stored = vars(state["_solution"])
    # No weight is above 1, so this errs towards fewer effective rows.
    sums = {k: one._replace(square_weight=one.weight) for k, one in state.pop("_sums").items()}
    memory = SummedRows(state.pop("feature_map_"), sums)
    solution = StoredSolution(memory, stored["ridge"], stored["max_columns"], stored["seed"])
    # Beside a given feature map, the stored n_components had no effect and may disagree with it.
    if state["feature_map"] is not None:
        state["n_components"] = len(memory.feature_map.offsets)
    return state | {"_solution": solution, "_declared": frozenset()}
