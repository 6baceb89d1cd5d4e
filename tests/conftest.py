import pytest
from hypothesis import settings

from thesislib.datasets import load_uci

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def glass():
    data = load_uci("glass")
    return data.X, data.y


@pytest.fixture(scope="session")
def iris():
    data = load_uci("iris")
    return data.X, data.y
