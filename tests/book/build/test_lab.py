"""The copies that a reader runs, JupyterLab on them, and the buttons for hosted services."""

import json
import os
import re
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from bs4 import BeautifulSoup

from thesisbook.build import notebooks
from thesisbook.build.chapters import find_chapters
from thesisbook.build.lab import write_copies
from thesisbook.build.parameters import changes_of
from thesislib.cli import main
from thesislib.datasets._location import PROJECT_ROOT


def test_a_copy_is_the_chapters_code_with_the_quick_parameters_and_an_edited_one_stays(tmp_path):
    folder = write_copies(PROJECT_ROOT, tmp_path)
    for chapter in find_chapters(PROJECT_ROOT):
        copy = notebooks.read(folder / "chapters" / chapter.path.name)
        stored = notebooks.read(chapter.path)
        assert changes_of(copy) == chapter.quick and not notebooks.all_outputs(copy)
        copy.cells = [cell for cell in copy.cells if cell.id != "install"]
        stored.cells = [cell for cell in stored.cells if cell.metadata.get("folded") != "Solution"]
        assert notebooks.code_checksum(copy) == notebooks.code_checksum(stored)
        assert not re.search(r"\{glue|\{cite|:::", "".join(cell.source for cell in copy.cells))

    edited = folder / "chapters/02-background.ipynb"
    deleted = folder / "chapters/05-conformal.ipynb"
    edited.write_text("mine")
    deleted.unlink()
    for _ in range(2):
        write_copies(PROJECT_ROOT, tmp_path)
        assert edited.read_text() == "mine" and deleted.is_file()


def test_an_address_gives_buttons_and_a_cell_that_installs(miniature, tmp_path):
    config = miniature("pass").parents[1] / "_config.yml"
    address = "https://github.com/owner/book"
    config.write_text(re.sub(r"(?m)^  url: .*", f"  url: {address}", config.read_text()))
    assert main(["render", "--out", str(tmp_path / "out")]) == 0

    site = tmp_path / "out/html"
    page = BeautifulSoup((site / "chapters/01-tiny.html").read_bytes(), "html.parser")
    assert [link["href"] for link in page.select(".dropdown-launch-buttons a")] == [
        "https://mybinder.org/v2/gh/owner/book/built-notebooks?urlpath=lab/tree/chapters/01-tiny.ipynb",
        "https://colab.research.google.com/github/owner/book/blob/built-notebooks/chapters/01-tiny.ipynb",
    ]
    assert all((site / "chapters" / icon["src"]).is_file() for icon in page.select("img[src]"))
    download = notebooks.read(site / "_sources/chapters/01-tiny.ipynb")
    assert f'"thesislib[book] @ git+{address}"' in download.cells[1].source


def listening_on(pid):
    return {one.laddr.ip for one in psutil.Process(pid).net_connections() if one.status == "LISTEN"}


@pytest.mark.publishing
@pytest.mark.timeout(120)
def test_jupyterlab_serves_the_copies_on_loopback_to_the_holder_of_its_token(tmp_path):
    command = [sys.executable, "-m", "thesisbook", "lab", "--out", tmp_path, "--no-browser"]
    folders = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(tmp_path))
    open_address = build_opener(ProxyHandler({})).open
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | folders
    ) as server:
        try:
            matches = (
                re.search(r"(http://127\S+?)/lab\S*(\?token=\w+)", line) for line in server.stderr
            )
            origin, token = next(filter(None, matches)).groups()
            # It prints its address just before it listens.
            while not (addresses := listening_on(server.pid)):
                time.sleep(0.1)
            assert addresses == {"127.0.0.1"}
            with open_address(f"{origin}/api/contents/chapters{token}") as answer:
                assert "02-background.ipynb" in [
                    one["name"] for one in json.load(answer)["content"]
                ]
            with pytest.raises(HTTPError, match="403"):
                open_address(f"{origin}/api/contents/chapters")
        finally:
            server.terminate()
