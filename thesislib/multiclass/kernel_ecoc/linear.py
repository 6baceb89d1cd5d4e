"""The linear model whose probabilities Kernel ECOC averages with those of its two kernel models.

It is shrunken discriminant analysis, or multinomial regression if the table has very many *counts*.
Those are features that are mostly zero, such as word counts. A model's *outputs* are its scores for
the classes, and its *link* is the fitted map from outputs to probabilities.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from thesislib._internal.typing import Matrix
from thesislib.decoders.discriminant import Discriminant
from thesislib.learners.counts import count_units
from thesislib.learners.least_squares.distinct import DistinctRows
from thesislib.learners.multinomial import logistic_regression
from thesislib.learners.scaling import moments
from thesislib.multiclass.kernel_ecoc.calibration import learn_link

# The candidates for the ridge, which is added to the diagonal of the scatter matrix within classes.
# They are multiples of that matrix's mean eigenvalue.
_SHRINKAGES = (1e-4, 0.003, 0.03, 0.3, 1.0, 3.0, 30.0)
# The variance within classes counts as at least this, so that the ridge is never 0.
_MIN_VARIANCE = 1e-6
# The discriminant's z-scores are clipped here, so that one wild value cannot decide the class.
_MAX_Z_SCORE = 8
# The inverse strength of the penalty in multinomial regression. Many rare features need a strong one.
_C_FOR_COUNTS = 0.1
# Its solver stops after this many steps, whether or not it has converged.
_MAX_ITERATIONS = 200


def _clipped(z_scores: np.ndarray) -> np.ndarray:
    return z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)


class LinearScores(NamedTuple):
    """A linear function for each class: of the encoded table if ``on_counts``, else of its z-scores."""

    coef: np.ndarray
    intercept: np.ndarray
    on_counts: bool

    def outputs(self, table: Matrix, z_scores: np.ndarray) -> np.ndarray:
        features = table if self.on_counts else _clipped(z_scores)
        return features @ self.coef + self.intercept


def discriminant_scores(
    rows: DistinctRows, validation_rows: np.ndarray, log_priors: np.ndarray
) -> tuple[LinearScores, np.ndarray]:
    """Fit a discriminant to ``rows``, whose table must already hold z-scores.

    Each candidate ridge gives the ``validation_rows`` leave-one-out outputs. The ridge with the least
    log-loss after its link is chosen, and its outputs are returned with the model.
    """
    model = Discriminant(_clipped(rows.table), rows.y, rows.weights, n_classes=len(log_priors))
    validation = rows.take(validation_rows)

    def left_out(ridge: float) -> np.ndarray:
        return model.left_out(validation_rows, validation.left_out_shares, ridge)

    def loss(ridge: float) -> float:
        return learn_link(left_out(ridge), validation.y, validation.weights, offset=log_priors).loss

    n_features = rows.table.shape[1]
    mean_eigenvalue = max(model.eigenvalues.sum() / n_features, _MIN_VARIANCE * rows.weights.sum())
    ridge = min((shrinkage * mean_eigenvalue for shrinkage in _SHRINKAGES), key=loss)
    coef, intercept = model.linear_scores(ridge)
    return LinearScores(coef, intercept, on_counts=False), left_out(ridge)


def multinomial_scores(rows: DistinctRows, n_classes: int) -> LinearScores:
    """Fit to an encoded table. The counts are scaled and stay sparse, and the rest become z-scores."""
    table = sparse.csr_array(rows.table)
    units = count_units(table, rows.y, rows.weights)
    mean, deviation = moments(table, rows.weights)
    # A count's *unit* is the size of one occurrence, weighted as in tf-idf. Other features have the
    # unit 0. A count is divided by its unit or its deviation, whichever is larger, so that its
    # variance is never above a z-score's.
    scales = np.maximum(units, deviation)
    counts = np.flatnonzero(units)
    others = np.flatnonzero((units == 0) & (deviation > 0))
    scaled_counts = table[:, counts] @ sparse.diags_array(1 / scales[counts])
    z_scores = (table[:, others].toarray() - mean[others]) / deviation[others]
    design = sparse.hstack([scaled_counts, sparse.csr_array(z_scores)], format="csr")

    coef = np.zeros((table.shape[1], n_classes))
    intercept = np.zeros(n_classes)
    used = np.append(counts, others)
    present = np.unique(rows.y)
    if len(present) > 1 and len(used) > 0:
        model = logistic_regression(C=_C_FOR_COUNTS, max_iter=_MAX_ITERATIONS)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(design, rows.y, sample_weight=rows.weights)
        # Two classes have one row of coefficients, for the second.
        trained = present[-len(model.coef_) :]
        # The scaling is folded into the coefficients, so that a query needs none.
        coef[np.ix_(used, trained)] = model.coef_.T / scales[used, None]
        intercept[trained] = model.intercept_
        intercept -= mean[others] @ coef[others]
    return LinearScores(coef, intercept, on_counts=True)
