"""The code, its least-squares columns and their decoder, all from the classes' sums."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, orth

from thesislib.codes import OneVsAllCode, RandomCode
from thesislib.multiclass.online.calibration import inverse_temperature, simulate_outputs
from thesislib.multiclass.online.memory import Memory
from thesislib.multiclass.online.ridge import RidgePath
from thesislib.multiclass.online.sums import ClassSums, unpack

# Few rows can show no scatter by chance, so this many rows of no information join them.
_PSEUDO_ROWS = 2.0
# Residuals have heavier tails than a Gaussian's. So the log-odds grow with the separation of
# the classes, and not with its square.
_LOG_ODDS_PER_SEPARATION = 1.0
# The most that the probabilities may show of that growth.
_SHOWN_LOG_ODDS_PER_SEPARATION = 0.8
# The columns keep this share of their weight even if cross-validation finds no signal.
_MIN_SIGNAL = 0.2
# A smaller variance of the outputs is rounding. The targets' variance is about 1 / n_classes.
_MIN_VARIANCE = 1e-12
# Copies are counted among about this many rows.
_MAX_COUNTED_ROWS = 20_000


class Columns(NamedTuple):
    """The fitted columns, and what their outputs are expected to be on new rows."""

    ridge: float
    coef: np.ndarray
    # Each class's mean outputs on the training rows.
    words: np.ndarray
    leverage: float
    new_words: np.ndarray
    new_covariance: np.ndarray


class Solution:
    """Solved on first use, so that a stream pays for no solve until it predicts."""

    def __init__(
        self, memory: Memory, ridge: float | str, max_columns: int | None, seed: int
    ) -> None:
        self.memory = memory
        self.given_ridge = ridge
        self.max_columns = max_columns
        self.seed = seed
        self.labels = sorted(memory.counts())

    def __getstate__(self) -> dict[str, Any]:
        """After a re-scaling, ``_sums`` is a second copy of the memory."""
        return {name: value for name, value in vars(self).items() if name != "_sums"}

    @cached_property
    def code(self) -> np.ndarray:
        """It depends on the number of classes alone, and so not on the order of their arrival."""
        n_classes = len(self.labels)
        if n_classes < 2:
            return np.zeros((n_classes, 0), dtype=np.int8)
        if self.max_columns is None or n_classes <= self.max_columns:
            return OneVsAllCode().matrix(n_classes)
        return RandomCode(self.max_columns, random_state=self.seed).matrix(n_classes)

    @cached_property
    def _sums(self) -> list[ClassSums]:
        sums = self.memory.sums
        return [sums[label] for label in self.labels]

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.maximum([one.fade * one.weight for one in self._sums], 1e-300)

    @cached_property
    def _priors(self) -> np.ndarray:
        return self._weights / self._weights.sum()

    @cached_property
    def _means(self) -> np.ndarray:
        return np.array([one.total / one.weight for one in self._sums])

    @cached_property
    def _mean(self) -> np.ndarray:
        return self._priors @ self._means

    @cached_property
    def _n_effective(self) -> float:
        """The number of independent rows of equal weight that would tell as much."""
        weight = self._weights.sum()
        square_weight = sum(one.fade**2 * one.square_weight for one in self._sums)
        n_rows = weight**2 / square_weight if square_weight > 0 else 1.0
        distinct_share = 1 - sum(one.fade * one.repeats for one in self._sums) / weight
        # On a coarse table, independent rows are often equal. Only further repeats are copies.
        natural_repeats = 1 + n_rows * self.memory.feature_map.collision_rate
        independent_share = distinct_share * np.sqrt(self._evenness()) * natural_repeats
        return max(n_rows * min(independent_share, 1), 1.0)

    def _evenness(self) -> float:
        """It is 1 if all distinct rows have equally many copies, and less if a few have most."""
        share = min(_MAX_COUNTED_ROWS / sum(one.n_samples for one in self._sums), 1)
        copies = np.concatenate([one.hashes.multiplicities(share) for one in self._sums])
        return copies.mean() ** 2 / np.square(copies).mean() if len(copies) else 1.0

    def _targets(self) -> np.ndarray:
        # In an orthonormal basis of the code, similar columns do not count twice.
        return orth(self.code - self.code.mean(axis=0))

    def _moments(self, targets: np.ndarray) -> np.ndarray:
        return (self._means - self._mean).T @ (self._weights[:, None] * targets)

    def _scatter(self) -> np.ndarray:
        gram = np.zeros_like(self._sums[0].gram)
        for one in self._sums:
            gram = blas.daxpy(one.gram, gram, a=one.fade)
        square = unpack(gram, len(self._mean))
        return blas.dsyr(-self._weights.sum(), self._mean, a=square, overwrite_a=True)

    @cached_property
    def _columns(self) -> Columns:
        targets = self._targets()
        targets -= self._priors @ targets
        moments = self._moments(targets)
        n_samples = sum(one.n_samples for one in self._sums)
        path = RidgePath(self._scatter(), moments, n_samples, self._n_effective)
        if isinstance(self.given_ridge, str):
            ridge = path.best_ridge(self._weights @ np.square(targets).sum(axis=1))
        else:
            ridge = self.given_ridge
        coef = path.coef(ridge)

        words = (self._means - self._mean) @ coef
        total = coef.T @ (moments - ridge * coef) / self._weights.sum()
        between = (words.T * self._priors) @ words
        within = total - between
        within *= self._n_effective / max(self._n_effective - len(words), 1)
        # Leaving a row out takes its own target's share from its output.
        leverage = path.leverage(ridge)
        new_words = (words - leverage * targets) / (1 - leverage)
        new_covariance = within / (1 - leverage) ** 2
        new_covariance += between * _PSEUDO_ROWS / (self._n_effective + _PSEUDO_ROWS)
        return Columns(ridge, coef, words, leverage, new_words, new_covariance)

    def _decoder(self, coef: np.ndarray, precision: float) -> tuple[np.ndarray, ...]:
        words = (self._means - self._mean) @ coef
        offsets = words @ (self._mean @ coef) + np.square(words).sum(axis=1) / 2
        return coef, precision * words.T, np.log(self._priors) - precision * offsets

    def _precision(self, log_odds_per_separation: float) -> float:
        """The weight of the squared distances against the log priors."""
        columns = self._columns
        between = max(self._priors @ np.square(columns.words).sum(axis=1), _MIN_VARIANCE)
        agreement = self._priors @ (columns.words * columns.new_words).sum(axis=1)
        signal = max(agreement / between, _MIN_SIGNAL)
        variance = max(columns.new_covariance.diagonal().mean(), _MIN_VARIANCE)
        separation = signal * np.sqrt(2 * between / variance)
        damping = max(1, separation / (2 * log_odds_per_separation))
        return signal / variance / damping

    @cached_property
    def _model(self) -> tuple[np.ndarray, ...]:
        """The columns' coefficients, and the linear decoder's slopes and intercepts."""
        return self._decoder(self._columns.coef, self._precision(_LOG_ODDS_PER_SEPARATION))

    @property
    def ridge(self) -> float:
        if not isinstance(self.given_ridge, str):
            return self.given_ridge
        return self._columns.ridge if len(self.labels) > 1 else np.nan

    @cached_property
    def inverse_temperature(self) -> float:
        if len(self.labels) < 2:
            return 1.0
        coef, slopes, intercepts = self._model
        columns = self._columns
        counts = self._n_effective * self._priors
        covariances = np.array([one.covariance_along(coef) for one in self._sums])
        scatters = counts[:, None, None] * covariances / (1 - columns.leverage) ** 2
        outputs = simulate_outputs(columns.new_words, scatters, counts, columns.new_covariance)
        scores = (outputs + self._mean @ coef) @ slopes + intercepts
        shown = self._precision(_SHOWN_LOG_ODDS_PER_SEPARATION)
        highest = shown / self._precision(_LOG_ODDS_PER_SEPARATION)
        return inverse_temperature(scores, counts, highest)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Each class's log prior, less a multiple of the squared distance to its mean code word."""
        if len(self.labels) == 1:
            return np.zeros((len(features), 1))
        coef, slopes, intercepts = self._model
        return features @ coef @ slopes + intercepts
