"""The chapters' own measurements, against hand-worked cases and the public estimators."""

import numpy as np
import pytest

from thesislib import ECOCClassifier
from thesislib.evaluation import evaluate, get_protocol
from thesislib.study import instance_decompositions, theorem
from thesislib.study.conformal import controls, fit_counts


def test_the_sets_of_theorem_1_by_hand():
    sets = theorem.row_sets(np.array([[1, 1, 0], [0, 1, 1]]), np.array([[0, 0, 0], [0, 1, 1]]))
    assert sets["E(first)"] == {1, 2}
    assert sets["Theorem 1"] == sets["RD in Md"] == {2, 3}


def test_the_other_readings_of_chapter_3(iris):
    X, y = iris
    hamming, loss = (
        ECOCClassifier(code="exhaustive", decoder=name).fit(X, y) for name in ("hamming", "loss")
    )
    found = instance_decompositions.other_readings(hamming, X, y)
    scores, rng = hamming.decision_function(X), np.random.default_rng(0)
    by_lot = (scores + 0.1 * rng.random((2000, *scores.shape))).argmax(axis=2) == y
    assert found["random ties"] == pytest.approx(100 * by_lot.mean(), abs=0.2)
    assert found["loss decoding"] == pytest.approx(100 * loss.score(X, y))


def test_rounding_only_raises_p_values():
    protocol = get_protocol("5", folds=2, inner_folds=3, most_queries=20)
    methods = {"PCCD": protocol.methods["PCCD"]} | controls.rounded_machines(protocol)
    seen = evaluate(
        methods, "zoo", protocol=protocol, observe=lambda model, _, test: model.predict_p(test[0])
    ).observations.query("fold == 0")
    p = dict(zip(seen["method"], seen["value"], strict=True))
    exact, rounded = p["PCCD"], p[f"PCCD | {controls.ROUNDED}"]
    assert (rounded >= exact).all() and (rounded > exact).any()


def test_the_fits_of_one_query_by_hand():
    found = fit_counts.count_fits(get_protocol("5").load("iris"), 4, 0).query(
        "setting == 'code=long'"
    )
    # Three columns. Pooled: both sides in three folds. Unpooled: three classes in four folds.
    assert found["value"].tolist() == [3 * 2 * 3, 3 * 3 * 4, 0]
