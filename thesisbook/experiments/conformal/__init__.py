"""Chapter 5: controls for the conformal machines, the cost of a query, and the claims.

A *machine* gives each query a p-value for each class, and so a set of labels at each significance
ε. *MCCD* scores a row by the mean of its columns' probabilities of error, and *PCCD* by the
probability of more errors than the code corrects. Their rival *CNN* scores it by its neighbours.
A *column* is one binary problem of the code, with its classifier. A *control* is a machine with one
thing changed.
"""

from thesisbook.experiments.conformal import complexity, controls, fit_counts, rates
from thesisbook.experiments.conformal.claims import CLAIMS

__all__ = ["CLAIMS", "complexity", "controls", "fit_counts", "rates"]
