"""The linear program behind optimised weighted decoding (Eq. 3 of Zhang and Wu).

The unknowns are the *weights*, one for each class and column of the code. A *rival* of a row is
any class but its true one. The row's *lead* over a rival is its weighted distance to the rival,
less that to its true class. Each pair of a row and a rival has a *hinge*,
``max(0, margin - lead)``, where the *margin* is the lead that every row should have. The hinge is
*violated* if the lead falls short of the margin, and at its *corner* if the two are equal. Its *cost*
is its row's weight, over the mean of those. ``distance.py`` defines *word*, *loss* and *distance*.

There are many hinges, and few of them lie near their corner at the optimum. So we use an
active-set method. HiGHS solves a smaller program over a *working set* of hinges, in which every
other hinge is taken as linear if it was violated at the start, and as zero if not. Those that the
solution takes across their corner join the working set, until none is left. The result is exact.

Many weight matrices are optimal. Values are rounded at each step, so that their last bits, which
differ between processors, do not choose among them.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import softmax

from thesislib.decoders.distance import column_losses

# A hinge this near its corner is on both sides of it. HiGHS gets the same tolerance.
_TOLERANCE = 1e-9
# The decimal places that are kept of the losses.
_LOSS_DECIMALS = 9
# The decimal places that are kept of the leads.
_LEAD_DECIMALS = 10
# The decimal places that are kept of the gradient, which is a sum over many rows.
_GRADIENT_DECIMALS = 7
# The steps of gradient descent that give the first guess at the weights.
_N_INITIAL_STEPS = 40
# The most that the first of those steps changes a weight's logarithm.
_INITIAL_STEP_SIZE = 2
# A round adds this many hinges to the working set, however short the code.
_HINGES_PER_ROUND = 100
# It adds this many more for each weight.
_HINGES_PER_WEIGHT = 2
# It also adds this many for each pair of a true class and a rival, so that no pair is overlooked.
_HINGES_PER_PAIR = 4


class HingeProgram:
    """Minimise the *risk*: C times the mean over the rows of their summed hinges.

    Parameters
    ----------
    words, y, sample_weight : ndarray
        The code words, classes and weights of the training rows.
    code : ndarray of shape (n_classes, n_columns)
        The code, over -1, 0 and +1.
    loss : str
        The loss that the distances sum.
    margin : float or None
        With None the margin is an unknown too, and is subtracted from the risk, as in Eq. 3.
    C : float, default=1.0
        The factor on the hinges.
    """

    def __init__(
        self,
        words: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray,
        code: np.ndarray,
        loss: str,
        margin: float | None,
        C: float = 1.0,
    ) -> None:
        self.y = y
        self.code = code
        self.margin = margin
        # Each output's loss against an entry of +1 in the code, and against one of -1.
        self.positive_losses = column_losses(words, 1, loss).round(_LOSS_DECIMALS)
        self.negative_losses = column_losses(words, -1, loss).round(_LOSS_DECIMALS)
        # These two, like every array of hinges or leads, have shape (n_samples, n_classes).
        self.is_true_class = y[:, None] == np.arange(len(code))
        self.costs = ~self.is_true_class * (sample_weight / sample_weight.mean())[:, None]
        # The program is Eq. 3 times n_samples / C. A hinge then costs about 1, and each unit of a
        # free margin lowers the objective by this.
        self.margin_reward = len(y) / C

    def leads(self, weights: np.ndarray) -> np.ndarray:
        """Return how much further each row is from each class than from its true one."""
        distances = self.positive_losses @ (weights * (self.code > 0)).T
        distances += self.negative_losses @ (weights * (self.code < 0)).T
        return distances - distances[self.is_true_class][:, None]

    def hinges(self, weights: np.ndarray, margin: float) -> np.ndarray:
        """Return what each row and rival add to the risk."""
        return self.costs * np.maximum(margin - self.leads(weights), 0) / self.margin_reward

    def risk(self, weights: np.ndarray, margin: float) -> float:
        """Return the value of the objective."""
        total = float(self.hinges(weights, margin).sum())
        return total - margin if self.margin is None else total

    def solve(self, start: np.ndarray | None = None) -> tuple[np.ndarray, float]:
        """Return optimal weights and margin. A ``start`` near those weights saves time."""
        weights = self._initial_weights() if start is None else start
        leads = self.leads(weights).round(_LEAD_DECIMALS)
        shortfalls = self._best_margin(leads) - leads
        is_hinge = self.costs > 0
        if self.margin is not None and not (shortfalls[is_hinge] > _TOLERANCE).any():
            return weights, self.margin  # the risk is zero already

        violated = is_hinge & (shortfalls > -_TOLERANCE)
        working = self._pick_hinges(np.abs(shortfalls), among=is_hinge)
        while True:
            weights, margin = self._solve_dual(working, linear=violated & ~working)
            shortfalls = (margin - self.leads(weights)).round(_LEAD_DECIMALS)
            has_crossed = np.where(violated, -shortfalls, shortfalls) > _TOLERANCE
            misplaced = is_hinge & ~working & has_crossed
            if not misplaced.any():
                return weights, margin
            working |= self._pick_hinges(-np.abs(shortfalls), among=misplaced)

    def _best_margin(self, leads: np.ndarray) -> float:
        """Return the fixed margin, or else the best one for these leads.

        A free margin rises until the costs of the violated hinges add up to ``margin_reward``.
        """
        if self.margin is not None:
            return self.margin
        order = np.argsort(leads, axis=None)
        violated_costs = np.cumsum(self.costs.ravel()[order])
        position = np.searchsorted(violated_costs, min(self.margin_reward, violated_costs[-1]))
        return leads.ravel()[order[position]]

    def _initial_weights(self) -> np.ndarray:
        """Descend by exponentiated gradients, to learn which hinges lie near their corner."""
        logits = np.where(self.code != 0, 0.0, -np.inf)
        for step in range(1, _N_INITIAL_STEPS + 1):
            leads = self.leads(softmax(logits, axis=1)).round(_LEAD_DECIMALS)
            gradient = self._lead_gradient(leads < self._best_margin(leads))
            # The 1e-9 avoids a division by 0 for a class whose gradient vanishes.
            steepest = np.abs(gradient).max(axis=1, keepdims=True) + 1e-9
            logits += _INITIAL_STEP_SIZE / np.sqrt(step) * gradient / steepest
        return softmax(logits, axis=1)

    def _lead_gradient(self, hinges: np.ndarray) -> np.ndarray:
        """Return how fast each weight raises the leads of the marked hinges, summed by their costs."""
        slopes = self.costs * hinges
        slopes -= self.is_true_class * slopes.sum(axis=1, keepdims=True)
        gradient = np.where(
            self.code > 0, slopes.T @ self.positive_losses, slopes.T @ self.negative_losses
        )
        return gradient.round(_GRADIENT_DECIMALS) * (self.code != 0)

    def _pick_hinges(self, keys: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Mark the hinges of ``among`` with the lowest keys: overall, and for each pair of classes."""
        n_classes = len(self.code)
        ranked = np.flatnonzero(among)
        ranked = ranked[np.argsort(keys.flat[ranked], kind="stable")]
        picked = np.zeros(among.shape, dtype=bool)
        n_overall = _HINGES_PER_ROUND + _HINGES_PER_WEIGHT * np.count_nonzero(self.code)
        picked.flat[ranked[:n_overall]] = True

        rows, rivals = np.divmod(ranked, n_classes)
        pairs = self.y[rows] * n_classes + rivals
        by_pair = np.argsort(pairs, kind="stable")
        pairs = pairs[by_pair]
        rank_in_pair = np.arange(len(pairs)) - np.searchsorted(pairs, pairs)
        picked.flat[ranked[by_pair[rank_in_pair < _HINGES_PER_PAIR]]] = True
        return picked

    def _solve_dual(self, working: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, float]:
        """Solve the smaller program through its dual, whose multipliers are the weights and margin.

        The dual has a variable a[j] for each working hinge, from 0 to the hinge's cost, and then a
        free variable t[k] for each class. It minimises ``sum(t) - margin * sum(a)``, where a free
        margin counts as 0. Take a to be the full cost for each ``linear`` hinge. The constraints
        are then:

        - For each weight, of class k: the sum over the hinges of a[j] times the slope of lead j in
          that weight is at most t[k].
        - If the margin is free: ``sum(a)`` is at least ``margin_reward``.
        """
        is_active = self.code != 0
        n_working = np.count_nonzero(working)
        n_classes = len(self.code)
        constraints = self._weight_constraints(working)
        limits = -self._lead_gradient(linear)[is_active]
        n_weights = len(limits)
        if self.margin is None:
            margin_row = np.append(-np.ones(n_working), np.zeros(n_classes))
            constraints = sparse.vstack([constraints, sparse.csr_array([margin_row])])
            limits = np.append(limits, self.costs[linear].sum() - self.margin_reward)

        bounds = np.full((n_working + n_classes, 2), [-np.inf, np.inf])
        bounds[:n_working] = np.outer(self.costs[working], [0, 1])
        solution = linprog(
            c=np.append(np.full(n_working, -(self.margin or 0.0)), np.ones(n_classes)),
            A_ub=constraints,
            b_ub=limits,
            bounds=bounds,
            method="highs-ds",
            options={"presolve": False, "dual_feasibility_tolerance": _TOLERANCE},
        )
        if not solution.success:
            raise RuntimeError(f"HiGHS did not find the decoding weights: {solution.message}")

        multipliers = np.maximum(-solution.ineqlin.marginals, 0)
        weights = np.zeros(self.code.shape)
        weights[is_active] = multipliers[:n_weights]
        weights /= weights.sum(axis=1, keepdims=True)
        margin = float(multipliers[-1]) if self.margin is None else self.margin
        return weights, margin

    def _weight_constraints(self, working: np.ndarray) -> sparse.csr_array:
        """Return the dual's matrix, with a row per weight and a column per variable."""
        is_active = self.code != 0
        class_of_weight, _ = np.nonzero(is_active)
        n_weights = len(class_of_weight)
        weight_numbers = np.cumsum(is_active).reshape(self.code.shape) - 1
        rows, rivals = np.nonzero(working)

        # Each constraint subtracts the variable t of its class.
        values = [-np.ones(n_weights)]
        constraints = [np.arange(n_weights)]
        variables = [len(rows) + class_of_weight]
        # A lead rises with the rival's weights, and falls with those of the true class.
        for sign, classes in ((1, rivals), (-1, self.y[rows])):
            hinges, columns = np.nonzero(is_active[classes])
            outputs = (rows[hinges], columns)
            entries = (classes[hinges], columns)
            losses = np.where(
                self.code[entries] > 0, self.positive_losses[outputs], self.negative_losses[outputs]
            )
            values.append(sign * losses)
            constraints.append(weight_numbers[entries])
            variables.append(hinges)
        positions = (np.concatenate(constraints), np.concatenate(variables))
        return sparse.csr_array((np.concatenate(values), positions))
