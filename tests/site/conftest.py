"""The built book, a loopback server for it, and a browser. `make test-site` runs these tests."""

import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

BUILDS = {"stored": ["render"], "quick": ["reproduce", "--quick", "--offline"]}
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session", params=BUILDS)
def site(request, tmp_path_factory):
    out = tmp_path_factory.mktemp(request.param)
    command = Path(sys.executable).with_name("thesislib")
    subprocess.run([command, *BUILDS[request.param], "--out", out], check=True)
    return out / "html"


@pytest.fixture(scope="session")
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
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
