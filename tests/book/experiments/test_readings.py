"""Appendix B: the search for a reading, and the readings' own parts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from thesisbook.experiments import agreement, scorecard
from thesisbook.experiments.agreement import PROBABLY
from thesisbook.experiments.as_probably_run import ensembles, search
from thesisbook.experiments.as_probably_run.ensembles import load_weka
from thesisbook.experiments.breast_cancer.experiment import PROBABLE
from thesisbook.results import select
from thesislib.datasets import downloads, load_uci, published

BLOCK = {"table": "3.2", "dataset": "iris"}
CHOOSING = {"setting": ["ridge=1", "ridge=10"]}


def shifted(cells, by):
    return cells.assign(value=cells["value"] + by, variant="main")


def searched(main_offset, **readings):
    """Each reading is its offset from the published cells that choose, and that from the rest."""

    def compute(cells, offsets):
        return shifted(cells, np.where(cells["setting"].isin(CHOOSING["setting"]), *offsets))

    results = search.find_reading(
        "b",
        shifted(published(), main_offset),
        block=BLOCK,
        choose_on=CHOOSING,
        compute=compute,
        readings={name: {"offsets": offsets} for name, offsets in readings.items()},
        with_outside_evidence=["file"],
    )
    return results, search.outcomes(results)["b"].to_dict()


def test_a_reading_is_chosen_without_a_look_at_the_cells_held_back():
    results, outcomes = searched(6, lucky=(0.1, 5), right=(0.5, 0))
    assert outcomes == {"lucky": search.FAILS, "right": search.COMPATIBLE}
    assert search.chosen(results) == {"b": "lucky"}
    assert not search.adopted(results) and PROBABLY not in set(results["variant"])


def test_a_wrong_reading_that_moves_the_right_way_is_beaten():
    results, outcomes = searched(20, wrong=(0, 3), right=(0.2, 0.1), twin=(0.3, 0.5))
    assert list(outcomes.values()) == [search.BEATEN, search.COMPATIBLE, search.COMPATIBLE]
    assert not search.adopted(results)


@pytest.mark.parametrize(
    ("main_offset", "name", "offsets", "outcome", "n_close"),
    [
        (6, "file", (1, 1), search.CONFIRMED, [0, 12, 12]),
        (6, "guess", (1, 1), search.COMPATIBLE, [0, 0, 12]),
        (3, "file", (1, 2.1), search.FAILS, [0, 0, 0]),
        (20, "file", (1, 4.1), search.FAILS, [0, 0, 0]),
        (6, "file", (7, 0), search.CONFIRMED, [0, 0, 0]),
    ],
)
def test_only_a_chosen_reading_that_passes_changes_the_agreement(
    main_offset, name, offsets, outcome, n_close
):
    results, outcomes = searched(main_offset, **{name: offsets})
    assert outcomes == {name: outcome}
    counts = agreement.agreement(pd.concat([shifted(published(), main_offset), results]))
    close = counts.xs("close", axis=1, level=1).loc[agreement.ACCURACIES].sum()
    assert close[["main", agreement.CONFIRMED_CELLS, PROBABLY]].tolist() == n_close
    again = search.stored_reading("b", results, block=BLOCK)
    pd.testing.assert_frame_equal(again, results)


def test_two_runs_agree_with_each_other_whatever_was_published():
    cells = select(published(), **BLOCK)
    other = shifted(cells, np.repeat([12, 12.1], [9, 3]))
    assert agreement.percent_repeated(shifted(cells, 10), other) == 75


def test_chapter_7_runs_the_reading_that_the_appendix_adopted():
    label = search.adopted(scorecard.chapter_results("B-as-probably-run"))["proteins"]
    assert PROBABLE["fit_intercept"]
    assert label.startswith(f"An intercept, {PROBABLE['n_rounds']} round")


def test_no_chapter_stores_a_reading_as_its_own_value():
    assert PROBABLY not in set(scorecard.all_results()["variant"])
    assert select(scorecard.chapter_results("B-as-probably-run"), variant="main").empty


def test_a_subsample_keeps_every_class_in_proportion():
    y = np.repeat([0, 1, 2], [80, 18, 2])
    model = ensembles.SubsampledClassifier(DummyClassifier(), share=0.1, random_state=0)
    model.fit(y[:, None], y)
    assert model.model_.class_prior_ == pytest.approx(np.array([8, 2, 1]) / 11)


def test_another_order_keeps_each_rows_class():
    data = load_uci("vehicle")
    other = ensembles.reordered("vehicle", ["opel", "saab", "bus", "van"])
    assert other.class_names[0] == "opel"
    assert np.array_equal(np.take(data.class_names, data.y), np.take(other.class_names, other.y))


def test_wekas_files_against_ours():
    if reason := downloads.why_unavailable(["weka"], offline=True):
        pytest.skip(reason)
    bundled = load_uci("zoo")
    unnamed = load_weka("zoo", without=["animal"])
    assert sorted(map(tuple, unnamed.X)) == sorted(map(tuple, bundled.X))
    # Two rows are both called frog.
    assert [load_weka("zoo", drop_first=flag).X.shape[1] for flag in (False, True)] == [116, 115]
    thyroid = load_weka("hypothyroid")
    assert np.bincount(thyroid.y).tolist() == [3481, 194, 95, 2]
    assert np.isnan(thyroid.X[:, thyroid.feature_names.index("sex=M")]).sum() == 150
