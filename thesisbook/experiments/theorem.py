"""Chapter 3: Theorem 1 and its examples, checked by computation."""

from itertools import product

import numpy as np

from thesislib.codes import ExhaustiveCode

FIGURE_3_3_CLASSES = [0, 0, 1, 1, 1, 2, 3, 3]
_FIGURE_3_3_OUTPUTS = "1110001 0001111 0011010 1110111 0001111 1011001 0100110 0001111"
# For each example: its two rows, and the sets that the thesis states for them.
EXAMPLES = {
    "Example 1": (
        (2, 4),
        {"E(first)": "123", "E(second)": "123", "RD in Me": "1234", "RD in Md": "1234"},
    ),
    "Example 2": (
        (6, 7),
        {"E(first)": "1", "E(second)": "45", "RS in Me": "145", "RD in Md": "1234567"},
    ),
    "Example 3": (
        (5, 8),
        {"E(first)": "4", "E(second)": "257", "RD in Me": "2457", "RD in Md": ""},
    ),
}


def figure_3_3() -> tuple[np.ndarray, np.ndarray]:
    """Return the thesis's example of an encoding and a decoding matrix, in its 0/1 notation."""
    encoding = (ExhaustiveCode().matrix(4)[FIGURE_3_3_CLASSES] > 0).astype(int)
    return encoding, np.array([list(map(int, row)) for row in _FIGURE_3_3_OUTPUTS.split()])


def _where(flags: np.ndarray) -> set[int]:
    return set((np.flatnonzero(flags) + 1).tolist())


def row_sets(encoding: np.ndarray, decoding: np.ndarray) -> dict[str, set[int]]:
    """Return the sets of Definitions 13 and 17 for two rows, and what Theorem 1 predicts."""
    first, second = (_where(errors) for errors in encoding != decoding)
    apart, alike = _where(encoding[0] != encoding[1]), _where(encoding[0] == encoding[1])
    one_errs = (first - second) | (second - first)
    return {
        "E(first)": first,
        "E(second)": second,
        "RD in Me": apart,
        "RS in Me": alike,
        "RD in Md": _where(decoding[0] != decoding[1]),
        "Theorem 1": (apart - one_errs) | (alike & one_errs),
    }


def count_counterexamples(n_columns: int) -> tuple[int, int]:
    """Try Theorem 1 on every pair of rows of that length. Return the failures and the cases."""
    cases = np.reshape(list(product((0, 1), repeat=4 * n_columns)), (-1, 2, 2, n_columns))
    found = (row_sets(*case) for case in cases)
    return sum(sets["Theorem 1"] != sets["RD in Md"] for sets in found), len(cases)
