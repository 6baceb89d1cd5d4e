"""From a saved model to predictions for a file or a data frame."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.base
from sklearn.metrics import log_loss

from thesislib import cli
from thesislib.datasets import load_uci
from thesislib.datasets.tables import body
from thesislib.prediction import load_model

# The last of the new loans has no income.
pytestmark = [
    pytest.mark.usefixtures("loans"),
    pytest.mark.filterwarnings("ignore:Rows that are unlike"),
]
PREDICT = ["predict", "model.joblib", "new.csv", "--output", "out.csv"]
# In the training file, a late payer is refused, and otherwise a low income is reviewed.
EXPECTED = ["grant", "review", "refuse", "refuse"]


def test_each_row_gets_its_id_its_label_its_probabilities_and_its_set():
    assert cli.main(PREDICT) == 0
    table = pd.read_csv("out.csv")
    assert table["prediction"].tolist() == EXPECTED
    assert table["id"].tolist() == pd.read_csv("new.csv")["id"].tolist()
    probabilities = table.filter(like="p(")
    assert probabilities.sum(axis=1).tolist() == pytest.approx([1] * 4, abs=1e-5)
    assert probabilities.idxmax(axis=1).tolist() == [f"p({label})" for label in EXPECTED]
    assert [text.split(" | ")[0] for text in table["prediction_set"]] == EXPECTED


@pytest.mark.parametrize("line", ["", ",,,,", "Region North", 'Total,"$9,999.00",,,', "HEADER"])
def test_a_line_that_is_no_data_keeps_its_place(line):
    header, *rows = Path("new.csv").read_text().splitlines()
    lines = [header, *rows[:2], line.replace("HEADER", header), *rows[2:]]
    Path("new.csv").write_text("\n".join(lines) + "\n\n")
    assert cli.main(PREDICT) == 0
    table = pd.read_csv("out.csv", keep_default_na=False, skip_blank_lines=False)
    assert table["prediction"].tolist() == [*EXPECTED[:2], "", *EXPECTED[2:]]
    assert table["note"][2] == "not data"


def test_a_data_frame_keeps_its_index_and_its_ids():
    model = load_model(".")
    frame = pd.read_csv("new.csv").assign(id=[7, 8, 9, 10]).set_axis(list("dcba"))
    table = model.predict(frame)
    assert table.index.equals(frame.index) and table["id"].tolist() == [7, 8, 9, 10]
    expected = model.predict("new.csv").filter(like="p(")
    typed = frame.assign(income=[5400, 950, 4100.5, None])
    typed["opened"] = pd.to_datetime(frame["opened"], dayfirst=True)
    for rows in (frame, typed, pl.read_csv("new.csv")):
        np.testing.assert_allclose(model.predict(rows).filter(like="p("), expected)


def test_labels_are_scored_beside_the_promise(capsys):
    model = load_model(".")
    with pytest.raises(ValueError, match="nothing to score"):
        model.score("new.csv")
    labels = ["grant", "grant", "REFUSE", ""]
    pd.read_csv("new.csv").assign(Decision=labels).to_csv("new.csv", index=False)
    scores = model.score("new.csv")
    probabilities = model.predict("new.csv").filter(like="p(")[:3]
    expected = log_loss(["grant", "grant", "refuse"], probabilities, labels=model.model.classes_)
    assert scores["log_loss"] == pytest.approx(expected)
    assert [scores["accuracy"], scores["balanced_accuracy"]] == pytest.approx([200 / 3, 75])
    assert cli.main(PREDICT) == 0
    promised = model.promise.scores["accuracy"]
    assert re.search(rf"  accuracy +66.7% +{promised:.1f}%", capsys.readouterr().out)


def test_a_label_that_training_lacked_is_named_and_counts_as_wrong():
    rows = pd.read_csv("new.csv").assign(decision=["defer", *EXPECTED[1:]])
    with pytest.warns(UserWarning, match="Labels that training did not have: “defer”"):
        scores = load_model(".").score(rows)
    assert scores["accuracy"] == scores["coverage"] == 75


def test_a_row_unlike_the_training_rows_is_marked_and_rules_nothing_out(train):
    iris = load_uci("iris")
    frame = pd.DataFrame(iris.X, columns=list("abcd"))
    frame.assign(kind=iris.y)[::2].to_csv("iris.csv", index=False)
    model = load_model(train("iris.csv", "kind"))
    usual = frame[1::2]
    assert (model.predict(usual)["note"] == "").all()
    cases = [
        (10 * usual, "unusual: a, b"),
        (usual.assign(c=-999), "unusual: c$"),
        (usual[:2] * np.nan, "unusual: a, b, c, d$"),
    ]
    for rows, note in cases:
        with pytest.warns(UserWarning, match="unlike the training rows"):
            table = model.predict(rows)
        assert table["note"].str.match(note).all()
        assert (table["prediction_set"].str.count(r"\|") == 2).all()


def test_chunks_change_nothing_and_a_late_failure_leaves_the_earlier_output(monkeypatch, capsys):
    rows = pd.read_csv("training.csv", dtype=str)
    rows.to_csv("new.csv", index=False)
    assert cli.main(PREDICT) == 0
    before = Path("out.csv").read_bytes()
    monkeypatch.setattr(body, "CELLS_PER_CHUNK", 1)
    monkeypatch.setattr("thesislib._internal.arrays.BATCH_CELLS", 5000)
    assert cli.main(PREDICT) == 0 and Path("out.csv").read_bytes() == before
    rows.loc[110, "income"] = "lots"
    rows.to_csv("new.csv", index=False)
    files = set(Path().iterdir())
    capsys.readouterr()
    assert cli.main(PREDICT) == 1
    assert "Cannot use new.csv. Data row 111 has “lots”" in capsys.readouterr().err
    assert Path("out.csv").read_bytes() == before and set(Path().iterdir()) == files


def test_the_warning_starts_exactly_where_no_class_can_be_ruled_out(recwarn):
    model = load_model(".")
    least_p_value = 1 / (len(pd.read_csv("training.csv")) + 1)

    def all_sets_are_full(significance):
        sets = model.predict(pd.read_csv("new.csv")[:3], significance)["prediction_set"]
        return (sets.str.count(r"\|") == 2).all()

    assert not all_sets_are_full(1.001 * least_p_value) and not recwarn
    assert all_sets_are_full(0.999 * least_p_value)
    assert "too few rows to rule out" in str(recwarn.pop(UserWarning).message)


def test_the_model_opens_where_arrow_is_absent():
    # pandas 3 keeps text in Arrow's arrays, if that package is installed.
    assert b"pyarrow" not in joblib.load("model.joblib")["model"]


def test_a_file_that_is_no_model_of_this_release_is_named():
    whole = Path("model.joblib").read_bytes()
    Path("cut").write_bytes(whole[: len(whole) // 2])
    joblib.dump([1, 2], "other")
    for name in ("cut", "other", "new.csv"):
        with pytest.raises(ValueError, match=f"{name} is damaged, or is no model"):
            load_model(name)
    joblib.dump(joblib.load("model.joblib") | {"version": 99}, "later")
    with pytest.raises(ValueError, match="format 99"):
        load_model("later")


@pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning")
def test_under_another_scikit_learn_a_model_opens_if_it_predicts_the_same(monkeypatch):
    saved = load_model(".")
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "0.1")
        Path("older").write_bytes(saved.to_bytes())
    assert load_model("older").predict("new.csv")["prediction"].tolist() == EXPECTED
    content = joblib.load("older")
    content["check_probabilities"][0][0] += 0.01
    joblib.dump(content, "changed")
    with pytest.raises(ValueError, match="Install that scikit-learn"):
        load_model("changed")
