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
    seen = []

    def compute(cells, name, offsets):
        is_choosing = cells["setting"].isin(CHOOSING["setting"])
        seen.append((name, bool(is_choosing.all())))
        return shifted(cells, np.where(is_choosing, *offsets))

    options = {name: {"name": name, "offsets": offsets} for name, offsets in readings.items()}
    main = shifted(published(), main_offset)
    results = search.find_reading(
        "b", main, block=BLOCK, choose_on=CHOOSING, compute=compute, readings=options
    )
    return results, search.outcomes(results, "b").drop(search.AS_DESCRIBED).to_dict(), seen


def test_a_reading_is_chosen_without_a_look_at_the_cells_held_back():
    results, outcomes, seen = searched(6, lucky=(0.1, 5), right=(0.5, 0))
    assert outcomes == {"lucky": search.UNCONFIRMED, "right": search.PASSED_OVER}
    assert seen == [("lucky", True), ("right", True), ("lucky", False)]
    assert PROBABLY not in set(results["variant"])


@pytest.mark.parametrize(
    ("main_offset", "offsets", "outcome"),
    [
        (6, (1, 1), search.CONFIRMED),
        (3, (1, 2.1), search.UNCONFIRMED),
        (20, (1, 4.1), search.UNCONFIRMED),
        (6, (7, 0), search.PASSED_OVER),
    ],
)
def test_only_a_confirmed_reading_changes_the_agreement(main_offset, offsets, outcome):
    results, outcomes, _ = searched(main_offset, only=offsets)
    assert outcomes == {"only": outcome}
    counts = agreement.agreement(pd.concat([shifted(published(), main_offset), results]))
    close = counts.xs("close", axis=1, level=1).loc[agreement.ACCURACIES].sum()
    assert close.to_dict() == {"main": 0, PROBABLY: 12 * (outcome == search.CONFIRMED)}
    again = search.stored_reading("b", results, block=BLOCK)
    pd.testing.assert_frame_equal(again, results)


def test_chapter_7_runs_the_reading_that_the_appendix_confirmed():
    outcomes = search.outcomes(scorecard.chapter_results("B-as-probably-run"), "proteins")
    (label,) = outcomes.index[outcomes == search.CONFIRMED]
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
