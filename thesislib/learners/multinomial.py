"""scikit-learn's logistic regression, under every version that we allow."""

from sklearn.linear_model import LogisticRegression


def logistic_regression(C: float, **options: object) -> LogisticRegression:
    """Return ``LogisticRegression(C=C, **options)``, with no warning of deprecation.

    scikit-learn 1.10 deprecates C for its inverse, alpha, which 1.9 does not have.
    """
    if "alpha" in LogisticRegression().get_params():
        return LogisticRegression(alpha=1 / C, **options)
    return LogisticRegression(C=C, **options)
