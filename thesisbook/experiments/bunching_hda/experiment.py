"""Chapter 6: the draws of a few target rows per class, the runs on them, and convergence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thesisbook.display.adaptation import NEAREST, PROTOTYPE
from thesisbook.display.tidy import select
from thesisbook.experiments import transfer
from thesisbook.experiments.results import as_results, interval_records, summarise
from thesisbook.experiments.transfer import RULES, Draw
from thesislib import BunchingClassifier
from thesislib._parameters import check_choice, check_count, check_fraction
from thesislib.adaptation.domains import Table
from thesislib.datasets import Dataset, load_office, load_uci, load_wikipedia
from thesislib.evaluation.splits import shuffled_folds
from thesislib.evaluation.tasks import run_table, run_tasks

Draws = list[tuple[Draw, dict[str, Draw]]]
EARLY_ROUNDS = "percent of the fall in 10 rounds"
EARLY_STEPS = "percent of the first round's fall in 5 steps"
CODES = {"mECOC": "minimal", "eECOC": "exhaustive"}


class Problem(NamedTuple):
    """A row of Tables 6.2 to 6.4. Without ``n_source``, the source shows the target's own items."""

    table: str
    load: Callable[[str], Dataset]
    target: str
    n_target: int
    n_source: int | None
    reference: str


PROBLEMS = {
    "amazon": Problem("6.2", load_office, "dslr", 3, 20, "±4"),
    "image": Problem("6.3", load_wikipedia, "text", 10, None, "0/1"),
    **{
        f"mfeat-{view}": Problem("6.4", load_uci, "mfeat-mor", 10, None, "0/1")
        for view in ("fou", "fac", "pix", "kar", "zer")
    },
}


def _per_class(y: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.concatenate([rng.permutation(np.flatnonzero(y == k))[:count] for k in np.unique(y)])


def draw_rows(source_name: str, source_share: float, repeats: int, seed: int) -> Draws:
    """Return each run's draw, with its pair of draws for the control on shared items."""
    check_choice("source", source_name, PROBLEMS)
    check_count("repeats", repeats, 2)
    if source_share != 1:
        check_fraction("source_share", source_share)
    problem = PROBLEMS[source_name]
    target, source = problem.load(problem.target), problem.load(source_name)
    settings = transfer.published_settings("one-vs-all", True, problem.reference)
    draws = []
    for run in range(repeats):
        rng = np.random.default_rng([seed, run])
        train = _per_class(target.y, problem.n_target, rng)
        test = np.setdiff1d(np.arange(len(target.y)), train)
        rows = (
            _per_class(source.y, problem.n_source, rng)
            if problem.n_source
            else np.arange(len(source.y))
        )
        rows = rows[:: round(1 / source_share)]
        draw = Draw(
            {"dataset": problem.target, "setting": f"source={source_name}", "run": run},
            train=(target.X[train], target.y[train]),
            test=(target.X[test], target.y[test]),
            source=(source.X[rows], source.y[rows]),
            settings=settings,
            seed=seed + run,
        )
        overlap = {}
        if not problem.n_source:
            tested, others = (
                test[half] for half in next(shuffled_folds(target.y[test], 2, seed, run))
            )
            size = min(len(tested), len(others))
            for variant, items in zip(
                transfer.COMPARISONS["test items removed"], (tested, others), strict=True
            ):
                rows = np.r_[train, items[: size : round(1 / source_share)]]
                overlap[variant] = replace(
                    draw,
                    test=(target.X[tested], target.y[tested]),
                    source=(source.X[rows], source.y[rows]),
                )
        draws.append((draw, overlap))
    return draws


def _winner_tests(runs: pd.DataFrame) -> pd.DataFrame:
    """Test the better Bunching rule against the better of HFA and SHFR, for each source."""
    records = []
    for (dataset, setting), part in runs.groupby(["dataset", "setting"], sort=False):
        scores = part.pivot_table("value", "run", "method")
        if "HFA" in scores:
            ours, rival = (
                scores[names].mean().idxmax() for names in (list(RULES), ["HFA", "SHFR"])
            )
            place = {"dataset": dataset, "setting": setting, "method": "lead over HFA and SHFR"}
            records += interval_records(place, scores[ours], scores[rival], 0)
    return as_results("section 6.5.3", records)


def _leads(runs: pd.DataFrame) -> pd.DataFrame:
    """The rules against their baselines and each other, with each draw's mean over the sources."""
    records = []
    for dataset, part in runs.groupby("dataset", sort=False):
        scores = part.pivot_table("value", "run", "method")
        for rule, rival in ((NEAREST, "kNN.T"), (PROTOTYPE, "Bunching.T"), (PROTOTYPE, NEAREST)):
            if rival in scores:
                place = {"dataset": dataset, "method": rule, "setting": f"versus={rival}"}
                records += interval_records(place, scores[rule], scores[rival], 0)
    return as_results("leads", records)


def _together(drawn: Mapping[str, Draws], name: str) -> list[partial[Any]]:
    """A task per draw of ``name``, with every source of its target, if there are several."""
    alike = [key for key in drawn if PROBLEMS[key].target == PROBLEMS[name].target]
    return [
        partial(transfer.with_all_sources, draw, [drawn[key][run][0].source for key in alike])
        for run, (draw, _) in enumerate(drawn[name])
        if len(alike) > 1
    ]


def run(
    drawn: Mapping[str, Draws],
    alphas: Sequence[float],
    rivals: Mapping[str, Any],
    baselines: Mapping[str, Any],
    controlled: Sequence[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each source's table, with baselines and controls for the ``controlled``, and the runs."""
    draws = [draw for pairs in drawn.values() for draw, _ in pairs]
    checked = [pair for name in controlled for pair in drawn[name]]
    by_alpha = run_table(
        "Bunching.HDA", [partial(transfer.alpha_grid, d, alphas, RULES) for d in draws]
    )
    others = run_table(
        "Other methods",
        [partial(transfer.rivals, draw, rivals) for draw in draws]
        + [
            partial(transfer.rivals, replace(d, place=d.place | {"setting": ""}), baselines)
            for d, _ in checked
        ],
    )
    validation = run_table(
        "Choosing alpha", [partial(transfer.validate_alpha, d, alphas) for d, _ in checked]
    )
    controls = run_table(
        "Controls",
        [partial(transfer.controls, *pair) for pair in checked]
        + [task for name in controlled for task in _together(drawn, name)],
    )

    main = pd.concat([others, transfer.best_alpha(by_alpha)])
    runs = pd.concat([main, by_alpha])
    tables = {PROBLEMS[name].target: PROBLEMS[name].table for name in drawn}
    parts = [summarise(table, select(runs, dataset=target)) for target, table in tables.items()]
    parts += [_winner_tests(main), _leads(main)]
    parts += [*transfer.control_results(by_alpha, validation, controls, 0)]
    return pd.concat(parts, ignore_index=True), pd.concat([runs, controls])


def _converge(
    target: Table, source: Table, code: str, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    model = BunchingClassifier(alpha=alpha, **transfer.published_settings(code, True, "0/1"))
    length = model.fit(target[0], target[1], [source]).code_matrix_.shape[1]
    return model.loss_history_ / length, model.objective_history_ / length


def _percent_of_fall(losses: np.ndarray, position: int) -> float:
    return 100 * (losses[0] - losses[position]) / (losses[0] - losses[-1])


def _cut_segment(seed: Any) -> tuple[Table, Table]:
    data, rng = load_uci("segment"), np.random.default_rng(seed)
    features, rows = (
        np.split(rng.permutation(n), [cut]) for n, cut in ((19, 10), (len(data.y), 500))
    )
    target, source = (
        (data.X[np.ix_(r, f)], data.y[r]) for r, f in zip(rows, features, strict=True)
    )
    return target, source


def convergence(
    alphas: Sequence[float], n_cuts: int, seed: int
) -> tuple[pd.DataFrame, dict[tuple[str, float], tuple[np.ndarray, np.ndarray]]]:
    """Section 6.5.1: Segment, cut into two domains in several ways.

    Returns results, and the losses per column under the first cut.
    """
    domains = [_cut_segment([seed, cut] if cut else seed) for cut in range(n_cuts)]
    cases = list(product(range(n_cuts), CODES, alphas))
    tasks = [partial(_converge, *domains[cut], CODES[name], alpha) for cut, name, alpha in cases]
    curves = dict(zip(cases, run_tasks("Convergence", tasks), strict=True))
    records = [
        {
            "dataset": f"segment, cut {cut + 1}" if cut else "segment",
            "setting": f"alpha={alpha:g}",
            "method": name,
            "variant": variant,
            "value": number,
        }
        for (cut, name, alpha), (steps, total) in curves.items()
        for variant, number in {
            "main": total[-1],
            EARLY_ROUNDS: _percent_of_fall(total, 10),
            EARLY_STEPS: _percent_of_fall(steps[0, 0], 5),
        }.items()
    ]
    first = {(name, alpha): losses for (cut, name, alpha), losses in curves.items() if not cut}
    return as_results("figure 6.4", records), first
