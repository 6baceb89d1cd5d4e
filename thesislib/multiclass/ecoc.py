"""Multiclass classification with any code, binary learner and decoder (section 2.3 of the thesis).

A row's *word* is the vector of the binary classifiers' outputs for it. A *decoder by distance*
picks the class whose row of the code is nearest to the word.
"""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags

from thesislib._internal.arrays import class_sums, take_rows
from thesislib._internal.parameters import check_flag
from thesislib._internal.typing import Classifier, Seed, Table, TableLike
from thesislib._internal.validation import numeric_table, row_weights
from thesislib.codes import DiscriminantCode, SpectralCode
from thesislib.codes._names import CODES, build_code, is_auto
from thesislib.codes.automatic import MAX_CLASSES_FOR_PAIRS, pairs_and_singles
from thesislib.codes.base import Code
from thesislib.decoders import BlendedDecoder, GraphDecoder, InstanceDecoder
from thesislib.decoders._names import DECODERS, make_decoder
from thesislib.decoders.base import Decoder, learns_from_rows
from thesislib.learners.automatic import AutoRidgeLogistic
from thesislib.learners.columns import fit_columns
from thesislib.multiclass.base import CodedClassifier, CodePart
from thesislib.multiclass.costs import ClassWeight, Cost
from thesislib.multiclass.left_out import estimated_factor

# With many classes, the default code is random. If that costs more accuracy than this, the *fallback*
# replaces it: a column for each pair of classes, and one for each class.
_MAX_ACCURACY_LOST = 0.02
# That loss is measured on this many training rows.
_MAX_CHECKED_ROWS = 5000
# The fallback is not used past this many classes, where it has 8,256 columns.
_MAX_CLASSES_FOR_FALLBACK = 128
# A decoder that learns needs the words of all training rows at once. The fallback is not used if they
# would hold more numbers than this, which take 512 MiB.
_MAX_WORD_CELLS = 2**26


def _pairs_are_affordable(decoder: Decoder, n_samples: int, n_classes: int) -> bool:
    """Whether the fallback code, one-vs-one beside one-vs-all, stays within the limits above."""
    n_columns = n_classes * (n_classes + 1) // 2
    if learns_from_rows(decoder) and n_samples * n_columns > _MAX_WORD_CELLS:
        return False
    return n_classes <= _MAX_CLASSES_FOR_FALLBACK


class ECOCClassifier(CodedClassifier):
    """Train one binary classifier per column of a code, and decode their outputs.

    An error-correcting output code (ECOC) is a matrix with a row for each class. Each column is a
    binary problem: the classes marked +1 against those marked -1, without those marked 0. The
    columns' outputs for a row of X are its *code word*, from which the decoder picks the class. The
    simplest decoder takes the nearest row of the code, so a few wrong columns are outvoted.

    With no arguments the columns are logistic regressions. That is faster than
    :class:`KernelECOCClassifier` and less accurate, and takes the same tables.

    Parameters
    ----------
    estimator : binary classifier, optional
        By default, ``RidgeLogistic()`` after a :class:`~thesislib.learners.TableEncoder`, with a
        stronger penalty on rare counts. A learner's ``predict_proba`` is used if it has one.
        Otherwise ``decision_function`` is read as log-odds, and a bare ``predict`` as certainty.
    code : str, code object or array of shape (n_classes, n_columns), default="auto"
        "one-vs-all", "one-vs-one", "exhaustive", "minimal", "balanced", "random", "dense",
        "sparse", "discriminant" or "spectral". An array has its rows in sorted order of the labels
        and holds -1, 0 and +1, or only 0 and 1 as in the thesis. "auto" is one-vs-one beside
        one-vs-all for up to 32 classes, and a dense random code above that; see the notes.
    decoder : str or decoder object, default="auto"
        "hamming", "loss", "instance", "performance", "separability", "fractional",
        "graph-single", "graph-complete", "graph-average", "graph-centroid", "optimized",
        "condensed", "soft-instance" or "stacked". "auto" mixes the last two.
    calibrate : bool or "auto", default="auto"
        Whether to scale the probabilities, so that the mean top probability equals the accuracy on
        rows that the columns have not seen. That can take five more fits. It changes no predicted
        label unless ``cost`` is given. The default learner needs no further fit unless it overfits.
        "auto" is True under the default decoder, and False under the others.
    class_weight : dict or "balanced", optional
        A weight for the rows of each label, which multiplies ``sample_weight``. "balanced" gives
        all classes the same total. It moves the probabilities too.
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        ``cost[i, j]`` is the cost of predicting class j for a row of class i. ``predict`` then
        gives the class of least expected cost, and ``decision_function`` minus those costs. The
        probabilities stay as they are. An array follows the sorted labels. A pandas DataFrame is
        read by its own labels, so it also serves a fold that lacks a class.
    n_jobs : int, optional
        The number of columns trained at once. The results are the same for any number.
    random_state : int, RandomState or None
        Seeds the code, the decoder and the learner, where their own seed is None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
        The code, with its rows in the order of ``classes_``.
    estimators_ : list of n_columns fitted binary classifiers
        Each predicts 1 for its column's positive side, and 0 for the other.
    decoder_ : decoder object
        The fitted decoder.

    Notes
    -----
    A weak learner cannot separate random groups of classes, and a decoder by distance then misreads
    even the training rows. In that case ``code="auto"`` falls back on one-vs-one beside one-vs-all.
    Past 128 classes, or 67 million rows times columns for a decoder that learns weights, the random
    code stays, with a warning.

    Use ``cost`` if you know what mistakes cost, want true probabilities, or have a learner that
    takes no weights. Use ``class_weight`` if a class is so rare that the columns hardly learn it.
    With both, a class is favoured twice. A ``class_weight`` by label on the learner is refused,
    because a learner sees only the two sides of a column.

    Training holds the rows' code words, at 8 bytes a column.

    References
    ----------
    Dietterich and Bakiri (1995), "Solving multiclass learning problems via error-correcting output
    codes", JAIR.

    Allwein, Schapire and Singer (2000), "Reducing multiclass to binary: a unifying approach for
    margin classifiers", JMLR.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import ECOCClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ECOCClassifier(code="exhaustive", decoder="instance").fit(X, y)
    >>> model.code_matrix_.shape
    (3, 3)
    >>> model.predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    """

    default_learner = AutoRidgeLogistic
    # Pickles of the release at commit 3d2f944 and before lack this attribute, and so do subclasses
    # with their own constructor.
    calibrate: bool | str = "auto"

    def __init__(
        self,
        estimator: Classifier | None = None,
        *,
        code: str | Code | ArrayLike = "auto",
        decoder: str | Decoder = "auto",
        calibrate: bool | str = "auto",
        class_weight: ClassWeight = None,
        cost: Cost = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.cost = cost
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Build the code, train its columns, and fit the decoder on the training code words.

        X is anything that the base learner takes, and y holds the labels. ``sample_weight`` reaches
        the rows of each column, and the decoder.
        """
        X, classes, y, weights = self._check_training_rows(X, y, sample_weight)
        decoder = make_decoder(self.decoder, self.random_state)
        learner = self._learner()
        check_flag("calibrate", self.calibrate, allow_auto=True)

        def train(code: np.ndarray) -> np.ndarray:
            """Fit the model with this code, and return the training words."""
            tuned_decoder = self._tune_decoder(clone(decoder, safe=False), learner, X, y, code)
            columns = fit_columns(learner, X, y, code, sample_weight=weights, n_jobs=self.n_jobs)
            return self._fit_decoder(classes, code, columns, tuned_decoder, X, y, weights)

        words = train(build_code(self.code, X, y, self.random_state))

        n_classes = len(classes)
        code_is_random = is_auto(self.code) and n_classes > MAX_CLASSES_FOR_PAIRS
        if code_is_random and self._columns_are_too_hard(X, y, weights):
            if _pairs_are_affordable(decoder, len(y), n_classes):
                words = train(pairs_and_singles(n_classes))
            else:
                warnings.warn(
                    f"With {n_classes} classes the default code is random, and its columns are "
                    "too hard for this learner and decoder. decoder='auto' will be more accurate.",
                    stacklevel=2,
                )

        calibrate = self.calibrate
        if calibrate == "auto":
            calibrate = isinstance(self.decoder_, BlendedDecoder)
        if calibrate:
            folds = self._cross_fitting(X, words, y, weights)
            factor = estimated_factor(self.columns_, self.decoder_, words, folds)
            if factor is None:
                self._calibrate(folds, X, weights, [CodePart(self.code_matrix_, learner)])
            else:
                self.inverse_temperature_ = factor
        return self

    def _tune_decoder(
        self, decoder: Decoder, learner: Classifier, X: Table, y: np.ndarray, code: np.ndarray
    ) -> Decoder:
        """Return the decoder to fit. A subclass may first set its parameters from the training rows."""
        return decoder

    def _columns_are_too_hard(self, X: Table, y: np.ndarray, weights: np.ndarray | None) -> bool:
        """Whether the nearest mean word gets clearly more training rows right than the decoder.

        A decoder by distance expects a class's words to lie near its row of the code. If the learner
        cannot solve the columns they lie elsewhere, where only a decoder that learns will find them.
        """
        # These decoders learn where the words lie.
        if hasattr(self.decoder_, "predict_proba") or isinstance(self.decoder_, InstanceDecoder):
            return False
        weighted_rows = np.flatnonzero(row_weights(weights, len(y)))
        rows = np.random.default_rng(0).permutation(weighted_rows)[:_MAX_CHECKED_ROWS]
        words = self.columns_.words(take_rows(X, rows))
        decoder_accuracy = np.mean(self._scores(words).argmax(axis=1) == y[rows])

        # The sample may lack some classes, so its own are numbered afresh.
        _, y_sample, sizes = np.unique(y[rows], return_inverse=True, return_counts=True)
        mean_words = class_sums(words, y_sample, 1 / sizes[y_sample], len(sizes))
        nearest_mean_accuracy = np.mean(pairwise_distances_argmin(words, mean_words) == y_sample)
        return bool(nearest_mean_accuracy - decoder_accuracy > _MAX_ACCURACY_LOST)

    def _needs_numeric_features(self) -> bool:
        """Whether the code or the decoder measures distances between the rows as they are given."""
        decoder = self.decoder
        if isinstance(decoder, str) and decoder in DECODERS:
            decoder = DECODERS[decoder]()
        code = self.code
        if isinstance(code, str) and code in CODES:
            code = CODES[code]()
        code_is_learnt = isinstance(code, DiscriminantCode | SpectralCode)
        return code_is_learnt or isinstance(decoder, GraphDecoder)

    def _check_queries(self, X: TableLike) -> Table:
        X = super()._check_queries(X)
        # The default learner would fill in missing values. What fit refuses, predict refuses too.
        if self.estimator is None and self._needs_numeric_features():
            numeric_table(X, needed_by="This code or decoder")
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._needs_numeric_features():
            tags.input_tags.allow_nan = False
        return tags
