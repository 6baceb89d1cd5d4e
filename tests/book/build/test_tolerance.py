import copy
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from tests.support import kernels
from thesisbook import verdicts
from thesisbook.build import notebooks
from thesisbook.build.tolerance import differences
from thesisbook.experiments.claims import Check, Claim, assess
from thesisbook.experiments.rules import Case, Effect
from thesislib.datasets._location import PROJECT_ROOT

TABLE = """\
import pandas as pd
import thesisbook as page
values = pd.DataFrame({"IDS": [92.84, 70.0]}, index=["pendigits", "glass"])
page.show_table("Table 1. Accuracy.", values, page.percent_of(7494))
"""
EDITS = {
    "last_digit": ("92.8", "92.9", "PASSED"),
    "two_points": ("92.8", "90.8", "FAILED"),
    "label": ("glass", "grass", "FAILED"),
    "missing_row": ('<tr><th scope="row"[^>]*>glass.*?</tr>', "", "FAILED"),
}


@pytest.mark.whole_job
def test_nbval_passes_drift_and_fails_real_changes(miniature, tmp_path):
    path = miniature(TABLE)
    notebook = kernels.execute(path, {}, tmp_path, {})
    title, _, good = notebook.cells
    cells = [title]
    for pattern, replacement, _ in EDITS.values():
        cells.append(cell := copy.deepcopy(good))
        data = cell.outputs[0].data
        data["text/html"], changes = re.subn(pattern, replacement, data["text/html"])
        assert changes == 1
    cells += [nbformat.v4.new_code_cell(TABLE), nbformat.v4.new_code_cell(TABLE, execution_count=1)]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    notebook.cells = cells
    path.write_bytes(notebooks.as_bytes(notebook))
    shutil.copy(PROJECT_ROOT / "chapters/conftest.py", path.parent)
    command = [sys.executable, "-m", "pytest", "--nbval", "-v", "--color=no", path.name]
    report = subprocess.run(command, cwd=path.parent, capture_output=True, text=True).stdout
    outcomes = re.findall(r"Cell \d (PASSED|FAILED)", report)
    assert outcomes == [outcome for *_, outcome in EDITS.values()] + ["FAILED", "FAILED"], report


def stream(text):
    return [{"output_type": "stream", "name": "stdout", "text": text}]


@pytest.mark.parametrize(
    ("stored", "fresh", "agree"),
    [
        ("accuracy is 92.8.", "accuracy is 92.9.", True),
        ("accuracy is 92.8.", "accuracy is 93.0.", False),
        ("[0.4  0.25]", "[0.41 0.25]", True),
        ("[0.4  0.25]", "[0.45 0.25]", False),
        ("3 classes", "4 classes", False),
        ("gain −0.5", "gain 0.5", False),
        ("0.5", "nan", False),
        ("f1", "f2", False),
    ],
)
def test_printed_text(stored, fresh, agree):
    assert (not differences(stream(stored), stream(fresh))) == agree


def stored_outputs(chapter):
    notebook = nbformat.read(next(PROJECT_ROOT.glob(f"chapters/{chapter}-*.ipynb")), as_version=4)
    return notebooks.all_outputs(notebook)


def moved(output, pattern, shift):
    edited = copy.deepcopy(output)
    ((mime, text),) = edited.data.items()
    edited.data[mime], changes = re.subn(
        pattern, lambda match: f"{match[1]}{float(match[2]) + shift:.2f}", text, count=1
    )
    assert changes
    return differences([edited], [output])


@pytest.mark.parametrize(
    ("chapter", "caption", "row", "drift", "fault"),
    [
        ("03", "Table 3.2. ", "Pendigits", 0.1, 2),
        ("04", "Table 4.1. ", "Optdigits", 0.1, 2),
        ("05", "Table 5.2. ", "PCCD", 0.01, 0.05),
    ],
)
def test_the_tolerances_of_the_real_tables(chapter, caption, row, drift, fault):
    (table,) = (
        out for out in stored_outputs(chapter) if f"<strong>{caption}" in str(out.get("data"))
    )
    second_number = f"(>{row}</th>.*?</td><td[^>]*>)([\\d.]+)"
    assert not moved(table, second_number, drift)
    assert moved(table, second_number, fault)


def test_no_quoted_number_may_move_by_over_half_its_size():
    quotes = [
        (output.metadata, float(number[0].replace("−", "-").replace(",", "")))
        for path in PROJECT_ROOT.glob("chapters/*.ipynb")
        for output in stored_outputs(path.name.partition("-")[0])
        if "tolerance" in output.get("metadata", {})
        and (number := re.fullmatch(r"−?[\d.,]+", next(iter(output.data.values())).strip("'")))
    ]
    assert len(quotes) > 100
    assert not [notes for notes, number in quotes if notes.tolerance > abs(number) / 2]


def test_a_p_value_cannot_become_significant():
    (quoted,) = (
        out
        for out in stored_outputs("09")
        if out.get("metadata", {}).get("scrapbook", {}).get("name") == "wilcoxon"
    )
    assert not moved(quoted, r"()([\d.]+)", 0.01)
    assert moved(quoted, r"()([\d.]+)", -0.05)


def test_a_verdict_that_flips_fails_though_its_numbers_stay_within_tolerance(monkeypatch):
    def page(low):
        outputs = []
        monkeypatch.setattr(
            "thesisbook.display.tables.display",
            lambda data, **_: outputs.append({"output_type": "display_data", "data": data}),
        )
        check = Check("Gain", lambda *_: [Case("", 1.0, low, 2.0)], Effect(1))
        scored = [assess(Claim("It gains", "", check), None, None)]
        verdicts.verdict_table("What holds", {"chapter": scored})
        verdicts.evidence_table(scored)
        return outputs

    assert not differences(page(0.1), page(0.2))
    assert len(differences(page(0.01), page(-0.01))) == 2
