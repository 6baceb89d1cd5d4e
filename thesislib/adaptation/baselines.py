"""The classifiers that chapters 6 and 7 train on the target alone, and their gene selection."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from thesislib._inputs import encode_labels
from thesislib._parameters import check_choice
from thesislib.adaptation.bunching import BunchingClassifier
from thesislib.adaptation.hfa import HFAClassifier
from thesislib.adaptation.svm import one_vs_all_svms


def target_only(name: str, *, code: Any = "one-vs-all", random_state: Any = None) -> Any:
    """Return a baseline of sections 6.5.2 and 7.5.2. None of them scales the features.

    Parameters
    ----------
    name : {"kNN.T", "SVM.T", "Bunching.T", "RF.T", "NB.T"}
        Bunching.T runs Algorithm 7 for 100 rounds, as we did not have the paper of its own optimiser.
    code : str, code object or array, default="one-vs-all"
        The reference code of Bunching.T.
    random_state : int, RandomState or None
    """
    models = {
        "kNN.T": KNeighborsClassifier(1),
        # With no source and no common part, HFA is LIBSVM's linear SVM, one class against the rest.
        "SVM.T": HFAClassifier(capacity=0, standardize=False, calibrate=False),
        "Bunching.T": BunchingClassifier(
            code=code,
            reference=(-1.0, 1.0),
            ridge=0,
            standardize=False,
            fit_intercept=False,
            n_rounds=100,
            calibrate=False,
            random_state=random_state,
        ),
        "RF.T": RandomForestClassifier(30, random_state=random_state),
        "NB.T": GaussianNB(),
    }
    check_choice("baseline", name, models)
    return models[name]


class _OneVsAllWeights(BaseEstimator):
    """The weights of SVM.T, with none of a classifier's other work: RFE fits it once per feature."""

    def fit(self, X: np.ndarray, y: Any) -> Self:
        dual, _ = one_vs_all_svms(X @ X.T, encode_labels(X, y)[1], C=1.0)
        self.coef_ = dual @ X
        return self


def msvm_rfe(n_features: int, *, step: float = 1) -> RFE:
    """Return MSVM-RFE (Zhou and Tuck, 2007), a feature selector for a ``Pipeline``.

    It trains one linear SVM per class, drops the ``step`` features with the least summed squared
    weight, and repeats until ``n_features`` are left.

    References
    ----------
    Zhou and Tuck (2007), "MSVM-RFE: extensions of SVM-RFE for multiclass gene selection on DNA
    microarray data", Bioinformatics.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesislib.adaptation import msvm_rfe
    >>> msvm_rfe(2).fit(*load_iris(return_X_y=True)).get_support().shape
    (4,)
    """
    return RFE(_OneVsAllWeights(), n_features_to_select=n_features, step=step)
