"""Tables 6.2 to 6.4: draws of a few target rows per class, and the accuracy of each method on them.

``transfer`` defines the terms, and holds the tasks. The intervals treat the draws as independent,
although all come from one data set. So they hold for that data set only.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesisbook.experiments import transfer
from thesisbook.experiments.labelled import LabelledSet, take
from thesisbook.experiments.transfer import RIVALS, RULES, ControlledDraw, Draw, run_on_draws
from thesisbook.results import NEAREST, PROTOTYPE, as_results, paired_lead, select, summarise
from thesislib._internal.parameters import check_choice, check_count, check_fraction
from thesislib._internal.typing import Classifier
from thesislib.datasets import Dataset, load_office, load_uci, load_wikipedia
from thesislib.evaluation.splits import shuffled_folds
from thesislib.evaluation.tasks import run_table


class DomainPair(NamedTuple):
    """A source's row in one of the thesis's tables.

    ``table`` is that table's number, and ``target`` names the target. ``load`` loads the source or
    the target by its name. ``reference`` is a key of ``transfer.REFERENCES``.

    ``n_target`` and ``n_source`` are the training rows per class. If ``n_source`` is None, the whole
    source is used, and it describes the target's own items, row for row.
    """

    table: str
    load: Callable[[str], Dataset]
    target: str
    n_target: int = 10
    n_source: int | None = None
    reference: str = "0/1"


_MFEAT = DomainPair("6.4", load_uci, "mfeat-mor")
# By the name of the source.
DOMAIN_PAIRS = {
    "amazon": DomainPair("6.2", load_office, "dslr", n_target=3, n_source=20, reference="±4"),
    "image": DomainPair("6.3", load_wikipedia, "text"),
    **{f"mfeat-{view}": _MFEAT for view in ("fou", "fac", "pix", "kar", "zer")},
}


def _rows_per_class(y: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    by_class = [rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y)]
    return np.concatenate([rows[:count] for rows in by_class])


def draw_rows(
    source_name: str, *, repeats: int, seed: int, source_share: float = 1
) -> list[ControlledDraw]:
    """Draw the training rows ``repeats`` times. The rest of the target is the test.

    A ``source_share`` below 1 thins the source, for a quick run.
    """
    check_choice("source", source_name, DOMAIN_PAIRS)
    check_count("repeats", repeats, minimum=2)
    if source_share != 1:
        check_fraction("source_share", source_share)
    # The source is thinned by keeping one row in every ``step``.
    step = round(1 / source_share)
    pair = DOMAIN_PAIRS[source_name]
    target = pair.load(pair.target)
    source = pair.load(source_name)
    parameters = transfer.published_settings(
        "one-vs-all", standardize=True, reference=pair.reference
    )

    draws = []
    for run in range(repeats):
        rng = np.random.default_rng([seed, run])
        train_rows = _rows_per_class(target.y, pair.n_target, rng)
        test_rows = np.setdiff1d(np.arange(len(target.y)), train_rows)
        source_rows = np.arange(len(source.y))
        if pair.n_source:
            source_rows = _rows_per_class(source.y, pair.n_source, rng)
        draw = Draw(
            dataset=pair.target,
            setting=f"source={source_name}",
            run=run,
            train=take(target, train_rows),
            test=take(target, test_rows),
            source=take(source, source_rows[::step]),
            parameters=parameters,
            seed=seed + run,
        )
        overlap = {}
        if not pair.n_source:
            # Test on half of the test rows. The source holds either that half or the other.
            first_half, second_half = next(shuffled_folds(draw.test.y, 2, seed, run))
            size = min(len(first_half), len(second_half))
            halves = {
                transfer.WITH_TEST_ITEMS: first_half,
                transfer.WITHOUT_TEST_ITEMS: second_half,
            }
            for variant, half in halves.items():
                rows = np.concatenate([train_rows, test_rows[half[:size:step]]])
                overlap[variant] = replace(
                    draw, test=take(draw.test, first_half), source=take(source, rows)
                )
        draws.append(ControlledDraw(draw, overlap))
    return draws


def accuracy_tables(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each method's mean accuracy over the runs, under the number of its target's table."""
    tables = {pair.target: pair.table for pair in DOMAIN_PAIRS.values()}
    return pd.concat(
        summarise(tables[target], select(runs, dataset=target))
        for target in runs["dataset"].unique()
    )


def _leads_over_rivals(runs: pd.DataFrame) -> pd.DataFrame:
    """The better rule against the better of HFA and SHFR, for each source."""
    records = []
    for (dataset, setting), part in runs.groupby(["dataset", "setting"], sort=False):
        means = part.pivot_table(values="value", index="run", columns="method").mean()
        if "HFA" in means:
            key = {"dataset": dataset, "setting": setting, "method": "lead over HFA and SHFR"}
            records += paired_lead(key, part, means[list(RULES)].idxmax(), means[RIVALS].idxmax())
    return as_results("section 6.5.3", records)


def _leads_of_rules(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each rule's lead over its baseline, and the prototype rule's over the other rule.

    The scores of each draw are first averaged over the sources.
    """
    records = []
    for dataset, part in runs.groupby("dataset", sort=False):
        for rule, rival in [(NEAREST, "kNN.T"), (PROTOTYPE, "Bunching.T"), (PROTOTYPE, NEAREST)]:
            if rival in set(part["method"]):
                key = {"dataset": dataset, "method": rule, "setting": f"versus={rival}"}
                records += paired_lead(key, part, rule, rival)
    return as_results("leads", records)


def _sources_beside(draw: Draw, draws: Sequence[Draw]) -> list[LabelledSet]:
    """Return every source that the draw's target has in that run, its own among them."""
    return [
        other.source for other in draws if other.dataset == draw.dataset and other.run == draw.run
    ]


def run_accuracy(
    draws_by_source: Mapping[str, Sequence[ControlledDraw]],
    *,
    alphas: Sequence[float],
    rivals: Mapping[str, Classifier],
    baselines: Mapping[str, Classifier],
    controlled: Sequence[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the results, and the table of runs behind them.

    Bunching.HDA and the ``rivals`` run with every source. The ``baselines`` and the controls run on
    the draws of the ``controlled`` sources, of which there should be one for each target.
    """
    draws = [draw.main for group in draws_by_source.values() for draw in group]
    with_overlap = [draw for name in controlled for draw in draws_by_source[name]]
    controlled_draws = [draw.main for draw in with_overlap]

    by_alpha = run_on_draws("Bunching.HDA", transfer.score_alphas, draws, alphas=alphas)
    rival_runs = run_on_draws("Rivals", transfer.score_models, draws, models=rivals)
    baseline_runs = run_on_draws(
        "Baselines", transfer.score_models, controlled_draws, models=baselines
    )
    validation = run_on_draws(
        "Choosing alpha", transfer.validate_alphas, controlled_draws, alphas=alphas
    )
    tasks = [partial(transfer.score_controls, draw) for draw in with_overlap]
    for draw in controlled_draws:
        sources = _sources_beside(draw, draws)
        if len(sources) > 1:
            tasks.append(partial(transfer.score_all_sources, draw, sources))
    controls = run_table("Controls", tasks)

    # A baseline has no source, and so no setting.
    main = pd.concat([rival_runs, baseline_runs.assign(setting=""), transfer.best_alpha(by_alpha)])
    runs = pd.concat([main, by_alpha])
    tables = [
        accuracy_tables(runs),
        _leads_over_rivals(main),
        _leads_of_rules(main),
        transfer.control_results(by_alpha, validation, controls, test_to_train=0),
    ]
    return pd.concat(tables, ignore_index=True), pd.concat([runs, controls])
