"""Stacked decoding: multinomial regression of the class on the code word.

This module chooses the ridge, by a *trial* on a sample of the words. ``word_regression.py`` solves
the regression. :class:`~thesislib.decoders.Decoder` defines *word* and *column*.
"""

import numpy as np
from scipy.special import softmax

from thesislib._internal.arrays import batches, evenly_spaced
from thesislib._internal.calibration import MIN_PROBABILITY, leverages
from thesislib._internal.parameters import check_count, check_positive
from thesislib._internal.typing import TableLike
from thesislib.decoders.base import ProbabilityDecoder
from thesislib.decoders.discriminant import Discriminant
from thesislib.decoders.word_regression import LinearModel, WordRegression
from thesislib.decoders.words import LabelledWords, first_duplicate

# With more classes the regression would take many minutes, and discriminant analysis replaces it.
MAX_CLASSES_FOR_REGRESSION = 2000
# "auto" starts from this ridge, which shrinks the coefficients towards zero.
_WEAK_RIDGE = 0.3
# It then tries these in turn, which shrink the coefficients towards the code. _STRONG_RIDGE in
# blended.py is the last of them.
_STRONG_RIDGES = (10.0, 100.0)
# A strong ridge must beat the weak one by this many standard errors.
_MIN_STANDARD_ERRORS = 2
# The most words in the trial, unless the classes need more.
_MAX_TRIAL_WORDS = 3000
# With very many classes, the trial takes up to this many words for each.
_TRIAL_WORDS_PER_CLASS = 6
# One in this many of the trial's words is for validation.
_VALIDATION_STRIDE = 3
# With fewer validation words there is no trial, and the weak ridge stands.
_MIN_VALIDATION_WORDS = 60
# The steps of L-BFGS for each ridge in the trial.
_TRIAL_STEPS = 30
# A regression that word_regression.py counts as large starts from the trial's model, if that saw this
# many words per class.
_MIN_WORDS_PER_CLASS_FOR_START = 30
# The steps of L-BFGS for each ridge, in a trial that gives such a start.
_ROUGH_TRIAL_STEPS = 10


class StackedDecoder(ProbabilityDecoder):
    r"""Learn the classes from the code words, by multinomial ridge regression.

    Each class k has coefficients :math:`w_k` and an intercept :math:`c_k`. They minimise the summed
    log-loss, plus a penalty with the ridge r:

    .. math::

        p_k(f) \propto \exp(w_k \cdot f + c_k), \qquad
        \min \; -\sum_i \log p_{y_i}(f_i) + r \sum_k \|w_k - a M_k\|^2

    Usually a is 0. A ridge *around the code* has a > 0, and so pulls towards decoding by the linear
    loss. Unlike the weights of :class:`WeightedDecoder`, the coefficients may have any sign, and
    may use columns that leave the class out. With linear columns the whole is a network of two
    layers, so it can draw curved boundaries. The model is small, and holds no training rows.

    Parameters
    ----------
    ridge : float or "auto", default=0.3
        The ridge r. "auto" is 0.3, unless held-out words clearly favour 10 or 100 around the code.
    max_iter : int, optional
        The most steps of L-BFGS. By default a small problem runs to convergence. A large one stops
        when a step gains under 1e-6 of the objective, or after 15 to 1,000 steps, by its size.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_columns)
        The coefficients.
    intercept_ : ndarray of shape (n_classes,)
        The intercepts. A class with no training rows has minus infinity.
    ridge_ : float
        The ridge that was used.

    Notes
    -----
    Above 2,000 classes the steps would take many minutes. ``ridge="auto"`` with no ``max_iter``
    then gives linear discriminant analysis, which is the same kind of model in closed form.

    References
    ----------
    This use of stacking is ours. It builds on Ismailoglu (2017), *Decomposition Schemes for
    Multiclass Classification and Domain Adaptation*, chapter 4.

    Examples
    --------
    The second column is always wrong, and the stack learns to read it backwards.

    >>> from thesislib.decoders import StackedDecoder
    >>> words = [[-0.2, 0.9], [0.1, 0.8], [0.2, -0.9], [-0.1, -0.8]]
    >>> decoder = StackedDecoder().fit(words, [0, 0, 1, 1], code=[[-1, -1], [1, 1]])
    >>> decoder.predict_proba([[0.0, 0.9]]).round(1)
    array([[0.8, 0.2]])
    """

    def __init__(self, ridge: float | str = 0.3, *, max_iter: int | None = None) -> None:
        self.ridge = ridge
        self.max_iter = max_iter

    def _fit(
        self, words: np.ndarray, y: np.ndarray, weights: np.ndarray, X: TableLike | None
    ) -> None:
        rows = LabelledWords(words, y, weights)
        n_classes = len(self.code_)
        is_auto = self.ridge == "auto"
        if self.max_iter is not None:
            check_count("max_iter", self.max_iter)
        elif is_auto and n_classes > MAX_CLASSES_FOR_REGRESSION:
            self.ridge_ = _WEAK_RIDGE
            self._word_variances = np.var(words[:_MAX_TRIAL_WORDS], axis=0)
            self.coef_, self.intercept_ = _fit_discriminant(rows, n_classes)
            return

        regression = WordRegression(rows, self.code_)
        self._word_variances = regression.eigenvalues / weights.sum()
        if is_auto:
            self.ridge_, start = _choose_ridge(regression)
        else:
            check_positive("ridge", self.ridge)
            self.ridge_ = float(self.ridge)
            start = None
        self.coef_, self.intercept_ = regression.solve(
            self.ridge_,
            around_code=is_auto and self.ridge_ in _STRONG_RIDGES,
            max_iter=self.max_iter,
            start=start,
        )

    def _scores(self, words: np.ndarray) -> np.ndarray:
        return LinearModel(self.coef_, self.intercept_).probabilities(words)

    def estimate_left_out(
        self, sample: LabelledWords, new_words: np.ndarray, total_weight: float
    ) -> np.ndarray:
        """Estimate the probabilities of some training rows, as if they had not been trained on.

        One step of Newton's method takes each row's pull out of its logits. ``sample`` holds the
        rows as they were in training, and ``new_words`` the words that they would have had from
        columns that had not seen them. ``total_weight`` is that of all the training rows.
        """
        probabilities = self._scores(sample.words)
        shares = sample.weights / sample.weights.sum()
        curvatures = total_weight * shares @ (probabilities * (1 - probabilities))
        is_true_class = sample.y[:, None] == np.arange(len(self.code_))
        residuals = is_true_class - probabilities
        pulls = leverages(curvatures, self._word_variances, self.ridge_) * residuals
        logits = new_words @ self.coef_.T + self.intercept_
        return softmax(logits - sample.weights[:, None] * pulls, axis=1)


def _fit_discriminant(rows: LabelledWords, n_classes: int) -> LinearModel:
    """Fit Gaussian classes with one covariance. A ridge keeps its small eigenvalues from ruling."""
    words, y, weights = rows.without_zero_weights()
    discriminant = Discriminant(words, y, weights, n_classes)
    # Twice the ridge is also what the regression's penalty adds to the diagonal of its Hessian.
    coef, intercept = discriminant.linear_scores(ridge=2 * _WEAK_RIDGE)
    # Those scores use the scatter, which is the covariance times the total weight.
    total_weight = rows.weights.sum()
    with np.errstate(divide="ignore"):
        log_priors = np.log(discriminant.sizes / total_weight)
    return LinearModel(total_weight * coef.T, total_weight * intercept + log_priors)


def _choose_ridge(regression: WordRegression) -> tuple[float, LinearModel | None]:
    """Return the ridge for "auto", and the trial's model if the regression should start from it.

    The loss is a sum, so the best ridge hardly depends on the number of rows, and a sample will do.
    """
    n_classes = len(regression.code)
    training, validation = _split_for_trial(regression.rows, n_classes)
    if len(validation.y) < _MIN_VALIDATION_WORDS:
        return _WEAK_RIDGE, None
    trial = WordRegression(training, regression.code, part_of=regression)
    n_words = np.bincount(training.y, minlength=n_classes)[regression.class_sizes > 0]
    is_representative = n_words.all() and n_words.mean() >= _MIN_WORDS_PER_CLASS_FOR_START
    gives_start = regression.is_large and is_representative
    max_iter = _ROUGH_TRIAL_STEPS if gives_start else _TRIAL_STEPS

    best_ridge = _WEAK_RIDGE
    models = {_WEAK_RIDGE: trial.solve(_WEAK_RIDGE, around_code=False, max_iter=max_iter)}
    weak_scores = _log_likelihoods(models[_WEAK_RIDGE], validation)
    best_scores = weak_scores
    for ridge in _STRONG_RIDGES:
        models[ridge] = trial.solve(ridge, around_code=True, max_iter=max_iter)
        scores = _log_likelihoods(models[ridge], validation)
        if scores.sum() <= best_scores.sum():
            break
        best_ridge = ridge
        best_scores = scores

    gains = best_scores - weak_scores
    standard_error = np.linalg.norm(gains)  # of their sum, if the true gain is zero
    if gains.sum() <= _MIN_STANDARD_ERRORS * standard_error:
        best_ridge = _WEAK_RIDGE
    return best_ridge, models[best_ridge] if gives_start else None


def _log_likelihoods(model: LinearModel, rows: LabelledWords) -> np.ndarray:
    """Return each row's weight times the logarithm of its true class's probability."""
    likelihoods = np.empty(len(rows.y))
    for batch in batches(len(rows.y), len(model.coef)):
        probabilities = model.probabilities(rows.words[batch])
        likelihoods[batch] = probabilities[np.arange(len(probabilities)), rows.y[batch]]
    return rows.weights * np.log(likelihoods + MIN_PROBABILITY)


def _split_for_trial(rows: LabelledWords, n_classes: int) -> tuple[LabelledWords, LabelledWords]:
    """Split a sample of the distinct words into a part for training and one for validation.

    Copies of a row are merged, so that none is in both parts. The order of the rows has no effect.
    """
    words, y, weights = rows
    weighted_rows = np.flatnonzero(weights)
    keys = (first_duplicate(words) * n_classes + y)[weighted_rows]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    distinct = weighted_rows[first]
    merged_weights = np.zeros(len(y))
    merged_weights[distinct] = np.bincount(inverse, weights=weights[weighted_rows])

    # Sort by class, and within it along a fixed random direction. Any stride is then stratified.
    projections = words @ np.random.default_rng(0).normal(size=words.shape[1])
    ordered = distinct[np.lexsort((projections[distinct], y[distinct]))]
    max_words = max(_MAX_TRIAL_WORDS, _TRIAL_WORDS_PER_CLASS * n_classes)
    sample = ordered[evenly_spaced(len(ordered), max_words)]

    held_out = slice(_VALIDATION_STRIDE - 1, None, _VALIDATION_STRIDE)
    training = np.delete(sample, held_out)
    validation = sample[held_out]
    validation = validation[np.isin(y[validation], y[training])]
    merged = LabelledWords(words, y, merged_weights)
    return merged.take(training), merged.take(validation)
