"""What the command writes and says."""

import html
import re
import stat
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from thesislib import cli
from thesislib.datasets import load_uci
from thesislib.report import candidates, comparison

LABELS = ["=SUM(1)", "<script>alert(1)</script>", "{{ 7 * 7 }} $x^$ 猫"]
IRIS = load_uci("iris")


def noise(n_classes, n_rows=120):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 3)), columns=list("abc"))
    return frame.round(3).assign(kind=[f"c{row % n_classes}" for row in range(n_rows)])


def all_files():
    return {path: path.read_bytes() for path in Path("out").rglob("*.*")}


def test_a_report_with_hostile_names_then_a_failed_rerun(compare, capsys):
    frame = pd.DataFrame(IRIS.X[:, 2:], columns=["<b>a</b>", "@b"])
    frame = frame.assign(kind=np.take(LABELS, IRIS.y))
    frame.loc[3, "<b>a</b>"] = np.nan
    frame.assign(**{"@b": IRIS.X[:, 0]}).to_csv("second.csv", index=False)
    report = compare(frame, "--source", "second.csv")

    page = Path("out/report.html").read_text(encoding="utf-8")
    assert all(text in report.text for text in (*LABELS, "<b>a</b>", "Does the source help?"))
    assert not re.search("<script|<b>|http", page)
    confusion = report.results("confusion")
    assert "'=SUM(1)" in confusion.index and "'=SUM(1)" in confusion.columns
    assert confusion.to_numpy().sum() == 150
    written = [path.read_text("utf-8") for path in Path("out").rglob("*.csv")]
    assert not re.search("(?m)(^|,)=", "\n".join(written))

    frame.to_csv("new.csv", index=False)
    names = {}
    exec(html.unescape(re.search("<code>(from .*?)</code>", page, re.S)[1]), names)
    assert np.mean(names["predictions"]["prediction"] == frame["kind"]) > 0.9

    before = all_files()
    capsys.readouterr()
    assert cli.main(["compare", "table.csv", "--out", "out", "--target", "@b"]) == 1
    assert re.search("thesislib: Cannot use table.csv. .*continuous.*\n$", capsys.readouterr().err)
    assert all_files() == before


def test_the_command_the_record_and_the_page_give_one_score(compare, capsys):
    report = compare(pd.DataFrame(IRIS.X).add_prefix("x").assign(kind=IRIS.y), "--seed", "1")
    ranking = report.results("ranking")
    assert len(ranking) == 8
    assert {path.stem for path in Path("out/results").glob("*.csv")} == set(comparison.TABLES)
    columns = ["accuracy", "accuracy, low", "accuracy, high"]
    assert ranking.loc[report.model, columns].tolist() == [report.score, report.low, report.high]
    confusion = report.results("confusion")
    assert report.score == pytest.approx(100 * np.trace(confusion) / 150, abs=1e-4)
    for text in (capsys.readouterr().out, report.text):
        assert f"Recommended: {report.model}" in text and f"{report.score:.1f}%" in text
    if sys.platform != "win32":
        assert stat.S_IMODE(Path("out/model.joblib").stat().st_mode) == 0o600
    assert "The saved model holds your training rows" in report.text


@pytest.mark.parametrize("winner", [candidates.MEAN, candidates.FOREST, candidates.NEIGHBOURS])
def test_another_winner_is_named_throughout_and_saved(compare, monkeypatch, winner):
    monkeypatch.setattr("thesislib.report.ranking.recommend", lambda *_: winner)
    frame = pd.DataFrame(IRIS.X).add_prefix("x").assign(kind=IRIS.y, word=["a", "b", None] * 50)
    report = compare(frame)
    assert report.model == report.saved.name == winner
    assert f"The recommended model, {winner}, got" in report.text
    assert report.saved.score("table.csv")["accuracy"] > 90


def test_classes_that_tie_in_size_and_many_mistakes(compare):
    report = compare(noise(11, n_rows=132))
    assert report.results("ranking").loc[candidates.BASELINE, "accuracy"] == round(100 / 11, 4)
    assert "The classes have 12 rows each." in report.text
    assert "does not clearly beat" in report.text and "gives the class away" not in report.text
    listed = report.text.partition("The commonest mistakes")[2].partition("Answering only")[0]
    assert len(re.findall(r"c\d+ c\d+", listed)) == 8 < len(report.results("mistakes"))


def test_a_leak_is_called_a_leak_and_a_useless_source_useless(compare):
    noise(2).to_csv("second.csv", index=False)
    report = compare(noise(2).assign(refund=["paid", "none"] * 60), "--source", "second.csv")
    assert "gives the class away: “refund”" in report.text and "clearly beat" not in report.text
    assert "The source gives no sign of helping" in report.text


def test_log_loss_ranks_the_lowest_first(compare):
    frame = pd.DataFrame(IRIS.X).add_prefix("x").assign(kind=IRIS.y)
    report = compare(frame, "--metric", "log-loss")
    losses = report.results("ranking")["log-loss"]
    assert losses.is_monotonic_increasing and report.score < 0.3
    assert losses[candidates.BASELINE] == pytest.approx(np.log(3), abs=1e-4)


def test_a_class_that_one_group_holds_alone(compare):
    frame = noise(3)
    frame["site"] = np.where(frame["kind"] == "c2", 99, np.arange(120) // 12)
    report = compare(frame, "--groups", "site")
    assert report.results("classes").loc["c2", ["rows", "recall"]].tolist() == [40, 0]


@pytest.mark.parametrize("option", ["--groups", "--time"])
def test_one_group_or_one_day_cannot_be_held_out(compare, capsys, option):
    noise(2).assign(day=1).to_csv("table.csv", index=False)
    assert cli.main(["compare", "table.csv", "--target", "kind", option, "day"]) == 1
    assert "too few different values in 'day'" in capsys.readouterr().err


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro"])
def test_a_table_of_four_rows(compare, metric):
    report = compare(noise(2, n_rows=4), "--metric", metric)
    assert "does not clearly beat" in report.text
    assert len(report.saved.predict("table.csv", significance=0.3)) == 4


def test_two_jobs_write_the_same_tables(compare):
    compare(noise(3))
    before = {path: content for path, content in all_files().items() if path.suffix == ".csv"}
    compare(noise(3), "--jobs", "2")
    assert before.items() <= all_files().items()
