"""Linear discriminant analysis, with row weights and exact leave-one-out scores.

scikit-learn's ``LinearDiscriminantAnalysis`` has neither.
"""

import numpy as np

from thesislib._internal.arrays import batches, class_sums
from thesislib.decoders.words import principal_axes


class Discriminant:
    """A model of Gaussian classes with one covariance, fitted to rows whose weights are all above 0.

    A row's score for a class is minus half its squared Mahalanobis distance from the class's mean.
    That distance is measured by the *within-class scatter*, the summed outer products of the rows'
    deviations from their means, with a ``ridge`` added to its diagonal.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int) -> None:
        # A wide table is solved in a basis for the span of its rows. None stands for no such change.
        self.basis = None
        if X.shape[1] > len(X):
            _, self.basis = principal_axes(X, np.ones(len(X)))
            X = X @ self.basis
        self.X = X
        self.y = y
        self.weights = weights
        self.sizes = np.bincount(y, weights=weights, minlength=n_classes)
        self.means = class_sums(X, y, weights / self.sizes[y], n_classes)
        scatter = np.zeros((X.shape[1], X.shape[1]))
        for rows in batches(len(X), X.shape[1]):
            deviations = (X[rows] - self.means[y[rows]]) * np.sqrt(weights[rows, None])
            scatter += deviations.T @ deviations
        eigenvalues, self.axes = np.linalg.eigh(scatter)
        self.eigenvalues = np.maximum(eigenvalues, 0)

    def _whitening(self, ridge: float) -> np.ndarray:
        """The map after which Mahalanobis distances are Euclidean."""
        return self.axes / np.sqrt(self.eigenvalues + ridge)

    def linear_scores(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """Return coef and intercept. ``X @ coef + intercept`` is the scores, up to a term per row."""
        whitening = self._whitening(ridge)
        means = self.means @ whitening
        coef = whitening @ means.T
        if self.basis is not None:
            coef = self.basis @ coef
        return coef, -np.square(means).sum(axis=1) / 2

    def left_out(self, rows: np.ndarray, shares: np.ndarray, ridge: float) -> np.ndarray:
        """Score training ``rows`` as if each had been left out of the means and the scatter.

        ``shares`` has the share of each row's weight that is left out.
        """
        y = self.y[rows]
        true_cells = (np.arange(len(y)), y)
        whitening = self._whitening(ridge)
        points = self.X[rows] @ whitening
        means = self.means @ whitening
        squared_distances = np.square(points).sum(axis=1)[:, None] - 2 * points @ means.T
        squared_distances += np.square(means).sum(axis=1)

        # Without the row, its class's mean moves away, and its deviation grows by a factor.
        deviations = points - means[y]
        squared_deviations = np.square(deviations).sum(axis=1)
        removed = self.weights[rows] * shares
        # A row is alone if it takes all of its class's weight, up to rounding. The floor then avoids
        # a division by 0, whose result would not be used.
        is_alone = removed > (1 - 1e-9) * self.sizes[y]
        growth = np.where(is_alone, 0, self.sizes[y] / np.maximum(self.sizes[y] - removed, 1e-300))
        squared_distances[true_cells] = growth**2 * squared_deviations

        # The scatter loses one outer product. Sherman and Morrison's formula gives the effect.
        overlaps = (deviations * points).sum(axis=1)[:, None] - deviations @ means.T
        overlaps[true_cells] = growth * squared_deviations
        downdate = removed * growth
        # The ridge keeps this divisor above 0, but rounding may not.
        gain = downdate / np.maximum(1 - downdate * squared_deviations, 1e-9)
        squared_distances += gain[:, None] * np.square(overlaps)

        # A class with no other row is unknown, and counts as the farthest.
        farthest = squared_distances.max(axis=1)
        squared_distances[true_cells] = np.where(is_alone, farthest, squared_distances[true_cells])
        return -squared_distances / 2
