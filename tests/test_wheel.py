"""The wheel, in a new environment outside the checkout, does each user's job."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests/datasets/cases"


def needed_by(package, extras, found):
    """Collect all that pip would install for a package with those extras."""
    for requirement in map(Requirement, package.requires or []):
        marker = requirement.marker
        is_wanted = marker is None or any(marker.evaluate({"extra": one}) for one in ["", *extras])
        key = requirement.name, frozenset(requirement.extras)
        if is_wanted and key not in found:
            found[key] = distribution(requirement.name)
            needed_by(found[key], requirement.extras, found)
    return found


class Environment:
    """A virtual environment with the wheel alone.

    A test may use no index, so the packages that the wheel asks for are linked from ours.
    """

    def __init__(self, folder, wheel):
        venv.create(folder, symlinks=True)
        paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
        self.scripts, self.packages = Path(paths["scripts"]), Path(paths["purelib"])
        pip = [sys.executable, "-m", "pip", "--python", self.scripts / "python"]
        subprocess.run([*pip, "install", "--no-index", "--no-deps", wheel], check=True)

    def add_requirements(self, *extras):
        (wheel,) = Distribution.discover(name="thesislib", path=[str(self.packages)])
        for package in needed_by(wheel, extras, {}).values():
            for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (self.packages / name).exists():
                    (self.packages / name).symlink_to(package.locate_file(name))

    def run(self, program, *arguments):
        variables = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
        command = [self.scripts / program, *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.mark.whole_job
def test_a_chapter_compare_and_predict_from_the_wheel(tmp_path, monkeypatch):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    names = "book", "report", "library"
    book, report, library = (Environment(tmp_path / name, wheel) for name in names)
    report.add_requirements("report")
    book.add_requirements("book")
    library.add_requirements()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    place = book.run("python", "-c", "import thesislib; print(thesislib.__file__)").stdout
    assert Path(place.strip()).is_relative_to(book.packages)
    assert book.run("python", "-c", "import pytest").returncode

    run = book.run("thesislib", "reproduce", "4", "--quick", "--strict")
    assert run.returncode == 0, run.stderr[-2000:]
    assert "values match" in run.stdout
    page = Path("_build/html/chapters/04-weighted-decoding.html").read_text(encoding="utf-8")
    assert "in the quick profile" in page

    # A downloaded notebook runs anywhere, with nothing beside it.
    shutil.copy("_build/html/_sources/chapters/02-background.ipynb", "downloaded.ipynb")
    run = book.run("python", "-m", "papermill", "downloaded.ipynb", "ran.ipynb")
    assert run.returncode == 0, run.stderr[-2000:]
    assert "exhaustive 63 columns" in Path("ran.ipynb").read_text(encoding="utf-8")

    shutil.copy(CASES / "loans.csv", ".")
    comparing = ["compare", "loans.csv", "--target", "decision", "--jobs", "1", "--out", "report"]
    assert "report extra" in library.run("thesislib", *comparing).stderr
    assert report.run("python", "-c", "import matplotlib").returncode
    run = report.run("thesislib", *comparing)
    assert run.returncode == 0, run.stderr[-2000:]

    # Predicting needs neither the extra nor the training file.
    Path("loans.csv").unlink()
    new_rows = shutil.copy(CASES / "loans-new.csv", ".")
    run = library.run(
        "thesislib", "predict", "report/model.joblib", new_rows, "--output", "out.csv"
    )
    assert run.returncode == 0, run.stderr[-2000:]
    found = pd.read_csv("out.csv")
    # In the training file, a late payer is refused, and otherwise a low income is reviewed.
    assert found["prediction"].tolist() == ["grant", "review", "refuse", "refuse"]
    assert found["id"].tolist() == pd.read_csv(new_rows)["id"].tolist()
