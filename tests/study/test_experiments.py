"""Checks for bugs in the experiments, against the published tables and the public estimators."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from thesislib import ECOCClassifier, RidgeLogistic
from thesislib.datasets import load_uci
from thesislib.study import results
from thesislib.study.experiments import instances, theorem
from thesislib.study.experiments.protocol import shuffled_folds, thesis_rows


@pytest.mark.parametrize("name", ["optdigits", "pendigits"])
def test_table_4_1_on_the_hold_out_sets(name):
    data = load_uci(name)
    train, test = ~data.is_test, data.is_test
    model = ECOCClassifier(RidgeLogistic(1e-8), code="balanced")
    methods = {"loss": "Unweighted", "performance": "Perf.Weighted", "separability": "Sep.Weighted"}
    for decoder, method in methods.items():
        model.set_params(decoder=decoder).fit(data.X[train], data.y[train])
        printed = results.value(results.published(), table="4.1", dataset=name, method=method)
        assert 100 * model.score(data.X[test], data.y[test]) == pytest.approx(printed, abs=0.5)


@pytest.mark.parametrize(("method", "decoder"), [("IDS", "instance"), ("eECOC", "hamming")])
def test_chapter_3_measures_the_public_estimator(method, decoder):
    X, y = thesis_rows("glass")
    runs = instances.cross_validate(["glass"], [10.0], repeats=1, folds=4, seed=7)
    model = ECOCClassifier(RidgeLogistic(10), code="exhaustive", decoder=decoder)
    expected = 100 * cross_val_score(model, X, y, cv=shuffled_folds(y, 4, 7, 0))
    assert results.select(runs, method=method, variant="main")["value"].tolist() == pytest.approx(
        expected
    )


def test_the_sets_of_theorem_1_by_hand():
    sets = theorem.row_sets(np.array([[1, 1, 0], [0, 1, 1]]), np.array([[0, 0, 0], [0, 1, 1]]))
    assert sets["E(first)"] == {1, 2}
    assert sets["Theorem 1"] == sets["RD in Md"] == {2, 3}
