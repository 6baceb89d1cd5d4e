"""The ``fit`` that Bunching, HFA and SHFR share.

Each learns from several *domains*: labelled tables with the same classes and different features.
The *target* is the domain of future queries, and the others are *sources*.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags

from thesislib._internal.calibration import learn_inverse_temperature
from thesislib._internal.cross_fitting import CrossFitting
from thesislib._internal.parameters import check_flag
from thesislib._internal.typing import Matrix, TableLike
from thesislib._internal.validation import check_numeric_table, encode_labels
from thesislib.adaptation.domains import Domain, Sources, check_sources, column_labels
from thesislib.multiclass.parts import NamedPartsMixin
from thesislib.multiclass.prediction import ScoringClassifier


class AdaptationClassifier(NamedPartsMixin, ScoringClassifier, ABC):
    """The base of the classifiers that need only the classes in common with their sources."""

    # Pickles from the release at commit 3d2f944 and before may lack these.
    calibrate = True
    # Each source's column names, or None for one that is no data frame. Empty if none were recorded.
    _source_columns: tuple[list[Hashable] | None, ...] = ()

    @abstractmethod
    def _fit(self, domains: list[Domain]) -> None:
        """Learn from the checked domains. The target is the first."""

    @abstractmethod
    def _scores(self, X: Matrix) -> np.ndarray:
        """Score rows of the target under every class."""

    def fit(self, X: TableLike, y: ArrayLike, sources: Sources | None = None) -> Self:
        """Learn from the target rows ``X``, which have the features of future queries.

        Parameters
        ----------
        X : dense or sparse table of shape (n_samples, n_features)
            The target's features, which must be finite numbers.
        y : array of shape (n_samples,)
            The target's labels.
        sources : list of (X_source, y_source), optional
            Labelled tables, each with its own rows and features. Only the target's classes are
            predicted, so source rows of any other class are left out. A source may lack classes.

        Notes
        -----
        The label -1 is a class like any other, so leave unlabelled rows out. A ``Pipeline``
        transforms the target alone, so encode and impute a source before you pass it.
        """
        classes, domains = self._check_domains(X, y, sources)
        self._fit(domains)
        self._finish_fit(classes, domains[0], sources)
        return self

    def _check_domains(
        self, X: TableLike, y: ArrayLike, sources: Sources | None
    ) -> tuple[np.ndarray, list[Domain]]:
        """Return the target's classes, and all the domains."""
        check_flag("calibrate", self.calibrate)
        X = check_numeric_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        return classes, [(X, y), *check_sources(sources, classes)]

    def _finish_fit(self, classes: np.ndarray, target: Domain, sources: Sources | None) -> None:
        """Record the classes and the sources' columns, and learn to turn scores into probabilities."""
        X, y = target
        self.classes_ = classes
        self._source_columns = tuple(column_labels(table) for table, _ in sources or ())
        self.inverse_temperature_ = learn_inverse_temperature(self._scores, X, y)
        if self.calibrate:
            self.inverse_temperature_ *= self._calibration_factor(X, y)

    def _calibration_factor(self, X: Matrix, y: np.ndarray) -> float:
        return self._cross_fitted_factor(X, y)

    def _cross_fitted_factor(self, X: Matrix, y: np.ndarray) -> float:
        """The factor on the logits that matches the confidence to the accuracy on held-out rows.

        The further fits have no sources, which are slow to learn and hardly change the predictions.
        """

        def refit(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            inner: Self = clone(self).set_params(calibrate=False)
            inner.fit(X[train], y[train])
            return self.inverse_temperature_ * inner._scores(X[test])

        true_scores = self._scores(X)[np.arange(len(y)), y]
        cross_fitting = CrossFitting(X, y, weights=np.ones(len(y)), margins=true_scores)
        return cross_fitting.calibration_factor(refit)

    def _check_queries(self, X: TableLike) -> Matrix:
        return check_numeric_table(self, X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
