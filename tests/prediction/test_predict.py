"""From a saved model to predictions for a file."""

import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.base
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from thesislib import cli
from thesislib.datasets import read_table
from thesislib.datasets.tables import body
from thesislib.prediction import SavedModel, load_model
from thesislib.prediction.sets import WithSets

CASES = Path(__file__).parents[1] / "datasets" / "cases"
NEW = pd.read_csv(CASES / "loans-new.csv", dtype=str)
PREDICT = ["predict", "model.joblib", "new.csv", "--output", "out.csv"]


def fitted(path, target, by_class=False):
    table = read_table(path, target)
    model = WithSets(make_pipeline(table.encoder(), GaussianNB()), "cross", by_class, 0)
    return SavedModel("Bayes", table.reading, model.fit(table.X, table.y))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "loans-new.csv", "new.csv")
    Path("model.joblib").write_bytes(fitted(CASES / "loans.csv", "decision").to_bytes())


def test_each_row_gets_its_id_its_label_its_probabilities_and_its_set():
    assert cli.main(PREDICT) == 0
    found = pd.read_csv("out.csv")
    # In the training file, a late payer is refused, and otherwise a low income is reviewed.
    assert found["prediction"].tolist() == ["grant", "review", "refuse", "refuse"]
    assert found["id"].tolist() == NEW["id"].tolist()
    chances = found.filter(like="p(")
    assert chances.sum(axis=1).tolist() == pytest.approx([1] * 4, abs=1e-5)
    assert chances.idxmax(axis=1).tolist() == [f"p({label})" for label in found["prediction"]]
    assert [one.split(" | ")[0] for one in found["prediction_set"]] == list(found["prediction"])


def test_chunks_change_nothing_and_a_late_failure_leaves_the_earlier_output(monkeypatch, capsys):
    rows = pd.read_csv(CASES / "loans.csv", dtype=str)
    rows.to_csv("new.csv", index=False)
    assert cli.main(PREDICT) == 0
    before = Path("out.csv").read_bytes()
    monkeypatch.setattr(body, "CELLS_AT_ONCE", 1)
    assert cli.main(PREDICT) == 0 and Path("out.csv").read_bytes() == before
    rows.loc[110, "income"] = "lots"
    rows.to_csv("new.csv", index=False)
    capsys.readouterr()
    assert cli.main(PREDICT) == 1
    assert capsys.readouterr().err.startswith(
        "thesislib: Cannot use new.csv. Data row 111 has “lots”"
    )
    assert Path("out.csv").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["model.joblib", "new.csv", "out.csv"]


def test_sets_grow_with_the_coverage_and_say_when_they_cannot_shrink():
    model = fitted(CASES / "loans.csv", "decision", by_class=True)
    assert model.predict("new.csv", 0.9)["prediction_set"].equals(
        model.predict("new.csv")["prediction"]
    )
    with pytest.warns(UserWarning, match="too few rows to rule out"):
        assert (model.predict("new.csv", 0.001)["prediction_set"].str.count(r"\|") == 2).all()


def test_the_warning_starts_exactly_where_a_class_can_no_longer_be_ruled_out(recwarn):
    model = fitted(CASES / "loans.csv", "decision", by_class=True)
    sizes = pd.read_csv(CASES / "loans.csv")["decision"].value_counts()
    rarest, least_p_value = sizes.idxmin(), 1 / (sizes.min() + 1)

    def is_in_every_set(significance):
        sets = model.predict("new.csv", significance)["prediction_set"]
        return sets.str.contains(rarest).all()

    assert not is_in_every_set(1.001 * least_p_value) and not recwarn
    assert is_in_every_set(0.999 * least_p_value)
    assert rarest in str(recwarn.pop(UserWarning).message)


def test_words_stay_text_in_a_spreadsheet():
    frame = pd.DataFrame({"x": np.arange(30) % 3 + 0.5, "label": ["=1+1", "-", "é"] * 10})
    frame.assign(id=[f"@{k}" for k in range(30)]).to_csv("new.csv", index=False)
    Path("model.joblib").write_bytes(fitted("new.csv", "label").to_bytes())
    assert cli.main(PREDICT) == 0
    found = pd.read_csv("out.csv")
    assert found["prediction"][:3].tolist() == ["'=1+1", "-", "é"] and found["id"][0] == "'@0"
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("output", ["new.csv", "model.joblib", "."])
def test_no_input_is_overwritten(output):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cli.main([*PREDICT[:-1], output]) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_file_that_is_no_model_of_this_release_is_named(monkeypatch):
    whole, saved = Path("model.joblib").read_bytes(), load_model(".")
    Path("cut").write_bytes(whole[: len(whole) // 2])
    joblib.dump(GaussianNB(), "other")
    for name in ("cut", "other", "new.csv"):
        with pytest.raises(ValueError, match=f"{name} is damaged, or is no model"):
            load_model(name)
    joblib.dump(joblib.load("model.joblib") | {"version": 99}, "later")
    with pytest.raises(ValueError, match="format 99"):
        load_model("later")
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "0.1")
        Path("older").write_bytes(saved.to_bytes())
    with pytest.raises(ValueError, match="Install that scikit-learn"):
        load_model("older")
