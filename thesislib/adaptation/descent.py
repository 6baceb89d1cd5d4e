"""IMPROVE-T of Algorithm 7: gradient descent on one domain's map, with backtracking.

It takes the steps of the printed algorithm by a shorter route. A trial step moves the logits along
a fixed direction, so it needs no matrix product. The loss is convex, so the acceptable steps form
an interval, whose end can be sought from the last step. A wide table is replaced by its Gram matrix.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit

from thesislib._compiled import error_probability, exp_minus_abs, kernel, log1p_unit
from thesislib.learners.newton_cg import CentredDesign

_SHORTEST_STEP = 1e-150


@kernel
def _cross_entropy(logits: np.ndarray, shift: np.ndarray, step: float, goals: np.ndarray) -> float:
    total = 0.0
    for i in range(len(logits)):
        z = logits[i] - step * shift[i]
        total += log1p_unit(exp_minus_abs(z)) + (z if z > 0 else 0.0) - goals[i] * z
    return total


@kernel
def _residuals(logits: np.ndarray, goals: np.ndarray) -> np.ndarray:
    result = np.empty_like(logits)
    for i in range(len(logits)):
        result[i] = error_probability(-logits[i]) - goals[i]
    return result


def entropy(logits: np.ndarray) -> np.ndarray:
    """The entropy of each row's Bernoulli variables, which turns a cross-entropy into Eq. 6.1."""
    return (np.logaddexp(0, logits) - expit(logits) * logits).sum(axis=1)


def divergence(logits: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Eq. 6.1 between matching rows: KL[σ(logits) ‖ σ(others)]."""
    return (np.logaddexp(0, others) - expit(logits) * others).sum(axis=1) - entropy(logits)


class Descent:
    """One domain's map T, which starts at zero, and the logits that it gives the domain's rows."""

    def __init__(
        self,
        design: CentredDesign,
        y: np.ndarray,
        n_columns: int,
        *,
        fit_intercept: bool,
        ridge: float,
        beta: float,
    ) -> None:
        self.design, self.y = design, y
        self.fit_intercept, self.ridge, self.beta = fit_intercept, ridge, beta
        table = design.table
        wide = not sparse.issparse(table) and len(y) < 2 * table.shape[1]
        self.gram = table @ table.T if wide else None
        # With a Gram matrix, the map is held as one weight per row.
        self.weights = np.zeros((len(y) if wide else table.shape[1], n_columns))
        self.intercept = np.zeros(n_columns)
        self.logits = np.zeros((len(y), n_columns))
        self.penalty = 0.0
        self.n_shrinks = 0

    def coefficients(self) -> np.ndarray:
        """The transposed map, with the intercept as its last row."""
        slopes = self.weights if self.gram is None else self.design.table.T @ self.weights
        return np.vstack([slopes, self.intercept])

    def loss(self, code: np.ndarray) -> float:
        """This domain's term of Eq. 6.2, for class logits ``code``, plus the penalty."""
        logits, goals = self.logits.ravel(), expit(code)[self.y].ravel()
        fit = _cross_entropy(logits, logits, 0.0, goals) - entropy(code)[self.y].sum()
        return float(fit + self.penalty)

    def improve(self, code: np.ndarray, n_steps: int) -> list[float]:
        """Take ``n_steps`` steps towards ``code``, and return the loss before and after each."""
        goals, floor = expit(code)[self.y].ravel(), entropy(code)[self.y].sum()
        history = [self.loss(code)]
        for _ in range(n_steps):
            history.append(self._step(goals, history[-1] + floor) - floor)
        return history

    def _step(self, goals: np.ndarray, before: float) -> float:
        logits = self.logits.ravel()
        residuals = _residuals(logits, goals).reshape(self.logits.shape)
        intercept_gradient = np.ones(len(residuals)) @ residuals * self.fit_intercept
        if self.gram is None:
            gradient = self.design.transposed_times(residuals)[:-1] + 2 * self.ridge * self.weights
            shift, image = self.design.times(np.vstack([gradient, intercept_gradient])), gradient
        else:
            gradient = residuals + 2 * self.ridge * self.weights
            image = self.gram @ gradient
            shift = image + intercept_gradient
        size, overlap = np.vdot(gradient, image), np.vdot(self.weights, image)
        slope, shift = size + intercept_gradient @ intercept_gradient, shift.ravel()

        def penalty_at(step: float) -> float:
            return self.penalty + self.ridge * step * (step * size - 2 * overlap)

        def accepted(n_shrinks: int) -> float | None:
            step = self.beta**n_shrinks
            loss = _cross_entropy(logits, shift, step, goals) + penalty_at(step)
            return loss if loss <= before - step / 4 * slope else None

        n_shrinks, after = self.n_shrinks, accepted(self.n_shrinks)
        while after is not None and n_shrinks and (longer := accepted(n_shrinks - 1)) is not None:
            n_shrinks, after = n_shrinks - 1, longer
        while after is None:
            n_shrinks += 1
            # The gain that remains is lost in the rounding of the loss.
            if self.beta**n_shrinks * slope < max(1e-15 * before, _SHORTEST_STEP):
                return before
            after = accepted(n_shrinks)
        step, self.n_shrinks = self.beta**n_shrinks, n_shrinks
        self.penalty = penalty_at(step)
        self.weights -= step * gradient
        self.intercept -= step * intercept_gradient
        logits -= step * shift
        return after
