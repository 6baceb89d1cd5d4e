"""Raw probabilities whose truth is known, and what the calibration makes of them."""

import numpy as np
import pytest

from thesislib.prediction.calibration import Calibration
from thesislib.prediction.metrics import ACCURACY, BALANCED_ACCURACY

PRIORS = np.array([0.8, 0.15, 0.05])


def draw(seed, n_rows=4000):
    """Return each row's true probabilities, and a class that is drawn from them."""
    rng = np.random.default_rng(seed)
    truth = rng.dirichlet(3 * PRIORS, n_rows)
    return truth, rng.multinomial(1, truth).argmax(axis=1)


def too_sure(truth):
    raw = truth**2 / PRIORS
    return raw / raw.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("metric", [ACCURACY, BALANCED_ACCURACY])
def test_probabilities_are_true_under_any_metric_and_only_the_decision_differs(metric):
    truth, y = draw(0)
    new_truth, _ = draw(1)
    calibration = Calibration.learn(too_sure(truth), y, PRIORS, metric, by_class=False)
    answers = calibration.answers(too_sure(new_truth))
    assert np.abs(answers.probabilities - new_truth).mean() < 0.015
    best = np.argmax(new_truth if metric is ACCURACY else new_truth / PRIORS, axis=1)
    assert np.mean(answers.predicted == best) > 0.97


def test_a_model_that_knows_nothing_gives_the_priors():
    raw, _ = draw(0)
    _, y = draw(1)
    calibration = Calibration.learn(raw, y, PRIORS, ACCURACY, by_class=False)
    assert np.abs(calibration.probabilities(raw) - PRIORS).mean() < 0.015


def test_sets_by_class_cover_the_rare_class_and_marginal_ones_do_not():
    truth, y = draw(0)
    new_truth, new_y = draw(1, n_rows=20_000)
    coverage = {}
    for by_class in (False, True):
        calibration = Calibration.learn(truth, y, PRIORS, ACCURACY, by_class=by_class)
        is_covered = calibration.answers(new_truth).p_values[np.arange(20_000), new_y] > 0.1
        assert is_covered.mean() > 0.89
        coverage[by_class] = is_covered[new_y == 2].mean()
    assert coverage[False] < 0.7 and coverage[True] > 0.86
