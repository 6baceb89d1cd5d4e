"""The data and folds that several chapters share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from thesislib._folds import class_balanced_folds
from thesislib._parameters import check_count
from thesislib.codes import BalancedCode, ExhaustiveCode
from thesislib.datasets import load_uci
from thesislib.stats import corrected_t_test

Record = dict[str, Any]
Split = tuple[np.ndarray, np.ndarray]


def thesis_rows(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that Table 3.1 counts: of a set with a given split, the training part."""
    data = load_uci(name)
    rows = slice(None) if data.is_test is None else ~data.is_test
    return data.X[rows], data.y[rows]


def equidistant_code(n_classes: int) -> np.ndarray:
    """The code of section 4.4.1: exhaustive below ten classes, and balanced from there."""
    return (ExhaustiveCode() if n_classes < 10 else BalancedCode()).matrix(n_classes)


def shuffled_folds(y: np.ndarray, folds: int, *seed: int) -> Iterator[Split]:
    """Stratified folds, shuffled by a generator made from the ``seed`` numbers."""
    check_count("folds", folds, 2)
    return class_balanced_folds(y, folds, np.random.default_rng(seed))


def logistic_regression(C: float, **options: Any) -> LogisticRegression:
    """scikit-learn 1.10 deprecates C for its inverse, alpha, which 1.9 does not have."""
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(**({"alpha": 1 / C} if has_alpha else {"C": C}), **options)


def percent_correct(predicted: np.ndarray, y: np.ndarray) -> float:
    return 100 * float(np.mean(predicted == y))


def interval_records(place: Record, a: Any, b: Any, test_to_train: float) -> list[Record]:
    """The mean of the paired ``a - b`` and its 95% interval, as the variants main, low and high."""
    found = corrected_t_test(a, b, test_to_train=test_to_train)
    numbers = {"main": found.difference, "low": found.low, "high": found.high}
    return [{**place, "variant": variant, "value": number} for variant, number in numbers.items()]
