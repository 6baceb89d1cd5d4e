import numpy as np
import pandas as pd
import pytest

from thesislib.report import folds


@pytest.fixture(params=range(8))
def rows(request):
    """Random classes, subjects and copies. A copy may belong to another subject."""
    rng = np.random.default_rng(request.param)
    y = rng.choice(4, 120, p=[0.6, 0.3, 0.07, 0.03])
    drawn = y, rng.integers(0, 100, 120), rng.integers(0, 25, 120)
    return folds.RowStructure(*(pd.factorize(values)[0] for values in drawn), "subject")


def test_each_row_is_tested_once_and_apart_from_its_subject_and_copies(rows):
    order = pd.Series(np.random.default_rng(0).permutation(120))
    for scheme in (folds.shuffled_folds(rows, 0), folds.block_folds(rows, order)):
        tested = np.concatenate([test for _, test in scheme.splits])
        assert sorted(tested) == list(range(120))
        for train, test in scheme.splits:
            assert not set(rows.units[train]) & set(rows.units[test])
            assert not set(rows.copies[train]) & set(rows.copies[test])


def test_time_folds_train_on_the_past_alone(rows):
    times = pd.Series(np.random.default_rng(0).integers(0, 30, 120), name="day")
    splits = folds.time_folds(rows, times).splits
    assert len(splits) == 5
    assert all(times[train].max() < times[test].min() for train, test in splits)


def test_a_block_is_a_stretch_of_each_class():
    each_alone = np.arange(15)
    rows = folds.RowStructure(np.repeat([0, 1], [10, 5]), each_alone, each_alone)
    splits = folds.block_folds(rows, pd.Series(each_alone)).splits
    assert [test.tolist() for _, test in splits][:2] == [[0, 1, 10], [2, 3, 11]]
