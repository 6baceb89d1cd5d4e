"""Chapter 7: proteins and genes of breast tumours, each as the other's source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import clone

from thesislib.datasets import Dataset
from thesislib.datasets.tcga import SUBTYPES
from thesislib.display.adaptation import NEAREST, PROTOTYPE
from thesislib.display.tidy import grid, select
from thesislib.evaluation.splits import Split, shuffled_folds
from thesislib.evaluation.tasks import run_table, run_tasks
from thesislib.study import transfer
from thesislib.study.claims import Claim, lead, source_gain, values
from thesislib.study.results import as_results, interval_records, summarise
from thesislib.study.transfer import Draw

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


def _chosen_genes(selector: Any, X: np.ndarray, y: np.ndarray, train: np.ndarray) -> np.ndarray:
    return clone(selector).fit(X[train], y[train]).transform(X)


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
    by_alpha: pd.DataFrame, baselines: pd.DataFrame, test_to_train: float
) -> list[pd.DataFrame]:
    cells = by_alpha.assign(setting=by_alpha["variant"], variant="main")
    parts = []
    for measure, numbers in {
        "value": ("7.3", "7.4", "7.7"),
        "balanced": ("7.5", "7.6", "7.8"),
    }.items():
        for table, name in zip(numbers, ("protein", "gene"), strict=False):
            parts.append(summarise(table, select(cells, dataset=name), measure))
        best = pd.concat([baselines, transfer.best_alpha(by_alpha, measure)])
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
    parts = [
        # The thesis's t-test ignores that folds overlap. The controls correct for it.
        *_tables(by_alpha, alone, 0),
        *transfer.control_results(by_alpha, validation, controls, 1 / (folds - 1)),
    ]
    model = replace(draws[0], train=(protein.X, protein.y)).fit()
    parts.append(_centre_distances(model, [protein.y, gene.y]))
    return Outcome(
        pd.concat(parts, ignore_index=True), pd.concat([by_alpha, alone, controls]), model
    )


def _cancer_leads(results: pd.DataFrame, table: str, by: float) -> pd.Series:
    return pd.concat(
        [lead(table, [rule], [baseline], by)(results) for rule, baseline in PAIRS.items()]
    )


def _best_alphas(results: pd.DataFrame) -> list[int]:
    tables = (grid(results, "method", "setting", table=f"7.{number}") for number in range(3, 7))
    return [table.idxmax(axis=1).nunique() - 1 for table in tables]


def _layout(results: pd.DataFrame) -> list[float]:
    apart = grid(results, "setting", "method", table="figure 7.1").to_numpy()
    meeting = [np.delete(row, k).min() - row[k] for k, row in enumerate(apart)]
    return [*meeting, apart[2, :2].min() - apart[0, 1]]


CLAIMS = [
    Claim(
        "Each rule gains 2 points or more on its baseline",
        "against-the-baselines",
        "Accuracy, for each domain and rule",
        partial(_cancer_leads, table="7.7", by=2),
        inclusive=True,
    ),
    Claim(
        "Each rule leads in balanced accuracy too",
        "against-the-baselines",
        "For each domain and rule",
        partial(_cancer_leads, table="7.8", by=0),
    ),
    Claim(
        "The gains are significant",
        "against-the-baselines",
        "The thesis's t-test, for each domain and rule",
        values("7.7, leads", variant="low"),
        "Stated for all",
    ),
    Claim(
        "The best α depends on the rule",
        "the-experiment",
        "For each domain and measure",
        _best_alphas,
    ),
    Claim(
        "The domains meet in the code space",
        "the-code-space",
        "A subtype's two centres are nearest each other; and the luminal ones lie together",
        _layout,
        "Figure 7.1",
    ),
    Claim(
        "Two domains beat one",
        "does-the-source-help",
        "Significantly over no source, for each domain and rule",
        source_gain(["protein", "gene"]),
        "No such control",
    ),
]
