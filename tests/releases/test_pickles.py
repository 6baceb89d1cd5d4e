"""What a release pickled still opens, and predicts the same."""

import inspect
import lzma
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, clone

pytestmark = pytest.mark.usefixtures("released_scikit_learn")


def read(release):
    with lzma.open(Path(__file__).parent / release / "estimators.pickle.xz") as file:
        return pickle.load(file)


FIRST = read("73c9e14")
SECOND = read("3d2f944")
QUERIES = SECOND["queries"] | {
    "frame": pd.DataFrame(SECOND["queries"]["frame"]),
    "sparse": sparse.csr_array(SECOND["queries"]["sparse"]),
}
CASES = {}
for name, content, outputs in FIRST["cases"]:
    CASES[f"73c9e14 {name}"] = content, FIRST["queries"], outputs
for name, (content, kind, outputs) in SECOND["models"].items():
    CASES[f"3d2f944 {name}"] = content, QUERIES[kind], outputs


def documented_attributes(model):
    if not type(model).__module__.startswith("thesislib"):
        return []
    return re.findall(r"(?m)^(\w+_) :", inspect.getdoc(model) or "")


@pytest.mark.parametrize("name", CASES)
def test_a_released_pickle_predicts_the_same(name):
    content, queries, outputs = CASES[name]
    # A model in cells computes in single precision.
    tolerance = 1e-5 if name.endswith("in cells") else 1e-9
    model = pickle.loads(content)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        for method, expected in outputs.items():
            found = getattr(copy, method)(queries)
            if expected.dtype.kind == "f":
                assert_allclose(found, expected, rtol=tolerance, atol=tolerance, err_msg=method)
            else:
                assert_array_equal(found, expected, err_msg=method)


@pytest.mark.parametrize("name", CASES)
def test_a_released_pickle_has_todays_parameters_and_attributes(name):
    model = pickle.loads(CASES[name][0])
    assert [one for one in documented_attributes(model) if not hasattr(model, one)] == []
    if isinstance(model, BaseEstimator):
        assert clone(model).get_params().keys() == model.get_params().keys()


@pytest.mark.parametrize("release", ["73c9e14", "3d2f944"])
def test_the_stages_of_a_grown_code_survive(release):
    content, queries, outputs = CASES[f"{release} WOLCClassifier(max_rounds=2, random_state=0)"]
    model = pickle.loads(content)
    stages = list(model.staged_predict(queries))
    assert len(stages) == len(model.risk_history_)
    assert any(np.array_equal(stage, outputs["predict"]) for stage in stages)


@pytest.mark.parametrize("name", SECOND["streams"])
def test_an_online_model_goes_on_learning_and_forgetting(name):
    content, steps = SECOND["streams"][name]
    model = pickle.loads(content)
    for method, arguments, classes, probabilities in steps:
        if method == "merge":
            arguments = [pickle.loads(arguments[0])]
        getattr(model, method)(*arguments)
        assert_array_equal(model.classes_, classes, err_msg=method)
        found = model.predict_proba(QUERIES["numbers"])
        # An update brings today's calibration, which weighs the same distances differently.
        log_priors = np.log(model._solution._priors)
        found, expected = (np.log(one) for one in (found, probabilities))
        found = found / model.inverse_temperature_ - log_priors
        expected = expected - log_priors
        found, expected = (one - one.mean(axis=1, keepdims=True) for one in (found, expected))
        factor = np.vdot(found, expected) / np.vdot(expected, expected)
        assert 0.5 < factor < 2, method
        assert_allclose(found, factor * expected, atol=1e-6, err_msg=method)


def test_an_online_model_without_hashes_refuses_a_row_that_its_sums_rule_out():
    content, _ = SECOND["streams"]["OnlineECOCClassifier(n_components=20)"]
    model = pickle.loads(content)
    with pytest.raises(ValueError, match="not learnt as the class"):
        model.forget(100 * QUERIES["numbers"][:1], [0])
