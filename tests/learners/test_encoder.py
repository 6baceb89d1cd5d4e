"""`TableEncoder`, column by column."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from thesislib.learners import TableEncoder
from thesislib.learners.encoding import table

N = 40
Y = np.arange(N) % 2
NUMBERS = np.arange(N) * 1000.25 - 3000
DAYS = pd.date_range("2020-01-01", periods=N, freq="9D")
SPANS = pd.to_timedelta(np.arange(N) * 31 + 7, unit="min")


def encode(*columns, y=Y):
    return TableEncoder().fit_transform(pd.DataFrame(dict(enumerate(columns))), y)


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "column",
    [
        NUMBERS.astype(object),
        NUMBERS.astype(str),
        pd.array(NUMBERS),
        [Decimal(str(number)) for number in NUMBERS],
        [f" {number:,.2f} " for number in NUMBERS],
        [f"{number:.2f} €".replace(".", ",") for number in NUMBERS],
        [str(number) if k % 2 else number for k, number in enumerate(NUMBERS)],
    ],
)
def test_numbers_of_any_type(column):
    assert_allclose(encode(column)[:, 0], NUMBERS)


@pytest.mark.parametrize("mark", ["?", "n/a", " - ", "", None, pd.NA])
def test_a_mark_among_numbers_is_a_missing_value(mark):
    marked = pd.Series(NUMBERS.astype(str), dtype=object)
    marked[[3, 9]] = [mark, mark]
    assert_array_equal(encode(marked), encode(np.where(np.isin(range(N), [3, 9]), np.nan, NUMBERS)))


def test_words_among_numbers_stay_apart():
    encoded = encode(["<5", "<5", "refused", "refused", *NUMBERS[4:].astype(str)])
    assert_array_equal(encoded[4:, 0], NUMBERS[4:])
    assert len(np.unique(encoded[:4], axis=0)) == 2


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        DAYS.date,
        DAYS.to_period("D"),
        DAYS.to_period("D").astype(object),
        DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        DAYS.as_unit("s"),
        pd.array(DAYS.date, dtype=pd.ArrowDtype(pa.date32())),
        DAYS.strftime("%Y-%m-%d"),
        DAYS.strftime("%Y-%m-%dT00:00:00Z"),
        DAYS.strftime("%d/%m/%Y"),
        DAYS.strftime("%b %d, %Y"),
    ],
)
def test_dates_of_any_type(column):
    expected = [(day - datetime.date(1970, 1, 1)).days for day in DAYS.date]
    assert encode(column)[:, 0].tolist() == expected
    trained = TableEncoder().fit(pd.DataFrame({"day": column}), Y)
    assert trained.transform(pd.DataFrame({"day": DAYS}))[:, 0].tolist() == expected


@pytest.mark.parametrize(
    "column",
    [
        SPANS,
        pd.Series(SPANS.to_pytimedelta(), dtype=object),
        SPANS.astype(str),
        (DAYS[0] + SPANS).time,
        (DAYS[0] + SPANS).strftime("%H:%M"),
        (DAYS[0] + SPANS).strftime("%I:%M:%S %p"),
    ],
)
def test_times_and_durations_of_any_type(column):
    assert_array_equal(encode(column)[:, 0], 60 * (np.arange(N) * 31 + 7))


def test_every_container_reads_alike():
    columns = {
        "number": [None, *NUMBERS[1:]],
        "day": [*DAYS.date[:-1], None],
        "time": list((DAYS[0] + SPANS).time),
        "span": list(SPANS.to_pytimedelta()),
        "word": [None, *["a", "b", "c"] * 13],
    }
    expected = TableEncoder().fit_transform(pd.DataFrame(columns), Y)
    rows = list(zip(*columns.values(), strict=True))
    for X in (pl.DataFrame(columns), pa.table(columns), rows, np.array(rows, dtype=object)):
        assert_array_equal(TableEncoder().fit_transform(X, Y), expected)


@pytest.mark.parametrize("column", [pd.Categorical([1, 2] * 20), ["01/02/2020", "01/03/2020"] * 20])
def test_declared_categories_and_ambiguous_dates_get_indicators(column):
    assert_array_equal(encode(column)[:2], np.eye(2, 3))


@pytest.mark.parametrize("odd", ["02116", "V1"])
def test_numbers_that_may_be_codes_are_read_both_ways(odd):
    encoded = encode(["10001", "10002", "10003", odd] * 10)
    assert encoded[:3, 0].tolist() == [10001, 10002, 10003]
    assert_array_equal(encoded[:4, 1:5] @ encoded[:4, 1:5].T, np.eye(4))


@pytest.mark.parametrize(("form", "bad"), [("%Y-%m-%d", "0000-00-00"), ("%m/%d/%Y", "25/12/2020")])
def test_one_bad_date_is_one_missing_value(form, bad):
    assert_array_equal(encode([bad, *DAYS[1:].strftime(form)])[1:, 0], encode(DAYS)[1:, 0])


def test_a_new_word_is_missing_among_text_and_refused_among_typed_numbers():
    typed = TableEncoder().fit(pd.DataFrame({"size": NUMBERS}), Y)
    text = TableEncoder().fit(pd.DataFrame({"size": NUMBERS.astype(str)}), Y)
    median = typed.transform(pd.DataFrame({"size": [np.nan]}))
    assert typed.transform(pd.DataFrame({"size": ["?"]})) == median
    assert text.transform(pd.DataFrame({"size": ["unsure"]})) == median
    for encoder, column in ((typed, ["1", "2", "large"]), (typed, DAYS), (text, DAYS)):
        with pytest.raises(ValueError, match="'size' held numbers"):
            encoder.transform(pd.DataFrame({"size": column}))


def towns(n_samples=600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": [f"town {k % 100}" for k in range(n_samples)]})
    return X, rng.integers(3, size=n_samples)


def test_class_shares_are_scikit_learns_target_encoding():
    X, y = towns()
    peer = TargetEncoder(smooth=1).fit(X, y)
    shares = TableEncoder().fit(X, y).transform(X)[:, -3:]
    assert_allclose(shares, peer.transform(X) - peer.target_mean_, atol=1e-12)


def test_a_training_row_is_not_described_by_its_own_label_or_its_copys():
    X, y = towns()
    X["noise"] = np.random.default_rng(1).normal(size=600)
    X["more noise"] = np.random.default_rng(2).normal(size=600)
    X = pd.concat([X, X])
    y = np.tile(y, 2)
    encoder = TableEncoder()
    held_out = encoder.fit_transform(X, y)
    seen = encoder.transform(X)
    assert np.mean(held_out[:, 1:4].argmax(axis=1) == y) < 0.4
    assert np.mean(seen[:, 1:4].argmax(axis=1) == y) > 0.5


@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_no_column_changes_how_another_is_read(seed):
    rng = np.random.default_rng(seed)
    columns = [
        rng.standard_cauchy(N),
        rng.choice(["a", "b", None], N),
        rng.poisson(0.2, N),
        DAYS.date,
        rng.choice(["1", "2.5", "7", "?", "more"], N),
    ]
    encoder = TableEncoder()
    together = encoder.fit_transform(pd.DataFrame(dict(enumerate(columns))), Y)
    for position, column in enumerate(columns):
        assert_array_equal(together[:, encoder.origin_ == position], encode(column))


def test_outliers_are_bounded_and_keep_their_order():
    usual = np.random.default_rng(0).normal(size=N - 3)
    encoded = encode(np.append(usual, [1e6, 1e7, -1e300]))[:, 0]
    assert_array_equal(encoded[:-3], usual)
    assert -30 < encoded[-1] < usual.min() and usual.max() < encoded[-3] < encoded[-2] < 20


@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_sparse_storage_changes_nothing_and_stays_sparse(seed):
    rng = np.random.default_rng(seed)
    is_filled = rng.uniform(size=(N, 5)) < [0.05, 0.3, 0.5, 0.7, 0.95]
    X = (rng.standard_cauchy((N, 5)) + np.array([0, 0, 0, 0, 500])) * is_filled
    X[rng.integers(N, size=3), rng.integers(5, size=3)] = np.nan
    given = sparse.csr_array(X)
    encoded = TableEncoder().fit_transform(given, Y)
    assert_allclose(encoded.toarray(), TableEncoder().fit_transform(X, Y))
    assert_array_equal(given.toarray(), X)


def test_a_large_table_of_indicators_is_sparse(monkeypatch):
    columns = NUMBERS, ["a", "b", "c", None] * 10
    expected = encode(*columns)
    monkeypatch.setattr(table, "_MAX_DENSE_CELLS", 10)
    assert_array_equal(encode(*columns).toarray(), expected)
