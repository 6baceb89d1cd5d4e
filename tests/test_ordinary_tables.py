"""The defaults on tables as they come. Each test has a floor, so that two failures cannot agree."""

import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from tests.support.tables import sparse_table
from thesislib import ConformalECOCClassifier, ECOCClassifier, KernelECOCClassifier

each_default = pytest.mark.parametrize("kind", [KernelECOCClassifier, ECOCClassifier])


def accuracy(kind, X, y, n_train=600):
    return kind().fit(X[:n_train], y[:n_train]).score(X[n_train:], y[n_train:])


def rates(n_text_columns, n_values=50):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rate": rng.uniform(0, 0.08, 1000)})
    for k in range(n_text_columns):
        X[f"text {k}"] = [f"value {v}" for v in rng.integers(n_values, size=1000)]
    return X, (X["rate"] > 0.04).to_numpy()


@each_default
@pytest.mark.parametrize(("n_columns", "n_values"), [(4, 50), (6, 50), (25, 50), (6, 300)])
def test_irrelevant_text_columns_make_no_cliff(kind, n_columns, n_values):
    assert accuracy(kind, *rates(n_columns, n_values)) > 0.92


@each_default
@pytest.mark.parametrize("container", [pd.DataFrame, sparse.csr_array])
def test_nor_do_their_indicators(kind, container):
    X, y = rates(6)
    assert accuracy(kind, container(pd.get_dummies(X, dtype=float)), y) > 0.94


@each_default
@pytest.mark.parametrize("unit", [1e-6, 1e9])
@pytest.mark.parametrize("filled", [1, 0.3])
def test_a_number_among_word_counts_counts_in_any_unit(kind, unit, filled):
    rng = np.random.default_rng(0)
    amount = rng.uniform(1, 2, 700) * (rng.uniform(size=700) < filled)
    X = sparse.hstack([sparse_table(700, 1500, 4)[0], unit * amount[:, None]], format="csr")
    assert accuracy(kind, X, amount > (1.5 if filled == 1 else 0), 400) > 0.85


@each_default
def test_a_question_mark_or_a_list_of_rows_keeps_the_numbers(kind):
    X, y = rates(1, 3)
    marked = X.astype({"rate": str})
    marked.loc[[5, 700], "rate"] = "?"
    assert accuracy(kind, marked, y) > 0.97
    assert accuracy(kind, X.to_numpy().tolist(), y) > 0.97


@each_default
def test_dates_as_objects_are_numbers(kind):
    days = np.random.default_rng(0).permutation(800)
    dates = [[datetime.date(2020, 1, 1) + datetime.timedelta(int(day))] for day in days]
    assert accuracy(kind, dates, days // 200) > 0.97


@each_default
@pytest.mark.parametrize(("n_towns", "n_rows"), [(60, 6), (100, 6), (100, 25), (400, 3)])
def test_no_category_is_lost(kind, n_towns, n_rows):
    rng = np.random.default_rng(0)
    towns = np.tile(np.arange(n_towns), n_rows + 1)
    X = pd.DataFrame({"town": [f"town {k}" for k in towns], "noise": rng.normal(size=len(towns))})
    assert accuracy(kind, X, rng.integers(4, size=n_towns)[towns], n_towns * n_rows) > 0.97


@pytest.mark.parametrize("kind", [KernelECOCClassifier, ECOCClassifier, ConformalECOCClassifier])
@pytest.mark.parametrize(("wild", "n_wild"), [(9999, 1), (-1e30, 1), (-999, 4)])
def test_wild_training_cells_do_little_harm(kind, wild, n_wild):
    X, y = make_blobs(600, centers=[[0, 0], [6, 0], [12, 0]], random_state=0)
    X[:n_wild, 0] = wild
    assert accuracy(kind, X, y, 300) > 0.96


@each_default
def test_units_and_the_order_of_the_rows_change_no_probability(kind):
    X, y = make_blobs(300, 4, centers=3, cluster_std=4, random_state=1)
    X[:, 3] *= X[:, 3] > 3
    X[7, 0] = 500
    moved = X * [1e-6, 1, 7, 1e9] + [0, 2000, -5, 0]
    order = np.random.default_rng(0).permutation(200)
    expected = kind().fit(X[:200], y[:200]).predict_proba(X[200:])
    found = kind().fit(moved[order], y[order]).predict_proba(moved[200:])
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert np.mean(found.argmax(axis=1) == y[200:]) > 0.8


@each_default
def test_a_town_beside_its_region_is_no_copy(kind):
    towns = np.tile(np.arange(100), 8)
    X = pd.DataFrame(
        {"town": [f"town {k}" for k in towns], "region": towns // 10, "side": towns % 3}
    )
    y = np.random.default_rng(0).integers(4, size=100)[towns]
    model = kind().fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.97
    assert model.predict_proba(X[600:]).max(axis=1).mean() > 0.9


@each_default
def test_rare_classes_far_from_the_rest_stay_apart(kind):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 1200, p=[0.9, 0.05, 0.05])
    X = rng.normal(np.array([0, 1e5, 1e6])[y], np.array([1, 1e4, 1e4])[y])[:, None]
    assert accuracy(kind, X, y) > 0.99
