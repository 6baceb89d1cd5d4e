"""Three simple learners that do not forget old classes."""

from typing import Self

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

# The penalties among which SharedGram chooses, for features whose rows have a length of about 1.
_RIDGES = np.logspace(-5, 2, 15)
# The spread of the features' offsets. Of five values, this did best on the design sets. Ours has it too.
_OFFSET_SPREAD = 0.7
# ClassGaussians takes this share of each covariance from all classes, so that a small class has one.
_POOLED_SHARE = 0.1
# It also adds this to every variance, for features that are constant.
_MIN_VARIANCE = 1e-9


class NearestRow(ClassifierMixin, BaseEstimator):
    """1-NN: keep every row, and give a query the class of the nearest."""

    def partial_fit(self, X: np.ndarray, y: np.ndarray, classes: np.ndarray) -> Self:
        if not hasattr(self, "classes_"):
            self.classes_ = classes
            self.X_ = X[:0]
            self.y_ = y[:0]
        self.X_ = np.vstack([self.X_, X])
        self.y_ = np.concatenate([self.y_, y])
        return self

    def remove_class(self, label: int) -> Self:
        self.X_ = self.X_[self.y_ != label]
        self.y_ = self.y_[self.y_ != label]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return KNeighborsClassifier(n_neighbors=1).fit(self.X_, self.y_).predict(X)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return (self.predict(X)[:, None] == self.classes_).astype(float)


class ClassGaussians(ClassifierMixin, BaseEstimator):
    """Quadratic discriminant analysis: one Gaussian for each class, from the sums of its rows."""

    def partial_fit(self, X: np.ndarray, y: np.ndarray, classes: np.ndarray) -> Self:
        if not hasattr(self, "classes_"):
            n_features = X.shape[1]
            self.classes_ = classes
            self.counts_ = np.zeros(len(classes))
            self.sums_ = np.zeros((len(classes), n_features))
            self.grams_ = np.zeros((len(classes), n_features, n_features))
        for k, label in enumerate(self.classes_):
            rows = X[y == label]
            self.counts_[k] += len(rows)
            self.sums_[k] += rows.sum(axis=0)
            self.grams_[k] += rows.T @ rows
        return self

    def remove_class(self, label: int) -> Self:
        for by_class in (self.counts_, self.sums_, self.grams_):
            by_class[self.classes_ == label] = 0
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the logarithm of each class's count times its density, up to a constant."""
        present = np.flatnonzero(self.counts_)
        means = {k: self.sums_[k] / self.counts_[k] for k in present}
        scatters = {k: self.grams_[k] - np.outer(self.sums_[k], means[k]) for k in present}
        pooled = sum(scatters.values()) / self.counts_.sum()
        shared_part = _POOLED_SHARE * pooled + _MIN_VARIANCE * np.eye(X.shape[1])
        scores = np.full((len(X), len(self.classes_)), -np.inf)
        for k in present:
            covariance = (1 - _POOLED_SHARE) * scatters[k] / self.counts_[k] + shared_part
            root = np.linalg.cholesky(covariance)
            whitened = solve_triangular(root, (X - means[k]).T, lower=True)
            log_density = -np.square(whitened).sum(axis=0) / 2 - np.log(root.diagonal()).sum()
            scores[:, k] = np.log(self.counts_[k]) + log_density
        return scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.decision_function(X).argmax(axis=1)]


class SharedGram(ClassifierMixin, BaseEstimator):
    """One-vs-all ridge regression on random features, as in ACIL and RanPAC. X must be z-scores.

    It keeps the sum of each class's features, and the upper triangle of one *Gram matrix*, the sum of
    the outer products of all rows' features. So it cannot take a class's rows out again. The penalty
    is chosen from those sums, by generalised cross-validation.
    """

    def __init__(self, n_components: int = 1000, random_state: int = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def features(self, X: np.ndarray) -> np.ndarray:
        """Return the random features. The constant column gives each of them an offset."""
        inputs = np.column_stack([X / np.sqrt(X.shape[1]), np.full(len(X), _OFFSET_SPREAD)])
        rng = np.random.default_rng(self.random_state)
        directions = rng.normal(size=(inputs.shape[1], self.n_components))
        return np.maximum(inputs @ directions, 0) / np.sqrt(self.n_components)

    def partial_fit(self, X: np.ndarray, y: np.ndarray, classes: np.ndarray) -> Self:
        upper = np.triu_indices(self.n_components)
        if not hasattr(self, "classes_"):
            self.classes_ = classes
            self.n_rows_ = 0
            self.gram_ = np.zeros(len(upper[0]))
            self.class_sums_ = np.zeros((self.n_components, len(classes)))
        features = self.features(X)
        self.n_rows_ += len(y)
        self.gram_ += (features.T @ features)[upper]
        self.class_sums_ += features.T @ (y[:, None] == classes)
        return self

    def solve(self) -> tuple[np.ndarray, float]:
        """Return the coefficients, with a column per class, and the penalty that was chosen."""
        gram = np.zeros((self.n_components, self.n_components))
        gram[np.triu_indices(self.n_components)] = self.gram_
        eigenvalues, axes = np.linalg.eigh(gram, UPLO="U")
        sums = axes.T @ self.class_sums_
        squared_sums = np.square(sums).sum(axis=1)

        def validation_error(ridge: float) -> float:
            penalised = eigenvalues + ridge
            # The targets are 0 and 1, so their squares add up to the number of rows.
            residual = self.n_rows_ - squared_sums @ ((penalised + ridge) / penalised**2)
            mean_leverage = np.sum(eigenvalues / penalised) / self.n_rows_
            return residual / (1 - mean_leverage) ** 2

        ridge = min(_RIDGES, key=validation_error)
        return axes @ (sums / (eigenvalues + ridge)[:, None]), ridge

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        coefficients, _ = self.solve()
        return self.features(X) @ coefficients

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.decision_function(X).argmax(axis=1)]
