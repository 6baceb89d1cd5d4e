"""The rule that favours the target's rows in Bunching's code space."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

from thesislib import BunchingClassifier
from thesislib.adaptation.rules import fit_rule
from thesislib.adaptation.target_biased import TargetBiasedRule


def test_a_source_that_contradicts_the_target_loses():
    rng = np.random.default_rng(0)
    y = np.arange(330) % 3
    logits = 4 * np.eye(3)[np.r_[y[:30], (y[30:] + 1) % 3]] - 2 + rng.normal(0, 0.3, (330, 3))

    def predictions(rule):
        fitted = fit_rule(rule, np.eye(3), logits, y, n_target=30, random_state=0)
        return fitted.scores(logits[:30]).argmax(axis=1)

    assert_array_equal(predictions("target-biased"), y[:30])
    assert (predictions(GaussianNB()) != y[:30]).all()


def test_with_no_mistakes_it_is_naive_bayes_with_half_the_weight_on_the_target():
    y = np.arange(60) % 2
    logits = 6.0 * y[:, None] - 3 + np.random.default_rng(0).normal(0, 0.2, (60, 2))
    vote, model = TargetBiasedRule(logits, y, 10).rounds[-1]
    points = 1 / (1 + np.exp(-logits))
    assert_allclose(model.theta_[0], (points[:10:2].mean(axis=0) + points[10::2].mean(axis=0)) / 2)
    assert_allclose(vote, np.log(19))


def test_as_a_rule_of_bunching(iris):
    X, y = iris
    model = BunchingClassifier().fit(X[::10, 2:], y[::10], [(X[:, :2], y)])
    switched = model.with_rule("target-biased")
    direct = BunchingClassifier(rule="target-biased").fit(X[::10, 2:], y[::10], [(X[:, :2], y)])
    assert_array_equal(switched.predict_proba(X[:, 2:]), direct.predict_proba(X[:, 2:]))
    assert direct.score(X[:, 2:], y) > 0.85
