"""What the adaptation estimators share: their ``fit``."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from thesislib._cross_fitting import CrossFitting
from thesislib._inputs import check_numeric_table, encode_labels
from thesislib._parameters import check_flag
from thesislib.adaptation.domains import Table, check_sources, column_labels
from thesislib.decoders.temperature import learn_inverse_temperature
from thesislib.multiclass.parts import NamedPartsMixin
from thesislib.multiclass.prediction import ScoringClassifier


class AdaptationClassifier(NamedPartsMixin, ScoringClassifier, ABC):
    """A subclass writes ``_fit(domains, n_classes)``, with the target first, and ``_scores(X)``."""

    _source_columns: tuple[list[Any] | None, ...] = ()
    # Pickles from 3d2f944 and before lack it.
    calibrate = True

    @abstractmethod
    def _fit(self, domains: list[Table], n_classes: int) -> None: ...

    @abstractmethod
    def _scores(self, X: Any) -> np.ndarray: ...

    def fit(self, X: Any, y: Any, sources: Any = None) -> Self:
        """Learn from the target rows ``X``, which have the features of future queries.

        Parameters
        ----------
        X : dense or sparse table of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sources : list of (X_source, y_source), optional
            Labelled tables, each with its own rows and features. Only the target's classes are
            predicted, so source rows of any other class are left out. A source may lack classes.
        """
        classes, domains = self._check_domains(X, y, sources)
        self._fit(domains, len(classes))
        self._finish_fit(classes, domains[0], sources)
        return self

    def _check_domains(self, X: Any, y: Any, sources: Any) -> tuple[np.ndarray, list[Table]]:
        check_flag("calibrate", self.calibrate)
        X = check_numeric_table(self, X, reset=True)
        classes, y = encode_labels(X, y)
        return classes, [(X, y), *check_sources(sources, classes)]

    def _finish_fit(self, classes: np.ndarray, target: Table, sources: Any) -> None:
        self.classes_ = classes
        self._source_columns = tuple(column_labels(table) for table, _ in sources or ())
        self.inverse_temperature_ = learn_inverse_temperature(self._scores, *target)
        if self.calibrate:
            self.inverse_temperature_ *= self._calibration_factor(*target)

    def _calibration_factor(self, X: Any, y: np.ndarray) -> float:
        return cross_fitted_factor(self, X, y)

    def _check_queries(self, X: Any) -> Any:
        return check_numeric_table(self, X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def cross_fitted_factor(model: AdaptationClassifier, X: Any, y: np.ndarray) -> float:
    """The further fits have no sources, which are slow to learn and hardly reach the target."""

    def refit(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        inner = clone(model).set_params(calibrate=False).fit(X[train], y[train])
        return model.inverse_temperature_ * inner._scores(X[test])  # noqa: SLF001 - of this module

    margins = model._scores(X)[np.arange(len(y)), y]  # noqa: SLF001
    return CrossFitting(X, y, np.ones(len(y)), margins).calibration_factor(refit)
