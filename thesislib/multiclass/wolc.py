"""WOLC-ECOC and LC-ECOC (Algorithm 1 of Zhang and Wu)."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from thesislib._inputs import check_table, row_weights
from thesislib._parameters import check_count, check_flag, check_fraction, refuse_if_set
from thesislib._sharing import shared
from thesislib.codes._names import build_code
from thesislib.decoders import PerformanceDecoder
from thesislib.decoders.base import class_sums, settle_ties
from thesislib.decoders.distance import distances
from thesislib.decoders.optimized import checked_program, warn_of_collapse
from thesislib.decoders.weighted import FixedWeightDecoder
from thesislib.learners import ClusteredLayer, StumpAdaBoost, fit_columns
from thesislib.learners.base import Columns
from thesislib.learners.clustered import clustering_features
from thesislib.multiclass.base import CodedClassifier
from thesislib.multiclass.growth import RoundResult, Stopping, grow


@shared
def _weigh_columns(
    words: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    code: np.ndarray,
    margin: float,
    C: float | None,
    optimize: bool,
    start: np.ndarray | None,
) -> tuple[RoundResult, float]:
    """One round's result and margin. Until the first clustered layer, no seed changes them."""
    program = checked_program(words, y, weights, code, "linear", margin, C)
    if optimize:
        found, margin = program.solve(start)
    else:
        found = PerformanceDecoder().fit(words, y, code, sample_weight=weights).weights_
    confusion = class_sums(program.hinges(found, margin), y, np.ones(len(y)), len(code))
    return RoundResult(found, program.risk(found, margin), confusion), margin


class WOLCClassifier(CodedClassifier):
    """Grow a code where it is weakest, with optimal decoding weights after every step.

    Each round adds a column for the two classes with the largest hinge loss between them. If that
    pair has a column already, the new one is a :class:`~thesislib.learners.ClusteredLayer`. The old
    weights stay feasible, so the risk never rises. The model is the last round that succeeded.

    Parameters
    ----------
    estimator : binary classifier, optional
        ``StumpAdaBoost()`` by default.
    code : str, code object or array, default="one-vs-all"
        The starting code.
    margin : float, default=0.1
        As for :class:`~thesislib.decoders.OptimizedDecoder`.
    C : float, optional
        Give it for the paper's Eq. 3 as published, which optimises the margin too.
    optimize_weights : bool, default=True
        False gives LC-ECOC, which decodes with loss weights. Its risk has the fixed margin.
    clustering : bool, default=True
        Whether a repeated pair gets a layer. That needs numeric features with no gaps; of a data
        frame it uses the numeric columns.
    min_drop : float, default=0.01
        The share by which a round must cut the risk to succeed.
    patience : int, default=3
        The paper's Z: failed rounds in a row that end the growth.
    max_rounds : int, default=50
    calibrate : bool, default=True
        As for :class:`ECOCClassifier`. The further fits keep the code and its weights.
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        As for :class:`ECOCClassifier`. There is no ``class_weight``, since boosting undoes it.
    n_jobs : int, optional
        Columns of the starting code that are trained at once.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_, weights_ : ndarray of shape (n_classes, n_columns)
    estimators_ : list of n_columns fitted binary classifiers
        Each predicts 1 for its column's positive side, and 0 for the other.
    risk_history_ : ndarray
        The risk at the start and after every round, the failed last ones included.

    References
    ----------
    Zhang and Wu (2013), "Weight optimization and layered clustering-based ECOC", ICASSP, Algorithm
    1.

    Examples
    --------
    >>> from thesislib import WOLCClassifier
    >>> from thesislib.datasets import load_uci
    >>> data = load_uci("vehicle")
    >>> model = WOLCClassifier(random_state=0).fit(data.X, data.y)
    >>> bool(model.code_matrix_.shape[1] > 4 and model.risk_history_[-1] < model.risk_history_[0])
    True
    """

    default_learner = StumpAdaBoost
    # Pickles from 3d2f944 and before lack it.
    calibrate = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        code: Any = "one-vs-all",
        margin: float = 0.1,
        C: float | None = None,
        optimize_weights: bool = True,
        clustering: bool = True,
        min_drop: float = 0.01,
        patience: int = 3,
        max_rounds: int = 50,
        calibrate: bool = True,
        cost: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the starting code and grow it. ``sample_weight`` reaches the learners and the risk."""
        check_fraction("min_drop", self.min_drop, closed=True)
        check_count("patience", self.patience)
        check_count("max_rounds", self.max_rounds, 0)
        check_flag("calibrate", self.calibrate)
        if not self.optimize_weights:
            refuse_if_set(self, "C", "optimize_weights=True")
        if self.C is not None:
            refuse_if_set(self, "margin", "C=None")
        X, classes, y, given = self._check_training_rows(X, y, sample_weight)
        if self.clustering:
            clustering_features(X)
        learner, rng = self._learner(), check_random_state(self.random_state)
        weights, C = row_weights(given, len(y)), self.C
        margins = []
        learners = []

        def train(code: np.ndarray, stubborn: bool) -> tuple[Columns, np.ndarray]:
            layer = ClusteredLayer(learner, random_state=rng.randint(2**31 - 1))
            chosen = layer if stubborn and self.clustering else learner
            learners.append((chosen, code))
            columns = fit_columns(chosen, X, y, code, sample_weight=given, n_jobs=self.n_jobs)
            return columns, columns.training_words(X)

        def evaluate_round(
            code: np.ndarray, words: np.ndarray, previous: RoundResult | None
        ) -> RoundResult:
            start = None if previous is None else np.pad(previous.weights, ((0, 0), (0, 1)))
            result, margin = _weigh_columns(
                words, y, weights, code, self.margin, C, self.optimize_weights, start
            )
            margins.append(margin)
            return result

        stopping = Stopping(self.min_drop, self.patience, self.max_rounds, -np.inf if C else 1e-9)
        self._stages, kept = grow(
            build_code(self.code, X, y, self.random_state), train, evaluate_round, stopping
        )
        warn_of_collapse(margins[kept], C)
        code, columns, result = self._stages[kept]
        decoder = FixedWeightDecoder(result.weights, "linear")
        words = self._fit_decoder(classes, code, columns, decoder, X, y, given)
        if self.calibrate:
            self._calibrate(self._cross_fitting(X, words, y, given), X, given, learners[: kept + 1])
        self.weights_ = result.weights
        self.risk_history_ = np.array([stage.result.risk for stage in self._stages])
        return self

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the labels that each stage of ``risk_history_`` predicts, with no ``cost``."""
        check_is_fitted(self)
        words = self._stages[-1].columns.words(check_table(self, X, reset=False))
        for code, _, result in self._stages:
            apart = distances(words[:, : code.shape[1]], code, "linear", result.weights)
            yield self.classes_[settle_ties(-apart).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan &= not self.clustering
        return tags
