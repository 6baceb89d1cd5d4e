import shutil
from pathlib import Path

import pytest

from thesislib import cli

CASES = Path(__file__).parents[1] / "datasets" / "cases"


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Return a function that runs ``compare`` on a file, and gives the saved model's path."""

    def run(path, target, *options):
        out = tmp_path_factory.mktemp("report")
        command = ["compare", path, "--target", target, "--out", out, "--jobs", "1", *options]
        assert cli.main(list(map(str, command))) == 0
        return out / "model.joblib"

    return run


@pytest.fixture(scope="session")
def loans_model(train):
    return train(CASES / "loans.csv", "decision")


@pytest.fixture
def loans(loans_model, tmp_path, monkeypatch):
    """Work in a folder with ``model.joblib``, its ``training.csv``, and four rows in ``new.csv``."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(loans_model, "model.joblib")
    shutil.copy(CASES / "loans.csv", "training.csv")
    shutil.copy(CASES / "loans-new.csv", "new.csv")
