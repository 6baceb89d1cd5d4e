"""Bunching.HDA, against a literal Algorithm 7 and the equations of chapter 6."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, logit, rel_entr
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from tests.support.literal import algorithm_7, kl_loss
from thesislib import BunchingClassifier
from thesislib.adaptation.bunching import improve_code
from thesislib.adaptation.descent import Descent, improve_maps
from thesislib.adaptation.domains import Scaling
from thesislib.datasets import load_uci

# The settings under which the estimator is Algorithm 7 as the thesis prints it.
PRINTED = {"ridge": 0, "standardize": False, "fit_intercept": False, "reference": (-1, 1)}


def domain(rng, n_rows, n_features, n_classes=3):
    y = np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y], y


def descent(X, y, n_columns, **options):
    options = {"fit_intercept": False, "ridge": 0.0, "beta": 0.5} | options
    return Descent(Scaling.learn(X, standardize=False).apply(X), y, n_columns, **options)


def kl(p, q):
    return (rel_entr(p, q) + rel_entr(1 - p, 1 - q)).sum(axis=-1)


@pytest.mark.parametrize("shapes", [[(30, 4)], [(12, 20), (40, 5)], [(30, 4), (9, 9), (15, 2)]])
def test_the_fast_search_takes_the_steps_of_algorithm_7(shapes):
    rng = np.random.default_rng(0)
    domains = [domain(rng, *shape) for shape in shapes]
    target, *sources = domains
    model = BunchingClassifier(code="exhaustive", alpha=0.5, n_rounds=8, n_steps=4, **PRINTED)
    model.fit(*target, sources=sources)
    maps, code = algorithm_7(domains, 1.0 * model.code_matrix_, 0.5, n_rounds=8, n_steps=4)
    np.testing.assert_allclose(logit(model.code_words_), code, atol=1e-8, rtol=0)
    for source, (X, _), T in zip([None, *range(len(sources))], domains, maps, strict=True):
        probes = np.eye(X.shape[1])
        np.testing.assert_allclose(logit(model.transform(probes, source)), T.T, atol=1e-8, rtol=0)


@pytest.mark.parametrize("shape", [(20, 3), (6, 8)])
def test_a_step_follows_the_numerical_gradient(shape):
    rng = np.random.default_rng(1)
    X, y = domain(rng, *shape)
    code = rng.normal(size=(3, 2))
    fit = descent(X, y, 2, fit_intercept=True, ridge=0.7)
    ones = np.c_[X, np.ones(len(X))]

    def loss(flat):
        T = flat.reshape(-1, 2)
        return kl_loss(ones, y, code, T.T) + 0.7 * (T[:-1] ** 2).sum()

    improve_maps([fit], [code], 2)
    before = fit.coefficients().ravel()
    (history,) = improve_maps([fit], [code], 1)
    after = fit.coefficients().ravel()
    gradient = (before - after) / 0.5**fit.n_shrinks
    np.testing.assert_allclose(gradient, approx_fprime(before, loss, 1e-7), atol=1e-5)
    assert history == pytest.approx([loss(before), loss(after)])


def test_improve_c_is_the_minimiser_of_eq_6_4():
    rng = np.random.default_rng(2)
    reference = rng.normal(size=(3, 2))
    maps = [descent(*domain(rng, n_rows, 3), 2) for n_rows in (10, 17)]
    for domain_map in maps:
        improve_maps([domain_map], [reference], 3)

    def objective(flat):
        words = expit(flat.reshape(3, 2))
        drift = 0.3 * kl(words, expit(reference))
        return sum(
            (kl(words[domain_map.y], expit(domain_map.logits)) + drift[domain_map.y]).sum()
            for domain_map in maps
        )

    minimiser = minimize(objective, np.zeros(6), tol=1e-10).x.reshape(3, 2)
    np.testing.assert_allclose(improve_code(maps, reference, 0.3), minimiser, atol=1e-5)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    alpha=st.sampled_from([0.01, 1, 100]),
    ridge=st.sampled_from([0, "auto"]),
    n_sources=st.integers(0, 2),
    size=st.sampled_from([1e-3, 1, 1e4]),
    standardize=st.booleans(),
)
def test_the_objective_never_rises(seed, alpha, ridge, n_sources, size, standardize):
    rng = np.random.default_rng(seed)
    (X, y), *sources = [domain(rng, *rng.integers(3, 25, 2)) for _ in range(n_sources + 1)]
    model = BunchingClassifier(alpha=alpha, ridge=ridge, standardize=standardize, n_rounds=8)
    history = model.fit(size * X, y, sources).objective_history_
    assert (np.diff(history) <= 1e-9 * history[0]).all()
    assert history[-1] < history[0]


def test_the_history_ends_at_eq_6_4():
    rng = np.random.default_rng(3)
    target = domain(rng, 12, 3)
    source = domain(rng, 20, 4)
    model = BunchingClassifier(alpha=2, n_rounds=3, **PRINTED).fit(*target, [source])
    words = model.code_words_[np.r_[target[1], source[1]]]
    reference = expit(1.0 * model.code_matrix_)[np.r_[target[1], source[1]]]
    expected = kl(words, np.vstack(model.projections_)) + 2 * kl(words, reference)
    assert model.objective_history_[-1] == pytest.approx(expected.sum())


def test_the_three_rules_against_their_definitions():
    rng = np.random.default_rng(4)
    target = domain(rng, 12, 3)
    source = domain(rng, 30, 5)
    queries, _ = domain(rng, 50, 3)
    prototype = BunchingClassifier(rule="prototype", n_rounds=3).fit(*target, [source])
    nearest = BunchingClassifier(rule="nearest", n_rounds=3).fit(*target, [source])
    bayes = BunchingClassifier(rule=GaussianNB(), n_rounds=3).fit(*target, [source])
    points = np.vstack(prototype.projections_)
    labels = np.r_[target[1], source[1]]
    words = prototype.transform(queries)
    divergences = kl(prototype.code_words_, words[:, None])
    np.testing.assert_allclose(prototype.decision_function(queries), -divergences)
    assert (nearest.predict(queries) == labels[kl(points, words[:, None]).argmin(axis=1)]).all()
    expected = GaussianNB().fit(points, labels).predict_proba(words)
    np.testing.assert_allclose(bayes.predict_proba(queries), expected, atol=1e-12)


def test_a_rule_that_scores_pairs_of_classes_is_read_by_its_labels(iris):
    X, y = iris
    svm = SVC(decision_function_shape="ovo")
    model = BunchingClassifier(rule=svm, n_rounds=3).fit(X, y)
    points = model.transform(X)
    np.testing.assert_array_equal(model.predict(X), svm.fit(points, y).predict(points))


def test_equally_near_rows_vote():
    model = BunchingClassifier(rule="nearest").fit([[0], [0], [0], [9]], ["a", "b", "b", "a"])
    assert model.predict_proba([[0]]).tolist() == [pytest.approx([1 / 3, 2 / 3])]


def test_the_defaults_on_unscaled_mfeat():
    target = load_uci("mfeat-mor")
    source = load_uci("mfeat-zer")
    rng = np.random.default_rng(0)
    train = np.concatenate(
        [rng.choice(np.flatnonzero(target.y == k), 10, replace=False) for k in range(10)]
    )
    model = BunchingClassifier(code="one-vs-all")
    model.fit(target.X[train], target.y[train], sources=[(source.X, source.y)])
    assert model.score(np.delete(target.X, train, 0), np.delete(target.y, train)) >= 0.63


def test_with_rule_equals_a_fit_with_that_rule(iris):
    X, y = iris
    sources = [(X[:, :2], y)]
    nearest = BunchingClassifier(rule="nearest", n_rounds=3).fit(X[::5, 2:], y[::5], sources)
    prototype = BunchingClassifier(rule="prototype", n_rounds=3).fit(X[::5, 2:], y[::5], sources)
    switched = nearest.with_rule("prototype")
    np.testing.assert_allclose(
        switched.predict_proba(X[:, 2:]), prototype.predict_proba(X[:, 2:]), atol=1e-7
    )
    assert (nearest.rule, switched.rule) == ("nearest", "prototype")


@pytest.mark.parametrize("shapes", [[(30, 4)], [(12, 20), (40, 5)]])
def test_a_path_gives_the_fit_at_each_alpha(shapes):
    rng = np.random.default_rng(2)
    target, *sources = [domain(rng, *shape) for shape in shapes]
    model = BunchingClassifier(rule="nearest", n_rounds=5)
    alphas = [0.1, 30, 2]
    for alpha, on_path in zip(alphas, model.fit_path(*target, sources, alphas=alphas), strict=True):
        alone = BunchingClassifier(**model.get_params() | {"alpha": alpha}).fit(*target, sources)
        assert on_path.get_params() == alone.get_params()
        np.testing.assert_allclose(on_path.loss_history_, alone.loss_history_)
        np.testing.assert_allclose(on_path.objective_history_, alone.objective_history_)
        queries = target[0] + 0.3
        np.testing.assert_allclose(
            on_path.predict_proba(queries), alone.predict_proba(queries), rtol=1e-4
        )
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("alphas", [[], 1.0, [1, 0]])
def test_a_path_needs_positive_alphas(alphas):
    with pytest.raises(ValueError, match="alpha"):
        BunchingClassifier().fit_path([[0], [1]], [0, 1], alphas=alphas)
