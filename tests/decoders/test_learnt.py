"""The stacked, soft instance and blended decoders."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from thesislib.codes import OneVsOneCode
from thesislib.decoders import (
    BlendedDecoder,
    SoftInstanceDecoder,
    StackedDecoder,
    stacked,
    word_regression,
)
from thesislib.decoders.nearest import nearest_words

# Four classes and six columns, with zeros.
CODE = OneVsOneCode().matrix(4)


def noisy_words(seed, size=120):
    rng = np.random.default_rng(seed)
    y = np.arange(size) % 4
    return np.tanh(CODE[y] + rng.normal(size=(size, 6))), y, rng.integers(1, 4, size) * 1.0


@given(st.integers(0, 10**6), st.sampled_from([0.03, 0.3, 3.0]))
def test_the_stack_is_multinomial_regression(seed, ridge):
    words, y, weights = noisy_words(seed)
    peer = LogisticRegression(C=0.5 / ridge, solver="newton-cholesky", tol=1e-9).fit(
        words, y, weights
    )
    decoder = StackedDecoder(ridge).fit(words, y, CODE, sample_weight=weights)
    np.testing.assert_allclose(decoder.predict_proba(words), peer.predict_proba(words), atol=1e-5)


def test_single_precision_gives_nearly_the_same_stack(monkeypatch):
    words, y, _ = noisy_words(0, 2000)
    plain = StackedDecoder().fit(words, y, CODE).predict_proba(words)
    monkeypatch.setattr(word_regression, "_LARGE_COST", 0)
    np.testing.assert_allclose(
        StackedDecoder().fit(words, y, CODE).predict_proba(words), plain, atol=3e-3
    )


@given(st.integers(0, 10**6))
def test_the_vote_is_weighted_nearest_neighbours(seed):
    words, y, _ = noisy_words(seed)
    peer = KNeighborsClassifier(
        8, weights=lambda distances: (distances[:, -1:] - distances) ** 2
    ).fit(words[20:], y[20:])
    decoder = SoftInstanceDecoder(7).fit(words[20:], y[20:], CODE)
    smoothing = decoder.label_smoothing_
    expected = (1 - smoothing) * peer.predict_proba(words[:20]) + smoothing / len(CODE)
    np.testing.assert_allclose(decoder.predict_proba(words[:20]), expected, atol=1e-4)


def test_thinning_keeps_a_rare_class_whole_and_every_class_its_weight():
    words, y, weights = noisy_words(0, 1000)
    y = np.where((y == 3) & (np.arange(1000) > 40), 0, y)
    decoder = SoftInstanceDecoder(max_words=100).fit(words, y, CODE, sample_weight=weights)
    assert len(decoder.words_) == 100
    assert cdist(words[y == 3], decoder.words_).min(axis=1).max() == 0
    np.testing.assert_allclose(decoder.counts_.sum(axis=0), np.bincount(y, weights))


def test_the_share_follows_the_better_part():
    rng = np.random.default_rng(0)
    words = rng.uniform(-1, 1, (3000, 2))
    code = [[-1, -1], [1, 1]]
    chequered = words.prod(axis=1) > 0
    sloped = words.sum(axis=1) + rng.logistic(size=3000) > 0
    shares = [BlendedDecoder().fit(words, y * 1, code).vote_share_ for y in (chequered, sloped)]
    assert shares[0] > 0.8 and shares[1] < 0.4


@pytest.mark.parametrize("kind", [BlendedDecoder, SoftInstanceDecoder, StackedDecoder])
def test_an_absent_class_gets_no_probability(kind):
    words, y, _ = noisy_words(0)
    probabilities = kind().fit(words[y != 1], y[y != 1], CODE).predict_proba(words)
    assert not probabilities[:, 1].any()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 25))
def test_the_search_by_groups_finds_the_nearest_words(seed, n_stored, count):
    rng = np.random.default_rng(seed)
    count = min(count, n_stored)
    stored = rng.uniform(-1, 1, (n_stored, 5))
    queries = rng.uniform(-1, 1, (7, 5))
    neighbors, distances = nearest_words(queries, stored, count)
    np.testing.assert_array_equal(neighbors, cdist(queries, stored).argsort()[:, :count])
    np.testing.assert_allclose(distances, np.sort(cdist(queries, stored))[:, :count])


def test_a_large_stack_that_starts_at_its_trial_predicts_as_the_optimum_does(monkeypatch):
    words, y, _ = noisy_words(0, 6000)
    monkeypatch.setattr(word_regression, "_LARGE_COST", 0)
    rough = StackedDecoder("auto").fit(words, y, CODE)
    peer = LogisticRegression(C=0.5 / rough.ridge_, solver="newton-cholesky").fit(words, y)
    assert np.abs(rough.predict_proba(words) - peer.predict_proba(words)).mean() < 2e-3


def test_very_many_classes_get_discriminant_analysis(monkeypatch):
    words, y, _ = noisy_words(0, 9000)
    words = words[y != 1][:-2]
    y = y[y != 1][:-2]
    monkeypatch.setattr(stacked, "MAX_CLASSES_FOR_REGRESSION", 3)
    probabilities = StackedDecoder("auto").fit(words, y, CODE).predict_proba(words)
    peer = LinearDiscriminantAnalysis().fit(words, y).predict_proba(words)
    np.testing.assert_allclose(probabilities, np.insert(peer, 1, 0, axis=1), atol=2e-3)


def test_the_rough_search_tells_apart_words_far_from_the_origin():
    stored = 0.7 + 1e-5 * np.random.default_rng(0).normal(size=(500, 6))
    neighbors, _ = nearest_words(stored[:50], stored, 5, np.float32)
    np.testing.assert_array_equal(neighbors, cdist(stored[:50], stored).argsort()[:, :5])


@pytest.mark.parametrize("unit", [1e-8, 1e37])
def test_a_large_stack_does_not_depend_on_the_unit_of_the_weights(unit, monkeypatch):
    words, y, weights = noisy_words(0, 600)
    monkeypatch.setattr(word_regression, "_LARGE_COST", 0)
    usual = StackedDecoder(0.3).fit(words, y, CODE, sample_weight=weights)
    scaled = StackedDecoder(0.3 * unit).fit(words, y, CODE, sample_weight=unit * weights)
    np.testing.assert_allclose(scaled.predict_proba(words), usual.predict_proba(words), atol=1e-4)
