"""Ridge regression from sums, for many penalties at the cost of one factorisation.

For centred features F and *targets* T, the values to be fitted, the *scatter* is FᵀF and the *moments*
are FᵀT. A row's *leverage* is the share of its fitted value that comes from its own target.
*Generalised cross-validation* estimates the residuals of new rows, by dividing those of the training
rows by 1 - h, where h is the mean leverage.
"""

import numpy as np
from scipy.linalg import blas, eigvalsh_tridiagonal, lapack, qr, solve_banded

# The penalty that suits most clean tables.
_USUAL_PENALTY = 0.003
# The candidates are that penalty times 10 to these powers.
_EXPONENTS = np.arange(-2, 23) / 4
# Squared error asks for more ridge than accuracy does. So the penalty moves from the usual one
# only until its error is within this share of the least ...
_TOLERANCE = 0.01
# ... plus the error of this many rows.
_TOLERANCE_ROWS = 2.0
# The largest leverage, which keeps the leave-one-out correction finite.
_MAX_LEVERAGE = 1 - 1e-4
# LAPACK gets workspace for blocks of this many columns, so that it can use its blocked algorithms.
_BLOCK_SIZE = 64


def low_rank_root(scatter: np.ndarray) -> np.ndarray:
    """A factor with ``root @ root.T == scatter`` and as few columns as it can, but at least one."""
    # Cholesky's factorisation with pivoting, which reads the upper triangle and stops at the rank.
    factor, pivots, rank, _ = lapack.dpstrf(scatter)
    root = np.triu(factor[: max(rank, 1)]).T
    return root[np.argsort(pivots)]


class RidgePath:
    """The solutions of ``(scatter + ridge * I) @ coef = moments``.

    In a basis in which ``scatter`` is tridiagonal, each takes linear time. That basis costs a third
    as much as the eigenvectors. Only the upper triangle of ``scatter`` is read.

    ``n_samples`` is the number of rows. ``n_effective`` is the number of independent rows of equal
    weight that would carry as much information.
    """

    def __init__(
        self, scatter: np.ndarray, moments: np.ndarray, n_samples: int, n_effective: float
    ) -> None:
        self.n_effective = n_effective
        # With far fewer rows than features, it is faster to solve in the span of the rows.
        self._span = None
        if 2 * n_samples < len(scatter):
            self._span, _ = qr(low_rank_root(scatter), mode="economic", check_finite=False)
            scatter = self._span.T @ blas.dsymm(1.0, scatter, self._span)
            moments = self._span.T @ moments
        # LAPACK keeps the basis as a product of Householder reflectors, with the factors tau.
        self._reflectors, self._diagonal, self._off_diagonal, self._tau, _ = lapack.dsytrd(
            scatter.T, lower=True, lwork=_BLOCK_SIZE * len(scatter)
        )
        self._moments = self._change_basis(moments, to_tridiagonal=True)
        eigenvalues = eigvalsh_tridiagonal(
            self._diagonal, self._off_diagonal, lapack_driver="sterf"
        )
        self._eigenvalues = np.maximum(eigenvalues, 0)

    def _change_basis(self, matrix: np.ndarray, *, to_tridiagonal: bool) -> np.ndarray:
        """Take the columns of ``matrix`` to the tridiagonal basis, or back."""
        # The reflectors leave the first coordinate alone.
        if len(matrix) == 1:
            return matrix
        reflected, _, _ = lapack.dormqr(
            side="L",
            trans="T" if to_tridiagonal else "N",
            a=self._reflectors[1:, :-1],
            tau=self._tau,
            c=matrix[1:],
            lwork=_BLOCK_SIZE * matrix.size,
        )
        return np.vstack([matrix[:1], reflected])

    def _solve(self, ridge: float) -> np.ndarray:
        """The coefficients in the tridiagonal basis."""
        above = np.append(0, self._off_diagonal)
        below = np.append(self._off_diagonal, 0)
        bands = np.array([above, self._diagonal + ridge, below])
        return solve_banded((1, 1), bands, self._moments, check_finite=False)

    def coef(self, ridge: float) -> np.ndarray:
        """The coefficients, of shape (n_features, n_targets)."""
        coef = self._change_basis(self._solve(ridge), to_tridiagonal=False)
        return coef if self._span is None else self._span @ coef

    def leverage(self, ridge: float) -> float:
        """The mean leverage of the rows."""
        degrees_of_freedom = np.sum(self._eigenvalues / (self._eigenvalues + ridge))
        # The intercept takes up one row.
        return min(degrees_of_freedom / max(self.n_effective - 1, 1), _MAX_LEVERAGE)

    def best_ridge(self, target_squares: float) -> float:
        """Choose the penalty by generalised cross-validation. ``target_squares`` is |T|²."""
        penalties = _USUAL_PENALTY * 10**_EXPONENTS
        errors = np.empty(len(penalties))
        for position, ridge in enumerate(penalties):
            coef = self._solve(ridge)
            # This is |T - F coef|², expanded with scatter @ coef = moments - ridge * coef.
            residual_squares = target_squares - np.vdot(coef, self._moments + ridge * coef)
            errors[position] = max(residual_squares, 0) / (1 - self.leverage(ridge)) ** 2
        max_error = errors.min() * (1 + _TOLERANCE + _TOLERANCE_ROWS / self.n_effective)
        distances_from_usual = np.where(errors <= max_error, np.abs(_EXPONENTS), np.inf)
        return float(penalties[distances_from_usual.argmin()])
