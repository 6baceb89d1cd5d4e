"""Chapter 7: proteins and genes of breast tumours, each as the other's source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from thesislib.adaptation import msvm_rfe, target_only
from thesislib.datasets import Dataset, load_tcga
from thesislib.datasets.tcga import SUBTYPES
from thesislib.study.experiments import transfer
from thesislib.study.experiments.protocol import Split, interval_records, shuffled_folds
from thesislib.study.experiments.transfer import NEAREST, PROTOTYPE, Draw
from thesislib.study.results import as_results, select, summarise
from thesislib.study.tasks import run_table, run_tasks

RULES = {
    **transfer.RULES,
    "Bunching.HDA.RF": RandomForestClassifier(30),
    "Bunching.HDA.NB": GaussianNB(),
}
PAIRS = {
    NEAREST: "kNN.T",
    PROTOTYPE: "Bunching.T",
    "Bunching.HDA.RF": "RF.T",
    "Bunching.HDA.NB": "NB.T",
}
ALL_ROWS = "genes chosen on all rows"
_SETTINGS = transfer.published_settings("exhaustive", False, "±1")


class Outcome(NamedTuple):
    """The results, the per-fold values, and a fit on all rows with proteins as the target."""

    results: pd.DataFrame
    per_fold: pd.DataFrame
    model: Any


def _chosen_genes(
    X: np.ndarray, y: np.ndarray, train: np.ndarray, n_genes: int, step: int
) -> np.ndarray:
    selector = make_pipeline(SimpleImputer(), msvm_rfe(n_genes, step=step))
    return selector.fit(X[train], y[train]).transform(X)


def _draw(
    name: str, fold: int, target: Dataset, source: Dataset, split: Split, seed: int
) -> tuple[Draw, dict[str, Draw]]:
    train, test = ((target.X[rows], target.y[rows]) for rows in split)
    place = {"dataset": name, "setting": "", "run": fold}
    draw = Draw(place, train, test, (source.X, source.y), _SETTINGS, seed + fold)
    tested = np.isin(np.asarray(source.groups), np.asarray(target.groups)[split[1]])
    others = np.random.default_rng([seed, fold]).permutation(np.flatnonzero(~tested))
    dropped = others[: tested.sum()], np.flatnonzero(tested)
    return draw, {
        variant: replace(draw, source=(np.delete(source.X, rows, 0), np.delete(source.y, rows)))
        for variant, rows in zip(transfer.COMPARISONS["test items removed"], dropped, strict=True)
    }


def _selection_control(draw: Draw) -> list:
    return draw.decode(draw.fit(), ALL_ROWS)


def _tables(
    grid: pd.DataFrame, baselines: pd.DataFrame, test_to_train: float
) -> list[pd.DataFrame]:
    by_alpha = grid.assign(setting=grid["variant"], variant="main")
    parts = []
    for measure, numbers in {
        "value": ("7.3", "7.4", "7.7"),
        "balanced": ("7.5", "7.6", "7.8"),
    }.items():
        for table, name in zip(numbers, ("protein", "gene"), strict=False):
            parts.append(summarise(table, select(by_alpha, dataset=name), measure))
        best = pd.concat([baselines, transfer.best_alpha(grid, measure)])
        leads = [
            record
            for name, part in best.groupby("dataset", sort=False)
            for rule, baseline in PAIRS.items()
            for record in interval_records(
                {"dataset": name, "method": rule, "setting": f"versus={baseline}"},
                select(part, method=rule)[measure],
                select(part, method=baseline)[measure],
                test_to_train,
            )
        ]
        parts += [summarise(numbers[2], best, measure), as_results(f"{numbers[2]}, leads", leads)]
    return parts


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
    alphas: Sequence[float], folds: int, n_genes: int, rfe_step: int, all_arrays: bool, seed: int
) -> Outcome:
    """Return Tables 7.3 to 7.8 and their controls."""
    protein, gene = load_tcga("protein"), load_tcga("gene", all_arrays=all_arrays)
    gene_splits = list(shuffled_folds(gene.y, folds, seed))
    trained_on = [np.arange(len(gene.y)), *(train for train, _ in gene_splits)]
    tasks = [partial(_chosen_genes, gene.X, gene.y, rows, n_genes, rfe_step) for rows in trained_on]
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
    alone = {
        name: target_only(name, code="exhaustive", random_state=seed) for name in PAIRS.values()
    }

    grid = run_table(
        "Bunching.HDA", [partial(transfer.alpha_grid, d, alphas, RULES) for d in draws]
    )
    baselines = run_table("Baselines", [partial(transfer.rivals, draw, alone) for draw in draws])
    validation = run_table(
        "Choosing alpha", [partial(transfer.validate_alpha, d, alphas) for d in draws]
    )
    controls = run_table(
        "Controls",
        [partial(transfer.controls, *pair) for pair in pairs]
        + [partial(_selection_control, draw) for draw in leaky],
    )
    parts = [
        # The thesis's t-test ignores that folds overlap. The controls correct for it.
        *_tables(grid, baselines, 0),
        *transfer.control_results(grid, validation, controls, 1 / (folds - 1)),
    ]
    model = replace(draws[0], train=(protein.X, protein.y)).fit()
    parts.append(_centre_distances(model, [protein.y, gene.y]))
    return Outcome(
        pd.concat(parts, ignore_index=True), pd.concat([grid, baselines, controls]), model
    )
