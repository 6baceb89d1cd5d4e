"""ECOC-ONE (Pujol, Escalera and Radeva, 2008)."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from thesislib._inputs import row_weights
from thesislib._parameters import check_count, check_flag, check_fraction
from thesislib._unstable import take_rows
from thesislib.codes._names import build_code
from thesislib.decoders.base import class_sums, positive_bits
from thesislib.decoders.weighted import FixedWeightDecoder
from thesislib.learners import StumpAdaBoost, fit_columns
from thesislib.learners.base import Columns
from thesislib.learners.columns import fit_columns_on
from thesislib.multiclass.base import CodedClassifier
from thesislib.multiclass.growth import RoundResult, Stopping, grow

_LEAST_ERROR = 1e-3


def _held_out(y: np.ndarray, share: float, rng: np.random.RandomState) -> np.ndarray:
    """Mark that share of each class, rounded down, so that every class keeps a training row."""
    marked = np.zeros(len(y), dtype=bool)
    for k in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == k))
        marked[rows[: int(share * len(rows))]] = True
    return marked


def column_weights(
    code: np.ndarray, words: np.ndarray, y: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Weight each column by ½ ln((1 - e) / e), for its error e on the rows that it involves."""
    involved = code[y] != 0
    wrong = involved & (positive_bits(words) != (code[y] > 0))
    errors = np.clip(shares @ wrong / np.maximum(shares @ involved, 1e-300), _LEAST_ERROR, 0.5)
    return np.log((1 - errors) / errors) / 2


class ECOCOneClassifier(CodedClassifier):
    """Grow a code by one column at a time, for the two classes that are confused most.

    Errors and confusions count the training part and a validation part equally. Growth ends when
    the error rises or is small. A pair that comes up again repeats its column, which doubles its
    weight. The chosen columns are then trained on all rows, and decoded by weighted square loss.
    We rebuilt the method without its paper.

    Parameters
    ----------
    estimator : binary classifier, optional
        ``StumpAdaBoost()`` by default.
    code : str, code object or array, default="one-vs-all"
        The starting code.
    max_rounds : int, default=5
    validation_size : float, default=0.15
    tol : float, default=0.01
        The error that counts as small.
    calibrate : bool, default=True
        As for :class:`ECOCClassifier`. The further fits keep the code and its weights.
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        As for :class:`ECOCClassifier`. There is no ``class_weight``, since boosting undoes it.
    n_jobs : int, optional
        Columns trained at once, for a learner other than the built-in ones.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
    estimators_ : list of n_columns fitted binary classifiers
        Each predicts 1 for its column's positive side, and 0 for the other.
    error_history_ : ndarray
        The blended error at the start and after every round, a failed last one included.

    References
    ----------
    Pujol, Escalera and Radeva (2008), "An incremental node embedding technique for error correcting
    output codes", Pattern Recognition.
    """

    default_learner = StumpAdaBoost
    # Pickles from 3d2f944 and before lack it.
    calibrate = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        code: Any = "one-vs-all",
        max_rounds: int = 5,
        validation_size: float = 0.15,
        tol: float = 0.01,
        calibrate: bool = True,
        cost: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.max_rounds = max_rounds
        self.validation_size = validation_size
        self.tol = tol
        self.calibrate = calibrate
        self.cost = cost
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the code and train it. ``sample_weight`` reaches the learners and the errors."""
        check_count("max_rounds", self.max_rounds, 0)
        check_fraction("validation_size", self.validation_size)
        check_fraction("tol", self.tol, closed=True)
        check_flag("calibrate", self.calibrate)
        X, classes, y, given = self._check_training_rows(X, y, sample_weight)
        learner = self._learner()
        held_out = _held_out(y, self.validation_size, check_random_state(self.random_state))
        weights = row_weights(given, len(y))
        shares = weights / np.maximum(np.bincount(held_out, weights), 1e-300)[held_out * 1]
        shares /= shares.sum()
        rows = np.flatnonzero(~held_out)

        def train(code: np.ndarray, stubborn: bool) -> tuple[Columns, np.ndarray]:
            columns = fit_columns_on(
                rows, learner, X, y, code, sample_weight=given, n_jobs=self.n_jobs
            )
            return columns, columns.words(X)

        def evaluate_round(
            code: np.ndarray, words: np.ndarray, previous: RoundResult | None
        ) -> RoundResult:
            decoder = FixedWeightDecoder(column_weights(code, words, y, shares)).fit(words, y, code)
            predicted = decoder.predict(words)
            confusion = class_sums(predicted[:, None] == np.arange(len(code)), y, shares, len(code))
            return RoundResult(decoder.weights_, float(shares @ (predicted != y)), confusion)

        start = build_code(self.code, take_rows(X, rows), y[rows], self.random_state)
        stages, kept = grow(start, train, evaluate_round, Stopping(0, 1, self.max_rounds, self.tol))
        code, _, result = stages[kept]
        columns = fit_columns(learner, X, y, code, sample_weight=given, n_jobs=self.n_jobs)
        decoder = FixedWeightDecoder(result.weights)
        words = self._fit_decoder(classes, code, columns, decoder, X, y, given)
        if self.calibrate:
            self._calibrate(self._cross_fitting(X, words, y, given), X, given, [(learner, code)])
        self.error_history_ = np.array([stage.result.risk for stage in stages])
        return self
