import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pooch
import pytest
from requests.exceptions import InvalidSchema

from thesislib.datasets import (
    DataUnavailableError,
    downloads,
    load_office,
    load_tcga,
    load_wikipedia,
)
from thesislib.datasets.tcga import SUBTYPES, subtype

CONTENT = b"a small file of our own making\n" * 100


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve ``server.body`` as the one file of the data set "toy", to an empty cache."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(served.statuses.pop() if served.statuses else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(served.body)

    served = HTTPServer(("127.0.0.1", 0), Handler)
    served.body = CONTENT
    served.requests = 0
    served.cache = tmp_path / "cache"
    served.statuses = []
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    manifest = tmp_path / "downloads.csv"
    manifest.write_text(
        f"dataset,file,sha256,url\ntoy,toy.bin,{hashlib.sha256(CONTENT).hexdigest()},"
        f"http://127.0.0.1:{served.server_port}/toy.bin\n"
    )
    monkeypatch.setattr(downloads, "MANIFEST", manifest)
    monkeypatch.setattr(pooch, "os_cache", lambda name: served.cache)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in (downloads.OFFLINE_VARIABLE, downloads.FOLDER_VARIABLE):
        monkeypatch.delenv(name, raising=False)
    yield served
    served.shutdown()
    served.server_close()


def test_a_good_file_is_downloaded_once(server):
    assert [downloads.fetch("toy")["toy.bin"].read_bytes() for _ in range(2)] == [CONTENT] * 2
    assert server.requests == 1


@pytest.mark.parametrize(
    ("body", "message"), [(CONTENT[:100], "download failed"), (CONTENT.upper(), "wrong hash")]
)
def test_a_bad_download_leaves_nothing_and_can_be_repeated(server, body, message):
    server.body = body
    with pytest.raises(DataUnavailableError, match=message):
        downloads.fetch("toy")
    assert not list(server.cache.iterdir())
    server.body = CONTENT
    assert downloads.fetch("toy")["toy.bin"].read_bytes() == CONTENT


def test_a_download_is_tried_again_and_a_refusal_names_its_status(server):
    server.statuses = [404] * 3
    with pytest.raises(DataUnavailableError, match="404"):
        downloads.fetch("toy")
    server.statuses = [503] * 2
    assert downloads.fetch("toy")["toy.bin"].read_bytes() == CONTENT


def test_a_fault_of_the_connection_is_not_called_a_wrong_hash(server, monkeypatch):
    def lacking_socks(*arguments, **options):
        raise InvalidSchema("Missing dependencies for SOCKS support.")

    monkeypatch.setattr("requests.get", lacking_socks)
    with pytest.raises(DataUnavailableError, match=r"failed \(InvalidSchema: Missing"):
        downloads.fetch("toy")


def test_offline_says_how_to_get_the_file(server, monkeypatch):
    monkeypatch.setenv(downloads.OFFLINE_VARIABLE, "1")
    assert "THESISLIB_DATA" in downloads.why_unavailable(["toy"])
    assert server.requests == 0


def test_a_damaged_file_in_the_given_folder_is_left_alone(server, monkeypatch, tmp_path):
    (tmp_path / "toy.bin").write_bytes(b"damaged")
    monkeypatch.setenv(downloads.FOLDER_VARIABLE, str(tmp_path))
    assert downloads.fetch("toy")["toy.bin"].read_bytes() == CONTENT
    assert (tmp_path / "toy.bin").read_bytes() == b"damaged"


def test_table_7_1():
    markers = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 0], [0, 0, 1], [1, 1, 0]], dtype=bool)
    names = [SUBTYPES[k] for k in subtype(*markers.T)]
    assert names == [
        "Luminal A",
        "Luminal B",
        "Triple negative",
        "HER2 overexpressing",
        "Luminal A",
    ]


@pytest.mark.parametrize(
    ("dataset", "load", "domain", "shape", "first_class"),
    [
        ("office", load_office, "amazon", (2813, 800), 92),
        ("office", load_office, "dslr", (498, 600), 12),
        ("wikipedia", load_wikipedia, "text", (2866, 10), 172),
        ("wikipedia", load_wikipedia, "image", (2866, 128), 172),
        ("tcga", load_tcga, "protein", (581, 216), 351),
        ("tcga", load_tcga, "gene", (371, 1492), 222),
    ],
)
def test_the_real_files(dataset, load, domain, shape, first_class):
    if reason := downloads.why_unavailable([dataset]):
        pytest.skip(reason)
    data = load(domain)
    assert data.X.shape == shape
    assert (data.y == 0).sum() == first_class
    assert len(data.class_names) == len(np.unique(data.y))
