"""Proteins and genes of breast tumours, each as the other's source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import clone

from thesisbook.display.tidy import select
from thesisbook.experiments import transfer
from thesisbook.experiments.agreement import PROBABLY
from thesisbook.experiments.breast_cancer import tables
from thesisbook.experiments.results import Record, as_results, summarise
from thesisbook.experiments.transfer import Draw
from thesislib.datasets import Dataset
from thesislib.datasets.tcga import SUBTYPES
from thesislib.evaluation.splits import Split, shuffled_folds
from thesislib.evaluation.tasks import run_table, run_tasks

ALL_ROWS = "genes chosen on all rows"
# The reading that appendix B confirms for proteins as the target.
PROBABLE = {"fit_intercept": True, "n_rounds": 1}
_SETTINGS = transfer.published_settings("exhaustive", False, "±1")


class Outcome(NamedTuple):
    """The results, the per-fold values, and a fit on all rows with proteins as the target."""

    results: pd.DataFrame
    per_fold: pd.DataFrame
    model: Any


def _chosen_genes(selector: Any, X: np.ndarray, y: np.ndarray, train: np.ndarray) -> np.ndarray:
    return clone(selector).fit(X[train], y[train]).transform(X)


def fold_draw(
    name: str,
    fold: int,
    target: Dataset,
    source: Dataset,
    split: Split,
    seed: int,
    changes: Mapping[str, Any] | None = None,
) -> Draw:
    train, test = ((target.X[rows], target.y[rows]) for rows in split)
    place, settings = (
        {"dataset": name, "setting": "", "run": fold},
        {**_SETTINGS, **(changes or {})},
    )
    return Draw(place, train, test, (source.X, source.y), settings, seed + fold)


def _draw(
    name: str, fold: int, target: Dataset, source: Dataset, split: Split, seed: int
) -> tuple[Draw, dict[str, Draw]]:
    draw = fold_draw(name, fold, target, source, split, seed)
    tested = np.isin(np.asarray(source.groups), np.asarray(target.groups)[split[1]])
    others = np.random.default_rng([seed, fold]).permutation(np.flatnonzero(~tested))
    dropped = others[: tested.sum()], np.flatnonzero(tested)
    return draw, {
        variant: replace(draw, source=(np.delete(source.X, rows, 0), np.delete(source.y, rows)))
        for variant, rows in zip(transfer.COMPARISONS["test items removed"], dropped, strict=True)
    }


def _selection_control(draw: Draw) -> list:
    return draw.decode(draw.fit(), ALL_ROWS)


def _source_control(draw: Draw, rules: Mapping[str, Any], reading: str) -> list[Record]:
    """At α = 1, each rule with the source and without. Keeps which test rows it gets right."""
    records = []
    for variant, model in {"source": draw.fit(), "no source": draw.fit(False)}.items():
        for name, rule in rules.items():
            predicted = model.with_rule(rule).predict(draw.test[0])
            extras = {"setting": reading, "hits": predicted == draw.test[1]}
            records.append(draw.score(predicted, name, variant) | extras)
    return records


def _centre_distances(model: Any, labels: Sequence[np.ndarray]) -> pd.DataFrame:
    """How far each subtype's mean protein row is from each subtype's mean gene row."""
    protein, gene = (
        pd.DataFrame(words).groupby(y).mean()
        for words, y in zip(model.projections_, labels, strict=True)
    )
    apart = pd.DataFrame(cdist(protein, gene), SUBTYPES, SUBTYPES).rename_axis(
        index="setting", columns="method"
    )
    return as_results("figure 7.1", apart.stack().rename("value").reset_index())


def run(
    protein: Dataset,
    gene: Dataset,
    rules: Mapping[str, Any],
    baselines: Mapping[str, Any],
    selector: Any,
    alphas: Sequence[float],
    folds: int,
    seed: int,
) -> Outcome:
    """Return Tables 7.3 to 7.8 and their controls. ``selector`` chooses the genes in each fold."""
    gene_splits = list(shuffled_folds(gene.y, folds, seed))
    trained_on = [np.arange(len(gene.y)), *(train for train, _ in gene_splits)]
    tasks = [partial(_chosen_genes, selector, gene.X, gene.y, rows) for rows in trained_on]
    whole, *by_fold = (replace(gene, X=X) for X in run_tasks("Gene selection", tasks))
    pairs = [
        _draw("protein", fold, protein, whole, split, seed)
        for fold, split in enumerate(shuffled_folds(protein.y, folds, seed))
    ] + [
        _draw("gene", fold, by_fold[fold], protein, split, seed)
        for fold, split in enumerate(gene_splits)
    ]
    draws = [draw for draw, _ in pairs]
    leaky = [
        _draw("gene", fold, whole, protein, split, seed)[0]
        for fold, split in enumerate(gene_splits)
    ]
    by_alpha = run_table(
        "Bunching.HDA", [partial(transfer.alpha_grid, d, alphas, rules) for d in draws]
    )
    alone = run_table("Baselines", [partial(transfer.rivals, draw, baselines) for draw in draws])
    validation = run_table(
        "Choosing alpha", [partial(transfer.validate_alpha, d, alphas) for d in draws]
    )
    controls = run_table(
        "Controls",
        [partial(transfer.controls, *pair) for pair in pairs]
        + [partial(_selection_control, draw) for draw in leaky],
    )
    probable = [replace(d, settings={**d.settings, **PROBABLE}) for d in draws[:folds]]
    short = run_table(
        "As probably run", [partial(transfer.alpha_grid, d, alphas, rules) for d in probable]
    )
    sources = run_table(
        "With and without the source",
        [partial(_source_control, draw, rules, "main") for draw in draws]
        + [partial(_source_control, draw, rules, PROBABLY) for draw in probable],
    )
    ratio, best = 1 / (folds - 1), tables.at_best_alpha(by_alpha, alone)
    leads = tables.mean_leads(best, "main", ratio) + tables.own_alpha_gains(by_alpha, ratio)
    leads += tables.mean_leads(
        tables.at_best_alpha(short, select(alone, dataset="protein")), PROBABLY, ratio
    )
    means, gains = transfer.control_results(by_alpha, validation, controls, ratio)
    parts = [
        tables.accuracy_tables(by_alpha, alone),
        *tables.pair_leads(best),
        as_results("mean lead", leads),
        means,
        summarise("source control", sources),
        tables.source_gains(sources, ratio),
        gains[gains["setting"] != "versus=no source"],
    ]
    model = replace(draws[0], train=(protein.X, protein.y)).fit()
    parts.append(_centre_distances(model, [protein.y, gene.y]))
    return Outcome(
        pd.concat(parts, ignore_index=True), pd.concat([by_alpha, alone, controls]), model
    )
