"""The tables of chapters 6 and 7 under other readings.

Each function takes the published cells that are wanted, and returns a results table with them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import clone

from thesisbook.experiments import transfer
from thesisbook.experiments.breast_cancer.experiment import fold_draw
from thesisbook.experiments.breast_cancer.tables import accuracy_tables
from thesisbook.experiments.bunching_hda.experiment import PROBLEMS, draw_rows
from thesisbook.experiments.results import summarise
from thesisbook.experiments.transfer import RULES, Draw
from thesislib.datasets import Dataset
from thesislib.evaluation.splits import shuffled_folds
from thesislib.evaluation.tasks import run_table


def _scaled(draw: Draw, scaler: Any) -> Draw:
    """Scale each domain by its own training rows."""
    if scaler is None:
        return draw
    target, source = (clone(scaler).fit(X) for X, _ in (draw.train, draw.source))
    return replace(
        draw,
        train=(target.transform(draw.train[0]), draw.train[1]),
        test=(target.transform(draw.test[0]), draw.test[1]),
        source=(source.transform(draw.source[0]), draw.source[1]),
        settings={**draw.settings, "standardize": False},
    )


def _draws(cells: pd.DataFrame, repeats: int, seed: int, scaler: Any) -> list[Draw]:
    """A baseline has no source. It takes the draws of any source with its target."""
    sources = {problem.target: name for name, problem in PROBLEMS.items()}
    return [
        replace(_scaled(draw, scaler), place=draw.place | {"setting": setting})
        for target, setting in cells[["dataset", "setting"]].drop_duplicates().to_numpy()
        for draw, _ in draw_rows(
            setting.removeprefix("source=") or sources[target], 1, repeats, seed
        )
    ]


def _by_table(runs: pd.DataFrame) -> pd.DataFrame:
    tables = {problem.target: problem.table for problem in PROBLEMS.values()}
    return pd.concat(summarise(tables[name], part) for name, part in runs.groupby("dataset"))


def bunching_rules(
    cells: pd.DataFrame,
    *,
    repeats: int,
    seed: int,
    alphas: Sequence[float],
    scaler: Any = None,
    **changes: Any,
) -> pd.DataFrame:
    """Tables 6.2 to 6.4 for Bunching.HDA, with ``changes`` to its parameters."""
    draws = [
        replace(draw, settings={**draw.settings, **changes})
        for draw in _draws(cells, repeats, seed, scaler)
    ]
    tasks = [partial(transfer.alpha_grid, draw, alphas, RULES) for draw in draws]
    return _by_table(transfer.best_alpha(run_table("Bunching.HDA", tasks)))


def other_methods(
    cells: pd.DataFrame, *, repeats: int, seed: int, models: Mapping[str, Any], scaler: Any = None
) -> pd.DataFrame:
    """Tables 6.2 to 6.4 for the rivals or the baselines."""
    wanted = {name: models[name] for name in cells["method"]}
    tasks = [partial(transfer.rivals, one, wanted) for one in _draws(cells, repeats, seed, scaler)]
    return _by_table(run_table("Other methods", tasks))


def tumours(
    cells: pd.DataFrame,
    *,
    seed: int,
    alphas: Sequence[float],
    rules: Mapping[str, Any],
    baselines: Mapping[str, Any],
    protein: Dataset,
    gene: Dataset,
    **changes: Any,
) -> pd.DataFrame:
    """Tables 7.3 to 7.8 for one target. ``gene`` holds the chosen genes only."""
    (name,) = cells["dataset"].unique()
    target, source = (protein, gene) if name == "protein" else (gene, protein)
    draws = [
        fold_draw(name, fold, target, source, split, seed, changes)
        for fold, split in enumerate(shuffled_folds(target.y, 5, seed))
    ]
    rules, baselines = (
        {key: model for key, model in models.items() if key in set(cells["method"])}
        for models in (rules, baselines)
    )
    grid = run_table(
        "Bunching.HDA", [partial(transfer.alpha_grid, d, alphas, rules) for d in draws]
    )
    alone = run_table("Baselines", [partial(transfer.rivals, d, baselines) for d in draws])
    return accuracy_tables(grid, alone)
