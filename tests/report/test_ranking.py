"""The intervals, the rule that picks the recommendation, and the tables about the winner."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics as peer

from thesislib.prediction import metrics
from thesislib.report import candidates, ranking, tables
from thesislib.report.candidates import BASELINE, KERNEL

FIRST = np.array([800, 700, 900, 750, 850])
WOBBLE = np.array([20, -20, 20, -20, 0])  # its corrected standard error is 20 √0.45 = 13.4


def held_out(n_right, fold_size=1000, cluster_size=1):
    """The outcomes of a model that gets so many rows of each fold right."""
    is_right = np.concatenate([np.arange(fold_size) < count for count in n_right])
    position = np.arange(len(is_right))
    columns = {
        "fold": position // fold_size,
        "cluster": position // cluster_size,
        "is_learnable": True,
    }
    return pd.DataFrame({**columns, "true": 1, "predicted": 1 * is_right, "probability": 0.5})


@pytest.mark.parametrize(
    ("rivals", "expected"),
    [
        ({"A": FIRST}, KERNEL),
        ({"A": FIRST - 50}, KERNEL),
        ({"A": FIRST + WOBBLE + 13}, KERNEL),
        ({"A": FIRST + WOBBLE + 14}, "A"),
        ({"A": FIRST + 10, "B": FIRST + 20}, "B"),
        ({"A": FIRST + 10, BASELINE: FIRST + 90}, "A"),
    ],
)
def test_a_rival_must_lead_by_a_standard_error(rivals, expected):
    outcomes = {name: held_out(counts) for name, counts in {**rivals, KERNEL: FIRST}.items()}
    assert ranking.recommend(outcomes, metrics.ACCURACY) == expected


@pytest.mark.parametrize("cluster_size", [1, 4])
def test_folds_that_agree_by_luck_still_get_an_interval(cluster_size):
    # 225 clusters count as 100, once the overlap of the folds is allowed for.
    rows = held_out([27 * cluster_size] * 5, 45 * cluster_size, cluster_size)
    expected = binomtest(60, 100).proportion_ci(method="wilson")
    interval = ranking.score_interval(rows, metrics.ACCURACY)
    assert interval == pytest.approx([60, 100 * expected.low, 100 * expected.high])


def test_the_scores_and_tables_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([3, 2, 1], 200)
    y = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    predicted = probabilities.argmax(axis=1)
    rows = metrics.row_outcomes(y, probabilities, predicted)
    rows = rows.join(metrics.set_outcomes(y, probabilities > 0.2))
    assert metrics.all_scores(rows) == pytest.approx(
        {
            "accuracy": 100 * peer.accuracy_score(y, predicted),
            "balanced_accuracy": 100 * peer.balanced_accuracy_score(y, predicted),
            "f1_macro": 100 * peer.f1_score(y, predicted, average="macro"),
            "log_loss": peer.log_loss(y, probabilities),
            "coverage": 100 * np.mean(probabilities[np.arange(200), y] > 0.2),
            "set_size": np.count_nonzero(probabilities > 0.2) / 200,
        }
    )
    confusion = tables.confusion_table(rows, pd.Index(list("abc")))
    np.testing.assert_array_equal(confusion, peer.confusion_matrix(y, predicted))
    by_class = tables.class_table(rows, confusion)
    precision, recall, _, _ = peer.precision_recall_fscore_support(y, predicted)
    np.testing.assert_allclose(by_class[["precision", "recall"]].T / 100, [precision, recall])
    for threshold, row in tables.answered_table(rows).iterrows():
        is_answered = probabilities.max(axis=1) >= threshold
        expected = [is_answered.mean(), np.mean((y == predicted)[is_answered])]
        np.testing.assert_allclose(row[["answered", "accuracy"]] / 100, expected)


def test_mistakes_come_commonest_first():
    classes = pd.Index(["a", "b"])
    confusion = pd.DataFrame([[9, 1], [3, 2]], classes.rename("true class"), classes)
    mistakes = tables.mistake_table(confusion).reset_index().to_numpy().tolist()
    assert mistakes == [["b", "a", 3, 60.0], ["a", "b", 1, 10.0]]


def test_models_that_do_not_suit_the_size_are_named():
    models, left_out = candidates.choose_candidates(20_000, 100, 1000, 0)
    assert left_out[candidates.FOREST] == "over 100 classes"
    assert KERNEL in models and not models.keys() & left_out.keys()
