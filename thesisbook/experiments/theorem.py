"""Chapter 3: the thesis's Theorem 1 and its examples, checked by computation.

The *encoding matrix* Me has the bits that each training row should get, and the *decoding matrix*
Md the bits that the classifiers give it. Both have a column for each binary classifier. For two rows,
the thesis defines sets of columns:

- E(row), where that row's bits differ between the two matrices, which are its errors;
- RD, where the two rows differ, and RS, where they are the same, in either matrix.

The theorem gives RD in Md from the other sets. Rows and columns count from 1, as in the thesis.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from thesislib.codes import ExhaustiveCode

# The class of each row of Figure 3.3, counting from 0.
FIGURE_3_3_CLASSES = [0, 0, 1, 1, 1, 2, 3, 3]
# The rows of that figure's decoding matrix, with a space between rows.
_FIGURE_3_3_OUTPUTS = "1110001 0001111 0011010 1110111 0001111 1011001 0100110 0001111"


class Example(NamedTuple):
    """Two rows of Figure 3.3, and the sets of columns that the thesis states for them.

    A set is written with one digit for each member, so "145" is the columns 1, 4 and 5.
    """

    rows: tuple[int, int]
    stated: dict[str, str]


EXAMPLES = {
    "Example 1": Example(
        (2, 4), {"E(first)": "123", "E(second)": "123", "RD in Me": "1234", "RD in Md": "1234"}
    ),
    "Example 2": Example(
        (6, 7), {"E(first)": "1", "E(second)": "45", "RS in Me": "145", "RD in Md": "1234567"}
    ),
    "Example 3": Example(
        (5, 8), {"E(first)": "4", "E(second)": "257", "RD in Me": "2457", "RD in Md": ""}
    ),
}


def figure_3_3() -> tuple[np.ndarray, np.ndarray]:
    """Return the thesis's example of an encoding and a decoding matrix, in its 0/1 notation."""
    encoding = ExhaustiveCode().matrix(4)[FIGURE_3_3_CLASSES] > 0
    decoding = [list(word) for word in _FIGURE_3_3_OUTPUTS.split()]
    return encoding.astype(int), np.array(decoding, dtype=int)


def _columns_where(is_member: np.ndarray) -> set[int]:
    return set((np.flatnonzero(is_member) + 1).tolist())


def row_sets(encoding: np.ndarray, decoding: np.ndarray) -> dict[str, set[int]]:
    """Return the sets of Definitions 13 and 17 for two rows, and the RD that Theorem 1 predicts."""
    first_errors = _columns_where(encoding[0] != decoding[0])
    second_errors = _columns_where(encoding[1] != decoding[1])
    different = _columns_where(encoding[0] != encoding[1])
    same = _columns_where(encoding[0] == encoding[1])
    unshared_errors = first_errors ^ second_errors
    return {
        "E(first)": first_errors,
        "E(second)": second_errors,
        "RD in Me": different,
        "RS in Me": same,
        "RD in Md": _columns_where(decoding[0] != decoding[1]),
        "Theorem 1": (different - unshared_errors) | (same & unshared_errors),
    }


def count_counterexamples(n_columns: int) -> tuple[int, int]:
    """Try Theorem 1 on every encoding and decoding matrix of two rows and ``n_columns`` columns.

    Return how often it fails, and how many pairs of matrices were tried.
    """
    words = list(product((0, 1), repeat=n_columns))
    row_pairs = np.array(list(product(words, repeat=2)))
    cases = [row_sets(encoding, decoding) for encoding, decoding in product(row_pairs, repeat=2)]
    n_failures = sum(sets["Theorem 1"] != sets["RD in Md"] for sets in cases)
    return n_failures, len(cases)
