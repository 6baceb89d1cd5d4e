"""Ridge regression from sums, for many penalties at the cost of one factorisation."""

import numpy as np
from scipy.linalg import blas, eigvalsh_tridiagonal, lapack, qr, solve_banded

# The penalty that suits most clean tables.
_USUAL_PENALTY = 0.003
# Cross-validation chooses from these multiples of it: four to a power of ten.
_EXPONENTS = np.arange(-2, 23) / 4
# Squared error asks for more ridge than accuracy does. So the penalty moves from the usual one
# only until its error is within this share of the least...
_TOLERANCE = 0.01
# ...and the error of this many rows.
_TOLERANCE_ROWS = 2.0
# The largest leverage, which keeps the leave-one-out correction finite.
_MAX_LEVERAGE = 1 - 1e-4


def low_rank_root(scatter: np.ndarray) -> np.ndarray:
    """A factor with ``root @ root.T == scatter`` and as few columns as it can, but at least one."""
    factor, pivots, rank, _ = lapack.dpstrf(scatter)
    root = np.triu(factor[: max(rank, 1)]).T
    return root[np.argsort(pivots)]


class RidgePath:
    """The solutions of ``(scatter + ridge * I) @ coef = moments``.

    In a basis in which ``scatter`` is tridiagonal, each takes linear time. That basis costs a third
    as much as the eigenvectors. Only the upper triangle of ``scatter`` is read.
    """

    def __init__(
        self, scatter: np.ndarray, moments: np.ndarray, n_samples: int, n_effective: float
    ) -> None:
        self.n_effective = n_effective
        self._basis = None
        if 2 * n_samples < len(scatter):
            self._basis = qr(low_rank_root(scatter), mode="economic", check_finite=False)[0]
            scatter = self._basis.T @ blas.dsymm(1.0, scatter, self._basis)
            moments = self._basis.T @ moments
        self._reflectors, self._diagonal, self._off_diagonal, self._tau, _ = lapack.dsytrd(
            scatter.T, lower=True, lwork=64 * len(scatter)
        )
        self._moments = self._rotated(moments, "T")
        eigenvalues = eigvalsh_tridiagonal(
            self._diagonal, self._off_diagonal, lapack_driver="sterf"
        )
        self._eigenvalues = np.maximum(eigenvalues, 0)

    def _rotated(self, matrix: np.ndarray, transpose: str) -> np.ndarray:
        """Go to the tridiagonal basis with "T", and back with "N"."""
        if len(matrix) == 1:
            return matrix
        reflectors = self._reflectors[1:, :-1]
        rest = lapack.dormqr("L", transpose, reflectors, self._tau, matrix[1:], 64 * matrix.size)[0]
        return np.vstack([matrix[:1], rest])

    def _solve(self, ridge: float) -> np.ndarray:
        above = np.r_[0, self._off_diagonal]
        below = np.r_[self._off_diagonal, 0]
        bands = np.array([above, self._diagonal + ridge, below])
        return solve_banded((1, 1), bands, self._moments, check_finite=False)

    def coef(self, ridge: float) -> np.ndarray:
        coef = self._rotated(self._solve(ridge), "N")
        return coef if self._basis is None else self._basis @ coef

    def leverage(self, ridge: float) -> float:
        """The mean share of a row's fitted value that comes from its own target."""
        degrees_of_freedom = np.sum(self._eigenvalues / (self._eigenvalues + ridge))
        return min(degrees_of_freedom / max(self.n_effective - 1, 1), _MAX_LEVERAGE)

    def best_ridge(self, target_squares: float) -> float:
        """Choose by generalised cross-validation, given the centred targets' sum of squares."""
        penalties = _USUAL_PENALTY * 10**_EXPONENTS
        errors = np.empty(len(penalties))
        for position, ridge in enumerate(penalties):
            coef = self._solve(ridge)
            residual_squares = target_squares - np.vdot(coef, self._moments + ridge * coef)
            errors[position] = max(residual_squares, 0) / (1 - self.leverage(ridge)) ** 2
        is_good = errors <= errors.min() * (1 + _TOLERANCE + _TOLERANCE_ROWS / self.n_effective)
        return float(penalties[is_good][np.abs(_EXPONENTS[is_good]).argmin()])
