"""``ECOCClassifier`` under every decoder, and on the tables and labels that users bring."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tests.support.tables import dense_table, sparse_table
from thesislib import ECOCClassifier, RidgeLogistic
from thesislib.datasets import load_uci
from thesislib.decoders._names import DECODERS

every_decoder = pytest.mark.parametrize("decoder", sorted(DECODERS))


class OnlyPredicts(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.tree_ = DecisionTreeClassifier(random_state=0).fit(X, y)
        return self

    def predict(self, X):
        return self.tree_.predict(X)


def test_one_vs_all_with_loss_decoding_is_scikit_learns_one_vs_rest(glass):
    X, y = glass
    peer = OneVsRestClassifier(make_pipeline(StandardScaler(), LogisticRegression(C=0.5, tol=1e-9)))
    model = ECOCClassifier(RidgeLogistic(), code="one-vs-all", decoder="loss")
    assert_array_equal(model.fit(X, y).predict(X), peer.fit(X, y).predict(X))


def test_the_thesis_notation_is_converted(iris):
    binary = ECOCClassifier(code=np.eye(3)).fit(*iris)
    assert_array_equal(binary.code_matrix_, 2 * np.eye(3) - 1)


@every_decoder
def test_two_classes(iris, decoder):
    X, y = iris
    X = X[50:]
    y = y[50:]
    model = ECOCClassifier(decoder=decoder).fit(X, y)
    assert model.decision_function(X).shape == (100,)
    assert_array_equal(
        model.predict(X), model.classes_[(model.decision_function(X) > 0).astype(int)]
    )
    assert model.score(X, y) > 0.9


@every_decoder
def test_tiny_classes_and_folds_that_lack_them(decoder):
    data = load_uci("ecoli")
    folds = KFold(3, shuffle=True, random_state=0)
    X = np.r_[data.X, data.X[:1] + 1]
    y = np.r_[data.y, 99]
    assert cross_val_score(ECOCClassifier(decoder=decoder), X, y, cv=folds).mean() > 0.75


@pytest.mark.parametrize("names", [list("abcdef"), [-9, -3, 0, 4, 70, 1000]])
def test_renaming_the_labels_changes_nothing(glass, names):
    X, y = glass
    plain = ECOCClassifier(code="random", random_state=0).fit(X, y)
    renamed = ECOCClassifier(code="random", random_state=0).fit(X, np.take(names, y))
    assert_array_equal(renamed.predict(X), np.take(names, plain.predict(X)))
    assert_array_equal(renamed.predict_proba(X), plain.predict_proba(X))


@every_decoder
def test_sparse_features_give_the_dense_result(glass, decoder):
    X, y = glass
    dense = ECOCClassifier(decoder=decoder).fit(X, y)
    from_sparse = ECOCClassifier(decoder=decoder).fit(sparse.csc_array(X), y)
    assert_allclose(
        from_sparse.predict_proba(sparse.csr_matrix(X)), dense.predict_proba(X), atol=1e-5
    )


def test_a_frame_with_text_and_a_shuffled_index_reaches_a_pipeline(iris):
    X, y = iris
    frame = pd.DataFrame({"length": X[:, 2], "width": np.where(X[:, 3] > 1.7, "wide", "slim")})
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["width"]), remainder="passthrough"
    )
    model = ECOCClassifier(make_pipeline(encode, RidgeLogistic()))
    expected = model.fit(frame, y).predict(frame)
    frame.index = np.random.default_rng(0).permutation(len(frame))
    assert_array_equal(model.fit(frame, pd.Series(y)).predict(frame), expected)
    assert (expected == y).mean() > 0.9
    assert model.feature_names_in_.tolist() == ["length", "width"]
    with pytest.raises(ValueError, match="RidgeLogistic needs numeric features"):
        ECOCClassifier(RidgeLogistic()).fit(frame, y)


def test_documents_reach_a_pipeline():
    documents = ["red apple", "green pear", "blue plum"] * 4
    y = ["a", "b", "c"] * 4
    model = ECOCClassifier(make_pipeline(CountVectorizer(), RidgeLogistic())).fit(documents, y)
    assert model.predict(["plum", "apple"]).tolist() == ["c", "a"]


def test_nan_is_passed_through_or_refused_by_the_part_that_cannot_take_it(iris):
    X, y = iris
    X = X.copy()
    X[::7, 0] = np.nan
    tree = DecisionTreeClassifier(random_state=0)
    assert ECOCClassifier(tree).fit(X, y).score(X, y) > 0.95
    with pytest.raises(ValueError, match=r"GraphDecoder needs .* no NaN"):
        ECOCClassifier(tree, decoder="graph-single").fit(X, y)
    with pytest.raises(ValueError, match=r"RidgeLogistic needs .* no NaN"):
        ECOCClassifier(RidgeLogistic()).fit(X, y)


@pytest.mark.parametrize("learner", [None, make_pipeline(RidgeLogistic())])
def test_weights_reach_the_columns_and_the_decoder(glass, learner):
    X, y = glass
    repeats = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), repeats)
    weighted = ECOCClassifier(learner, decoder="separability").fit(X, y, sample_weight=repeats)
    repeated = ECOCClassifier(learner, decoder="separability").fit(X[rows], y[rows])
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)


def test_weights_are_refused_by_a_learner_that_takes_none(iris):
    with pytest.raises(ValueError, match="KNeighborsClassifier does not take sample_weight"):
        ECOCClassifier(KNeighborsClassifier()).fit(*iris, sample_weight=np.ones(150))


def test_learners_without_probabilities_follow_the_documented_rule(iris):
    X, y = iris
    margins = LinearSVC(random_state=0).fit(X, y == 1).decision_function(X)
    model = ECOCClassifier(LinearSVC(random_state=0), code="one-vs-all").fit(X, y)
    assert_allclose(model.transform(X)[:, 1], 2 / (1 + np.exp(-margins)) - 1)
    model = ECOCClassifier(OnlyPredicts(), code="one-vs-all").fit(X, y)
    assert_array_equal(model.transform(X), model.code_matrix_[y])


@every_decoder
@pytest.mark.filterwarnings("error")
def test_awkward_features_give_the_answers_of_plain_ones(decoder):
    rng = np.random.default_rng(0)
    y = np.arange(24) % 4
    X = rng.normal(size=(24, 3)) + y[:, None]

    def probabilities(X):
        model = ECOCClassifier(RidgeLogistic(1e-8), decoder=decoder).fit(X, y)
        assert np.isfinite(model.decision_function(X)).all()
        return model.predict_proba(X)

    plain = probabilities(X)
    assert np.mean(plain.argmax(axis=1) == y) > 0.6
    assert_allclose(probabilities(X * 1e250), plain, atol=1e-6)
    assert_array_equal(probabilities(np.c_[X, X]).argmax(axis=1), plain.argmax(axis=1))
    assert_allclose(probabilities(np.ones((24, 2))), 0.25, atol=0.05)
    for separable in (np.eye(4)[y], rng.normal(size=(24, 300))):
        assert_array_equal(probabilities(separable).argmax(axis=1), y)


@every_decoder
def test_ties_do_not_depend_on_the_batch(decoder, monkeypatch):
    data = load_uci("balance")  # symmetric, so that many scores tie
    model = ECOCClassifier(code="exhaustive", decoder=decoder).fit(data.X, data.y)
    X = data.X[::3]
    together = model.predict(X)
    assert_array_equal(together, model.decision_function(X).argmax(axis=1))
    assert_array_equal(together, model.predict_proba(X).argmax(axis=1))
    monkeypatch.setattr("thesislib._internal.arrays.BATCH_CELLS", 1)
    assert_array_equal(model.predict(X), together)


def test_jobs_and_pickling_change_nothing(glass):
    X, y = glass
    forest = RandomForestClassifier(3)
    serial = ECOCClassifier(forest, n_jobs=1, random_state=0).fit(X, y)
    parallel = ECOCClassifier(forest, n_jobs=2, random_state=0).fit(X, y)
    restored = pickle.loads(pickle.dumps(parallel))
    assert_array_equal(serial.predict_proba(X), restored.predict_proba(X))


def test_parts_given_by_name_can_be_searched(iris):
    grid = {"decoder__h": [0.5, 20.0], "estimator__ridge": [0.1], "code__n_columns": [2]}
    search = GridSearchCV(ECOCClassifier(code="random", decoder="fractional"), grid).fit(*iris)
    assert search.best_estimator_.decoder_.h_ == search.best_params_["decoder__h"]
    assert search.best_estimator_.code_matrix_.shape == (3, 2)


def test_the_temperature_makes_distances_usable_as_probabilities():
    data = load_uci("vehicle")
    model = ECOCClassifier(code="exhaustive", decoder="performance")
    assert log_loss(data.y, cross_val_predict(model, data.X, data.y, method="predict_proba")) < 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"code": "exhaustve"}, "Unknown code 'exhaustve'.*'exhaustive'"),
        ({"decoder": "IDS"}, "Unknown decoder 'IDS'.*'instance'"),
        ({"decoder": 3}, "decoder must be"),
        ({"estimator": LinearSVC}, "classifier object"),
    ],
)
def test_bad_options_name_their_cause(iris, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ECOCClassifier(**options).fit(*iris)


def test_the_default_does_not_blow_up_rare_words():
    X, y = sparse_table(1500, 3000, 4)
    train = slice(600)
    test = slice(600, None)
    model = ECOCClassifier().fit(X[train], y[train])
    peer = LogisticRegression(C=10).fit(X[train], y[train])
    z_scored = ECOCClassifier(RidgeLogistic()).fit(X[train], y[train])
    accuracy = model.score(X[test], y[test])
    assert accuracy > peer.score(X[test], y[test]) - 0.01
    assert accuracy > z_scored.score(X[test], y[test]) + 0.05
    dense = ECOCClassifier().fit(X[train].toarray(), y[train])
    np.testing.assert_allclose(
        dense.predict_proba(X[test]), model.predict_proba(X[test]), atol=1e-4
    )


@pytest.mark.parametrize("n_classes", [33, 120])
def test_the_default_keeps_up_with_multinomial_regression_on_many_classes(n_classes):
    X, y = dense_table(60 * n_classes, 20, n_classes, 4.0)
    train = slice(40 * n_classes)
    test = slice(40 * n_classes, None)
    model = ECOCClassifier(random_state=0).fit(X[train], y[train])
    peer = LogisticRegression(C=5, max_iter=2000).fit(X[train], y[train])
    assert model.code_matrix_.shape[1] < 140
    assert model.score(X[test], y[test]) > peer.score(X[test], y[test]) - 0.02
