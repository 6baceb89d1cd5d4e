"""From a user's table to a recommended model, and the tables that justify it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from thesislib._errors import UserError
from thesislib._inputs import with_categories
from thesislib._threads import one_thread
from thesislib.datasets import LabelledTable, PairedTables
from thesislib.prediction import SavedModel
from thesislib.prediction.calibrated import CalibratedModel
from thesislib.prediction.metrics import (
    ACCURACY,
    BALANCED_ACCURACY,
    Metric,
    all_scores,
    set_outcomes,
)
from thesislib.prediction.paired import WithPairs
from thesislib.prediction.ranges import TrainingRanges
from thesislib.prediction.saved import DEFAULT_SIGNIFICANCE, Promise
from thesislib.report import folds, ranking, source, tables
from thesislib.report.candidates import (
    BASELINE,
    BOOSTING,
    DISTILLED,
    KERNEL,
    MEAN,
    choose_candidates,
)
from thesislib.report.dependence import date_columns, find_copies, honest_folds, time_columns
from thesislib.report.features import feature_table
from thesislib.report.held_out import HeldOut, Trial, fit_quietly
from thesislib.report.sample import encoded_width, thinned

# The tables that every comparison has. One with a source also has "source-gain".
TABLES = (
    "ranking",
    "score-by-fold",
    "confusion",
    "mistakes",
    "classes",
    "answered",
    "prediction-sets",
    "features",
)
# A table is imbalanced if its largest class has over this many times the rows of its smallest.
_IMBALANCE = 3


@dataclass(frozen=True)
class Comparison:
    """What :func:`compare` finds. ``tables`` holds the CSV files, by name.

    ``rows`` are the held-out outcomes of the ``recommended`` model, and ``model`` is that model,
    not yet fitted. Where blocks replaced shuffled folds, ``shuffled_score`` is its score on those.
    Where the sets are by class, ``marginal_sets`` are the rates of the other kind.
    """

    trial: Trial
    recommended: str
    model: CalibratedModel
    rows: pd.DataFrame
    score: ranking.Interval
    shuffled_score: float | None
    marginal_sets: pd.DataFrame | None
    left_out: dict[str, str]
    tables: dict[str, pd.DataFrame]


def _is_imbalanced(y: pd.Series) -> bool:
    """A class too small to be in every fold may be a slip of the pen, so it does not decide this."""
    sizes = y.value_counts()
    n_counted = max(int((sizes >= folds.N_FOLDS).sum()), 2)
    return bool(sizes.iloc[0] > _IMBALANCE * sizes.iloc[n_counted - 1])


def _set_up(
    table: LabelledTable,
    metric: Metric | None,
    sets: str | None,
    independent: bool,
    seed: int,
    n_jobs: int | None,
) -> Trial:
    is_imbalanced = _is_imbalanced(table.y)
    metric = metric or (BALANCED_ACCURACY if is_imbalanced else ACCURACY)
    by_class = sets == "pooled" if sets else is_imbalanced

    sample = thinned(table, seed)
    y = pd.factorize(sample.y, sort=True)[0]
    copies = np.arange(len(y)) if independent else find_copies(sample)
    rows = folds.Rows(y, copies, units=copies)
    if sample.groups is not None and not independent:
        rows = folds.Rows(y, copies, pd.factorize(sample.groups)[0], str(sample.groups.name))
    if sample.times is None:
        chosen = folds.shuffled_folds(rows, seed)
    else:
        chosen = folds.time_folds(rows, sample.times)
    if len(chosen.splits) < 2:
        raise UserError(
            f"There are too few different values in {chosen.column or 'the rows'!r} to hold some "
            "out. If the rows are unrelated, pass --independent."
        )
    return Trial(with_categories(sample.X), sample.y, rows, chosen, metric, by_class, n_jobs)


def _cross_validate(trial: Trial, models: dict[str, BaseEstimator]) -> dict[str, HeldOut]:
    """The mean of two models needs no fits of its own."""
    held_out = trial.run({name: models[name] for name in models if name != MEAN}, "Ranking")
    if MEAN in models:
        both = held_out[KERNEL].probabilities + held_out[BOOSTING].probabilities
        held_out[MEAN] = HeldOut(both / 2)
    return held_out


def _try_source(
    trial: Trial, other: LabelledTable | PairedTables, kernel: BaseEstimator, seed: int
) -> tuple[pd.DataFrame, HeldOut]:
    """Return the gains, and the held-out probabilities of the model with the source."""
    if isinstance(other, PairedTables):
        cases = source.distillation_cases(other, kernel, seed)
    else:
        cases = source.bunching_cases(other, pd.Index(np.unique(trial.labels)), seed)
    held_out = trial.run(cases, "The source")
    outcomes = {name: trial.calibrated_outcomes(held_out[name]) for name in cases}
    gains = source.gain_table(outcomes, trial.metric)
    if isinstance(other, PairedTables):
        gains.insert(0, source.USED, [held_out[name].n_folds_with_source for name in cases])
    return gains, held_out[source.WITH]


def compare(
    table: LabelledTable,
    other: LabelledTable | PairedTables | None = None,
    *,
    metric: Metric | None = None,
    sets: str | None = None,
    independent: bool = False,
    check_order: bool = True,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Rank the candidates on ``table``, and test whether the ``other`` table helps as a source.

    The folds follow the table's times or groups, unless its rows are ``independent``. With
    ``check_order``, blocks replace them where neighbouring rows turn out to be alike.
    """
    trial = shuffled = _set_up(table, metric, sets, independent, seed, n_jobs)
    if check_order and not independent and table.times is None:
        trial = shuffled.on(honest_folds(shuffled, time_columns(table), seed))
    classes = pd.Index(np.unique(trial.labels))
    n_training_rows = min(len(train) for train, _ in trial.folds.splits)
    models, left_out = choose_candidates(
        n_training_rows, encoded_width(trial.X), len(classes), seed
    )

    results = {}
    held_out = {}
    if other is not None:
        results["source-gain"], with_source = _try_source(trial, other, models[KERNEL], seed)
        if isinstance(other, PairedTables):
            held_out[DISTILLED] = with_source
    held_out |= _cross_validate(trial, models)
    if isinstance(other, PairedTables):
        models[DISTILLED] = WithPairs(models[KERNEL], other)
    outcomes = {name: trial.calibrated_outcomes(held_out[name]) for name in models}
    outcomes[BASELINE] = trial.baseline_outcomes()
    recommended = ranking.recommend(outcomes, trial.metric)

    raw = held_out[recommended].probabilities
    y = outcomes[recommended]["true"].to_numpy()
    p_values = trial.answers(raw).p_values
    rows = outcomes[recommended].join(set_outcomes(y, p_values > DEFAULT_SIGNIFICANCE))
    confusion = tables.confusion_table(rows, classes)
    by_fold = {name: ranking.by_fold(outcomes[name], trial.metric) for name in outcomes}
    results |= {
        "ranking": ranking.ranking_table(outcomes, trial.metric),
        "score-by-fold": pd.DataFrame(by_fold).T.rename_axis("method"),
        "confusion": confusion,
        "mistakes": tables.mistake_table(confusion),
        "classes": tables.class_table(rows, confusion),
        "answered": tables.answered_table(rows),
        "prediction-sets": tables.set_table(y, p_values),
        "features": feature_table(trial, seed),
    }
    marginal_sets = shuffled_score = None
    if trial.by_class:
        marginal_sets = tables.set_table(y, replace(trial, by_class=False).answers(raw).p_values)
    if trial.folds.kind == "blocks":
        again = shuffled.run({recommended: models[recommended]}, "Shuffled folds")
        shuffled_score = trial.metric.score(shuffled.calibrated_outcomes(again[recommended]))
    return Comparison(
        trial=trial,
        recommended=recommended,
        model=CalibratedModel(models[recommended], trial.calibration(raw)),
        rows=rows,
        score=ranking.score_interval(rows, trial.metric),
        shuffled_score=shuffled_score,
        marginal_sets=marginal_sets,
        left_out=left_out,
        tables=results,
    )


def final_model(found: Comparison, table: LabelledTable) -> SavedModel:
    """Fit the recommended model on all rows."""
    assert table.reading is not None
    with one_thread():
        model = fit_quietly(found.model, with_categories(table.X), table.y)
    if isinstance(model.estimator, WithPairs):
        # The source's rows need not travel with the saved model.
        model.estimator.set_params(paired=None)
    importance = found.tables["features"]["importance"]
    ranges = TrainingRanges.learn(table.X, importance, unbounded=date_columns(table))
    metric, score = found.trial.metric, found.score
    promise = Promise(all_scores(found.rows), metric.name, score.low, score.high)
    return SavedModel(found.recommended, table.reading, model, ranges, promise)
