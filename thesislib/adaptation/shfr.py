"""Sparse heterogeneous feature representation (SHFR; Zhou, Tsang, Pan and Tan, 2014).

Chapter 6 compares Bunching with it. A *domain* is a labelled table with its own features. The *target*
is that of future queries, and the others are *sources*. :mod:`thesislib.multiclass` defines a code and
its columns.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import nnls
from sklearn.preprocessing import normalize

from thesislib._internal.parameters import check_fraction, check_positive
from thesislib._internal.typing import Matrix, Seed
from thesislib.adaptation.base import AdaptationClassifier
from thesislib.adaptation.domains import Domain, Scaling
from thesislib.adaptation.svm import squared_hinge_svm
from thesislib.codes._names import build_code
from thesislib.codes.base import Code
from thesislib.learners.newton_cg import CentredDesign

# The bound on the iterations of nnls, for each unknown.
_NNLS_ITERATIONS = 50


def non_negative_lasso(X: np.ndarray, y: np.ndarray, sparsity: float) -> np.ndarray:
    """Minimise ``|X @ g - y|² / 2 + λ sum(g)`` over g ≥ 0.

    λ is ``sparsity`` times the least λ that would give g = 0. The dual is a least-distance
    problem, which one call of ``nnls`` solves exactly (Lawson and Hanson, 1974, chapter 23).
    """
    n_samples, n_features = X.shape
    correlations = X.T @ y
    if correlations.max() <= 0:
        return np.zeros(n_features)
    penalty = sparsity * correlations.max()
    # The problem is solved for a y of length 1, and scaled back.
    length = np.linalg.norm(y)
    excess = (correlations - penalty) / length
    last_axis = np.append(np.zeros(n_samples), 1.0)
    weights, _ = nnls(np.vstack([-X, excess]), last_axis, maxiter=_NNLS_ITERATIONS * n_features)
    # These are the multipliers of the least-distance problem, which are the lasso's g.
    return length * weights / (1 - excess @ weights)


def _linear_svms(design: CentredDesign, signs: np.ndarray, C: float) -> np.ndarray:
    """Return one column of weights per column of ``signs``, with the bias last."""
    coef = np.column_stack([squared_hinge_svm(design.table, column, C) for column in signs.T])
    # A sparse table is not centred for training. That changes the bias alone, which is corrected here.
    coef[-1] += design.mean @ coef[:-1]
    return coef


def _transfer(
    target_coef: np.ndarray, source_coefs: list[np.ndarray], sparsity: float
) -> sparse.csr_array:
    """Learn the map G, and overwrite the target's weights with the mapped ones of the sources."""
    # These have a row for each column of the code.
    source_weights = np.hstack([normalize(coef[:-1].T) for coef in source_coefs])
    target_weights, lengths = normalize(target_coef[:-1].T, return_norm=True)
    rows = []
    for feature_weights in target_weights.T:
        row = non_negative_lasso(source_weights, feature_weights, sparsity)
        rows.append(sparse.csr_array(row[None]))
    feature_map = sparse.vstack(rows)

    mapped = feature_map @ source_weights.T * lengths
    # A column that no source can train keeps the target's own SVM.
    is_trained = source_weights.any(axis=1)
    target_coef[:-1, is_trained] = mapped[:, is_trained]
    return feature_map


class SHFRClassifier(AdaptationClassifier):
    """Classify the target with the sources' linear SVMs, carried over by a sparse map.

    Each column of the code gets an SVM in every domain. A lasso learns G ≥ 0 so that G maps the
    sources' unit weight vectors to the target's. Queries are scored by the mapped vectors, with the
    target's length and bias. A class's score is the mean of its columns' outputs, each signed by its
    row of the code. With no sources the model is the target's own SVMs.

    Parameters
    ----------
    code : str, code object or array, default="one-vs-all"
        The binary problems, as for :class:`ECOCClassifier`. Each gives the lasso one example.
    C : float, default=1.0
        The weight of the squared hinge loss.
    sparsity : float, default=0.1
        The lasso penalty on each row of G, as a share of the one that would empty that row. Near 0
        the map gives back the target's SVMs.
    standardize : bool, default=True
        Whether each domain's features become z-scores.
    calibrate : bool, default=True
        Whether to scale the probabilities, so that their confidence matches the accuracy on held-out
        rows. That takes up to five more fits on the target alone, and changes no label.
    random_state : int, RandomState or None
        Seeds the code.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The target's sorted labels.
    code_matrix_ : int8 ndarray of shape (n_classes, n_columns)
        The code, with a row for each class.
    map_ : sparse array of shape (n_features, n_features_of_all_sources), or None
        The map G. It is None if there were no sources.

    Notes
    -----
    We rebuilt the method from descriptions, without its paper. We found no case where a source
    helped, so always compare with a fit that has none.

    References
    ----------
    Zhou, Tsang, Pan and Tan (2014), "Heterogeneous domain adaptation for multiple classes",
    AISTATS.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib import SHFRClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> petals, sepals = X[:, 2:], X[:, :2]
    >>> model = SHFRClassifier(calibrate=False)
    >>> model.fit(petals[::10], y[::10], sources=[(sepals, y)]).predict([[1.4, 0.2]]).tolist()
    [0]
    """

    def __init__(
        self,
        *,
        code: str | Code | ArrayLike = "one-vs-all",
        C: float = 1.0,
        sparsity: float = 0.1,
        standardize: bool = True,
        calibrate: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.code = code
        self.C = C
        self.sparsity = sparsity
        self.standardize = standardize
        self.calibrate = calibrate
        self.random_state = random_state

    def _fit(self, domains: list[Domain]) -> None:
        check_positive("C", self.C)
        check_fraction("sparsity", self.sparsity)
        X_target, y_target = domains[0]
        code = build_code(self.code, X_target, y_target, self.random_state)
        scalings = []
        coefs = []
        for X, y in domains:
            scaling = Scaling.learn(X, standardize=self.standardize)
            scalings.append(scaling)
            coefs.append(_linear_svms(scaling.apply(X), code[y], self.C))

        target_coef, *source_coefs = coefs
        self.map_ = _transfer(target_coef, source_coefs, self.sparsity) if source_coefs else None
        self.code_matrix_ = code
        self._scaling = scalings[0]
        self._coef = target_coef

    def _scores(self, X: Matrix) -> np.ndarray:
        outputs = self._scaling.apply(X).times(self._coef)
        return outputs @ self.code_matrix_.T / np.abs(self.code_matrix_).sum(axis=1)
