"""The built book, a loopback server for it, and a browser. `make test-site` runs these tests."""

import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

from thesislib.datasets import downloads

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Build(NamedTuple):
    html: Path
    closing_message: str


def build(out, *arguments):
    command = [Path(sys.executable).with_name("thesislib"), *arguments, "--out", out]
    return Build(out / "html", subprocess.check_output(command, text=True))


@pytest.fixture(scope="session")
def missing_data():
    """Why some download is not at hand, or None."""
    datasets = pd.read_csv(downloads.MANIFEST)["dataset"].unique()
    return downloads.why_unavailable(datasets, offline=True)


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    return build(tmp_path_factory.mktemp("stored"), "render")


@pytest.fixture(scope="session")
def quick(tmp_path_factory, missing_data):
    strict = [] if missing_data else ["--strict"]
    return build(tmp_path_factory.mktemp("quick"), "reproduce", "--quick", "--offline", *strict)


@pytest.fixture
def site(request):
    """The pages of the stored book, unless a test names its builds as this fixture's parameter."""
    return request.getfixturevalue(getattr(request, "param", "stored")).html


@pytest.fixture
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        pytest.skip(f"None of {', '.join(BROWSERS)} is on the PATH.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser, address):
    """A tab that fails its test on any console error, and on any request outside the book."""
    faults = []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    with browser.new_context(
        base_url=address, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        context.route(lambda url: not url.startswith((address, "file:")), refuse)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(f"{tab.url}: {error}"))
        tab.on(
            "console",
            lambda line: line.type == "error" and faults.append(f"{tab.url}: {line.text}"),
        )
        yield tab
    assert not faults
