"""Opening an online model that the release at commit 3d2f944 pickled.

Such a model keeps sums of each class's rows, as today's does. But it has no hashes of those rows and
no record of their range, and its ridge is a fixed number. Its *decoder*, which turns the outputs of
the regressions into class scores, is calibrated by a simpler rule. It keeps that decoder, and so its
predictions, until its next update.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from thesislib.multiclass.online.memory import SummedRows
from thesislib.multiclass.online.solution import LinearModel, Solution

# The old rule shrinks the outputs' variance towards 1 / n_classes, with the weight of this many rows.
_PSEUDO_ROWS = 25
# The old rule's log-odds grow at this rate with the separation of the classes, as defined in _model.
_LOG_ODDS_PER_SEPARATION = 0.85


class StoredSolution(Solution):
    """The solution of the release 3d2f944, whose decoder takes its variance from training residuals.

    It is always worked out again from the sums, since a model that had not predicted yet stored none.
    """

    inverse_temperature = 1.0

    @cached_property
    def _model(self) -> LinearModel:
        moments = self._moments(self._targets())
        scatter = self._scatter()
        scatter[np.diag_indices_from(scatter)] += self.ridge
        coef = cho_solve(cho_factor(scatter), moments)

        # The variance of the outputs within a class is what the class means leave of the total.
        weight = self._weights.sum()
        # A class's word is the mean of its rows' outputs.
        words = self._mean_words(coef)
        between = self._priors @ np.square(words).sum(axis=1)
        total = np.vdot(coef, moments - self.ridge * coef)
        within = max(total - weight * between, 0) / moments.shape[1]
        variance = (within + _PSEUDO_ROWS / len(words)) / (weight + _PSEUDO_ROWS)

        # The separation is the typical distance between two words, in standard deviations. Under a
        # Gaussian, the log-odds between two classes would be half its square. The damping makes them
        # grow in proportion to the separation instead.
        separation = np.sqrt(2 * between / variance)
        damping = max(1, separation / (2 * _LOG_ODDS_PER_SEPARATION))
        return self._with_decoder(coef, precision=1 / variance / damping)


def migrated(state: dict) -> dict:
    """Return the attributes of a pickled ``OnlineECOCClassifier`` in their present form."""
    # Only a fitted model of the old release has this attribute.
    if "_sums" not in state:
        return state
    state = dict(state)
    # The sum of the squared weights was not kept. Decay only lowers a weight from 1, so the plain sum
    # is an upper bound, which errs towards fewer effective rows.
    sums_by_class = {
        label: sums._replace(square_weight=sums.weight)
        for label, sums in state.pop("_sums").items()
    }
    memory = SummedRows(state.pop("feature_map_"), sums_by_class)
    # vars reaches the stored ridge, which the property of that name hides.
    stored = vars(state["_solution"])
    solution = StoredSolution(memory, stored["ridge"], stored["max_columns"], stored["seed"])
    # Beside a given feature map, the stored n_components had no effect and may disagree with it.
    if state["feature_map"] is not None:
        state["n_components"] = memory.feature_map.n_components
    # An old model has no declared classes, which are those that partial_fit was told of in advance.
    return state | {"_solution": solution, "_declared": frozenset()}
