"""The peers and baselines of chapters 11 to 13, against scikit-learn and cases worked by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from thesisbook.experiments import changing_classes, learned_metrics, sources_that_help
from thesisbook.results import mean_intervals
from thesislib.datasets import load_uci
from thesislib.decoders import InstanceDecoder

X, y = make_blobs(3000, 4, centers=5, cluster_std=5, random_state=0)
X = X / X.std(axis=0)
TRAIN = slice(1000)
TEST = slice(1000, None)


@pytest.mark.parametrize(
    ("model", "copies"), [(GaussianNB(), 6), (RandomForestClassifier(15, random_state=0), 1)]
)
def test_calibration_mends_the_probabilities_and_keeps_the_predictions(model, copies):
    # Naive Bayes counts each copy of a feature as new evidence, and a small forest gives zeros.
    wide = np.tile(X, copies)
    calibrated = learned_metrics.Calibrated(model).fit(wide[TRAIN], y[TRAIN])
    plain = clone(model).fit(wide[TRAIN], y[TRAIN])
    probabilities = calibrated.predict_proba(wide[TEST])
    assert_array_equal(probabilities.argmax(axis=1), plain.predict(wide[TEST]))
    before = learned_metrics.raw_log_loss(calibrated, wide[TEST], y[TEST])["raw_log_loss"]
    assert before == log_loss(y[TEST], plain.predict_proba(wide[TEST]))
    assert log_loss(y[TEST], probabilities) < 0.7 * before
    accuracy = plain.score(wide[TEST], y[TEST])
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_with_no_learnt_metric_the_decoders_are_the_plain_ones():
    words = np.tanh(X - X.mean(axis=0))
    code = 2 * np.eye(5)[:, :4] - 1

    def predictions(decoder):
        return decoder.fit(words[TRAIN], y[TRAIN], code).predict(words[TEST])

    on_bits = learned_metrics.MetricDecoder(FunctionTransformer(), soft=False)
    assert_array_equal(predictions(on_bits), predictions(InstanceDecoder()))
    # This transformer keeps two columns.
    two_columns = FunctionTransformer(lambda words: words[:, :2])
    nearest = KNeighborsClassifier(1).fit(words[TRAIN, :2], y[TRAIN])
    soft = learned_metrics.MetricDecoder(two_columns, soft=True)
    assert_array_equal(predictions(soft), nearest.predict(words[TEST, :2]))


def test_every_score_covers_as_asked_and_ours_is_lac():
    model = learned_metrics.SetsByScore(LogisticRegression(), 0.1, random_state=0)
    model.fit(X[TEST], y[TEST])
    sets = model.predict_sets(X[TRAIN])
    assert (sets["Ours"] == sets["LAC"]).mean() > 0.99
    measured = learned_metrics.size_and_coverage(model, X[TRAIN], y[TRAIN])
    for score in sets:
        assert measured[f"{score}/coverage"] == pytest.approx(90, abs=4)


def test_the_baselines_of_distillation_label_the_pairs_as_they_say():
    views = {name: load_uci(f"mfeat-{name}") for name in ("mor", "kar")}
    sizes = {"n_labels": 10, "n_source": 200, "n_pairs": 200}
    draw = sources_that_help.draw_items(views, "mor", ["kar"], run=0, seed=0, **sizes)
    bayes = GaussianNB(var_smoothing=0.1)
    target = clone(bayes).fit(*draw.labelled).predict_proba(draw.pairs.X).clip(1e-12)
    source = clone(bayes).fit(*draw.source.labelled).predict_proba(draw.source.pairs).clip(1e-12)
    for fit, scores in {
        sources_that_help.fit_teacher_alone: source,
        sources_that_help.fit_plain_product: source * target,
    }.items():
        labels = np.concatenate([draw.labelled.y, scores.argmax(axis=1)])
        expected = clone(bayes).fit(np.vstack([draw.labelled.X, draw.pairs.X]), labels)
        assert_allclose(fit(draw, bayes)[-1].theta_, expected.theta_)


def class_by_class(model, rows):
    for label in range(5):
        is_of_class = y[rows] == label
        model.partial_fit(X[rows][is_of_class], y[rows][is_of_class], classes=np.arange(5))
    return model


def test_the_shared_gram_matrix_is_ridge_regression_under_generalised_cross_validation():
    model = class_by_class(changing_classes.SharedGram(60), slice(200))
    features = model.features(X[:200])
    targets = np.eye(5)[y[:200]]

    def validation_error(ridge):
        hat = features @ np.linalg.solve(features.T @ features + ridge * np.eye(60), features.T)
        return np.square(targets - hat @ targets).sum() / (1 - np.trace(hat) / 200) ** 2

    coefficients, ridge = model.solve()
    assert ridge == min(np.logspace(-5, 2, 15), key=validation_error)
    peer = Ridge(ridge, fit_intercept=False).fit(features, targets)
    assert_allclose(coefficients, peer.coef_.T, atol=1e-8)


def test_the_nearest_row_unlearns_a_class():
    model = class_by_class(changing_classes.NearestRow(), TRAIN).remove_class(2)
    remains = y[TRAIN] != 2
    peer = KNeighborsClassifier(1).fit(X[TRAIN][remains], y[TRAIN][remains])
    assert_array_equal(model.decision_function(X[TEST]).argmax(axis=1), peer.predict(X[TEST]))


def test_the_gaussians_that_remain_are_those_of_the_rows_that_remain():
    model = class_by_class(changing_classes.ClassGaussians(), TRAIN).remove_class(2)
    rows = {label: X[TRAIN][y[TRAIN] == label] for label in (0, 1, 3, 4)}
    deviations = np.vstack([own - own.mean(axis=0) for own in rows.values()])
    pooled = np.cov(deviations.T, bias=True)
    # The model leaves out the normal density's constant.
    scores = model.decision_function(X[TEST]) - 2 * np.log(2 * np.pi)
    for label, own in rows.items():
        covariance = 0.9 * np.cov(own.T, bias=True) + 0.1 * pooled
        density = stats.multivariate_normal(own.mean(axis=0), covariance)
        assert_allclose(scores[:, label], np.log(len(own)) + density.logpdf(X[TEST]), atol=1e-5)
    assert 2 not in model.predict(X[TEST])


def test_a_mean_over_sets_has_students_interval():
    leads = pd.DataFrame({"a": [1.0, 4, 7]})
    interval = stats.ttest_1samp(leads["a"], 0).confidence_interval()
    assert mean_intervals(leads).loc["a"].tolist() == pytest.approx([4, *interval])
    assert mean_intervals(leads[:1]).loc["a"].isna().tolist() == [False, True, True]
