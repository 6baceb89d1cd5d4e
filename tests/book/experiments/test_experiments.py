"""The chapters' own measurements, against hand-worked cases and the public estimators."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from thesisbook.experiments import instance_decompositions, theorem
from thesisbook.experiments.conformal import complexity, controls, fit_counts
from thesisbook.experiments.weighted_decoding import experiment as weighted_decoding
from thesislib import ConformalECOCClassifier, ECOCClassifier
from thesislib.codes import ExhaustiveCode
from thesislib.decoders import FractionalDecoder
from thesislib.evaluation import evaluate, get_protocol


def test_the_sets_of_theorem_1_by_hand():
    sets = theorem.row_sets(np.array([[1, 1, 0], [0, 1, 1]]), np.array([[0, 0, 0], [0, 1, 1]]))
    assert sets["E(first)"] == {1, 2}
    assert sets["Theorem 1"] == sets["RD in Md"] == {2, 3}


def test_the_other_readings_of_chapter_3(iris):
    X, y = iris
    hamming = ECOCClassifier(code="exhaustive", decoder="hamming").fit(X, y)
    loss = ECOCClassifier(code="exhaustive", decoder="loss").fit(X, y)
    measured = instance_decompositions.other_readings(hamming, X, y)
    scores = hamming.decision_function(X)
    rng = np.random.default_rng(0)
    by_lot = (scores + 0.1 * rng.random((2000, *scores.shape))).argmax(axis=2) == y
    assert measured["random ties"] == pytest.approx(100 * by_lot.mean(), abs=0.2)
    assert measured["loss decoding"] == pytest.approx(100 * loss.score(X, y))


def test_rounding_only_raises_p_values():
    protocol = get_protocol("5", folds=2, inner_folds=3, most_queries=20)
    methods = {"PCCD": protocol.methods["PCCD"]} | controls.rounded_machines(protocol)
    seen = evaluate(
        methods, "zoo", protocol=protocol, observe=lambda model, _, test: model.predict_p(test[0])
    ).observations.query("fold == 0")
    p = dict(zip(seen["method"], seen["value"], strict=True))
    exact = p["PCCD"]
    rounded = p[f"PCCD | {controls.ROUNDED}"]
    assert (rounded >= exact).all() and (rounded > exact).any()


def test_the_fits_of_one_query_by_hand():
    measured = fit_counts.count_fits(get_protocol("5").load("iris"), 4, 0).query(
        "setting == 'code=long'"
    )
    # Three columns. Pooled: both sides in three folds. Unpooled: three classes in four folds.
    assert measured["value"].tolist() == [3 * 2 * 3, 3 * 3 * 4, 0]


def test_the_distance_that_two_rows_keep_by_hand():
    # Row 0 errs in column 2 and row 1 in column 0. Row 2 shares row 0's error.
    words = np.array([[1, -1, 1], [1, 1, -1], [-1, -1, -1]])
    model = SimpleNamespace(
        classes_=np.arange(3), code_matrix_=2 * np.eye(3) - 1, transform=lambda X: X
    )
    # Rows 0 and 1 go from 2 apart to 2, and so do rows 1 and 2.
    assert instance_decompositions.distance_kept(model, (words, np.arange(3)), None) == 100
    words[1] = 1, -1, -1
    assert instance_decompositions.distance_kept(model, (words, np.arange(3)), None) == 50


@pytest.mark.parametrize("n_classes", [6, 7, 8, 10])
def test_the_short_codes_differ_in_their_distances_alone(n_classes):
    even = weighted_decoding.ShortCode(True, random_state=0).matrix(n_classes)
    uneven = weighted_decoding.ShortCode(False, random_state=0).matrix(n_classes)
    assert even.shape == uneven.shape
    assert np.ptp(pdist(even, "hamming")) == 0 < np.ptp(pdist(uneven, "hamming"))


def test_the_margin_ratios_are_those_that_fp_weighted_records(iris):
    model = ECOCClassifier(code="exhaustive", decoder=FractionalDecoder(10)).fit(*iris)
    measured = weighted_decoding.margin_ratios(model, *iris)
    assert list(measured.values()) == pytest.approx(model.decoder_.ratio_history_[[0, -1]])


def test_the_counted_recursions_give_the_librarys_p_values(iris):
    X_all, y_all = iris
    X = X_all[::6]
    y = y_all[::6]
    query = X_all[[70]]
    code = ExhaustiveCode().matrix(3)
    for aggregate, score in {
        "mean": complexity.mean_score,
        "poisson": partial(complexity.poisson_score, correctable=0),
    }.items():
        machine = ConformalECOCClassifier(
            code=code, aggregate=aggregate, method="transductive", cv="loo", random_state=0
        ).fit(X, y)
        pooled, n_stored = complexity.pooled_scores(machine, query)
        scores = np.array([[score(row)[0] for row in rows] for rows in pooled])
        assert (scores >= scores[:, -1:]).mean(axis=1) == pytest.approx(machine.predict_p(query)[0])
        assert n_stored == 2 * 3 * len(y)
    # One, two or three errors in three columns, 0 to 2 in two, 0 or 1 in one, and none in none.
    assert complexity.poisson_score(np.full(3, 0.5), 0) == (7 / 8, 3 + 3 + 2 + 1)
