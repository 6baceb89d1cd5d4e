import tarfile
from pathlib import Path

import pytest
import sklearn

WRITTEN_UNDER = "1.9.1"


@pytest.fixture
def released_scikit_learn():
    if sklearn.__version__ != WRITTEN_UNDER:
        pytest.skip(f"Written under scikit-learn {WRITTEN_UNDER}. Run `make test-releases`.")


@pytest.fixture(scope="session")
def unpack(tmp_path_factory):
    """Return a function that unpacks a frozen archive into a new folder."""

    def unpack(name):
        folder = tmp_path_factory.mktemp("released")
        with tarfile.open(Path(__file__).parent / name) as archive:
            archive.extractall(folder, filter="data")
        return folder

    return unpack
