"""The opening score is a promise about new rows. Each test keeps some back, and checks it."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

from thesislib.datasets.uci import uci_path

pytestmark = pytest.mark.filterwarnings("ignore:Rows that are unlike")


def frame_of(X, y):
    return pd.DataFrame(X).round(3).add_prefix("x").assign(kind=y)


def subjects(seed, n_subjects=40, n_visits=6):
    """Each subject has its own place and class, and the place says nothing about the class."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(n_subjects), n_visits)
    X = rng.normal(size=(n_subjects, 5))[who] + rng.normal(0, 0.1, (len(who), 5))
    names = [f"P{seed}-{number:03}" for number in who]
    return frame_of(X, np.array(["ill", "well"])[who % 2]).assign(patient_id=names)


def days(seed, start):
    """The features drift and the class comes in spells, with no link between them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4)).cumsum(axis=0)
    y = np.repeat(rng.permutation(["up", "down"] * 15), 10)
    return frame_of(X, y).assign(date=pd.date_range(start, periods=300).strftime("%Y-%m-%d"))


def blobs(seed, sizes, spread, n_features=6):
    centres = np.random.default_rng(99).normal(0, spread, (len(sizes), n_features))
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return frame_of(centres[y] + rng.normal(size=(len(y), n_features)), [f"c{k}" for k in y])


def assert_kept(report, new_rows):
    scores = report.saved.score(new_rows)
    assert report.low <= scores[report.metric] <= report.high
    assert scores["coverage"] > 85


@pytest.mark.parametrize("options", [(), ("--drop", "patient_id")])
def test_a_column_of_ids_gives_the_groups_and_is_not_saved(compare, options):
    report = compare(subjects(0).sample(frac=1, random_state=0), *options)
    assert report.folds == "groups" and report.score < 70
    assert "on rows of a new “patient_id”" in report.text
    assert_kept(report, subjects(1, n_subjects=200))
    assert b"P0-0" not in pickle.dumps(report.saved)
    assert "patient_id" not in report.results("features").index


def test_independent_overrules_the_groups(compare):
    report = compare(subjects(0), "--independent")
    assert report.folds == "shuffled" and report.score > 95


def test_groups_may_have_any_name(compare):
    rows = subjects(0).rename(columns={"patient_id": "ward"}).sample(frac=1, random_state=0)
    report = compare(rows, "--groups", "Ward")
    assert report.folds == "groups" and report.score < 70


def test_subjects_in_file_order_are_found_with_no_column(compare):
    report = compare(subjects(0).drop(columns="patient_id"))
    assert report.folds == "blocks" and report.score < 70
    assert float(re.search(r"shuffled, the model scores ([\d.]+)%", report.text)[1]) > 90
    assert_kept(report, subjects(1, n_subjects=200))


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_time_order_is_found_in_any_order_of_the_file(compare, is_shuffled):
    rows = days(0, "2020-01-01")
    report = compare(rows.sample(frac=1, random_state=0) if is_shuffled else rows)
    assert report.folds == "blocks" and "in the order of “date”" in report.text
    assert report.score < 70
    assert_kept(report, days(1, "2021-01-01"))


def test_dates_that_are_written_as_numbers_give_an_order_too(compare):
    rows = days(0, "2020-01-01").sample(frac=1, random_state=0)
    rows["recorded"] = rows.pop("date").str.replace("-", "")
    report = compare(rows)
    assert report.folds == "blocks" and "in the order of “recorded”" in report.text


def test_under_time_the_first_period_only_trains(compare):
    report = compare(days(0, "2020-01-01").sample(frac=1, random_state=0), "--time", "date")
    assert report.folds == "time" and report.score < 70
    assert report.results("confusion").to_numpy().sum() == 250
    assert list(report.saved.predict(days(1, "2021-01-01")))[:2] == ["date", "prediction"]


@pytest.mark.parametrize("tags", [{}, {"batch": ["a", "b"] * 150, "stamp": np.arange(300) ** 1.5}])
def test_copies_stay_in_one_fold(compare, tags):
    noise = blobs(0, [75, 75], spread=0)
    report = compare(pd.concat([noise, noise]).sample(frac=1, random_state=0).assign(**tags))
    assert report.score < 65 and "Rows that copy another: 150." in report.text
    assert "does not clearly beat" in report.text
    assert_kept(report, blobs(1, [150, 150], spread=0).assign(**tags))


def test_vowel_is_scored_on_new_speakers(compare):
    rows = pd.read_csv(uci_path("vowel")).rename(columns={"class": "kind"})
    is_old = rows["speaker"].isin(rows["speaker"].unique()[:8])
    report = compare(rows[is_old])
    assert report.folds == "groups" and report.score < 70
    assert_kept(report, rows[~is_old])


def test_a_table_of_every_combination_in_order_is_no_false_alarm(compare):
    report = compare(pd.read_csv(uci_path("balance")).rename(columns={"class": "kind"}))
    assert report.folds == "shuffled"


def test_a_file_that_is_sorted_by_a_feature_is_no_false_alarm(compare):
    rows = blobs(0, [150, 150], spread=0).sort_values("x0")
    report = compare(rows.assign(kind=np.where(np.sin(4 * rows["x0"]) > 0, "a", "b")))
    assert report.folds == "shuffled" and report.score > 85


def test_every_class_is_fitted_however_rare(compare):
    sizes = [60, 40, 4, 3, 2, 2, 1]
    report = compare(blobs(0, sizes, spread=8))
    assert report.results("classes")["rows"].tolist() == sizes
    assert "a fold that tested them: “c6”" in report.text
    new_rows = blobs(1, [20] * 7, spread=8)
    assert report.saved.score(new_rows)["accuracy"] > 95
    assert_kept(report, new_rows)
    # Nor does a stray label change the metric.
    assert report.metric == "accuracy"


def test_a_rare_class_gets_true_probabilities_and_a_balanced_decision(compare):
    report = compare(blobs(0, [950, 50], spread=0.45))
    assert report.metric == "balanced_accuracy"
    assert "Most predictions of “c1” are wrong" in report.text
    new_rows = blobs(1, [3800, 200], spread=0.45)
    predictions = report.saved.predict(new_rows)
    assert predictions["p(c1)"].sum() == pytest.approx(200, rel=0.2)
    assert (predictions["prediction"][new_rows["kind"] == "c1"] == "c1").mean() > 0.6
    assert_kept(report, new_rows)


def test_every_value_of_a_text_column_counts(compare):
    town = np.arange(600) % 100
    rows = blobs(0, [600], spread=0).assign(town=[f"t{k}" for k in town], kind=town % 3)
    report = compare(rows)
    assert report.score > 97 and "gives the class away: “town”" in report.text


def test_sets_stay_small_under_very_unequal_classes(compare):
    sizes = np.geomspace(150, 3, 16).astype(int)
    rows = blobs(0, sizes, spread=1.5)
    new_rows = blobs(1, 4 * sizes, spread=1.5)
    pooled = compare(rows).saved.score(new_rows)
    marginal = compare(rows, "--sets", "marginal").saved.score(new_rows)
    assert marginal["set_size"] < pooled["set_size"] < 4
    assert min(marginal["coverage"], pooled["coverage"]) > 87
