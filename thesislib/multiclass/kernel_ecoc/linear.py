"""The linear part: shrunken discriminant analysis, or multinomial regression for word counts."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from thesislib._batches import batches
from thesislib.decoders.base import class_sums
from thesislib.decoders.words import principal_axes
from thesislib.learners.counts import count_units
from thesislib.learners.least_squares.encoding import Rows
from thesislib.learners.multinomial import logistic_regression
from thesislib.learners.scaling import moments
from thesislib.multiclass.kernel_ecoc.calibration import learn_link

# Added to the within-class scatter, as multiples of its mean eigenvalue.
SHRINKAGES = (1e-4, 0.003, 0.03, 0.3, 1.0, 3.0, 30.0)
_FARTHEST = 8
# The inverse strength of the penalty in multinomial regression.
_C_FOR_COUNTS = 0.1


class LinearScores(NamedTuple):
    coef: np.ndarray
    intercept: np.ndarray
    on_counts: bool

    def outputs(self, table: Any, z: np.ndarray) -> np.ndarray:
        features = table if self.on_counts else z.clip(-_FARTHEST, _FARTHEST)
        return features @ self.coef + self.intercept


class Discriminant:
    """Gaussian classes with one covariance. ``rows.table`` holds z-scores."""

    def __init__(self, rows: Rows, n_classes: int) -> None:
        z, y, weights, _ = self.rows = rows._replace(table=rows.table.clip(-_FARTHEST, _FARTHEST))
        # A wide table is solved in the span of its rows.
        self.basis = None
        if z.shape[1] > len(z):
            self.basis = principal_axes(z.astype(float), np.ones(len(z)))[1]
            self.rows = rows._replace(table=(z := z @ self.basis))
        self.sizes = np.bincount(y, weights, n_classes)
        self.means = class_sums(z, y, weights / self.sizes[y], n_classes)
        scatter = np.zeros((z.shape[1],) * 2)
        for part in batches(len(z), z.shape[1]):
            scaled = (z[part] - self.means[y[part]]) * np.sqrt(weights[part, None])
            scatter += scaled.T @ scaled
        eigenvalues, self.axes = np.linalg.eigh(scatter)
        self.eigenvalues = np.maximum(eigenvalues, 0)
        self.unit = max(self.eigenvalues.sum() / rows.table.shape[1], 1e-6 * self.sizes.sum())

    def _whitening(self, shrinkage: float) -> np.ndarray:
        return self.axes / np.sqrt(self.eigenvalues + shrinkage * self.unit)

    def left_out(self, rows: np.ndarray, shrinkage: float) -> np.ndarray:
        """Minus half of each squared distance, with the row gone from its mean and from the scatter."""
        z, y, weights, shares = self.rows.take(rows)
        whitening, own = self._whitening(shrinkage), (np.arange(len(y)), y)
        points, means = z @ whitening, self.means @ whitening
        gone, offsets = weights * shares, points - means[y]
        is_alone = gone > (1 - 1e-9) * self.sizes[y]
        growth = np.where(is_alone, 0, self.sizes[y] / np.maximum(self.sizes[y] - gone, 1e-300))
        lengths = np.square(offsets).sum(axis=1)
        squares = np.square(points).sum(axis=1)[:, None] - 2 * points @ means.T
        squares += np.square(means).sum(axis=1)
        overlaps = (offsets * points).sum(axis=1)[:, None] - offsets @ means.T
        squares[own], overlaps[own] = growth**2 * lengths, growth * lengths
        # Sherman and Morrison's formula, for the scatter less one outer product.
        lost = gone * growth
        squares += (lost / np.maximum(1 - lost * lengths, 1e-9))[:, None] * np.square(overlaps)
        squares[own] = np.where(is_alone, squares.max(axis=1), squares[own])
        return -squares / 2

    def choose_shrinkage(self, rows: np.ndarray, log_priors: np.ndarray) -> float:
        _, y, weights, _ = self.rows.take(rows)
        losses = [
            learn_link(self.left_out(rows, one), y, weights, offset=log_priors).loss
            for one in SHRINKAGES
        ]
        return SHRINKAGES[int(np.argmin(losses))]

    def scores(self, shrinkage: float) -> LinearScores:
        whitening = self._whitening(shrinkage)
        means = self.means @ whitening
        coef = whitening @ means.T if self.basis is None else self.basis @ (whitening @ means.T)
        return LinearScores(coef, -np.square(means).sum(axis=1) / 2, False)


def multinomial_scores(rows: Rows, n_classes: int) -> LinearScores:
    """For a table with very many counts. Its other columns become z-scores."""
    table = sparse.csr_array(rows.table)
    units = count_units(table, rows.y, rows.weights)
    mean, deviation = moments(table, rows.weights)
    counts = np.flatnonzero(units)
    others = np.flatnonzero((units == 0) & (deviation > 0))
    z_scores = (table[:, others].toarray() - mean[others]) / deviation[others]
    scales = np.maximum(units, deviation)
    scaled_counts = table[:, counts] @ sparse.diags_array(1 / scales[counts])
    design = sparse.hstack([scaled_counts, sparse.csr_array(z_scores)], format="csr")

    coef = np.zeros((table.shape[1], n_classes))
    intercept = np.zeros(n_classes)
    if len(present := np.unique(rows.y)) > 1 and design.shape[1]:
        model = logistic_regression(_C_FOR_COUNTS, max_iter=200)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(design, rows.y, rows.weights)
        # Two classes have one row of weights, for the second.
        trained = present[-len(model.coef_) :]
        used = np.append(counts, others)
        coef[np.ix_(used, trained)] = model.coef_.T / scales[used, None]
        intercept[trained] = model.intercept_
        intercept -= mean[others] @ coef[others]
    return LinearScores(coef, intercept, on_counts=True)
