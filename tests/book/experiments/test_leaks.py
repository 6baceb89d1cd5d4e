"""No test row reaches scaling, selection or tuning.

Each experiment runs twice, and the second time its test rows are spoilt. Whatever was learnt must
stay the same. Each way of looking is also shown to notice a leak.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from thesisbook.experiments import transfer
from thesisbook.experiments.breast_cancer import experiment, tables
from thesisbook.experiments.bunching_hda import experiment as bunching_hda
from thesisbook.experiments.conformal import controls
from thesisbook.experiments.labelled import LabelledSet
from thesisbook.experiments.weighted_decoding import experiment as weighted_decoding
from thesisbook.results import value
from thesislib.adaptation import HFAClassifier, SHFRClassifier, bunching, msvm_rfe, target_only
from thesislib.datasets import Dataset, load_uci
from thesislib.evaluation import evaluate, get_protocol
from thesislib.evaluation.data import LabelledRows, PreparedData
from thesislib.evaluation.splits import shuffled_folds

VEHICLE = load_uci("vehicle")
# Rows that are in no split, on which the fitted models are compared.
PROBES = VEHICLE.X[-12:, :6]


def spoilt(data, rows):
    X = data.X.copy()
    y = data.y.copy()
    X[rows] = 50 * X[rows][::-1] + 7
    y[rows] = np.roll(y[rows], 1)
    return replace(data, X=X, y=y)


def on_probes(model, train, test):
    return model.predict_p(PROBES) if hasattr(model, "predict_p") else model.predict_proba(PROBES)


def changed_by_test_rows(number, **changes):
    """Name the methods of a chapter, controls included, whose fit changes with the test rows."""
    protocol = get_protocol(number, given_split="holdout", repeats=1, **changes)
    methods = protocol.methods
    if number == "4":
        methods |= weighted_decoding.controls(protocol)
    if number == "5":
        methods |= controls.rounded_machines(protocol) | controls.other_machines(protocol)
    data = replace(VEHICLE, X=VEHICLE.X[:120, :6], y=VEHICLE.y[:120], is_test=np.arange(120) >= 90)
    observe = partial(evaluate, methods, protocol=protocol, observe=on_probes)
    before = observe(data).observations
    after = observe(spoilt(data, data.is_test)).observations
    assert set(before["method"]) == set(methods)
    pairs = zip(before["method"], before["value"], after["value"], strict=True)
    return {method for method, first, second in pairs if not np.array_equal(first, second)}


@pytest.mark.parametrize(
    ("number", "changes"),
    [("3", {"ridges": 1}), ("4", {"inner_folds": 3}), ("5", {"inner_folds": 3}), ("9", {})],
)
def test_chapters_on_evaluate(number, changes):
    assert not changed_by_test_rows(number, **changes)


def test_scaling_on_all_rows_would_be_noticed(monkeypatch):
    def leaky(data, train, test):
        X = data.X / data.X.std(axis=0)
        return LabelledRows(X[train], data.y[train]), LabelledRows(X[test], data.y[test])

    monkeypatch.setattr(PreparedData, "parts", leaky)
    assert "Unweighted" in changed_by_test_rows("4", inner_folds=3)


class Prediction(NamedTuple):
    dataset: str
    run: int
    method: str
    variant: str
    labels: np.ndarray


@pytest.fixture
def predictions(monkeypatch):
    """Every prediction that chapters 6 and 7 score."""
    made = []
    score = transfer.Draw.score

    def record(draw, predicted, method, variant):
        made.append(Prediction(draw.dataset, draw.run, method, variant, predicted))
        return score(draw, predicted, method, variant)

    monkeypatch.setattr(transfer.Draw, "score", record)
    return made


@pytest.fixture
def few_rounds(monkeypatch):
    """A leak would show after any number of rounds."""
    alternate = bunching._alternate

    def shortened(maps, reference, alphas, n_rounds, n_steps):
        return alternate(maps, reference, alphas, 2, 3)

    monkeypatch.setattr(bunching, "_alternate", shortened)


def is_among(rows, others):
    return (rows[:, None] == others).all(axis=2).any(axis=1)


def with_spoilt_test_rows(draw):
    """Add spoilt copies after the test rows."""
    X, y = draw.test
    test = LabelledSet(np.vstack([X, 50 * X + 7]), np.concatenate([y, np.roll(y, 1)]))
    return replace(draw, test=test)


@pytest.mark.usefixtures("few_rounds")
def test_chapter_6(predictions, monkeypatch):
    views = {"a": VEHICLE.X[:150, :4], "b": VEHICLE.X[:150, 4:9]}

    def load(name):
        return replace(VEHICLE, X=views[name], y=VEHICLE.y[:150])

    pair = bunching_hda.DomainPair("6.4", load, target="a", n_target=6)
    monkeypatch.setitem(bunching_hda.DOMAIN_PAIRS, "b", pair)
    draws = bunching_hda.draw_rows("b", repeats=2, seed=0)
    spoilt_draws = []
    for draw, overlap in draws:
        assert len(draw.train.X) + len(draw.test.X) == 150
        assert not is_among(draw.train.X, draw.test.X).any()
        smaller = overlap[transfer.WITHOUT_TEST_ITEMS]
        is_tested = is_among(views["a"], smaller.test.X)
        assert not is_among(smaller.source.X, views["b"][is_tested]).any()
        spoilt_overlap = {name: with_spoilt_test_rows(other) for name, other in overlap.items()}
        spoilt_draws.append(transfer.ControlledDraw(with_spoilt_test_rows(draw), spoilt_overlap))

    def predict(draws):
        predictions.clear()
        bunching_hda.run_accuracy(
            {"b": draws},
            alphas=[0.2, 5],
            rivals={"HFA": HFAClassifier(), "SHFR": SHFRClassifier()},
            baselines={"SVM.T": target_only("SVM.T")},
            controlled=["b"],
        )
        return list(predictions)

    unspoilt = predict(draws)
    assert {"tuned kNN", "defaults", "alpha=5"} < {before.variant for before in unspoilt}
    for before, after in zip(unspoilt, predict(spoilt_draws), strict=True):
        assert np.array_equal(before.labels, after.labels[: len(before.labels)]), before


def test_alpha_by_validation_ignores_the_test_scores():
    def runs(best):
        key = {"dataset": "d", "setting": "", "method": "m"}
        return pd.DataFrame(
            {**key, "run": run, "variant": alpha, "value": 90.0 if alpha == best else 60.0}
            for run in range(2)
            for alpha in ("alpha=1", "alpha=5")
        )

    results = transfer.control_results(
        by_alpha=runs("alpha=1"), validation=runs("alpha=5"), controls=runs(None), test_to_train=0
    )
    assert value(results, variant=transfer.VALIDATED) == 60
    assert value(results, variant="alpha by test rows") == 90


@pytest.mark.usefixtures("few_rounds")
def test_chapter_7(predictions):
    rng = np.random.default_rng(0)
    y = np.arange(48) % 4

    def tumours(n_features):
        X = rng.normal(size=(48, n_features)) + np.eye(4, n_features)[y]
        return Dataset(X, y, class_names=(), feature_names=(), groups=np.arange(48))

    domains = {"protein": tumours(5), "gene": tumours(30)}
    domains["gene"].X[::5, 0] = np.nan
    _, test_rows = next(shuffled_folds(y, 2, 0))

    def first_fold(domains, target):
        predictions.clear()
        experiment.run_tumours(
            **domains,
            rules=dict.fromkeys(tables.PAIRS, "prototype"),
            baselines={name: target_only("NB.T") for name in tables.PAIRS.values()},
            selector=make_pipeline(SimpleImputer(), msvm_rfe(6, step=12)),
            alphas=[1.0],
            folds=2,
            seed=0,
        )
        return [made for made in predictions if made.dataset == target and made.run == 0]

    def changed_variants(target):
        """Spoil the second half of the test rows, and look at the first."""
        # The labels decide the folds, so only the features are spoilt.
        spoilt_target = replace(spoilt(domains[target], test_rows[12:]), y=y)
        before = first_fold(domains, target)
        after = first_fold(domains | {target: spoilt_target}, target)
        return {
            first.variant
            for first, second in zip(before, after, strict=True)
            if not np.array_equal(first.labels[:12], second.labels[:12])
        }

    assert not changed_variants("protein")
    assert changed_variants("gene") == {experiment.ALL_ROWS}
