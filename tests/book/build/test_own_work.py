"""A user's methods, base learner and files in the real chapters."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from thesisbook.build.additions import Additions
from thesisbook.display import select, value
from thesisbook.experiments import scorecard
from thesislib import cli
from thesislib._errors import UserError
from thesislib.datasets import load_uci
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.datasets.published import read_results

MODULE = """
from thesislib.decoders import LossDecoder

class Mine(LossDecoder):
    def _scores(self, words):
        return {sign} * super()._scores(words)

METHODS = {{"=Mine $x^$": Mine()}}
"""
MINE = "=Mine $x^$"


def rerun(results):
    return results[~results["variant"].str.startswith("from the published")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The user's folder. Its file has the name of a bundled set, a gap and a text column."""
    monkeypatch.chdir(tmp_path)
    data = load_uci("thyroid")
    frame = pd.DataFrame(data.X, columns=list("abcde")).assign(kind=np.take(list("xyz"), data.y))
    frame.loc[3, "a"] = np.nan
    frame.assign(site=np.resize(["north", "south"], len(frame))).to_csv("iris.csv", index=False)
    (tmp_path / "mine.py").write_text(MODULE.format(sign="+1"))
    return tmp_path


@pytest.mark.whole_job
@pytest.mark.usefixtures("no_pages")
def test_a_decoder_and_a_file_in_chapter_4_then_an_edit(folder, capsys):
    command = ["reproduce", "4", "--quick", "--jobs", "1", "--out", "out"]
    command += ["-p", "extra_methods", "mine:METHODS", "-p", "datasets", "iris,iris.csv:kind"]

    def table_4_1():
        assert cli.main(command) == 0
        return pd.read_csv("out/tables/04-weighted-decoding/table-4.1.csv", index_col=0)

    table = table_4_1()
    assert table[f"'{MINE}"].equals(table["Unweighted"])
    assert table["Unweighted (published)"].notna().to_dict() == {"iris": True, "iris.csv": False}
    assert not [name for name in table if "Mine" in name and "published" in name]
    ranks = pd.read_csv("out/tables/04-weighted-decoding/table-4.2.csv", index_col=0)
    assert f"'{MINE}" in ranks and not [name for name in ranks if "published" in name]
    latex = (folder / "out/tables/04-weighted-decoding/table-4.1.tex").read_text()
    assert "Table 4.1, with your changes." in latex

    found = read_results(folder / "out/results/04-weighted-decoding.csv")
    thesis = select(rerun(found), source="thesis")
    thesis = thesis[thesis["table"] != "section 4.5"]  # a control, on sets of its own
    assert set(thesis["dataset"]) == {"iris"} and not thesis["method"].str.contains("Mine").any()
    pd.testing.assert_frame_equal(scorecard.all_results(folder / "out"), scorecard.all_results())

    (folder / "mine.py").write_text(MODULE.format(sign="-1.0"))
    capsys.readouterr()
    edited = table_4_1()
    assert "(60 cached)" in capsys.readouterr().err
    assert (edited[f"'{MINE}"] < 20).all() and edited["Unweighted"].equals(table["Unweighted"])


@pytest.mark.whole_job
@pytest.mark.parametrize(
    ("chapter", "table", "smaller"),
    [
        ("03-instance-decompositions", "3.2", {"repeats": 1, "ridges": [1.0]}),
        ("05-conformal", "5.2", {"inner_folds": 2, "most_queries": 4}),
        ("09-wolc-ecoc", "2", {"runs": 1, "side_runs": 1}),
    ],
)
def test_plain_papermill_with_everything_changed(folder, chapter, table, smaller):
    parameters = {"out": "out", "folds": 2, "datasets": "iris.csv:kind", **smaller}
    parameters |= {
        "extra_methods": "mine:METHODS",
        "base_learner": "sklearn.naive_bayes:GaussianNB",
    }
    notebook = PROJECT_ROOT / f"chapters/{chapter}.ipynb"
    command = [
        sys.executable,
        "-m",
        "papermill",
        notebook,
        "run.ipynb",
        "-y",
        json.dumps(parameters),
    ]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]

    found = read_results(folder / f"out/results/{chapter}.csv")
    assert set(rerun(found)["source"]) == {"user"}
    assert value(found, table=table, dataset="iris.csv", method=f"'{MINE}") > 0
    shown = (folder / f"out/tables/{chapter}/table-{table}.csv").read_text(encoding="utf-8")
    assert MINE in shown and "published" not in shown
    record = json.loads((folder / f"out/results/{chapter}.json").read_text())
    assert record["parameters"]["extra_methods"] == "mine:METHODS"
    assert record["additions"]["fingerprints"][MINE] and record["additions"]["sha256"]["iris.csv"]
    kinds = [
        name.rpartition(".")[2] for name in record["files"] if (folder / "out" / name).exists()
    ]
    assert kinds.count("png") == kinds.count("pdf") > 0 and kinds.count("tex") > 3


@pytest.mark.parametrize(
    ("datasets", "methods", "learner", "message"),
    [
        ("iris.csv", "", "", "as FILE:COLUMN"),
        ("lost.csv:kind", "", "", "no file 'lost.csv'"),
        ("iris", "mine", "", "MODULE:NAME"),
        ("iris", "absent:METHODS", "", "No module named 'absent'"),
        ("iris", "sklearn.svm:SVC", "", "must be a dict"),
        ("iris", {"Unweighted": None}, "", "keeps the name 'Unweighted'"),
        ("iris", {"Mine": 3}, "", "no classifier or decoder"),
        ("iris", "", "math:pi", "binary classifier"),
    ],
)
def test_a_bad_parameter_is_named(folder, datasets, methods, learner, message):
    with pytest.raises(UserError, match=message):
        Additions.read("4", datasets, methods, learner)


def test_a_chapter_that_takes_no_files_says_so_at_once(folder, capsys):
    assert cli.main(["reproduce", "-p", "datasets", "iris.csv:kind"]) == 1
    assert "10-your-own-data takes bundled data sets only" in capsys.readouterr().err
