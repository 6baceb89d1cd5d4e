"""Algorithm 7 of the thesis, line by line. The tests and the benchmarks hold the library to it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit


def kl_loss(X: np.ndarray, y: np.ndarray, C: np.ndarray, T: np.ndarray) -> float:
    """Eq. 6.1 summed over the rows, in logarithms that cannot overflow."""
    p, c, z = expit(C)[y], C[y], X @ T.T
    return float((p * (c - z) + np.logaddexp(0, z) - np.logaddexp(0, C)[y]).sum())


def improve_t(
    X: np.ndarray, y: np.ndarray, C: np.ndarray, T: np.ndarray, n_steps: int
) -> np.ndarray:
    for _ in range(n_steps):
        z, step, loss = X @ T.T, 1.0, kl_loss(X, y, C, T)
        G = (expit(-C)[y] * expit(z) - expit(C)[y] * expit(-z)).T @ X
        while kl_loss(X, y, C, T - step * G) > loss - step / 4 * (G**2).sum():
            step *= 0.5
        T = T - step * G
    return T


def algorithm_7(
    domains: Sequence[tuple[np.ndarray, np.ndarray]],
    reference: np.ndarray,
    alpha: float,
    n_rounds: int,
    n_steps: int,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each domain's map and the code, with one row per class. IMPROVE-C gets the new maps."""
    C, maps = reference, [np.zeros((reference.shape[1], X.shape[1])) for X, _ in domains]
    labels = np.concatenate([y for _, y in domains])
    for _ in range(n_rounds):
        maps = [improve_t(X, y, C, T, n_steps) for (X, y), T in zip(domains, maps, strict=True)]
        logits = np.vstack([X @ T.T for (X, _), T in zip(domains, maps, strict=True)])
        means = np.array([logits[labels == k].mean(axis=0) for k in range(len(C))])
        C = (alpha * reference + means) / (1 + alpha)
    return maps, C
