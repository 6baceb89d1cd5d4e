"""ECOC-ONE, or optimising node embedding (Pujol, Escalera and Radeva, 2008).

The loop is in :mod:`thesislib.multiclass.growth`. This module supplies the columns' weights and the
error. A row's *word* is the vector of the columns' outputs for it, and its *share* is how much it
counts in an error. The shares sum to 1.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from thesislib._internal.arrays import class_sums, take_rows
from thesislib._internal.parameters import check_count, check_flag, check_fraction
from thesislib._internal.typing import Classifier, Seed, Table, TableLike
from thesislib._internal.validation import row_weights
from thesislib.codes._names import build_code
from thesislib.codes.base import Code
from thesislib.decoders.base import positive_bits
from thesislib.decoders.weighted import FixedWeightDecoder
from thesislib.learners import StumpAdaBoost, fit_columns
from thesislib.learners.base import Columns
from thesislib.learners.columns import fit_columns_on
from thesislib.multiclass.base import CodedClassifier, CodePart
from thesislib.multiclass.costs import Cost
from thesislib.multiclass.growth import RoundResult, Stage, Stopping, grow

# A lower error counts as this, so that a perfect column has a finite weight.
_MIN_ERROR = 1e-3
# A higher error counts as this, so that a column no better than chance has a weight of 0.
_MAX_ERROR = 0.5


def _validation_mask(y: np.ndarray, size: float, rng: np.random.RandomState) -> np.ndarray:
    """Mark the fraction ``size`` of each class, rounded down so that the class keeps a training row."""
    is_validation = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        n_validation = int(size * len(rows))
        is_validation[rows[:n_validation]] = True
    return is_validation


def _row_shares(weights: np.ndarray, is_validation: np.ndarray) -> np.ndarray:
    """Scale the weights, so that the training rows and the validation rows count equally."""
    part_of_row = is_validation.astype(int)
    # The floor avoids 0 / 0 if all the training rows, or all the validation rows, have no weight.
    part_totals = np.maximum(np.bincount(part_of_row, weights=weights), 1e-300)
    shares = weights / part_totals[part_of_row]
    return shares / shares.sum()


def column_weights(
    code: np.ndarray, words: np.ndarray, y: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Weight each column by ½ ln((1 - e) / e), as AdaBoost weights a classifier with the error e.

    A column's error is measured on the rows of the classes that it does not leave out.
    """
    signs = code[y]
    is_involved = signs != 0
    is_wrong = is_involved & (positive_bits(words) != (signs > 0))
    # The floor avoids 0 / 0 for a column whose rows have no weight.
    errors = shares @ is_wrong / np.maximum(shares @ is_involved, 1e-300)
    errors = np.clip(errors, _MIN_ERROR, _MAX_ERROR)
    return np.log((1 - errors) / errors) / 2


class ECOCOneClassifier(CodedClassifier):
    """Grow a code by one column at a time, for the two classes that are confused most.

    A code is a matrix with a row for each class, whose columns are binary problems; see
    :class:`ECOCClassifier`. While it grows, a part of the rows is held out for validation. Errors and
    confusions count the training part and the validation part equally. A column with the error e
    gets the weight ½ ln((1 - e) / e), and rows are decoded by weighted square loss.

    Growth ends when the error rises or is small. The chosen columns are then trained on all rows.

    Parameters
    ----------
    estimator : binary classifier, optional
        The learner of each column. ``StumpAdaBoost()`` by default.
    code : str, code object or array, default="one-vs-all"
        The starting code.
    max_rounds : int, default=5
        The most columns that are added.
    validation_size : float, default=0.15
        The fraction of each class that is held out while the code grows.
    tol : float, default=0.01
        Growth ends once the error is this low.
    calibrate : bool, default=True
        Whether to scale the probabilities by held-out rows, in five more fits of the same code.
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        The cost of predicting class j for class i, at [i, j]. Boosting would undo a class weight.
    n_jobs : int, optional
        The number of columns trained at once, for a learner other than the built-in ones.
    random_state : int, RandomState or None
        Seeds the choice of validation rows, the starting code and the learner.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
        The starting code, followed by the added columns.
    estimators_ : list of n_columns fitted binary classifiers
        Each predicts 1 for its column's positive side, and 0 for the other.
    error_history_ : ndarray
        The error at the start and after every round, a failed last one included.

    Notes
    -----
    We rebuilt the method without its paper, so details may differ. A pair that comes up again
    repeats its column, which doubles its weight. :class:`WOLCClassifier` gives such a pair a
    different classifier instead.

    References
    ----------
    Pujol, Escalera and Radeva (2008), "An incremental node embedding technique for error correcting
    output codes", Pattern Recognition.

    Examples
    --------
    Opels and Saabs look alike, so the first column after the four of one-vs-all is for them.

    >>> from thesislib import ECOCOneClassifier
    >>> from thesislib.datasets import load_uci
    >>> data = load_uci("vehicle")
    >>> model = ECOCOneClassifier(random_state=0).fit(data.X, data.y)
    >>> first_added = model.code_matrix_[:, 4]
    >>> [name for name, sign in zip(data.class_names, first_added) if sign != 0]
    ['opel', 'saab']
    """

    default_learner = StumpAdaBoost
    # Pickles of the release at commit 3d2f944 and before lack this attribute.
    calibrate = True

    def __init__(
        self,
        estimator: Classifier | None = None,
        *,
        code: str | Code | ArrayLike = "one-vs-all",
        max_rounds: int = 5,
        validation_size: float = 0.15,
        tol: float = 0.01,
        calibrate: bool = True,
        cost: Cost = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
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

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the code and train it. ``sample_weight`` reaches the learners and the errors."""
        check_count("max_rounds", self.max_rounds, minimum=0)
        check_fraction("validation_size", self.validation_size)
        check_fraction("tol", self.tol, closed=True)
        check_flag("calibrate", self.calibrate)
        X, classes, y, weights = self._check_training_rows(X, y, sample_weight)
        learner = self._learner()

        stages, last_success = self._grow(learner, X, y, weights)
        code = stages[last_success].code
        columns = fit_columns(learner, X, y, code, sample_weight=weights, n_jobs=self.n_jobs)
        decoder = FixedWeightDecoder(stages[last_success].result.weights)
        words = self._fit_decoder(classes, code, columns, decoder, X, y, weights)
        if self.calibrate:
            folds = self._cross_fitting(X, words, y, weights)
            self._calibrate(folds, X, weights, [CodePart(code, learner)])
        self.error_history_ = np.array([stage.result.risk for stage in stages])
        return self

    def _grow(
        self, learner: Classifier, X: Table, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[list[Stage], int]:
        """Return what ``grow`` does, for columns that are trained without the validation rows."""
        rng = check_random_state(self.random_state)
        is_validation = _validation_mask(y, self.validation_size, rng)
        training_rows = np.flatnonzero(~is_validation)
        shares = _row_shares(row_weights(weights, len(y)), is_validation)

        def train(code: np.ndarray, *, is_stubborn: bool) -> tuple[Columns, np.ndarray]:
            columns = fit_columns_on(
                training_rows, learner, X, y, code, sample_weight=weights, n_jobs=self.n_jobs
            )
            return columns, columns.words(X)

        def evaluate(code: np.ndarray, words: np.ndarray, _: RoundResult | None) -> RoundResult:
            decoder = FixedWeightDecoder(column_weights(code, words, y, shares))
            predicted = decoder.fit(words, y, code).predict(words)
            error = float(shares @ (predicted != y))
            is_predicted = predicted[:, None] == np.arange(len(code))
            confusion = class_sums(is_predicted, y, shares, len(code))
            return RoundResult(decoder.weights_, error, confusion)

        starting_code = build_code(
            self.code, take_rows(X, training_rows), y[training_rows], self.random_state
        )
        stopping = Stopping(
            min_drop=0, patience=1, max_rounds=self.max_rounds, target_risk=self.tol
        )
        return grow(starting_code, train, evaluate, stopping)
