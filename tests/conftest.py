import gc

import pytest
from hypothesis import settings

from thesisbook.build.variables import OUT
from thesislib._internal.progress import PROGRESS
from thesislib.datasets import load_uci
from thesislib.evaluation import settings as variables

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# It compiles the logistic solver, for half a minute, while other workers run tests that need none.
FIRST_FILE = "test_algorithms.py"


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name != FIRST_FILE)


def pytest_collection_finish():
    # Otherwise every full garbage collection walks all the imported libraries again.
    gc.freeze()


@pytest.fixture(autouse=True)
def no_inherited_settings(monkeypatch):
    for name in (variables.CACHE, OUT, PROGRESS, variables.SCHEDULER):
        monkeypatch.delenv(name, raising=False)
    # Some tests start a pytest of their own.
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    monkeypatch.setenv(variables.JOBS, "1")


@pytest.fixture(scope="session")
def glass():
    data = load_uci("glass")
    return data.X, data.y


@pytest.fixture(scope="session")
def iris():
    data = load_uci("iris")
    return data.X, data.y


@pytest.fixture
def no_pages(monkeypatch):
    """Let ``reproduce`` go without Sphinx, for a test that reads no page."""
    pages = {"html/index.html": b"The book"}
    monkeypatch.setattr("thesisbook.build.reproduce.build_html", lambda *arguments: pages)
