"""The code, its least-squares columns and their decoder, all from the classes' sums.

A row's *outputs* are the values of the columns for it. A class's *word* is the mean of its rows'
outputs, less that of all rows. The decoder scores a class by its log prior, less ``precision`` times
half the squared distance from the outputs to its word.

The *separation* of the classes is the typical distance between their words, in standard deviations of
the outputs within a class. The *targets* are the values that the columns are fitted to, with a row for
each class. :mod:`thesislib.multiclass.online` defines the sums and the memory.
"""

from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import blas, orth

from thesislib.codes import OneVsAllCode, RandomCode
from thesislib.multiclass.online.calibration import fit_inverse_temperature, simulate_outputs
from thesislib.multiclass.online.memory import Memory
from thesislib.multiclass.online.ridge import RidgePath
from thesislib.multiclass.online.sums import ClassSums, unpack

# A few rows can by chance show no variance within their classes. So some of the variance between the
# classes is added to it, with the weight of this many rows.
_PSEUDO_ROWS = 2.0
# Residuals have heavier tails than a Gaussian's. So the decoder's log-odds grow at this rate with
# the separation of the classes, and not with its square.
_LOG_ODDS_PER_SEPARATION = 1.0
# The highest such rate in the probabilities, which bounds the inverse temperature.
_MAX_CALIBRATED_LOG_ODDS_PER_SEPARATION = 0.8
# The columns keep this share of their weight even if cross-validation finds no signal.
_MIN_SIGNAL = 0.2
# A smaller variance of the outputs is rounding. The targets' variance is about 1 / n_classes.
_MIN_VARIANCE = 1e-12
# Copies are counted among about this many rows.
_MAX_COUNTED_ROWS = 20_000

# The columns' coefficients, and the decoder's slopes and intercepts. The scores are
# features @ coef @ slopes + intercepts.
LinearModel: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]


class RidgeFit(NamedTuple):
    """The fitted columns, and what their outputs are expected to be on new rows."""

    ridge: float
    coef: np.ndarray
    training_words: np.ndarray
    # The mean share of a training row's outputs that comes from its own label.
    leverage: float
    # The words of new rows, and the covariance of their outputs within a class.
    held_out_words: np.ndarray
    held_out_covariance: np.ndarray


class Solution:
    """All that prediction needs, for one state of the memory.

    Everything is worked out on first use, so that a stream pays for no solve until it predicts.
    """

    def __init__(
        self, memory: Memory, ridge: float | str, max_columns: int | None, seed: int
    ) -> None:
        self.memory = memory
        self.given_ridge = ridge
        self.max_columns = max_columns
        self.seed = seed
        # The classes that have rows, in the order of every array here.
        self.labels = sorted(memory.counts())

    def __getstate__(self) -> dict[str, object]:
        """Pickle all but ``_sums``, which after a re-scaling is a second copy of the memory."""
        return {name: value for name, value in vars(self).items() if name != "_sums"}

    @cached_property
    def code(self) -> np.ndarray:
        """The code, which depends on the number of classes, and not on the order of their arrival."""
        n_classes = len(self.labels)
        if n_classes < 2:
            return np.zeros((n_classes, 0), dtype=np.int8)
        if self.max_columns is None or n_classes <= self.max_columns:
            return OneVsAllCode().matrix(n_classes)
        return RandomCode(self.max_columns, random_state=self.seed).matrix(n_classes)

    @cached_property
    def _sums(self) -> list[ClassSums]:
        sums_by_class = self.memory.sums
        return [sums_by_class[label] for label in self.labels]

    @cached_property
    def _weights(self) -> np.ndarray:
        """The weight of each class's rows. The floor keeps a fully decayed class's log prior finite."""
        return np.maximum([sums.faded_weight for sums in self._sums], 1e-300)

    @cached_property
    def _priors(self) -> np.ndarray:
        return self._weights / self._weights.sum()

    @cached_property
    def _means(self) -> np.ndarray:
        """The mean features of each class."""
        return np.array([sums.mean for sums in self._sums])

    @cached_property
    def _mean(self) -> np.ndarray:
        """The mean features of all rows."""
        return self._priors @ self._means

    @property
    def _n_samples(self) -> int:
        return sum(sums.n_samples for sums in self._sums)

    @cached_property
    def _n_effective(self) -> float:
        """The number of independent rows of equal weight that would carry as much information."""
        # Unequal weights count for less, by Kish's formula.
        weight = self._weights.sum()
        square_weight = sum(sums.fade**2 * sums.square_weight for sums in self._sums)
        n_rows = weight**2 / square_weight if square_weight > 0 else 1.0
        # Copies add nothing. But where features have few values, independent rows are often equal.
        distinct_share = 1 - sum(sums.fade * sums.repeats for sums in self._sums) / weight
        # The number of rows that are expected to equal a given row by chance, itself included.
        natural_repeats = 1 + n_rows * self.memory.feature_map.collision_rate
        independent_share = distinct_share * np.sqrt(self._evenness_of_copies()) * natural_repeats
        return max(n_rows * min(independent_share, 1), 1.0)

    def _evenness_of_copies(self) -> float:
        """Return 1 if all distinct rows have equally many copies, and less if a few have most."""
        share = min(_MAX_COUNTED_ROWS / self._n_samples, 1)
        copies = np.concatenate([sums.hashes.multiplicities(share) for sums in self._sums])
        if len(copies) == 0:
            return 1.0
        # Kish's formula again, with the numbers of copies for weights, as a share of the distinct rows.
        return copies.mean() ** 2 / np.square(copies).mean()

    def _targets(self) -> np.ndarray:
        """The code in an orthonormal basis, in which similar columns do not count twice."""
        return orth(self.code - self.code.mean(axis=0))

    def _moments(self, targets: np.ndarray) -> np.ndarray:
        """The right-hand side of the regression: the centred features times the targets, summed."""
        return (self._means - self._mean).T @ (self._weights[:, None] * targets)

    def _scatter(self) -> np.ndarray:
        """The upper triangle of the Gram matrix of all rows, about their mean."""
        # BLAS works in place, which spares a temporary array of megabytes for each class.
        packed_gram = np.zeros_like(self._sums[0].gram)
        for sums in self._sums:
            packed_gram = blas.daxpy(sums.gram, packed_gram, a=sums.fade)
        gram = unpack(packed_gram, len(self._mean))
        # This is gram - weight * outer(mean, mean).
        return blas.dsyr(-self._weights.sum(), self._mean, a=gram, overwrite_a=True)

    def _mean_words(self, coef: np.ndarray) -> np.ndarray:
        """Each class's word on its training rows."""
        return (self._means - self._mean) @ coef

    @cached_property
    def _columns(self) -> RidgeFit:
        """Solve for all columns at once."""
        targets = self._targets()
        targets -= self._priors @ targets
        moments = self._moments(targets)
        path = RidgePath(self._scatter(), moments, self._n_samples, self._n_effective)
        if isinstance(self.given_ridge, str):
            ridge = path.best_ridge(self._weights @ np.square(targets).sum(axis=1))
        else:
            ridge = self.given_ridge
        coef = path.coef(ridge)

        # The covariance of the outputs, in total, between the classes, and within them. The total
        # needs scatter @ coef, which the regression makes equal to moments - ridge * coef.
        words = self._mean_words(coef)
        total = coef.T @ (moments - ridge * coef) / self._weights.sum()
        between = (words.T * self._priors) @ words
        within = total - between
        # Each class's mean has used up one degree of freedom.
        within *= self._n_effective / max(self._n_effective - len(self.labels), 1)

        # Leaving a row out takes its own target's share from its outputs.
        leverage = path.leverage(ridge)
        held_out_words = (words - leverage * targets) / (1 - leverage)
        held_out_covariance = within / (1 - leverage) ** 2
        held_out_covariance += between * _PSEUDO_ROWS / (self._n_effective + _PSEUDO_ROWS)
        return RidgeFit(ridge, coef, words, leverage, held_out_words, held_out_covariance)

    def _precision(self, log_odds_per_separation: float) -> float:
        """The weight of the squared distances against the log priors."""
        fit = self._columns
        between = max(self._priors @ np.square(fit.training_words).sum(axis=1), _MIN_VARIANCE)
        # The signal is the share of the training words that is expected to hold on new rows.
        agreement = self._priors @ (fit.training_words * fit.held_out_words).sum(axis=1)
        signal = max(agreement / between, _MIN_SIGNAL)
        variance = max(fit.held_out_covariance.diagonal().mean(), _MIN_VARIANCE)
        # Gaussian log-odds are separation² / 2. Damping holds them to the given rate.
        separation = signal * np.sqrt(2 * between / variance)
        damping = max(1, separation / (2 * log_odds_per_separation))
        return signal / variance / damping

    def _with_decoder(self, coef: np.ndarray, precision: float) -> LinearModel:
        """Return ``coef`` with the decoder's slopes and intercepts.

        A squared distance expands into the outputs' own square, and terms that are linear in them. All
        classes share that square, so it is left out, and the scores are linear.
        """
        words = self._mean_words(coef)
        offsets = words @ (self._mean @ coef) + np.square(words).sum(axis=1) / 2
        slopes = precision * words.T
        intercepts = np.log(self._priors) - precision * offsets
        return coef, slopes, intercepts

    @cached_property
    def _model(self) -> LinearModel:
        return self._with_decoder(self._columns.coef, self._precision(_LOG_ODDS_PER_SEPARATION))

    @property
    def ridge(self) -> float:
        """The penalty in use, or NaN if it is still to be chosen."""
        if not isinstance(self.given_ridge, str):
            return self.given_ridge
        return self._columns.ridge if len(self.labels) > 1 else np.nan

    @cached_property
    def inverse_temperature(self) -> float:
        """The factor on the scores that calibrates their softmax, on simulated new rows."""
        if len(self.labels) < 2:
            return 1.0
        coef, slopes, intercepts = self._model
        fit = self._columns
        counts = self._n_effective * self._priors
        covariances = np.array([sums.covariance_along(coef) for sums in self._sums])
        scatters = counts[:, None, None] * covariances / (1 - fit.leverage) ** 2
        outputs = simulate_outputs(fit.held_out_words, scatters, counts, fit.held_out_covariance)
        scores = (outputs + self._mean @ coef) @ slopes + intercepts
        max_precision = self._precision(_MAX_CALIBRATED_LOG_ODDS_PER_SEPARATION)
        max_factor = max_precision / self._precision(_LOG_ODDS_PER_SEPARATION)
        return fit_inverse_temperature(scores, counts, max_factor)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Score rows of random features, with a column for each of ``labels``."""
        if len(self.labels) == 1:
            return np.zeros((len(features), 1))
        coef, slopes, intercepts = self._model
        return features @ coef @ slopes + intercepts
