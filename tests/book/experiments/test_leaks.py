"""No test row reaches scaling, selection or tuning.

Each experiment runs twice, and the second time its test rows are spoilt. Whatever was learnt must
stay the same. Each way of looking is also shown to notice a leak.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from thesisbook.display import value
from thesisbook.experiments import transfer
from thesisbook.experiments.breast_cancer import experiment, tables
from thesisbook.experiments.bunching_hda import experiment as bunching_hda
from thesisbook.experiments.conformal import controls
from thesisbook.experiments.weighted_decoding import experiment as weighted_decoding
from thesislib.adaptation import HFAClassifier, SHFRClassifier, bunching, msvm_rfe, target_only
from thesislib.datasets import Dataset, load_uci
from thesislib.evaluation import evaluate, get_protocol
from thesislib.evaluation.data import Problem
from thesislib.evaluation.splits import shuffled_folds

VEHICLE = load_uci("vehicle")
PROBES = VEHICLE.X[-12:, :6]


def spoilt(data, rows):
    X, y = data.X.copy(), data.y.copy()
    X[rows], y[rows] = 50 * X[rows][::-1] + 7, np.roll(y[rows], 1)
    return replace(data, X=X, y=y)


def on_probes(model, train, test):
    return getattr(model, "predict_p", getattr(model, "predict_proba", None))(PROBES)


def changed_by_test_rows(number, **changes):
    """Name the methods of a chapter, controls included, whose fit changes with the test rows."""
    protocol = get_protocol(number, given_split="holdout", repeats=1, **changes)
    methods = protocol.methods
    if number == "4":
        methods |= weighted_decoding.controls(protocol)
    if number == "5":
        methods |= controls.rounded_machines(protocol) | controls.other_machines(protocol)
    data = replace(VEHICLE, X=VEHICLE.X[:120, :6], y=VEHICLE.y[:120], is_test=np.arange(120) >= 90)
    first, second = (
        evaluate(methods, one, protocol=protocol, observe=on_probes).observations
        for one in (data, spoilt(data, data.is_test))
    )
    assert set(first["method"]) == set(methods)
    return set(
        first["method"][~np.array(list(map(np.array_equal, first["value"], second["value"])))]
    )


@pytest.mark.parametrize(
    ("number", "changes"),
    [("3", {"ridges": 1}), ("4", {"inner_folds": 3}), ("5", {"inner_folds": 3}), ("9", {})],
)
def test_chapters_on_evaluate(number, changes):
    assert not changed_by_test_rows(number, **changes)


def test_scaling_on_all_rows_would_be_noticed(monkeypatch):
    def leaky(data, train, test):
        X = data.X / data.X.std(axis=0)
        return (X[train], data.y[train]), (X[test], data.y[test])

    monkeypatch.setattr(Problem, "parts", leaky)
    assert "Unweighted" in changed_by_test_rows("4", inner_folds=3)


@pytest.fixture
def predictions(monkeypatch):
    """Every prediction that chapters 6 and 7 score, with its place."""
    made, score = [], transfer.Draw.score

    def record(draw, predicted, method, variant):
        made.append(((*draw.place.values(), method, variant), predicted))
        return score(draw, predicted, method, variant)

    monkeypatch.setattr(transfer.Draw, "score", record)
    return made


@pytest.fixture
def few_rounds(monkeypatch):
    """A leak would show after any number of rounds."""
    whole = bunching._alternate
    monkeypatch.setattr(bunching, "_alternate", lambda *given: whole(*given[:3], 2, 3))


@pytest.mark.usefixtures("few_rounds")
def test_chapter_6(predictions, monkeypatch):
    views = {"a": VEHICLE.X[:150, :4], "b": VEHICLE.X[:150, 4:9]}
    problem = bunching_hda.Problem(
        "6.4", lambda name: replace(VEHICLE, X=views[name], y=VEHICLE.y[:150]), "a", 6, None, "0/1"
    )
    monkeypatch.setitem(bunching_hda.PROBLEMS, "b", problem)
    draws = bunching_hda.draw_rows("b", 1, 2, 0)
    for draw, overlap in draws:
        assert len(np.vstack([draw.train[0], draw.test[0]])) == 150
        assert not (draw.train[0][:, None] == draw.test[0]).all(axis=2).any()
        tested = (
            (views["a"][:, None] == overlap["test items removed"].test[0]).all(axis=2).any(axis=1)
        )
        assert (
            not (overlap["test items removed"].source[0][:, None] == views["b"][tested])
            .all(axis=2)
            .any()
        )

    def spoil(draw):
        X, y = draw.test
        return replace(draw, test=(np.vstack([X, 50 * X + 7]), np.r_[y, np.roll(y, 1)]))

    def run(drawn):
        predictions.clear()
        rivals = {"HFA": HFAClassifier(), "SHFR": SHFRClassifier()}
        bunching_hda.run({"b": drawn}, [0.2, 5], rivals, {"SVM.T": target_only("SVM.T")}, ["b"])
        return list(predictions)

    first = run(draws)
    second = run([(spoil(d), {name: spoil(o) for name, o in more.items()}) for d, more in draws])
    assert {"tuned kNN", "defaults", "alpha=5"} < {place[-1] for place, _ in first}
    for (place, before), (_, after) in zip(first, second, strict=True):
        assert np.array_equal(before, after[: len(before)]), place


def test_alpha_by_validation_ignores_the_test_scores():
    def runs(best):
        place = {"dataset": "d", "setting": "", "method": "m"}
        return pd.DataFrame(
            {**place, "run": run, "variant": alpha, "value": 90.0 if alpha == best else 60.0}
            for run in range(2)
            for alpha in ("alpha=1", "alpha=5")
        )

    found, _ = transfer.control_results(runs("alpha=1"), runs("alpha=5"), runs(None), 0)
    assert value(found, variant=transfer.VALIDATED) == 60
    assert value(found, variant="alpha by test rows") == 90


@pytest.mark.usefixtures("few_rounds")
def test_chapter_7(predictions):
    rng, y = np.random.default_rng(0), np.arange(48) % 4
    protein, gene = (
        Dataset(rng.normal(size=(48, n)) + np.eye(4, n)[y], y, (), (), groups=np.arange(48))
        for n in (5, 30)
    )
    gene.X[::5, 0] = np.nan
    test = next(shuffled_folds(y, 2, 0))[1]

    def first_fold(protein, gene, target):
        predictions.clear()
        selector = make_pipeline(SimpleImputer(), msvm_rfe(6, step=12))
        rules = dict.fromkeys(tables.PAIRS, "prototype")
        baselines = {name: target_only("NB.T") for name in tables.PAIRS.values()}
        experiment.run(protein, gene, rules, baselines, selector, [1.0], 2, 0)
        return [item for item in predictions if item[0][0] == target and item[0][2] == 0]

    def changed(target, **domains):
        pairs = zip(
            first_fold(protein, gene, target), first_fold(**domains, target=target), strict=True
        )
        # The first half of the test rows is left as it was.
        return {place[-1] for (place, a), (_, b) in pairs if not np.array_equal(a[:12], b[:12])}

    # The labels decide the folds, so only the features are spoilt.
    bad_protein, bad_gene = (replace(spoilt(one, test[12:]), y=y) for one in (protein, gene))
    assert not changed("protein", protein=bad_protein, gene=gene)
    assert changed("gene", protein=protein, gene=bad_gene) == {experiment.ALL_ROWS}
