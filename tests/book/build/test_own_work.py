"""A user's methods, base learner and files in the real chapters."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from thesisbook.build.additions import Additions
from thesisbook.experiments import scorecard
from thesisbook.results import select, value
from thesislib import cli
from thesislib.datasets import load_uci
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.datasets.downloads import why_unavailable
from thesislib.datasets.published_values import read_results
from thesislib.exceptions import UserError

MODULE = """
from thesislib.decoders import LossDecoder

class Mine(LossDecoder):
    def _scores(self, words):
        return {sign} * super()._scores(words)

METHODS = {{"=Mine $x^$": Mine()}}
"""
MINE = "=Mine $x^$"


def write_module(folder, sign):
    """Date it back, since the cache passes over a file that is about as new as the process."""
    path = folder / "mine.py"
    path.write_text(MODULE.format(sign=sign))
    a_minute_ago = time.time() - 60
    os.utime(path, (a_minute_ago, a_minute_ago))


def rerun(results):
    return results[~results["variant"].str.startswith("from the published")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The user's folder. Its file has the name of a bundled set, a missing value and text."""
    monkeypatch.chdir(tmp_path)
    data = load_uci("thyroid")
    frame = pd.DataFrame(data.X, columns=list("abcde")).assign(kind=np.take(list("xyz"), data.y))
    frame.loc[3, "a"] = np.nan
    frame.assign(site=np.resize(["north", "south"], len(frame))).to_csv("iris.csv", index=False)
    write_module(tmp_path, sign="+1")
    return tmp_path


@pytest.mark.whole_job
@pytest.mark.usefixtures("no_pages")
def test_a_decoder_and_a_file_in_chapter_4_then_an_edit(folder):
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
    assert latex.startswith("% From a run with ") and "mine:METHODS" in latex.splitlines()[0]

    results = read_results(folder / "out/results/04-weighted-decoding.csv")
    thesis = select(rerun(results), source="thesis")
    thesis = thesis[thesis["table"] != "section 4.5"]  # a control, on sets of its own
    assert set(thesis["dataset"]) == {"iris"} and not thesis["method"].str.contains("Mine").any()
    pd.testing.assert_frame_equal(scorecard.all_results(folder / "out"), scorecard.all_results())

    def cached_tasks():
        return {path: path.stat().st_mtime_ns for path in folder.glob("out/cache/*")}

    before = cached_tasks()
    write_module(folder, sign="-1.0")
    edited = table_4_1()
    after = cached_tasks()
    # No finished task is run again, and only those with the user's method are new.
    assert before.items() <= after.items()
    assert len(after) - len(before) == 4  # two folds of each of the two sets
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

    results = read_results(folder / f"out/results/{chapter}.csv")
    assert set(rerun(results)["source"]) == {"user"}
    assert value(results, table=table, dataset="iris.csv", method=f"'{MINE}") > 0
    shown = (folder / f"out/tables/{chapter}/table-{table}.csv").read_text(encoding="utf-8")
    assert MINE in shown and "published" not in shown
    record = json.loads((folder / f"out/results/{chapter}.json").read_text())
    assert record["parameters"]["extra_methods"] == "mine:METHODS"
    assert record["additions"]["fingerprints"][MINE] and record["additions"]["sha256"]["iris.csv"]
    kinds = [
        name.rpartition(".")[2] for name in record["files"] if (folder / "out" / name).exists()
    ]
    assert kinds.count("png") == kinds.count("pdf") > 0 and kinds.count("tex") > 3


ADAPTATION_MODULE = """
from sklearn.naive_bayes import GaussianNB

class Ignoring(GaussianNB):
    def fit(self, X, y, sources=()):
        return super().fit(X, y)

METHODS = {"Mine": Ignoring()}
"""


@pytest.mark.whole_job
@pytest.mark.usefixtures("no_pages")
@pytest.mark.parametrize(
    ("chapter", "table", "downloads"),
    [("06-bunching-hda", "6.4", []), ("07-breast-cancer", "7.7", ["tcga"])],
)
def test_an_adaptation_method_in_a_chapter(folder, chapter, table, downloads):
    if reason := why_unavailable(downloads):
        pytest.skip(reason)
    (folder / "adapting.py").write_text(ADAPTATION_MODULE)
    command = ["reproduce", chapter, "--quick", "--jobs", "1", "--out", "out"]
    assert cli.main([*command, "-p", "extra_methods", "adapting:METHODS"]) == 0

    results = read_results(folder / f"out/results/{chapter}.csv")
    mine = select(results, method="Mine")
    assert set(mine["source"]) == {"user"} and value(mine, table=table) > 25
    gains = select(mine, table="three controls")
    assert gains["setting"].nunique() == 3 and (gains["value"] == 0).all()
    assert "Mine" in pd.read_csv(f"out/tables/{chapter}/table-{table}.csv")


@pytest.mark.parametrize(
    ("datasets", "methods", "learner", "message"),
    [
        ("iris.csv", "", "", "as FILE:COLUMN"),
        ("lost.csv:kind", "", "", "no file 'lost.csv'"),
        ("iris", "mine", "", "MODULE:NAME"),
        ("iris", "absent:METHODS", "", "No module named 'absent'"),
        ("iris", "sklearn.svm:SVC", "", "must be a dict"),
        ("iris", {"Unweighted": None}, "", "keeps the name 'Unweighted'"),
        ("iris", {"Mine": 3}, "", "must be a scikit-learn classifier"),
        ("iris", "", "math:pi", "binary classifier"),
    ],
)
def test_a_bad_parameter_is_named(folder, datasets, methods, learner, message):
    with pytest.raises(UserError, match=message):
        Additions.read("4", datasets, methods, learner)


def test_a_chapter_that_takes_no_files_says_so_at_once(folder, capfd):
    assert cli.main(["reproduce", "-p", "datasets", "iris.csv:kind"]) == 1
    assert "10-your-own-data takes bundled data sets only" in capfd.readouterr().err
