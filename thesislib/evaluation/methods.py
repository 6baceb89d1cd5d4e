"""The estimators and codes that the published protocols need beyond the library's own.

A *column* is the binary classifier of one column of a code, and a row's *code word* is the list of
the columns' outputs for it.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from thesislib._internal.sharing import shared
from thesislib._internal.typing import Classifier, Seed, Table, TableLike
from thesislib._internal.validation import check_table, encode_labels
from thesislib.codes import BalancedCode, Code, DenseCode, ExhaustiveCode, RandomCode
from thesislib.codes.base import FixedCode
from thesislib.decoders import Decoder, FractionalDecoder
from thesislib.decoders._names import make_decoder
from thesislib.decoders.words import LabelledWords
from thesislib.evaluation.splits import shuffled_folds
from thesislib.learners.columns import fit_columns_on
from thesislib.multiclass import ECOCClassifier
from thesislib.multiclass.base import CodedClassifier


class ExhaustiveOrRandomCode(FixedCode):
    """The code of section 3.4.1 of the thesis: exhaustive up to seven classes, and random above."""

    def __init__(self, *, random_state: Seed = None) -> None:
        self.random_state = random_state

    def _matrix(self, n_classes: int) -> np.ndarray:
        if n_classes <= 7:
            return ExhaustiveCode().matrix(n_classes)
        return RandomCode(random_state=self.random_state).matrix(n_classes)


class EquidistantCode(FixedCode):
    """The code of section 4.4.1 of the thesis: exhaustive below ten classes, and then balanced.

    The thesis uses it for ten classes at most. Above twelve, where the balanced code has thousands
    of columns, one fixed dense code takes over.
    """

    def _matrix(self, n_classes: int) -> np.ndarray:
        if n_classes > 12:
            return DenseCode(random_state=0).matrix(n_classes)
        if n_classes >= 10:
            return BalancedCode().matrix(n_classes)
        return ExhaustiveCode().matrix(n_classes)


class NestedFractionalClassifier(ECOCClassifier):
    """FP.Weighted as in section 4.4.1 of the thesis: the columns are trained anew to choose h.

    FP.Weighted is the thesis's name for fractional decoding, and h is its entropy penalty.
    ``decoder`` is a :class:`~thesislib.decoders.FractionalDecoder`, with the candidates for h.
    ``inner_seed`` is a tuple of numbers that shuffles the ``inner_folds``.
    """

    def __init__(
        self,
        estimator: Classifier | None = None,
        *,
        code: str | Code | ArrayLike = "auto",
        decoder: str | Decoder = "fractional",
        inner_folds: int = 9,
        inner_seed: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            estimator, code=code, decoder=decoder, n_jobs=n_jobs, random_state=random_state
        )
        self.inner_folds = inner_folds
        self.inner_seed = inner_seed

    def fit(self, X: TableLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Choose h on inner folds of these rows, and then train on all of them."""
        return super().fit(X, y)

    def _tune_decoder(
        self,
        decoder: FractionalDecoder,
        learner: Classifier,
        X: Table,
        y: np.ndarray,
        code: np.ndarray,
    ) -> FractionalDecoder:
        def refitted_words(
            train: np.ndarray, test: np.ndarray
        ) -> tuple[LabelledWords, LabelledWords]:
            columns = fit_columns_on(train, learner, X, y, code, n_jobs=self.n_jobs)
            words = columns.words(X)
            return (
                LabelledWords(words[train], y[train], np.ones(len(train))),
                LabelledWords(words[test], y[test], np.ones(len(test))),
            )

        seed = self.inner_seed or (0,)
        splits = shuffled_folds(y, self.inner_folds, *seed)
        h = decoder.choose_h(code, (refitted_words(train, test) for train, test in splits))
        return decoder.set_params(h=h)


@shared
def _fitted(estimator: Classifier, X: Table, y: np.ndarray) -> Classifier:
    """Return a fitted copy. The fit is shared, so that several decoders read one grown ensemble."""
    return clone(estimator).fit(X, y)


class RedecodedClassifier(CodedClassifier):
    """Let an ensemble such as ECOC-ONE grow its code, and read its columns by another decoder."""

    # The base learner is the ensemble's.
    estimator = None

    def __init__(
        self,
        ensemble: CodedClassifier,
        *,
        decoder: str | Decoder = "hamming",
        random_state: Seed = None,
    ) -> None:
        self.ensemble = ensemble
        self.decoder = decoder
        self.random_state = random_state

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Fit the ensemble, and then the decoder on its training code words."""
        X = check_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        ensemble = clone(self.ensemble)
        if ensemble.random_state is None:
            ensemble.set_params(random_state=self.random_state)
        grown = _fitted(ensemble, X, y)
        decoder = make_decoder(self.decoder, self.random_state)
        self._fit_decoder(classes, grown.code_matrix_, grown.columns_, decoder, X, y, weights=None)
        return self
