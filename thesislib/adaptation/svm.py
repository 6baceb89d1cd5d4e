"""The support vector machines behind HFA, SHFR and the baselines."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from thesislib.codes.matrix import two_sided


def interior_point_svm(kernel: np.ndarray, signs: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """Solve the SVM dual by Newton steps along the central path, whatever its conditioning."""
    n = len(signs)
    system = np.block([[kernel * np.outer(signs, signs), signs[:, None]], [signs, 0.0]])
    point = np.append(np.full(n, C / 2), 0.0)
    slacks, multipliers = np.full((2, n), C / 2), np.ones((2, n))
    sides = np.array([[1.0], [-1.0]])
    for _ in range(200):
        gap = (slacks * multipliers).mean()
        if gap < 1e-11 * C:
            break
        barrier = 0.2 * gap / slacks
        residual = np.append(1 + (sides * barrier).sum(axis=0), 0.0) - system @ point
        step = np.linalg.solve(
            system + np.diag(np.append((multipliers / slacks).sum(axis=0), 0)), residual
        )
        slack_step = sides * step[:-1]
        multiplier_step = barrier - multipliers - multipliers / slacks * slack_step
        length = 1 / max(
            1, -1.01 * min((slack_step / slacks).min(), (multiplier_step / multipliers).min())
        )
        point += length * step
        slacks += length * slack_step
        multipliers += length * multiplier_step
    return signs * point[:-1], float(point[-1])


def one_vs_all_svms(kernel: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """Train an SVM per class on one kernel. Returns signed dual weights, and biases.

    LIBSVM can take minutes on a hundred unscaled rows. It is stopped once it has cost about as much
    as the interior-point method would.
    """
    dual, biases = np.zeros((y.max() + 1, len(y))), np.empty(y.max() + 1)
    machine = SVC(C=C, kernel="precomputed", max_iter=1000 + len(y) ** 2)
    with config_context(assume_finite=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for k in range(len(dual)):
            if machine.fit(kernel, y == k).fit_status_:
                dual[k], biases[k] = interior_point_svm(kernel, np.where(y == k, 1.0, -1.0), C)
            else:
                dual[k, machine.support_], biases[k] = machine.dual_coef_[0], machine.intercept_[0]
    return dual, biases


def squared_hinge_svm(X: Any, signs: np.ndarray, C: float) -> np.ndarray:
    """Return the weights of a linear SVM with squared hinge loss, with its free bias last.

    Each Newton step is a ridge regression on the rows inside the margin (Keerthi and DeCoste, 2005).
    ``LinearSVC`` takes minutes on wide z-scores. A sign of 0 skips a row.
    """

    def slack(coef: np.ndarray) -> np.ndarray:
        return np.maximum(np.abs(signs) - signs * (X @ coef[:-1] + coef[-1]), 0)

    def objective(coef: np.ndarray) -> float:
        return coef[:-1] @ coef[:-1] / 2 + C * (slack(coef) ** 2).sum()

    coef = np.zeros(X.shape[1] + 1)
    if not two_sided(signs[:, None])[0]:
        return coef
    for _ in range(200):
        rows, before = np.flatnonzero(slack(coef)), objective(coef)
        step = np.append(-coef[:-1], 0)
        if len(rows):
            ridge = Ridge(1 / (2 * C), tol=1e-12).fit(X[rows], 1.0 * signs[rows])
            step = np.append(ridge.coef_, ridge.intercept_) - coef
        line = minimize_scalar(
            lambda length, start=coef, step=step: objective(start + length * step), bounds=(0, 2)
        )
        coef = coef + line.x * step
        if line.fun > before * (1 - 1e-12):
            break
    return coef
