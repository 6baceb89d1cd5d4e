"""Proteins and genes of breast tumours, each as the other's source.

A draw is a fold of the target, with the whole of the source. ``transfer`` defines the other terms.
A *reading* is a way to settle what the thesis leaves open: "main" is the method as described.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from thesisbook.experiments import transfer
from thesisbook.experiments.agreement import PROBABLY
from thesisbook.experiments.breast_cancer import tables
from thesisbook.experiments.labelled import LabelledSet, take
from thesisbook.experiments.transfer import ControlledDraw, Draw, Rules, run_on_draws
from thesisbook.results import Record, as_results, select, summarise
from thesislib._internal.typing import Classifier, Split
from thesislib.datasets import Dataset
from thesislib.datasets.tcga import SUBTYPES
from thesislib.evaluation.splits import shuffled_folds
from thesislib.evaluation.tasks import run_table, run_tasks

# The control that lets the test rows help to choose the genes, as the thesis does.
ALL_ROWS = "genes chosen on all rows"
# The reading that appendix B confirms for proteins as the target. _protein_qualifier() in claims.py
# puts it into words, and must change with it.
PROBABLE = {"fit_intercept": True, "n_rounds": 1}
_PARAMETERS = transfer.published_settings("exhaustive", standardize=False, reference="±1")


class TumourResults(NamedTuple):
    """The ``results``, the table of ``runs`` behind them, and the points of Figure 7.1.

    ``projections`` holds all rows as Bunching.HDA maps them into the space of the code words. Its
    index has their domain, "protein" or "gene", and their subtype.
    """

    results: pd.DataFrame
    runs: pd.DataFrame
    projections: pd.DataFrame


class _Draws(NamedTuple):
    """A draw per fold, for each target. In ``leaky``, the test rows helped to choose the genes."""

    protein: list[ControlledDraw]
    gene: list[ControlledDraw]
    leaky: list[Draw]


def fold_draw(
    name: str, target: Dataset, source: Dataset, fold: int, split: Split, seed: int
) -> Draw:
    train_rows, test_rows = split
    return Draw(
        dataset=name,
        setting="",
        run=fold,
        train=take(target, train_rows),
        test=take(target, test_rows),
        source=LabelledSet(source.X, source.y),
        parameters=_PARAMETERS,
        seed=seed + fold,
    )


def _controlled_draw(
    name: str, target: Dataset, source: Dataset, fold: int, split: Split, seed: int
) -> ControlledDraw:
    """Return a fold's draw, with the two smaller sources of its control.

    One lacks the patients that the fold tests. The other lacks as many patients that it does not
    test.
    """
    draw = fold_draw(name, target, source, fold, split, seed)
    _, test_rows = split
    is_tested = np.isin(np.asarray(source.groups), np.asarray(target.groups)[test_rows])
    untested = np.random.default_rng([seed, fold]).permutation(np.flatnonzero(~is_tested))
    dropped = {
        transfer.WITH_TEST_ITEMS: untested[: is_tested.sum()],
        transfer.WITHOUT_TEST_ITEMS: np.flatnonzero(is_tested),
    }
    overlap = {}
    for variant, rows in dropped.items():
        smaller = LabelledSet(np.delete(source.X, rows, axis=0), np.delete(source.y, rows))
        overlap[variant] = replace(draw, source=smaller)
    return ControlledDraw(draw, overlap)


def _choose_genes(selector: BaseEstimator, gene: Dataset, train_rows: np.ndarray) -> Dataset:
    return replace(gene, X=clone(selector).fit(*take(gene, train_rows)).transform(gene.X))


def _draw_folds(
    protein: Dataset, gene: Dataset, selector: BaseEstimator, folds: int, seed: int
) -> _Draws:
    """Return the draws of both targets, with the genes that ``selector`` chooses for each.

    Where the genes are the target, they are chosen on each fold's training rows. Where they are the
    source, none of their rows is tested, so they are chosen on all rows.
    """
    gene_splits = list(shuffled_folds(gene.y, folds, seed))
    tasks = [partial(_choose_genes, selector, gene, np.arange(len(gene.y)))]
    tasks += [partial(_choose_genes, selector, gene, train_rows) for train_rows, _ in gene_splits]
    chosen_on_all, *chosen_by_fold = run_tasks("Gene selection", tasks)

    draws = _Draws(protein=[], gene=[], leaky=[])
    for fold, split in enumerate(shuffled_folds(protein.y, folds, seed)):
        draws.protein.append(
            _controlled_draw(
                "protein", target=protein, source=chosen_on_all, fold=fold, split=split, seed=seed
            )
        )
    for fold, split in enumerate(gene_splits):
        chosen = chosen_by_fold[fold]
        draws.gene.append(
            _controlled_draw(
                "gene", target=chosen, source=protein, fold=fold, split=split, seed=seed
            )
        )
        draws.leaky.append(
            fold_draw(
                "gene", target=chosen_on_all, source=protein, fold=fold, split=split, seed=seed
            )
        )
    return draws


def _score_leaky(draw: Draw) -> list[Record]:
    return draw.score_rules(draw.fit(), ALL_ROWS)


def _score_with_and_without_source(draw: Draw, rules: Rules, reading: str) -> list[Record]:
    """Score each rule at α = 1, once with the source and once without.

    Each record also has its ``hits``, which say which test rows were classified rightly.
    """
    models = {"source": draw.fit(), "no source": draw.fit(with_source=False)}
    records = []
    for variant, model in models.items():
        for name, rule in rules.items():
            predicted = model.with_rule(rule).predict(draw.test.X)
            record = draw.score(predicted, name, variant)
            records.append(record | {"setting": reading, "hits": predicted == draw.test.y})
    return records


def _project_all_rows(draw: Draw, protein: Dataset) -> pd.DataFrame:
    """Return the points of Figure 7.1, from a fit on all rows with the proteins as the target.

    The ``draw`` gives the source.
    """
    model = replace(draw, train=LabelledSet(protein.X, protein.y)).fit()
    protein_points, gene_points = model.projections_
    by_domain = {
        "protein": pd.DataFrame(protein_points, index=np.take(SUBTYPES, protein.y)),
        "gene": pd.DataFrame(gene_points, index=np.take(SUBTYPES, draw.source.y)),
    }
    return pd.concat(by_domain, names=["domain", "subtype"])


def run_tumours(
    protein: Dataset,
    gene: Dataset,
    *,
    rules: Rules,
    baselines: Mapping[str, Classifier],
    selector: BaseEstimator,
    alphas: Sequence[float],
    folds: int,
    seed: int,
) -> TumourResults:
    """Return Tables 7.3 to 7.8 and their controls. ``selector`` chooses the genes in each fold."""
    by_target = _draw_folds(protein, gene, selector, folds, seed)
    controlled = by_target.protein + by_target.gene
    draws = [draw.main for draw in controlled]
    probable = [draw.main.with_parameters(**PROBABLE) for draw in by_target.protein]

    score_alphas = partial(transfer.score_alphas, alphas=alphas, rules=rules)
    by_alpha = run_on_draws("Bunching.HDA", score_alphas, draws)
    probable_by_alpha = run_on_draws("As probably run", score_alphas, probable)
    baseline_runs = run_on_draws("Baselines", transfer.score_models, draws, models=baselines)
    validation = run_on_draws("Choosing alpha", transfer.validate_alphas, draws, alphas=alphas)
    tasks = [partial(transfer.score_controls, draw) for draw in controlled]
    tasks += [partial(_score_leaky, draw) for draw in by_target.leaky]
    controls = run_table("Controls", tasks)
    tasks = [partial(_score_with_and_without_source, draw, rules, "main") for draw in draws]
    tasks += [partial(_score_with_and_without_source, draw, rules, PROBABLY) for draw in probable]
    source_runs = run_table("With and without the source", tasks)
    projections = _project_all_rows(by_target.protein[0].main, protein)

    test_to_train = 1 / (folds - 1)
    best = tables.at_best_alpha(by_alpha, baseline_runs)
    probable_best = tables.at_best_alpha(
        probable_by_alpha, select(baseline_runs, dataset="protein")
    )
    leads = tables.mean_leads(best, "main", test_to_train)
    leads += tables.own_alpha_gains(by_alpha, test_to_train)
    leads += tables.mean_leads(probable_best, PROBABLY, test_to_train)
    control_results = transfer.control_results(by_alpha, validation, controls, test_to_train)
    # The gains over no source come from source_gains(), which has all rules and wider intervals.
    control_results = control_results[control_results["setting"] != "versus=no source"]
    parts = [
        tables.accuracy_tables(by_alpha, baseline_runs),
        tables.pair_leads(best),
        as_results("mean lead", leads),
        select(control_results, table="controls"),
        summarise("source control", source_runs),
        tables.source_gains(source_runs, test_to_train),
        select(control_results, table="source gain"),
        tables.centre_distances(projections),
    ]
    runs = pd.concat([by_alpha, baseline_runs, controls])
    return TumourResults(pd.concat(parts, ignore_index=True), runs, projections)
