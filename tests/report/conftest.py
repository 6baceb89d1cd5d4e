import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from thesislib import cli
from thesislib.prediction import load_model


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Run the command on a data frame whose target is "kind", and return what it wrote."""
    monkeypatch.chdir(tmp_path)

    def results(name):
        return pd.read_csv(f"out/results/{name}.csv", index_col=0, encoding="utf-8-sig")

    def run(frame, *options):
        frame.to_csv("table.csv", index=False)
        command = ["compare", "table.csv", "--target", "kind", "--out", "out", "--jobs", "1"]
        assert cli.main([*command, *options]) == 0
        page = BeautifulSoup(Path("out/report.html").read_bytes(), "html.parser")
        return SimpleNamespace(
            **json.loads(Path("out/results/report.json").read_bytes())["headline"],
            text=" ".join(page.main.get_text(" ").split()),
            saved=load_model("out"),
            results=results,
        )

    return run
