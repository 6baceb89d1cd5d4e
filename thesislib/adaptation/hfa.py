"""Heterogeneous feature augmentation (Duan, Xu and Tsang, 2012)."""

from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import issparse

from thesislib._parameters import check_choice, check_positive
from thesislib.adaptation.base import AdaptationClassifier
from thesislib.adaptation.domains import Scaling, Table, inner_products
from thesislib.adaptation.svm import one_vs_all_svms
from thesislib.learners.newton_cg import CentredDesign

MOST_ROWS = 12_000


def _squared_lengths(design: CentredDesign) -> np.ndarray:
    table, mean = design.table, design.mean
    squares = table.multiply(table) if issparse(table) else table**2
    return np.ravel(squares.sum(axis=1)) - 2 * table @ mean + mean @ mean


class _Kernel:
    """The kernel against one domain's training rows."""

    def __init__(self, X: Any, kind: str, standardize: bool) -> None:
        self.kind, self.scaling = kind, Scaling.learn(X, standardize)
        self.rows = self.scaling.apply(X)
        self.lengths = _squared_lengths(self.rows)
        if kind == "rbf":
            centre = self.rows.transposed_times(np.full((X.shape[0], 1), 1 / X.shape[0]))[:-1, 0]
            self.unit = 2 * (self.lengths.mean() - centre @ centre) or 1.0
        else:
            self.unit = self.lengths.mean() or 1.0 if standardize else 1.0

    def __call__(self, X: Any) -> np.ndarray:
        design = self.scaling.apply(X)
        products = inner_products(design, self.rows)
        if self.kind == "linear":
            return products / self.unit
        apart = _squared_lengths(design)[:, None] + self.lengths - 2 * products
        return np.exp(-np.maximum(apart, 0) / self.unit)


class HFAClassifier(AdaptationClassifier):
    """One SVM per class on all domains, whose features are joined by a learnt common part.

    HFA minimises the SVM dual over kernels :math:`R(H + I)R`, where :math:`R^2` holds the domains'
    kernels as diagonal blocks, and H is positive semidefinite with trace at most ``capacity``. By
    the minimax theorem, that optimum is one SVM with the kernel ``(1 + capacity) * R²``, which is
    what we solve. So the domains meet in the bias alone. All domains together may have 12,000 rows.

    Parameters
    ----------
    C : float, default=1.0
    capacity : float, default=100.0
        The bound λ on the trace.
    kernel : {"linear", "rbf"}, default="linear"
        The width of "rbf" is each domain's mean squared distance between rows.
    standardize : bool, default=True
        Whether each domain's features become z-scores, scaled to a mean squared row length of 1.
    calibrate : bool, default=True
        Whether to scale the probabilities, so that they are as sure as they are right on held-out
        rows. That takes up to five more fits on the target alone, and changes no label.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    dual_coef_ : ndarray of shape (n_classes, n_rows_of_all_domains)
        Signed dual weights, with the target's rows first.
    intercept_ : ndarray of shape (n_classes,)

    References
    ----------
    Duan, Xu and Tsang (2012), "Learning with augmented features for heterogeneous domain
    adaptation", ICML.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        capacity: float = 100.0,
        kernel: str = "linear",
        standardize: bool = True,
        calibrate: bool = True,
    ) -> None:
        self.C = C
        self.capacity = capacity
        self.kernel = kernel
        self.standardize = standardize
        self.calibrate = calibrate

    def _fit(self, domains: list[Table], n_classes: int) -> None:
        check_positive("C", self.C)
        check_positive("capacity", self.capacity, allow_zero=True)
        check_choice("kernel", self.kernel, ("linear", "rbf"))
        y = np.concatenate([labels for _, labels in domains])
        if len(y) > MOST_ROWS:
            raise ValueError(
                f"HFAClassifier holds a kernel of all rows, and takes at most {MOST_ROWS:,}; got "
                f"{len(y):,}. Use a sample of the source, or BunchingClassifier."
            )
        kernels = [_Kernel(X, self.kernel, self.standardize) for X, _ in domains]
        joint = block_diag(*(one(X) for one, (X, _) in zip(kernels, domains, strict=True)))
        joint *= 1 + self.capacity
        self.dual_coef_, self.intercept_ = one_vs_all_svms(joint, y, self.C)
        self._kernel = kernels[0]
        self._weights = (1 + self.capacity) * self.dual_coef_[:, : len(domains[0][1])].T

    def _scores(self, X: Any) -> np.ndarray:
        return self._kernel(X) @ self._weights + self.intercept_
