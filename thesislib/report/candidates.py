"""The models that a table is tried with, as far as its size allows.

They are our Kernel ECOC and Linear ECOC, scikit-learn's extra trees and histogram boosting, the plain
mean of the probabilities of Kernel ECOC and boosting, and multinomial regression and nearest
neighbours on z-scores. All read the table through the same encoder. scikit-learn's models get its
output as a dense array, also in the final fit on all rows.
"""

from typing import NamedTuple

from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    VotingClassifier,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from thesislib._internal.typing import Classifier
from thesislib.learners import TableEncoder
from thesislib.learners.multinomial import logistic_regression
from thesislib.multiclass import ECOCClassifier, KernelECOCClassifier
from thesislib.prediction.calibrated import as_dense

KERNEL = "Kernel ECOC"
LINEAR = "Linear ECOC"
FOREST = "Extra-trees forest"
BOOSTING = "Histogram boosting"
MEAN = "Mean of Kernel ECOC and boosting"
MULTINOMIAL = "Multinomial regression"
NEIGHBOURS = "Nearest neighbours"
# What a model must beat. It needs no fit.
BASELINE = "Always the largest class"
# A candidate only if there is a source with pairs, which thesislib.report.source defines.
DISTILLED = "Kernel ECOC, taught by the source"

# Trees are left out past this many classes, since they hold a number for each class in every leaf.
_MAX_CLASSES_FOR_TREES = 100
# Boosting is left out past this product. It grows a tree for each class in every round, and each tree
# searches all features.
_MAX_BOOSTED_FEATURES_TIMES_CLASSES = 20_000
# Past this product of rows, features and classes, boosting takes the faster settings.
_MAX_WORK_FOR_DEFAULT_BOOSTING = 100_000
# Half as many rounds as scikit-learn's default, at twice the learning rate, with smaller trees.
_FAST_BOOSTING = {
    "max_iter": 50,
    "learning_rate": 0.2,
    "max_leaf_nodes": 12,
    "max_bins": 31,
    "l2_regularization": 1.0,  # without a penalty, such long steps can diverge
}
# scikit-learn's default, unless a fold has fewer training rows.
_MAX_NEIGHBOURS = 5


class Candidates(NamedTuple):
    """The ``models`` by name, and the reason for each that is ``left_out``."""

    models: dict[str, Classifier]
    left_out: dict[str, str]


def encoded(*steps: BaseEstimator) -> Pipeline:
    """Put the encoder of our own estimators before a model that takes only numbers."""
    return make_pipeline(TableEncoder(), FunctionTransformer(as_dense), *steps)


def _boosting(work: int, seed: int) -> Pipeline:
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
    if work > _MAX_WORK_FOR_DEFAULT_BOOSTING:
        model.set_params(**_FAST_BOOSTING)
    return encoded(model)


def choose_candidates(
    n_training_rows: int, n_features: int, n_classes: int, seed: int
) -> Candidates:
    """Return the unfitted models that suit a table of this size, and why any other does not.

    All are trained without class weights, and calibrated later on the report's folds.
    """
    kernel_ecoc = KernelECOCClassifier(random_state=seed)
    boosting = _boosting(work=n_training_rows * n_features * n_classes, seed=seed)
    neighbours = KNeighborsClassifier(n_neighbors=min(_MAX_NEIGHBOURS, n_training_rows))
    models = {
        KERNEL: kernel_ecoc,
        LINEAR: ECOCClassifier(calibrate=False, random_state=seed),
        FOREST: encoded(ExtraTreesClassifier(random_state=seed)),
        BOOSTING: boosting,
        MEAN: VotingClassifier([(KERNEL, kernel_ecoc), (BOOSTING, boosting)], voting="soft"),
        MULTINOMIAL: encoded(StandardScaler(), logistic_regression(C=5, max_iter=1000)),
        NEIGHBOURS: encoded(StandardScaler(), neighbours),
    }
    left_out = {}
    if n_classes > _MAX_CLASSES_FOR_TREES:
        left_out = dict.fromkeys([FOREST, BOOSTING, MEAN], f"over {_MAX_CLASSES_FOR_TREES} classes")
    elif n_features * n_classes > _MAX_BOOSTED_FEATURES_TIMES_CLASSES:
        reason = f"over {_MAX_BOOSTED_FEATURES_TIMES_CLASSES:,} features times classes"
        left_out = dict.fromkeys([BOOSTING, MEAN], reason)
    for name in left_out:
        del models[name]
    return Candidates(models, left_out)
