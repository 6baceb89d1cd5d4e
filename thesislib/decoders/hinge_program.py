"""The linear program behind optimised weighted decoding (Eq. 3 of Zhang and Wu).

It has one hinge per pair of a row and a rival class, and few of them lie near their corner. So it
is solved by an active-set method. HiGHS gets the dual of a smaller program over a working set of
hinges, with every other one taken as zero or as linear. Any that the solution puts on its other
side joins the working set, until none is left. That is exact.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import softmax

from thesislib.decoders.distance import losses

_SLACK = 1e-9
_INITIAL_STEPS = 40
_ADDED_AT_ONCE = 100
_ADDED_PER_PAIR = 4


class HingeProgram:
    """The risk ``C * mean over rows of the summed hinges max(0, margin - gap to a rival)``.

    With ``margin=None`` the margin is a variable, which is subtracted from the risk.
    """

    def __init__(
        self,
        words: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        code: np.ndarray,
        loss: str,
        margin: float | None,
        C: float = 1.0,
    ) -> None:
        self.y, self.code, self.margin = y, code, margin
        # Many weight matrices are optimal. Rounding keeps the last bits from choosing among them.
        self.up, self.down = (losses(words, side, loss).round(9) for side in (1, -1))
        self.own = y[:, None] == np.arange(len(code))
        self.costs = ~self.own * (weights / weights.mean())[:, None]
        self.budget = len(y) / C

    def gaps(self, weights: np.ndarray) -> np.ndarray:
        """How much further each row is from each class than from its own."""
        apart = self.up @ (weights * (self.code > 0)).T + self.down @ (weights * (self.code < 0)).T
        return apart - apart[self.own][:, None]

    def hinges(self, weights: np.ndarray, margin: float) -> np.ndarray:
        """Each row's share of the risk, by rival."""
        return self.costs * np.maximum(margin - self.gaps(weights), 0) / self.budget

    def risk(self, weights: np.ndarray, margin: float) -> float:
        return float(self.hinges(weights, margin).sum() - (margin if self.margin is None else 0))

    def _first_margin(self, gaps: np.ndarray) -> float:
        if self.margin is not None:
            return self.margin
        order = np.argsort(gaps, axis=None)
        spent = np.cumsum(self.costs.ravel()[order])
        return gaps.ravel()[order[np.searchsorted(spent, min(self.budget, spent[-1]))]]

    def _initial_weights(self) -> np.ndarray:
        """Descend by exponentiated gradients, to learn which hinges lie near their corner."""
        logits = np.where(self.code != 0, 0.0, -np.inf)
        for number in range(1, _INITIAL_STEPS + 1):
            gaps = self.gaps(softmax(logits, axis=1)).round(10)
            gradient = self._gradient(gaps < self._first_margin(gaps))
            logits += (
                2
                / np.sqrt(number)
                * gradient
                / (np.abs(gradient).max(axis=1, keepdims=True) + 1e-9)
            )
        return softmax(logits, axis=1)

    def _gradient(self, violated: np.ndarray) -> np.ndarray:
        """How fast each weight widens the gaps of the violated hinges."""
        slopes = self.costs * violated
        slopes -= self.own * slopes.sum(axis=1, keepdims=True)
        return np.where(self.code > 0, slopes.T @ self.up, slopes.T @ self.down).round(7) * (
            self.code != 0
        )

    def solve(self, start: np.ndarray | None = None) -> tuple[np.ndarray, float]:
        """Return optimal weights and margin. ``start`` should be close to them, if it is given."""
        weights = self._initial_weights() if start is None else start
        gaps = self.gaps(weights).round(10)
        excess = self._first_margin(gaps) - gaps
        counted = self.costs > 0
        violated = counted & (excess > -_SLACK)
        if self.margin is not None and not (excess[counted] > _SLACK).any():
            return weights, self.margin
        working = self._lowest(np.abs(excess), counted)
        while True:
            weights, margin = self._solve_dual(working, violated & ~working)
            excess = (margin - self.gaps(weights)).round(10)
            misplaced = counted & ~working & (np.where(violated, -excess, excess) > _SLACK)
            if not misplaced.any():
                return weights, margin
            working |= self._lowest(-np.abs(excess), misplaced)

    def _solve_dual(self, working: np.ndarray, violated: np.ndarray) -> tuple[np.ndarray, float]:
        code, active = self.code, self.code != 0
        n_classes, n_weights = len(code), np.count_nonzero(code)
        linear, held = self._gradient(violated)[active], self.costs[violated].sum()

        # A variable per working hinge and per class; a constraint per weight, then the margin's.
        rows, rivals = np.nonzero(working)
        place = np.cumsum(active).reshape(code.shape) - 1
        parts = [
            (-np.ones(n_weights), np.arange(n_weights), len(rows) + np.nonzero(active)[0]),
            (-np.ones(len(rows)), np.full(len(rows), n_weights), np.arange(len(rows))),
        ]
        for sign, classes in ((1, rivals), (-1, self.y[rows])):
            pair, column = np.nonzero(active[classes])
            at, side = (rows[pair], column), code[classes[pair], column]
            values = sign * np.where(side > 0, self.up[at], self.down[at])
            parts.append((values, place[classes[pair], column], pair))
        values, *positions = map(np.concatenate, zip(*parts, strict=True))
        limits = np.append(-linear, held - self.budget)
        kept = slice(n_weights + (self.margin is None))
        bounds = np.full((len(rows) + n_classes, 2), [-np.inf, np.inf])
        bounds[: len(rows)] = np.outer(self.costs[working], [0, 1])
        found = linprog(
            np.append(np.full(len(rows), -(self.margin or 0.0)), np.ones(n_classes)),
            sparse.csr_array((values, tuple(positions)))[kept],
            limits[kept],
            bounds=bounds,
            method="highs-ds",
            options={"presolve": False, "dual_feasibility_tolerance": 1e-9},
        )
        if not found.success:
            raise RuntimeError(f"HiGHS did not find the decoding weights: {found.message}")
        multipliers = np.maximum(-found.ineqlin.marginals, 0)
        weights = np.zeros(code.shape)
        weights[active] = multipliers[:n_weights]
        weights /= weights.sum(axis=1, keepdims=True)
        return weights, float(multipliers[-1]) if self.margin is None else self.margin

    def _lowest(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Mark some of the lowest values of ``among``: overall, and for each pair of classes."""
        places = np.flatnonzero(among)
        places = places[np.argsort(values.flat[places], kind="stable")]
        rows, rivals = np.divmod(places, len(self.code))
        pairs = self.y[rows] * len(self.code) + rivals
        order = np.argsort(pairs, kind="stable")
        rank_in_pair = np.arange(len(order)) - np.searchsorted(pairs[order], pairs[order])
        count = _ADDED_AT_ONCE + 2 * np.count_nonzero(self.code)
        chosen = np.zeros(among.shape, dtype=bool)
        chosen.flat[places[:count]] = True
        chosen.flat[places[order[rank_in_pair < _ADDED_PER_PAIR]]] = True
        return chosen
