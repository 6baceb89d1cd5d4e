from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thesislib import codes
from thesislib.codes.matrix import check_code_matrix


@pytest.mark.parametrize(
    ("matrix", "broken"),
    [
        ([[1, 0], [1, 0], [0, 0], [1, 1]], "unique_rows"),
        ([[1, 1, 0], [0, 0, 1], [0, 0, 0]], "unique_columns"),
        ([[1, 0, 1], [0, 1, 1], [0, 0, 1]], "two_sided_columns"),
        ([[1, 0, 0], [0, 1, 1], [0, 1, 0]], "no_complementary_columns"),
    ],
)
def test_each_property_is_detected_alone(matrix, broken):
    assert [name for name, holds in codes.validity(matrix)._asdict().items() if not holds] == [
        broken
    ]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0], [1, 0], [0, 1]], "Rows 0 and 1 .* identical"),
        ([[1, 0], [0, 1]], "2 rows, but y has 3 classes"),
        ([[1, 0, 1], [0, 1, 1], [0, 0, 1]], "Column 2 .* constant"),
        ([[1, -1], [-1, 1], [0, 0]], "Row 2 .* all zeros"),
        ([[1, 2], [0, 1], [0, 0]], "found 2"),
        ([[1, np.nan], [0, 1], [0, 0]], "found nan"),
        ([1, 0, 1], "shape"),
        ([[1, 0], [0], [1]], "table of numbers"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_cause(matrix, message):
    with pytest.raises(ValueError, match=message):
        check_code_matrix(matrix, 3)


def test_a_users_matrix_may_repeat_columns():
    assert check_code_matrix([[1, 1, 0], [0, 0, 1], [0, 0, 0]], 3).shape == (3, 3)


@given(st.integers(3, 8), st.integers(0, 1000))
def test_separation_equals_counting_pair_by_pair(n_classes, seed):
    code = codes.RandomCode(6, random_state=seed).matrix(n_classes)
    rows = min((a != b).sum() for a, b in combinations(code, 2))
    columns = min((a != b).sum() for a, b in combinations(code.T, 2))
    flipped = min((a != -b).sum() for a, b in combinations(code.T, 2))
    assert codes.separation(code) == (rows, columns, min(columns, flipped), (rows - 1) // 2)


@pytest.mark.parametrize("code", [codes.SparseCode(), codes.OneVsOneCode(), codes.ExhaustiveCode()])
def test_hamming_decoding_survives_the_correction_number(code):
    matrix = code.matrix(4)
    budget = codes.separation(matrix).correction_number
    for true, rival in product(range(4), repeat=2):
        if true != rival:
            # The worst word sides with the rival wherever it is free to, then spends its errors.
            word = np.where(matrix[true] != 0, matrix[true], np.where(matrix[rival] < 0, -1, 1))
            gain = (matrix[true] - matrix[rival]) * word * (matrix[true] != 0)
            word[np.argsort(-gain)[:budget]] *= -1
            assert matrix[true].astype(int) @ word > matrix[rival].astype(int) @ word
