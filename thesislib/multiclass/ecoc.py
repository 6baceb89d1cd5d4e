"""Multiclass classification with a code and a decoder (section 2.3)."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from thesislib._inputs import numeric_table
from thesislib._parameters import check_flag
from thesislib.codes import DiscriminantCode, SpectralCode
from thesislib.codes._names import CODES, build_code, is_auto
from thesislib.codes.automatic import MOST_CLASSES_FOR_PAIRS, pairs_and_singles
from thesislib.decoders import BlendedDecoder, GraphDecoder
from thesislib.decoders._names import DECODERS, make_decoder
from thesislib.learners.automatic import AutoRidgeLogistic
from thesislib.learners.columns import fit_columns
from thesislib.multiclass.base import CodedClassifier
from thesislib.multiclass.hard_columns import decoder_lags, pairs_are_affordable
from thesislib.multiclass.left_out import estimated_factor


class ECOCClassifier(CodedClassifier):
    """Train one binary classifier per column of a code, and decode their outputs.

    Parameters
    ----------
    estimator : binary classifier, optional
        By default, ``RidgeLogistic()`` after a :class:`~thesislib.learners.TableEncoder`, with a
        stronger penalty on rare counts. A learner's ``predict_proba`` is used if it has one. Else
        ``decision_function`` is read as log-odds, and a bare ``predict`` as certainty.
    code : str, code object or array of shape (n_classes, n_columns), default="auto"
        "one-vs-all", "one-vs-one", "exhaustive", "minimal", "balanced", "random", "dense",
        "sparse", "discriminant" or "spectral". An array has its rows in sorted order of the labels
        and holds -1, 0 and +1, or only 0 and 1 as in the thesis. "auto" is one-vs-one beside
        one-vs-all for up to 32 classes, and a dense random code above that. If a decoder by
        distance then misreads the training rows, the pairs return, up to 128 classes.
    decoder : str or decoder object, default="auto"
        "hamming", "loss", "instance", "performance", "separability", "fractional",
        "graph-single", "graph-complete", "graph-average", "graph-centroid", "optimized",
        "condensed", "soft-instance" or "stacked". "auto" mixes the last two.
    calibrate : bool or "auto", default="auto"
        Whether to scale the probabilities, so that they are as sure as they are right on rows that
        the columns have not seen. That can take five more fits, and changes no label but through
        ``cost``. The default learner needs none unless it overfits. "auto" is True under the
        default decoder, and False under the others.
    class_weight : dict or "balanced", optional
        A weight for the rows of each label, which multiplies ``sample_weight``. "balanced" gives
        all classes the same total. It moves the probabilities too.
    cost : array or DataFrame of shape (n_classes, n_classes), optional
        ``cost[i, j]`` is the cost of predicting class j for a row of class i. ``predict`` then
        gives the class of least expected cost, and the probabilities stay as they are. An array
        follows the sorted labels, and a pandas DataFrame its own.
    n_jobs : int, optional
        Columns trained at once. The results are the same for any number.
    random_state : int, RandomState or None
        Seeds the code, the decoder and the learner, where their own seed is None.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
    estimators_ : list of n_columns fitted binary classifiers
        Each predicts 1 for its column's positive side, and 0 for the other.
    decoder_ : the fitted decoder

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
    >>> model.code_matrix_.shape, model.predict(X[[0, 60, 120]]).tolist()
    ((3, 3), [0, 1, 2])
    """

    default_learner = AutoRidgeLogistic
    # Pickles from 3d2f944 and before, and subclasses with their own constructor, lack it.
    calibrate: bool | str = "auto"

    def __init__(
        self,
        estimator: Any = None,
        *,
        code: Any = "auto",
        decoder: Any = "auto",
        calibrate: bool | str = "auto",
        class_weight: Any = None,
        cost: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.cost = cost
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build the code, train its columns, and fit the decoder on the training code words.

        X is anything that the base learner takes. ``sample_weight`` reaches the rows of each
        column, and the decoder.
        """
        X, classes, y, weights = self._check_training_rows(X, y, sample_weight)
        unfitted, learner = make_decoder(self.decoder, self.random_state), self._learner()
        check_flag("calibrate", self.calibrate, allow_auto=True)

        def train(code: np.ndarray) -> np.ndarray:
            decoder = self._tune_decoder(clone(unfitted, safe=False), learner, X, y, code)
            columns = fit_columns(learner, X, y, code, sample_weight=weights, n_jobs=self.n_jobs)
            return self._fit_decoder(classes, code, columns, decoder, X, y, weights)

        words = train(build_code(self.code, X, y, self.random_state))
        is_random = is_auto(self.code) and len(classes) > MOST_CLASSES_FOR_PAIRS
        if is_random and decoder_lags(self, X, y, weights):
            if pairs_are_affordable(unfitted, len(y), len(classes)):
                words = train(pairs_and_singles(len(classes)))
            else:
                warnings.warn(
                    f"With {len(classes)} classes the default code is random, and its columns are "
                    "too hard for this learner and decoder. decoder='auto' will be more accurate.",
                    stacklevel=2,
                )
        calibrate = self.calibrate
        if calibrate == "auto":
            calibrate = isinstance(self.decoder_, BlendedDecoder)
        if calibrate:
            rows = self._cross_fitting(X, words, y, weights)
            factor = estimated_factor(self.columns_, self.decoder_, words, rows)
            if factor is None:
                self._calibrate(rows, X, weights, [(learner, self.code_matrix_)])
            else:
                self.inverse_temperature_ = factor
        return self

    def _tune_decoder(self, decoder: Any, learner: Any, X: Any, y: Any, code: Any) -> Any:
        """A subclass may set the decoder's parameters here, from the training rows."""
        return decoder

    def _measures_rows(self) -> bool:
        """Whether the code or the decoder needs distances between the rows as they are given."""
        decoder, code = self.decoder, self.code
        if isinstance(decoder, str) and decoder in DECODERS:
            decoder = DECODERS[decoder]()
        if isinstance(code, str) and code in CODES:
            code = CODES[code]()
        return isinstance(decoder, GraphDecoder) or isinstance(
            code, DiscriminantCode | SpectralCode
        )

    def _check_queries(self, X: Any) -> Any:
        X = super()._check_queries(X)
        # A model that could not be trained on missing values does not guess at them either.
        if self.estimator is None and self._measures_rows():
            numeric_table(X, "This code or decoder")
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan &= not self._measures_rows()
        return tags
