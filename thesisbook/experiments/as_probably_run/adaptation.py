"""The tables of chapters 6 and 7 under other readings of what the thesis did.

A *reading* is a guess at an unstated choice, and a *cell* is one published number.
:mod:`thesisbook.experiments.transfer` defines *target*, *source*, *rule* and *draw*.

Each public function takes the published ``cells`` that are wanted, and returns results that have
them. ``changes`` are parameters of ``BunchingClassifier``. A ``scaler`` takes the place of z-scores.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd
from sklearn.base import BaseEstimator, clone

from thesisbook.experiments import transfer
from thesisbook.experiments.breast_cancer import tables as chapter_7
from thesisbook.experiments.breast_cancer.experiment import fold_draw
from thesisbook.experiments.bunching_hda import experiment as chapter_6
from thesisbook.experiments.labelled import LabelledSet
from thesisbook.experiments.transfer import Draw, Rules, run_on_draws
from thesislib._internal.typing import Classifier
from thesislib.datasets import Dataset
from thesislib.evaluation.splits import shuffled_folds

# The folds of the cross-validation in the thesis's chapter 7.
_N_FOLDS = 5


def _scaled(draw: Draw, scaler: BaseEstimator) -> Draw:
    """Scale the target and the source, each by its own training rows."""
    target_scaler = clone(scaler).fit(draw.train.X)
    source_scaler = clone(scaler).fit(draw.source.X)
    return replace(
        draw.with_parameters(standardize=False),
        train=LabelledSet(target_scaler.transform(draw.train.X), draw.train.y),
        test=LabelledSet(target_scaler.transform(draw.test.X), draw.test.y),
        source=LabelledSet(source_scaler.transform(draw.source.X), draw.source.y),
    )


def _draws(
    cells: pd.DataFrame, repeats: int, seed: int, scaler: BaseEstimator | None
) -> list[Draw]:
    # A baseline's cell has no source. It takes the draws of any source with its target.
    any_source = {pair.target: name for name, pair in chapter_6.DOMAIN_PAIRS.items()}
    draws = []
    for target, setting in cells[["dataset", "setting"]].drop_duplicates().to_numpy():
        source = setting.removeprefix("source=") or any_source[target]
        for controlled in chapter_6.draw_rows(source, repeats=repeats, seed=seed):
            draw = replace(controlled.main, setting=setting)
            draws.append(draw if scaler is None else _scaled(draw, scaler))
    return draws


def _wanted(
    cells: pd.DataFrame, methods: Mapping[str, str | Classifier]
) -> dict[str, str | Classifier]:
    return {name: method for name, method in methods.items() if name in set(cells["method"])}


def bunching_rules(
    cells: pd.DataFrame,
    *,
    repeats: int,
    seed: int,
    alphas: Sequence[float],
    scaler: BaseEstimator | None = None,
    **changes: object,
) -> pd.DataFrame:
    """Tables 6.2 to 6.4, for Bunching.HDA."""
    draws = [draw.with_parameters(**changes) for draw in _draws(cells, repeats, seed, scaler)]
    by_alpha = run_on_draws("Bunching.HDA", transfer.score_alphas, draws, alphas=alphas)
    return chapter_6.accuracy_tables(transfer.best_alpha(by_alpha))


def other_methods(
    cells: pd.DataFrame,
    *,
    repeats: int,
    seed: int,
    models: Mapping[str, Classifier],
    scaler: BaseEstimator | None = None,
) -> pd.DataFrame:
    """Tables 6.2 to 6.4, for the rivals or the baselines."""
    draws = _draws(cells, repeats, seed, scaler)
    models = _wanted(cells, models)
    runs = run_on_draws("Other methods", transfer.score_models, draws, models=models)
    return chapter_6.accuracy_tables(runs)


def tumours(
    cells: pd.DataFrame,
    *,
    seed: int,
    alphas: Sequence[float],
    rules: Rules,
    baselines: Mapping[str, Classifier],
    protein: Dataset,
    gene: Dataset,
    **changes: object,
) -> pd.DataFrame:
    """Tables 7.3 to 7.8, for one target. ``gene`` holds the chosen genes only."""
    (name,) = cells["dataset"].unique()
    target, source = (protein, gene) if name == "protein" else (gene, protein)
    draws = [
        fold_draw(name, target, source, fold, split, seed).with_parameters(**changes)
        for fold, split in enumerate(shuffled_folds(target.y, _N_FOLDS, seed))
    ]
    rules = _wanted(cells, rules)
    baselines = _wanted(cells, baselines)
    by_alpha = run_on_draws(
        "Bunching.HDA", transfer.score_alphas, draws, alphas=alphas, rules=rules
    )
    baseline_runs = run_on_draws("Baselines", transfer.score_models, draws, models=baselines)
    return chapter_7.accuracy_tables(by_alpha, baseline_runs)
