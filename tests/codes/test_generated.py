from math import ceil, comb, log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thesislib import codes
from thesislib.codes._names import CODES, build_code


def as_bits(code):
    return ["".join(str(int(entry > 0)) for entry in row) for row in code]


def test_four_class_codes_are_the_figures_of_chapter_2():
    assert as_bits(codes.OneVsAllCode().matrix(4)) == ["1000", "0100", "0010", "0001"]
    assert as_bits(codes.MinimalCode().matrix(4)) == ["10", "11", "01", "00"]
    exhaustive = ["1111111", "0000111", "0011001", "0101010"]
    assert as_bits(codes.ExhaustiveCode().matrix(4)) == exhaustive


@pytest.mark.parametrize("name", sorted(set(CODES) - {"discriminant", "spectral"}))
@given(n_classes=st.integers(2, 10), seed=st.integers(0, 2**31 - 1))
def test_every_generated_code_is_valid(name, n_classes, seed):
    code = build_code(name, None, np.arange(n_classes), seed)
    assert code.dtype == np.int8
    assert len(code) == n_classes
    assert all(codes.validity(code))
    assert codes.separation(code).row_distance >= 1


@pytest.mark.parametrize(
    ("code", "length"),
    [
        (codes.OneVsOneCode(), 45),
        (codes.ExhaustiveCode(), 511),
        (codes.BalancedCode(), comb(10, 5) // 2),
        (codes.MinimalCode(), 4),
        (codes.RandomCode(), 20),
        (codes.DenseCode(), ceil(10 * log2(10))),
        (codes.SparseCode(), ceil(15 * log2(10))),
    ],
)
def test_lengths_for_ten_classes(code, length):
    assert code.matrix(10).shape == (10, length)


@pytest.mark.parametrize("n_classes", [5, 6, 10])
def test_balanced_columns_halve_the_classes(n_classes):
    assert (abs(codes.BalancedCode().matrix(n_classes).sum(axis=0)) == n_classes % 2).all()


@pytest.mark.parametrize("kind", [codes.RandomCode, codes.SparseCode])
@given(n_classes=st.integers(3, 40), extra=st.integers(0, 2), seed=st.integers(0, 1000))
def test_the_shortest_random_codes_are_valid(kind, n_classes, extra, seed):
    code = kind(ceil(log2(n_classes)) + extra, random_state=seed)
    matrix = code.set_params(**{"n_draws": 1} if kind is codes.SparseCode else {}).matrix(n_classes)
    assert all(codes.validity(matrix))
    assert codes.separation(matrix).row_distance >= 1


def test_few_classes_get_every_split_once():
    assert codes.RandomCode(10).matrix(4).shape[1] == 7
    assert codes.SparseCode().matrix(3).shape[1] == 6
    assert codes.SparseCode().matrix(4).shape[1] == 25


def test_more_draws_separate_the_rows_better():
    first = codes.DenseCode(n_draws=1, random_state=0).matrix(16)
    best = codes.DenseCode(n_draws=200, random_state=0).matrix(16)
    assert codes.separation(best).row_distance > codes.separation(first).row_distance


def test_half_of_a_sparse_code_is_zero():
    assert (codes.SparseCode(random_state=0).matrix(30) == 0).mean() == pytest.approx(0.5, abs=0.05)


def test_a_length_too_short_is_refused():
    with pytest.raises(ValueError, match="9 classes need at least 4"):
        codes.RandomCode(3).matrix(9)


@pytest.mark.parametrize("code", [codes.ExhaustiveCode(), codes.BalancedCode()])
@pytest.mark.parametrize("n_classes", [30, 5000])
def test_huge_codes_are_refused_with_an_alternative(code, n_classes):
    with pytest.raises(ValueError, match="code='dense'"):
        code.matrix(n_classes)
