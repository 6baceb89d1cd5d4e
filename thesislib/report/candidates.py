"""The models that a table is tried with, as far as its size allows."""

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
BASELINE = "Always the largest class"
DISTILLED = "Kernel ECOC, taught by the source"

# Trees hold a number for each class in every leaf, and boosting grows a tree for each class.
_MAX_CLASSES_FOR_TREES = 100
_MAX_BOOSTED_FEATURES_TIMES_CLASSES = 20_000
# Past this many cells times classes, boosting takes fewer and longer steps with smaller trees.
_LARGE_BOOSTING_WORK = 100_000
_MAX_NEIGHBOURS = 5


class Candidates(NamedTuple):
    """The ``models`` by name, and the reason for each that is ``left_out``."""

    models: dict[str, BaseEstimator]
    left_out: dict[str, str]


def encoded(*steps: BaseEstimator) -> Pipeline:
    """Put the encoder of our own estimators before a model that takes only numbers."""
    return make_pipeline(TableEncoder(), FunctionTransformer(as_dense), *steps)


def _boosting(work: int, seed: int) -> Pipeline:
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
    if work > _LARGE_BOOSTING_WORK:
        model.set_params(max_bins=31, max_leaf_nodes=12, max_iter=50, learning_rate=0.2)
        # Without a penalty, such long steps can diverge.
        model.set_params(l2_regularization=1.0)
    return encoded(model)


def choose_candidates(
    n_training_rows: int, n_features: int, n_classes: int, seed: int
) -> Candidates:
    """All are trained without class weights, and calibrated later on the report's folds."""
    kernel = KernelECOCClassifier(random_state=seed)
    boosting = _boosting(n_training_rows * n_features * n_classes, seed)
    neighbours = KNeighborsClassifier(min(_MAX_NEIGHBOURS, n_training_rows))
    models = {
        KERNEL: kernel,
        LINEAR: ECOCClassifier(calibrate=False, random_state=seed),
        FOREST: encoded(ExtraTreesClassifier(random_state=seed)),
        BOOSTING: boosting,
        MEAN: VotingClassifier([(KERNEL, kernel), (BOOSTING, boosting)], voting="soft"),
        MULTINOMIAL: encoded(StandardScaler(), logistic_regression(C=5, max_iter=1000)),
        NEIGHBOURS: encoded(StandardScaler(), neighbours),
    }
    left_out = {}
    if n_classes > _MAX_CLASSES_FOR_TREES:
        left_out = dict.fromkeys([FOREST, BOOSTING, MEAN], f"over {_MAX_CLASSES_FOR_TREES} classes")
    elif n_features * n_classes > _MAX_BOOSTED_FEATURES_TIMES_CLASSES:
        reason = f"over {_MAX_BOOSTED_FEATURES_TIMES_CLASSES:,} features times classes"
        left_out = dict.fromkeys([BOOSTING, MEAN], reason)
    return Candidates({name: models[name] for name in models if name not in left_out}, left_out)
