"""Sparse heterogeneous feature representation, after Zhou, Tsang, Pan and Tan (2014)."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from sklearn.preprocessing import normalize

from thesislib._parameters import check_fraction, check_positive
from thesislib.adaptation.base import AdaptationClassifier
from thesislib.adaptation.domains import Scaling, Table
from thesislib.adaptation.svm import squared_hinge_svm
from thesislib.codes._names import build_code
from thesislib.learners.newton_cg import CentredDesign


def non_negative_lasso(inputs: np.ndarray, goal: np.ndarray, sparsity: float) -> np.ndarray:
    """Minimise ``|inputs @ g - goal|² / 2 + λ sum(g)`` over g ≥ 0.

    λ is ``sparsity`` times the least value that gives g = 0. The dual is a least-distance
    problem, which one call of ``nnls`` solves exactly (Lawson and Hanson, 1974, chapter 23).
    """
    pull = inputs.T @ goal
    if pull.max() <= 0:
        return np.zeros(len(pull))
    unit = np.linalg.norm(goal)
    excess = (pull - sparsity * pull.max()) / unit
    last = np.append(np.zeros(len(goal)), 1.0)
    weights = nnls(np.vstack([-inputs, excess]), last, maxiter=50 * len(pull))[0]
    return unit * weights / (1 - excess @ weights)


def _linear_svms(design: CentredDesign, signs: np.ndarray, C: float) -> np.ndarray:
    """Return one column of weights per column of ``signs``, with the bias last."""
    coef = np.column_stack([squared_hinge_svm(design.table, column, C) for column in signs.T])
    coef[-1] += design.mean @ coef[:-1]
    return coef


class SHFRClassifier(AdaptationClassifier):
    """Classify the target with the sources' linear SVMs, carried over by a sparse map.

    Each column of the code gets an SVM in every domain. A lasso learns G ≥ 0 so that G maps the
    sources' unit weight vectors to the target's. Queries are scored by the mapped vectors, with the
    target's length and bias. We rebuilt the method from descriptions, without its paper. With no
    sources it is the target's own SVMs.

    Parameters
    ----------
    code : str, code object or array, default="one-vs-all"
    C : float, default=1.0
        The weight of the squared hinge loss.
    sparsity : float, default=0.1
        Each row's lasso penalty, as a share of the one that would empty that row. Near 0 the map
        gives back the target's SVMs.
    standardize : bool, default=True
        Whether each domain's features become z-scores.
    calibrate : bool, default=True
        Whether to scale the probabilities, so that they are as sure as they are right on held-out
        rows. That takes up to five more fits on the target alone, and changes no label.
    random_state : int, RandomState or None
        Seeds the code.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
    map_ : sparse array of shape (n_features, n_features_of_all_sources), or None

    References
    ----------
    Zhou, Tsang, Pan and Tan (2014), "Heterogeneous domain adaptation for multiple classes",
    AISTATS.
    """

    def __init__(
        self,
        *,
        code: Any = "one-vs-all",
        C: float = 1.0,
        sparsity: float = 0.1,
        standardize: bool = True,
        calibrate: bool = True,
        random_state: Any = None,
    ) -> None:
        self.code = code
        self.C = C
        self.sparsity = sparsity
        self.standardize = standardize
        self.calibrate = calibrate
        self.random_state = random_state

    def _fit(self, domains: list[Table], n_classes: int) -> None:
        check_positive("C", self.C)
        check_fraction("sparsity", self.sparsity)
        code = build_code(self.code, *domains[0], self.random_state)
        scalings = [Scaling.learn(X, self.standardize) for X, _ in domains]
        coef, *others = (
            _linear_svms(scaling.apply(X), code[y], self.C)
            for scaling, (X, y) in zip(scalings, domains, strict=True)
        )
        self.map_ = None
        if others:
            theirs = np.hstack([normalize(other[:-1].T) for other in others])
            ours, lengths = normalize(coef[:-1].T, return_norm=True)
            rows = (non_negative_lasso(theirs, goal, self.sparsity) for goal in ours.T)
            self.map_ = sparse.vstack([sparse.csr_array(row[None]) for row in rows])
            # A column that no source can train keeps the target's own SVM.
            known = theirs.any(axis=1)
            coef[:-1, known] = (self.map_ @ theirs.T * lengths)[:, known]
        self.code_matrix_, self._scaling, self._coef = code, scalings[0], coef

    def _scores(self, X: Any) -> np.ndarray:
        code = self.code_matrix_
        return self._scaling.apply(X).times(self._coef) @ code.T / np.abs(code).sum(axis=1)
