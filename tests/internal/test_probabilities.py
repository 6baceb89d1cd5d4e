import numpy as np
import pytest
from scipy.special import softmax

from thesislib._internal.calibration import fit_mixture, fit_temperature, learn_inverse_temperature


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_factor_beats_every_other_on_a_fine_grid(scale):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=60)
    scores = scale * (rng.normal(size=(60, 3)) + 2 * np.eye(3)[y])
    targets = (60 * np.eye(3)[y] + 1) / 63
    factors = np.geomspace(0.1, 10, 4000) / scale
    losses = [-(targets * np.log(softmax(factor * scores, axis=1))).sum() for factor in factors]
    found = learn_inverse_temperature(np.asarray, scores, y)
    assert found == pytest.approx(factors[np.argmin(losses)], rel=1e-3)


def test_the_priors_join_the_logits():
    rng = np.random.default_rng(0)
    priors = np.array([0.8, 0.15, 0.05])
    y = rng.choice(3, size=60, p=priors)
    scores = rng.normal(size=(60, 3)) + 2 * np.eye(3)[y]
    targets = (60 * np.eye(3)[y] + 1 / 3) / 61
    factors = np.geomspace(0.1, 10, 4000)
    logs = [np.log(softmax(factor * scores + np.log(priors), axis=1)) for factor in factors]
    best = factors[np.argmax([(targets * log).sum() for log in logs])]
    found = fit_temperature(scores, y, np.ones(60), log_priors=np.log(priors))
    assert found.factor == pytest.approx(best, rel=1e-3)
    assert fit_temperature(scores, y, np.ones(60), max_factor=0.5).factor == 0.5


@pytest.mark.parametrize("seed", range(40))
def test_the_mixture_is_a_fixed_point_of_expectation_maximisation(seed):
    rng = np.random.default_rng(seed)
    n_samples, n_models = rng.choice([0, 3, 500]), rng.integers(1, 5)
    likelihoods = rng.random((n_samples, n_models)) ** rng.choice([0, 1, 30], n_models)
    weights = rng.random(n_samples) * 10.0 ** rng.integers(-6, 7)
    prior_rows = rng.uniform(0.5, 30, n_models)
    shares = fit_mixture(likelihoods, weights, prior_rows)
    joint = (likelihoods + 1e-12) * shares
    counts = (weights / joint.sum(axis=1)) @ joint + prior_rows
    np.testing.assert_allclose(shares, counts / counts.sum(), rtol=1e-6)


def test_scores_that_mislead_get_the_least_spread():
    scores = np.array([[0.0, 4.0], [4.0, 0.0]])
    found = fit_temperature(scores, np.array([0, 1]), np.ones(2), min_spread=0.1)
    assert found.factor == pytest.approx(0.1 / 2)
