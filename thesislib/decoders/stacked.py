"""Stacked decoding: multinomial regression on the code words."""

from typing import Any

import numpy as np
from scipy.special import softmax

from thesislib._batches import batches
from thesislib._calibration import leverages
from thesislib._parameters import check_count, check_positive
from thesislib.decoders.base import ProbabilityDecoder, class_sums
from thesislib.decoders.word_regression import Model, WordRegression
from thesislib.decoders.words import Rows, first_duplicate, principal_axes

MOST_CLASSES_FOR_STEPS = 2000
_RIDGES = (0.3, 10.0, 100.0)
_FEWEST_TRIAL_WORDS, _MOST_TRIAL_WORDS, _WORDS_PER_CLASS_FOR_GUESS = 60, 3000, 30
_TRIAL_STEPS, _ROUGH_TRIAL_STEPS = 30, 10


class StackedDecoder(ProbabilityDecoder):
    """Learn the classes from the soft code words, by multinomial regression.

    With linear columns the whole is a network of two layers, so it can draw curved boundaries.

    Parameters
    ----------
    ridge : float or "auto", default=0.3
        The objective is the summed log-loss plus ``ridge * |w|^2``, with free intercepts. "auto"
        is 0.3, unless held-out words clearly favour a stronger ridge around the code. That holds
        each class's weights near a multiple of its code word, which is linear loss decoding.
        Above 2,000 classes, where the steps would take many minutes, "auto" with no ``max_iter``
        gives linear discriminant analysis: the same kind of model, in closed form.
    max_iter : int, optional
        Steps of L-BFGS. By default a small problem runs to convergence, and a large one stops
        when a step gains under 1e-6 of the objective, or after 15 to 1,000 steps by its size.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_columns)
    intercept_ : ndarray of shape (n_classes,)
    ridge_ : float

    References
    ----------
    This use of stacking is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for
    Multiclass Classification and Domain Adaptation*, chapter 4.
    """

    def __init__(self, ridge: Any = 0.3, *, max_iter: int | None = None) -> None:
        self.ridge = ridge
        self.max_iter = max_iter

    def _fit(self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: Any) -> None:
        if self.max_iter is not None:
            check_count("max_iter", self.max_iter)
        elif self.ridge == "auto" and len(self.code_) > MOST_CLASSES_FOR_STEPS:
            self.ridge_ = _RIDGES[0]
            self._word_variances = np.var(words[:_MOST_TRIAL_WORDS], axis=0)
            self.coef_, self.intercept_ = _discriminant(words, y, weights, len(self.code_))
            return
        table = WordRegression(Rows(words, y, weights), self.code_)
        self._word_variances = table.eigenvalues / weights.sum()
        if self.ridge == "auto":
            self.ridge_, guess = self._choose_ridge(table)
        else:
            check_positive("ridge", self.ridge)
            self.ridge_, guess = self.ridge, None
        around_code = self.ridge == "auto" and self.ridge_ > _RIDGES[0]
        self.coef_, self.intercept_ = table.solve(self.ridge_, around_code, self.max_iter, guess)

    def _choose_ridge(self, table: WordRegression) -> tuple[float, Model | None]:
        """The loss is a sum, so the best ridge hardly depends on the number of rows: a sample will do.

        For a large table, the sample's model is also returned as a first guess.
        """
        train, test = _trial_parts(*table.rows, len(self.code_))
        if len(test.y) < _FEWEST_TRIAL_WORDS:
            return _RIDGES[0], None
        trial = WordRegression(train, self.code_, part_of=table)
        sizes = np.bincount(train.y, minlength=len(self.code_))[table.sizes > 0]
        guesses = table.is_large and sizes.all() and sizes.mean() >= _WORDS_PER_CLASS_FOR_GUESS
        n_steps = _ROUGH_TRIAL_STEPS if guesses else _TRIAL_STEPS
        models, likelihoods = [], list[np.ndarray]()
        for ridge in _RIDGES:
            models.append(trial.solve(ridge, ridge > _RIDGES[0], n_steps))
            self.coef_, self.intercept_ = models[-1]
            chances = np.concatenate(
                [
                    self._scores(test.words[rows])[np.arange(rows.stop - rows.start), test.y[rows]]
                    for rows in batches(len(test.y), len(self.code_))
                ]
            )
            found = test.weights * np.log(chances + 1e-12)
            if likelihoods and found.sum() <= likelihoods[-1].sum():
                break
            likelihoods.append(found)
        gains = likelihoods[-1] - likelihoods[0]
        # The gain must pass two standard errors.
        best = len(likelihoods) - 1 if gains.sum() > 2 * np.linalg.norm(gains) else 0
        return _RIDGES[best], models[best] if guesses else None

    def estimate_left_out(
        self, sample: Rows, new_words: np.ndarray, total_weight: float
    ) -> np.ndarray:
        """The probabilities of ``new_words``, had the stack not seen that row of a training ``sample``."""
        fitted = self._scores(sample.words)
        shares = sample.weights / sample.weights.sum()
        curvatures = total_weight * shares @ (fitted * (1 - fitted))
        residuals = (sample.y[:, None] == np.arange(len(self.code_))) - fitted
        pulls = leverages(curvatures, self._word_variances, self.ridge_) * residuals
        logits = new_words @ self.coef_.T + self.intercept_
        return softmax(logits - sample.weights[:, None] * pulls, axis=1)

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return softmax(words @ self.coef_.T + self.intercept_, axis=1)


def _discriminant(words: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int) -> Model:
    """Gaussian classes with one covariance. A ridge keeps its small eigenvalues from ruling."""
    sizes, centre = np.bincount(y, weights, n_classes), weights @ words / weights.sum()
    means = class_sums(words, y, weights, n_classes) / np.maximum(sizes, 1e-300)[:, None]
    scatter, axes = principal_axes(words - means[y], weights)
    spread = (scatter + 2 * _RIDGES[0]) / weights.sum()
    coef = ((means - centre) @ axes / spread) @ axes.T * (sizes > 0)[:, None]
    with np.errstate(divide="ignore"):
        priors = np.log(sizes / sizes.sum())
    return coef, priors - (coef * (means + centre)).sum(axis=1) / 2


def _trial_parts(
    words: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[Rows, Rows]:
    """Two thirds of a sample of the distinct words, and the rest. The rows' order does not matter."""
    counted = np.flatnonzero(weights)
    keys = (first_duplicate(words) * n_classes + y)[counted]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    rows, totals = counted[first], np.bincount(which, weights[counted])
    projection = words @ np.random.default_rng(0).normal(size=words.shape[1])
    order = np.lexsort((projection[rows], y[rows]))
    order = order[:: -(-len(rows) // max(_MOST_TRIAL_WORDS, 6 * n_classes))]
    train, test = np.delete(order, np.s_[2::3]), order[2::3]
    test = test[np.isin(y[rows[test]], y[rows[train]])]
    first_part, rest = (Rows(words[rows[one]], y[rows[one]], totals[one]) for one in (train, test))
    return first_part, rest
