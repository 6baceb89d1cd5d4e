"""``reproduce`` compares its results with the stored ones, and says how that went."""

import re

import nbformat
import pandas as pd
import pytest

from thesisbook.build.chapters import find_chapters
from thesisbook.build.notebooks import outputs_are_current
from thesisbook.build.record import read_outputs
from thesisbook.build.result_tolerances import RULES, tolerances
from thesisbook.build.verification import Verification, compare_results, read_run
from thesisbook.results import select
from thesislib.cli import main
from thesislib.datasets._location import DATA_FOLDER, PROJECT_ROOT

# Writes its files by hand, since importing the library would take most of this test's time.
CHAPTER = """\
import json, os, pathlib
results = pathlib.Path(os.environ["THESISLIB_OUT"], "results")
results.mkdir(parents=True, exist_ok=True)
drift = float(os.environ.get("DRIFT", 0))
rows = [f"ours,1,iris,,steady,{repeats},,main", f"ours,1,iris,,drifting,{repeats + drift},,main"]
header = "source,table,dataset,setting,method,value,std,variant"
(results / "01-tiny.csv").write_text("\\n".join([header, *rows]))
record = {"files": {"results/01-tiny.csv": ""}, "parameters": {"repeats": repeats}}
_ = (results / "01-tiny.json").write_text(json.dumps(record))
"""
WITH_RESULTS = [chapter.name for chapter in find_chapters(PROJECT_ROOT) if chapter.quick]


@pytest.mark.usefixtures("no_pages")
@pytest.mark.parametrize("profile", [["--quick"], []], ids=["quick", "full"])
def test_a_mismatch_is_reported_and_fails_under_strict(
    miniature, tmp_path, monkeypatch, capsys, profile
):
    notebook = miniature(CHAPTER, quick={"repeats": 2})
    out = tmp_path / "out"
    listing = out / "results/mismatches.csv"

    def reproduce(*options):
        status = main(["reproduce", *profile, *options, "--out", str(out)])
        captured = capsys.readouterr()
        return status, captured.err if status else captured.out

    assert "No value was compared" in reproduce("--update")[1]
    assert outputs_are_current(nbformat.read(notebook, 4)) == (not profile)
    earlier = (out / "results/01-tiny.csv").read_bytes()

    monkeypatch.setenv("DRIFT", "0.5")
    status, message = reproduce("--strict")
    assert status == 1 and "1 of 2 values match" in message
    assert "drifting" in message and "steady" not in message
    assert (out / "results/01-tiny.csv").read_bytes() == earlier

    status, message = reproduce()
    assert status == 0 and "1 of 2 values match" in message and "drifting" in message
    (row,) = pd.read_csv(listing).itertuples()
    assert (row.method, row.found - row.stored) == ("drifting", 0.5)
    assert (out / "html/index.html").exists()

    monkeypatch.delenv("DRIFT")
    status, message = reproduce("--strict")
    assert status == 0 and "2 of 2 values match" in message.splitlines()[-1]
    assert not listing.exists()


@pytest.mark.usefixtures("no_pages")
def test_a_changed_run_says_that_it_compared_nothing(miniature, tmp_path, capsys):
    miniature(CHAPTER)
    assert main(["reproduce", "-p", "repeats", "7", "--strict", "--out", str(tmp_path)]) == 0
    message = capsys.readouterr().out
    assert re.search("Not compared.*01-tiny", message) and "match" not in message


def stored(chapter, folder=DATA_FOLDER):
    return read_run(chapter, read_outputs(chapter, folder))


@pytest.mark.parametrize(
    ("chapter", "labels", "drift", "fault"),
    [
        ("03", {"table": "3.2", "dataset": "pendigits", "method": "IDS"}, 0.3, 0.4),
        ("03", {"table": "3.2", "dataset": "iris", "method": "IDS"}, 0.7, 1.3),
        ("03", {"method": "p-value"}, 0.01, 0.05),
        ("04", {"variant": "corrected p-value"}, 0.01, 0.05),
        ("05", {"table": "5.2"}, 0.01, 0.03),
        ("05", {"table": "fits per query", "method": "pooled"}, 0, 1),
        ("07", {"table": "7.3"}, 0.3, 1),
        ("09", {"table": "2", "dataset": "segment", "method": "1vs1"}, 0.2, 0.5),
        ("11", {"table": "log-loss"}, 0.005, 0.02),
        ("13", {"table": "peers log-loss"}, 0.01, 0.03),
        ("B", {"variant": "outcome"}, 0, 1),
    ],
)
def test_a_value_may_move_as_far_as_on_its_page(chapter, labels, drift, fault):
    name = find_chapters(PROJECT_ROOT, [chapter])[0].name
    results = select(stored(name), **labels).head(1)

    def n_mismatches(shift):
        fresh = results.assign(value=results["value"] + shift)
        return (~compare_results(name, fresh, results)["matches"]).sum()

    assert [n_mismatches(drift), n_mismatches(fault), n_mismatches(-fault)] == [0, 1, 1]


def test_a_lost_an_added_and_an_undefined_value_do_not_match():
    name = "10-your-own-data"
    results = stored(name)
    fresh = results.drop(index=0)
    fresh.loc[1, "method"] = "Renamed"
    fresh.loc[2, "value"] = float("nan")
    assert (~compare_results(name, fresh, results)["matches"]).sum() == 4


def test_a_chapter_that_writes_no_results_matches_nothing():
    verification = Verification()
    verification.add("10-your-own-data", {}, DATA_FOLDER)
    assert len(verification.mismatches) == len(stored("10-your-own-data"))


def test_values_that_a_run_copied_are_not_counted():
    name = "B-as-probably-run"
    verification = Verification()
    verification.add(name, read_outputs(name, DATA_FOLDER / "quick"), DATA_FOLDER / "quick")
    assert "Not compared" in verification.summary()
    (compared,) = verification.compared
    assert (
        set(compared["dataset"]) == {"vehicle"} < set(stored(name, DATA_FOLDER / "quick").dataset)
    )


@pytest.mark.parametrize("chapter", WITH_RESULTS)
def test_every_rule_is_used_and_no_rate_has_the_tolerance_of_a_percentage(chapter):
    results = stored(chapter)
    rows = results.to_dict("records")
    first_fits = {next(rule for rule in RULES[chapter] if rule.fits(row)) for row in rows}
    assert first_fits == set(RULES[chapter])
    results["tolerance"] = tolerances(chapter, results)
    for labels, part in results.groupby(["table", "method", "tolerance"]):
        is_rate = 0 < part["value"].abs().max() <= 0.5 and len(part) > 10 and "MB" not in labels[0]
        assert labels[-1] <= 0.05 or not is_rate, labels
