"""Tables and labels as people bring them, through every public estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils import get_tags

import thesislib
from thesislib import BunchingClassifier, ConformalECOCClassifier, ECOCClassifier, RidgeLogistic

NAMES = list("abcd")
WITH_AN_ENCODER = {
    "ConformalECOCClassifier",
    "ConformalWrapper",
    "DistillationClassifier",
    "ECOCClassifier",
    "KernelECOCClassifier",
    "KernelLeastSquares",
}


@pytest.fixture(params=thesislib.__all__)
def model(request):
    model = getattr(thesislib, request.param)()
    return model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})


@pytest.fixture
def two(iris):
    return pd.DataFrame(iris[0][50:], columns=NAMES), iris[1][50:]


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_any_data_frame_keeps_its_names(model, two, kind):
    X, y = two
    expected = model.fit(X, y).predict_proba(X)
    frame = kind({name: X[name].to_numpy() for name in NAMES})
    assert_allclose(model.fit(frame, pl.Series(y)).predict_proba(frame), expected, atol=1e-6)
    assert model.feature_names_in_.tolist() == NAMES
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.select(NAMES[::-1]))


@pytest.mark.parametrize(
    "owner",
    [ECOCClassifier(), ConformalECOCClassifier(method="transductive", cv=2, random_state=0)],
)
def test_a_pipeline_picks_polars_columns_by_name(iris, owner):
    X, y = iris
    columns = {"length": X[:, 2], "width": np.where(X[:, 3] > 1.7, "wide", "slim").tolist()}
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["width"]), remainder="passthrough"
    )
    owner.set_params(estimator=make_pipeline(encode, RidgeLogistic()))
    ours, theirs = (
        owner.fit(frame, y).predict_proba(frame[::50])
        for frame in (pl.DataFrame(columns), pd.DataFrame(columns))
    )
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", ["string", "Int64", "category", object])
def test_a_missing_label_is_named(model, two, dtype):
    X, y = two
    labels = pd.Series([*y[:-1], pd.NA], dtype=dtype)
    with pytest.raises(ValueError, match="rows with no label"):
        model.fit(X, labels)


def test_labels_of_mixed_types_are_named(two):
    with pytest.raises(ValueError, match="mixes text"):
        ECOCClassifier().fit(two[0], pd.Series([1, "b"] * 50))


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020", periods=100),
        pd.date_range("2020", periods=100, tz="UTC"),
        pd.timedelta_range(0, periods=100),
        pd.period_range("2020", periods=100, freq="M"),
    ],
)
def test_a_column_of_times_is_read_or_named(model, two, times):
    X, y = two[0][["b"]].assign(when=times), two[1]
    if type(model).__name__ in WITH_AN_ENCODER:
        assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    else:
        with pytest.raises(ValueError, match="'when' holds dates or times"):
            model.fit(X, y)


def test_a_masked_cell_is_a_missing_value(model, two):
    X, y = two[0].to_numpy(), two[1]
    mask = np.eye(100, 4, dtype=bool)
    masked = np.ma.masked_array(np.where(mask, -999.0, X), mask)
    if get_tags(model).input_tags.allow_nan:
        expected = model.fit(masked.filled(np.nan), y).predict_proba(masked.filled(np.nan))
        assert_array_equal(model.fit(masked, y).predict_proba(masked), expected)
        assert model.score(X, y) > 0.9
    else:
        with pytest.raises(ValueError, match="NaN"):
            model.fit(masked, y)


@pytest.mark.parametrize("fill_value", [0.0, 3.0])
def test_a_data_frame_of_sparse_columns_is_read(model, two, fill_value):
    X, y = two
    thin = X.astype(pd.SparseDtype(float, fill_value))
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(thin, y).predict_proba(thin), expected, atol=1e-4)


def test_the_advice_for_gaps_in_a_source_works(iris):
    X, y = iris
    source = np.where(np.eye(150, 4), np.nan, X)
    with pytest.raises(ValueError, match=r"Source 0 .*SimpleImputer\(\).fit_transform"):
        BunchingClassifier().fit(X, y, [(source, y)])
    filled = SimpleImputer().fit_transform(source)
    assert BunchingClassifier().fit(X, y, [(filled, y)]).score(X, y) > 0.8


def test_a_sources_columns_keep_their_order(two):
    X, y = two
    model = BunchingClassifier(n_rounds=2).fit(X, y, [(X, y)])
    assert model.transform(X, source=0).shape == (100, 1)
    with pytest.raises(ValueError, match="columns of source 0"):
        model.transform(X[NAMES[::-1]], source=0)


def test_a_source_row_with_no_label_is_noted(two):
    X, y = two
    with pytest.warns(UserWarning, match="Source 0 has 2 rows with no label"):
        BunchingClassifier(n_rounds=2).fit(X, y, [(X, pd.array([pd.NA, pd.NA, *y[2:]]))])


def test_other_learners_get_categories_and_a_plain_word_on_dates(two):
    X, y = two
    frame = pl.DataFrame({"kind": pl.Series(np.array(["", "p", "q"])[y], dtype=pl.Categorical)})
    boosted = ECOCClassifier(HistGradientBoostingClassifier(max_iter=5))
    assert boosted.fit(frame, y).score(frame, y) == 1
    with pytest.raises(ValueError, match="SVC needs numeric features, but the column 'when'"):
        ECOCClassifier(SVC()).fit(X.assign(when=pd.date_range("2020", periods=100)), y)
