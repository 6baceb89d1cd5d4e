import numpy as np
import pytest

from thesislib import codes


@pytest.fixture(params=[0, 1])
def noisy(request):
    """Noisy words, classes and the exhaustive code for four classes."""
    rng = np.random.default_rng(request.param)
    code = codes.ExhaustiveCode().matrix(4)
    y = np.r_[np.arange(4), rng.integers(0, 4, 36)]
    return np.tanh(0.6 * code[y] + rng.normal(0, rng.uniform(0.3, 1.5, 7), (40, 7))), y, code
