import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.neighbors import NearestCentroid, NearestNeighbors

from thesislib.decoders import CondensedDecoder
from thesislib.decoders.prototypes import margin_loss


def table(seed, n_columns=9):
    rng = np.random.default_rng(seed)
    y = np.arange(240) % 4
    code = np.column_stack([2 * np.eye(4) - 1, rng.choice([-1, 1], (4, n_columns - 4))])
    return np.tanh(0.6 * code[y] + rng.normal(size=(240, n_columns))), y, code


def test_the_margin_loss_is_its_definition_and_has_that_gradient():
    words, y, _ = table(0)
    rng = np.random.default_rng(0)
    stored = rng.normal(size=(7, 9))
    labels = np.arange(7) % 4
    weights = rng.uniform(size=240)

    def literal(flat):
        distances = cdist(words, flat.reshape(7, 9), "sqeuclidean")
        pairs = [
            (d[labels == k].min(), d[labels != k].min()) for d, k in zip(distances, y, strict=True)
        ]
        return weights @ [expit(10 * (same - rival) / (same + rival)) for same, rival in pairs]

    loss, gradient = margin_loss(stored.ravel(), labels, words, y, weights)
    assert loss == pytest.approx(literal(stored.ravel()))
    assert_allclose(gradient, approx_fprime(stored.ravel(), literal), atol=1e-4)


def test_a_word_per_class_fits_better_than_the_class_means():
    words, y, code = table(0)
    decoder = CondensedDecoder(4).fit(words, y, code)
    assert np.mean(decoder.predict(words) == y) > NearestCentroid().fit(words, y).score(words, y)


@pytest.mark.parametrize("soft", [True, False])
def test_a_class_with_two_modes_gets_a_second_word(soft):
    modes = np.array([[-1, -1, -1], [-1, 1, 1], [1, 1, 1]])
    words = np.repeat(modes, [9, 5, 2], axis=0)
    y = np.repeat([0, 1, 0], [9, 5, 2])
    decoder = CondensedDecoder(50, soft=soft).fit(0.9 * words, y, [[-1] * 3, [1] * 3])
    assert len(decoder.words_) <= 3 and (decoder.predict(0.9 * words) == y).all()


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 12), st.booleans())
def test_the_store_keeps_its_size_and_every_vote(seed, n_words, n_columns, soft):
    words, y, code = table(seed)
    decoder = CondensedDecoder(n_words, n_columns=n_columns, soft=soft).fit(words, y, code)
    assert len(decoder.words_) <= n_words and decoder.words_.shape[1] == min(n_columns, 9)
    assert_allclose(decoder.counts_.sum(axis=0), np.bincount(y))
    if soft:
        search = NearestNeighbors(n_neighbors=1).fit(decoder.words_)
        nearest = search.kneighbors(words[:, decoder.columns_])[1][:, 0]
        assert_allclose(decoder.counts_.sum(axis=1), np.bincount(nearest))
    else:
        assert set(map(tuple, decoder.words_)) <= set(map(tuple, words[:, decoder.columns_] > 0))


@pytest.mark.parametrize("soft", [True, False])
def test_more_words_fit_more_rows(soft):
    rng = np.random.default_rng(1)
    code = table(0, 16)[2]
    modes = rng.integers(0, 32, 400)
    words = np.tanh(rng.normal(size=(32, 16))[modes] + rng.normal(0, 0.3, (400, 16)))
    y = modes % 4
    fits = (CondensedDecoder(n, soft=soft).fit(words, y, code) for n in (2, 4, 7, 30))
    assert (np.diff([np.sum(fit.predict(words) == y) for fit in fits]) > 0).all()


def test_columns_that_repeat_or_say_nothing_are_passed_over():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 4
    code = np.array([[1, 1, 1, 1], [1, 1, 1, -1], [-1, -1, 1, 1], [-1, -1, -1, -1]])
    words = code[y] * [0.9, 0.85, 0, 0.6] + rng.uniform(-0.1, 0.1, (200, 4)) * [1, 1, 9, 1]
    decoder = CondensedDecoder(n_columns=2).fit(words, y, code)
    assert decoder.columns_.tolist() == [0, 3] and (decoder.predict(words) == y).all()


@pytest.mark.parametrize("name", ["n_words", "n_columns"])
def test_a_bad_size_is_named(name):
    with pytest.raises(ValueError, match=name):
        CondensedDecoder(**{name: 0}).fit(*table(0))
