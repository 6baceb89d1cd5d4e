"""WOLC-ECOC, or weight optimisation and layered clustering, and LC-ECOC (Zhang and Wu, 2013).

The loop of their Algorithm 1 is in :mod:`thesislib.multiclass.growth`. This module supplies step 2,
which weights the columns, and steps 4 to 8, which train a new one. A row's *word* is the vector of
the columns' outputs for it. A pair of classes is *stubborn* if it has a column already.
:class:`WOLCClassifier` explains the *margin* and the *risk*.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from thesislib._internal.arrays import class_sums
from thesislib._internal.parameters import (
    check_count,
    check_flag,
    check_fraction,
    draw_seed,
    refuse_if_set,
)
from thesislib._internal.sharing import shared
from thesislib._internal.typing import Classifier, Seed, Table, TableLike
from thesislib._internal.validation import row_weights
from thesislib.codes._names import build_code
from thesislib.codes.base import Code
from thesislib.decoders import PerformanceDecoder
from thesislib.decoders.base import settle_ties
from thesislib.decoders.distance import distances
from thesislib.decoders.optimized import checked_program, warn_of_collapse
from thesislib.decoders.weighted import FixedWeightDecoder
from thesislib.learners import ClusteredLayer, StumpAdaBoost, fit_columns
from thesislib.learners.base import Columns
from thesislib.learners.clustered import clustering_features
from thesislib.multiclass.base import CodedClassifier, CodePart
from thesislib.multiclass.costs import Cost
from thesislib.multiclass.growth import RoundResult, Stopping, grow

# The loss in the paper's Eq. 2.
_LOSS = "linear"
# Under a fixed margin, a risk this low is 0 up to rounding, and no column can lower it.
_ZERO_RISK = 1e-9


# Until the first clustered layer, the rounds are the same under any seed, so repeats share them.
@shared
def _weigh_columns(
    code: np.ndarray,
    words: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    margin: float,
    C: float | None,
    optimize: bool,
    previous_weights: np.ndarray | None,
) -> tuple[RoundResult, float]:
    """Step 2: find the decoding weights. Return the result and the margin, which Eq. 3 may move.

    ``weights`` are the rows'. ``previous_weights`` are the last round's decoding weights, or None for
    the starting code.
    """
    program = checked_program(words, y, weights, code, _LOSS, margin, C)
    if not optimize:
        # LC-ECOC has no step 2, and weights each column by its training accuracy.
        decoding_weights = PerformanceDecoder().fit(words, y, code, sample_weight=weights).weights_
    elif previous_weights is None:
        decoding_weights, margin = program.solve()
    else:
        # With a weight of 0 for the new column, the risk is that of the last round.
        start = np.column_stack([previous_weights, np.zeros(len(code))])
        decoding_weights, margin = program.solve(start)
    # The hinge losses carry the rows' weights already.
    hinge_losses = program.hinges(decoding_weights, margin)
    confusion = class_sums(hinge_losses, y, np.ones(len(y)), len(code))
    risk = program.risk(decoding_weights, margin)
    return RoundResult(decoding_weights, risk, confusion), margin


class WOLCClassifier(CodedClassifier):
    """Grow a code where it is weakest, with optimal decoding weights after every step.

    A code is a matrix with a row for each class, whose columns are binary problems; see
    :class:`ECOCClassifier`. A row of X goes to the nearest class, by a distance with a weight for
    each class and column (Eq. 2 of the paper). It has a *hinge loss* for each wrong class that is
    not farther than the right one by ``margin``. The *risk* is the mean of the rows' summed losses.

    Each round follows the paper's Algorithm 1:

    - Step 2 finds the weights with the least risk, by a linear program (Eq. 3).
    - Step 3 picks the two classes with the largest hinge loss between them.
    - Steps 4 to 9 add a column for that pair. If it has one already, the new classifier is a
      :class:`~thesislib.learners.ClusteredLayer`, which trains the learner in each of two clusters.
    - Step 10 stops after ``patience`` failed rounds in a row.

    The old weights stay feasible, so the risk never rises. The model is the last round that
    succeeded.

    Parameters
    ----------
    estimator : binary classifier, optional
        The learner of each column. ``StumpAdaBoost()`` by default.
    code : str, code object or array, default="one-vs-all"
        The starting code.
    margin : float, default=0.1
        The margin of the hinge loss, as for :class:`~thesislib.decoders.OptimizedDecoder`.
    C : float, optional
        Give it for the paper's Eq. 3 as published, which optimises the margin too. The risk is then
        C times the mean loss, less the margin.
    optimize_weights : bool, default=True
        False gives LC-ECOC, which weights the columns by their training accuracy. Its risk has the
        fixed margin, and may rise.
    clustering : bool, default=True
        Whether a repeated pair gets a clustered layer. That needs numeric features with no missing
        values. Of a data frame, it uses the numeric columns.
    min_drop : float, default=0.01
        A round succeeds if its risk is lower by this share than that of the last success.
    patience : int, default=3
        The number of failed rounds in a row that end the growth: the paper's Z.
    max_rounds : int, default=50
        The most columns that are added.
    calibrate : bool, default=True
        Whether to scale the probabilities by held-out rows, in five more fits of the same code.
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        The cost of predicting class j for class i, at [i, j]. Boosting would undo a class weight.
    n_jobs : int, optional
        The number of columns of the starting code that are trained at once.
    random_state : int, RandomState or None
        Seeds the clusters, the starting code and the learner.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    code_matrix_, weights_ : ndarray of shape (n_classes, n_columns)
        The starting code followed by the added columns, and the decoding weights.
    estimators_ : list of n_columns fitted binary classifiers
        Each predicts 1 for its column's positive side, and 0 for the other.
    risk_history_ : ndarray
        The risk at the start and after every round, the failed last ones included.

    Notes
    -----
    The paper does not say how confusion is measured, how many clusters a layer has, or how far the
    risk must fall. Those are our choices, and so are ``max_rounds`` and dropping the columns of the
    failed last rounds. The margin is fixed by default, because Eq. 3 can drive it to 0, where tied
    classes cost nothing.

    The code may have 5,000 non-zero entries, which is 70 classes for one-vs-all. The optimal weights
    are not unique, so predictions can change with the version of SciPy. With a precomputed kernel,
    the clustering takes the kernel's rows for features.

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP,
    Algorithm 1.

    Examples
    --------
    >>> from thesislib import WOLCClassifier
    >>> from thesislib.datasets import load_uci
    >>> data = load_uci("vehicle")
    >>> model = WOLCClassifier(random_state=0).fit(data.X, data.y)
    >>> n_classes, n_columns = model.code_matrix_.shape
    >>> n_columns > n_classes
    True
    >>> bool(model.risk_history_[-1] < model.risk_history_[0])
    True
    """

    default_learner = StumpAdaBoost
    # Pickles of the release at commit 3d2f944 and before lack this attribute.
    calibrate = True

    def __init__(
        self,
        estimator: Classifier | None = None,
        *,
        code: str | Code | ArrayLike = "one-vs-all",
        margin: float = 0.1,
        C: float | None = None,
        optimize_weights: bool = True,
        clustering: bool = True,
        min_drop: float = 0.01,
        patience: int = 3,
        max_rounds: int = 50,
        calibrate: bool = True,
        cost: Cost = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.margin = margin
        self.C = C
        self.optimize_weights = optimize_weights
        self.clustering = clustering
        self.min_drop = min_drop
        self.patience = patience
        self.max_rounds = max_rounds
        self.calibrate = calibrate
        self.cost = cost
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_fraction("min_drop", self.min_drop, closed=True)
        check_count("patience", self.patience)
        check_count("max_rounds", self.max_rounds, minimum=0)
        check_flag("calibrate", self.calibrate)
        if not self.optimize_weights:
            refuse_if_set(self, "C", needs="optimize_weights=True")
        if self.C is not None:
            refuse_if_set(self, "margin", needs="C=None")

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the starting code and grow it. ``sample_weight`` reaches the learners and the risk."""
        self._check_parameters()
        X, classes, y, weights = self._check_training_rows(X, y, sample_weight)
        if self.clustering:
            # Refuse features that cannot be clustered, whether or not a pair turns out stubborn.
            clustering_features(X)

        parts, margin = self._grow(X, y, weights)
        warn_of_collapse(margin, self.C)
        # The first part is the starting code, and each round has added one more.
        code, columns, result = self._stages[len(parts) - 1]
        decoder = FixedWeightDecoder(result.weights, loss=_LOSS)
        words = self._fit_decoder(classes, code, columns, decoder, X, y, weights)
        if self.calibrate:
            folds = self._cross_fitting(X, words, y, weights)
            self._calibrate(folds, X, weights, parts)
        self.weights_ = result.weights
        self.risk_history_ = np.array([stage.result.risk for stage in self._stages])
        return self

    def _grow(
        self, X: Table, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[list[CodePart], float]:
        """Run Algorithm 1 and set ``_stages``. Return the parts and margin of the last success."""
        base_learner = self._learner()
        rng = check_random_state(self.random_state)
        # One entry for each stage: the columns that it adds, with their learner, and its margin.
        parts = []
        margins = []

        def train(code: np.ndarray, *, is_stubborn: bool) -> tuple[Columns, np.ndarray]:
            # Every stage draws a seed, so that a layer's seed depends on its round alone.
            seed = draw_seed(rng)
            if is_stubborn and self.clustering:
                learner = ClusteredLayer(base_learner, random_state=seed)  # step 7
            else:
                learner = base_learner  # step 5
            parts.append(CodePart(code, learner))
            columns = fit_columns(learner, X, y, code, sample_weight=weights, n_jobs=self.n_jobs)
            return columns, columns.training_words(X)

        def evaluate(
            code: np.ndarray, words: np.ndarray, previous: RoundResult | None
        ) -> RoundResult:
            result, margin = _weigh_columns(
                code,
                words,
                y,
                row_weights(weights, len(y)),
                margin=self.margin,
                C=self.C,
                optimize=self.optimize_weights,
                previous_weights=None if previous is None else previous.weights,
            )
            margins.append(margin)
            return result

        # Eq. 3 subtracts the margin from the risk, which can therefore fall below 0.
        target_risk = _ZERO_RISK if self.C is None else -np.inf
        stopping = Stopping(
            min_drop=self.min_drop,
            patience=self.patience,
            max_rounds=self.max_rounds,
            target_risk=target_risk,
        )
        starting_code = build_code(self.code, X, y, self.random_state)
        self._stages, last_success = grow(starting_code, train, evaluate, stopping)
        return parts[: last_success + 1], margins[last_success]

    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
        """Yield the labels that each stage of ``risk_history_`` predicts, with no ``cost``."""
        check_is_fitted(self)
        # Each stage's columns are the first ones of the last stage.
        words = self._stages[-1].columns.words(self._check_queries(X))
        for stage in self._stages:
            stage_words = words[:, : stage.code.shape[1]]
            scores = -distances(stage_words, stage.code, _LOSS, stage.result.weights)
            yield self.classes_[settle_ties(scores).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.clustering:
            tags.input_tags.allow_nan = False
        return tags
