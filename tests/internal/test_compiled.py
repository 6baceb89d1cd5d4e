import numpy as np
from numpy.testing import assert_allclose

from thesislib._internal.jit import exp_minus_abs, log1p_unit


def test_exp_matches_the_c_library():
    points = np.r_[0, np.geomspace(1e-12, 699, 2000), -np.linspace(0, 40, 2000)]
    assert_allclose([exp_minus_abs(z) for z in points], np.exp(-np.abs(points)), rtol=2e-15)
    assert 0 < exp_minus_abs(np.inf) < 1e-300


def test_log1p_matches_the_c_library():
    points = np.r_[np.geomspace(1e-300, 1, 2000), np.linspace(0, 1, 2000)]
    assert_allclose([log1p_unit(e) for e in points], np.log1p(points), rtol=2e-15)
