import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import thesislib
from thesislib import ECOCClassifier
from thesislib.codes import RandomCode

# The checks fit each estimator some hundred times, and none depends on these sizes.
SMALLER = {
    "BunchingClassifier": {"n_rounds": 10},
    "OnlineECOCClassifier": {"n_components": 200},
    "WOLCClassifier": {"max_rounds": 2},
}
ESTIMATORS = [
    *(getattr(thesislib, name)(**SMALLER.get(name, {})) for name in thesislib.__all__),
    ECOCClassifier(code="exhaustive", decoder="separability"),
    ECOCClassifier(code="one-vs-one", decoder="graph-average"),
    ECOCClassifier(
        LogisticRegression(tol=1e-10, max_iter=1000), code=RandomCode(5), decoder="loss"
    ),
]


def expected_failures(estimator):
    if (
        not sklearn.__version__.startswith("1.6.")
        or get_tags(estimator).classifier_tags.multi_class
    ):
        return {}
    reason = "1.6 merges the classes differently in the weighted and the repeated table"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
