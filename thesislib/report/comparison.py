"""From a user's table to a recommended model, and the tables that justify it.

A *source* is a second table that may help (see :mod:`.source`). *Blocks* are a kind of folds (see
:mod:`.folds`). *Outcomes* and *pooled* sets are defined in :mod:`thesislib.prediction.metrics` and
:mod:`thesislib.prediction.calibration`.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from thesislib._internal.parallel import one_thread
from thesislib._internal.typing import Classifier
from thesislib._internal.validation import with_categories
from thesislib.datasets import LabelledTable, PairedTables
from thesislib.exceptions import UserError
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
from thesislib.report import ranking, source, tables
from thesislib.report.candidates import (
    BASELINE,
    BOOSTING,
    DISTILLED,
    KERNEL,
    MEAN,
    choose_candidates,
)
from thesislib.report.dependence import blocks_if_dependent, date_columns, find_copies, time_columns
from thesislib.report.features import feature_table
from thesislib.report.folds import N_FOLDS, RowStructure, shuffled_folds, time_folds
from thesislib.report.held_out import CrossValidation, OutOfFold, fit_quietly
from thesislib.report.sample import encoded_width, stratified_sample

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
_MAX_BALANCED_RATIO = 3


@dataclass(frozen=True)
class Comparison:
    """What :func:`compare` finds.

    Attributes
    ----------
    validation : CrossValidation
        The rows that were ranked on, their folds, and the metric.
    recommended : str
        The name of the recommended model.
    model : CalibratedModel
        That model with its calibration, not yet fitted.
    rows : DataFrame
        Its outcome on each held-out row.
    score : Interval
        Its score on those rows. That is slightly optimistic, because the same folds chose the model.
    shuffled_score : float or None
        Where blocks replaced shuffled folds, its score on the shuffled ones.
    marginal_sets : DataFrame or None
        Where the prediction sets are pooled, the table "prediction-sets" for marginal ones.
    left_out : dict
        The candidates that do not suit the table's size, with the reason.
    tables : dict of DataFrame
        "ranking" and "score-by-fold" have every model's scores, and the first also its leads over
        Kernel ECOC and over the largest class. "classes", "confusion", "mistakes", "answered" and
        "prediction-sets" describe the recommended model's held-out answers. "features" has each
        feature's importance, and "source-gain" the test of any source.
    """

    validation: CrossValidation
    recommended: str
    model: CalibratedModel
    rows: pd.DataFrame
    score: ranking.Interval
    shuffled_score: float | None
    marginal_sets: pd.DataFrame | None
    left_out: dict[str, str]
    tables: dict[str, pd.DataFrame]


def _is_imbalanced(y: pd.Series) -> bool:
    """Whether the largest class has over ``_MAX_BALANCED_RATIO`` times the rows of the smallest.

    A class too small to be in every fold may be a typing error. It is ignored, unless that would
    leave fewer than two classes.
    """
    sizes = y.value_counts()
    n_counted = max(int((sizes >= N_FOLDS).sum()), 2)
    counted = sizes.head(n_counted)
    return bool(counted.max() > _MAX_BALANCED_RATIO * counted.min())


def _row_structure(table: LabelledTable, *, independent: bool) -> RowStructure:
    y, _ = pd.factorize(table.y, sort=True)
    copies = np.arange(len(y)) if independent else find_copies(table)
    if independent or table.groups is None:
        return RowStructure(y, copies, units=copies)
    subjects, _ = pd.factorize(table.groups)
    return RowStructure(y, copies, units=subjects, subject=str(table.groups.name))


def _set_up_validation(
    table: LabelledTable,
    *,
    metric: Metric | None,
    sets: str | None,
    independent: bool,
    seed: int,
    n_jobs: int | None,
) -> CrossValidation:
    """Choose the metric, the kind of sets, the sample and its folds, before any test of its order."""
    is_imbalanced = _is_imbalanced(table.y)
    if metric is None:
        metric = BALANCED_ACCURACY if is_imbalanced else ACCURACY
    by_class = sets == "pooled" if sets else is_imbalanced

    sample = stratified_sample(table, seed)
    structure = _row_structure(sample, independent=independent)
    times = sample.times
    folds = shuffled_folds(structure, seed) if times is None else time_folds(structure, times)
    if len(folds.splits) < 2:
        raise UserError(
            f"There are too few different values in {folds.column or 'the rows'!r} to hold some "
            "out. If the rows are unrelated, pass --independent."
        )
    return CrossValidation(
        with_categories(sample.X), sample.y, structure, folds, metric, by_class, n_jobs
    )


def _cross_validate(
    validation: CrossValidation, models: dict[str, Classifier]
) -> dict[str, OutOfFold]:
    """Return each model's held-out probabilities. The mean of two models needs no fits of its own."""
    to_fit = {name: model for name, model in models.items() if name != MEAN}
    held_out = validation.run(to_fit, progress="Ranking")
    if MEAN in models:
        total = held_out[KERNEL].probabilities + held_out[BOOSTING].probabilities
        held_out[MEAN] = OutOfFold(total / 2)
    return held_out


def _try_source(
    validation: CrossValidation,
    other: LabelledTable | PairedTables,
    kernel_ecoc: Classifier,
    seed: int,
) -> tuple[pd.DataFrame, OutOfFold]:
    """Return the gains, and the held-out probabilities of the model with the source."""
    if isinstance(other, PairedTables):
        cases = source.distillation_cases(other, kernel_ecoc, seed)
    else:
        cases = source.bunching_cases(other, validation.classes, seed)
    held_out = validation.run(cases, progress="The source")
    outcomes = {name: validation.calibrated_outcomes(held_out[name]) for name in cases}
    gains = source.gain_table(outcomes, validation.metric)
    if isinstance(other, PairedTables):
        gains.insert(0, source.USED, [held_out[name].n_folds_with_source for name in cases])
    return gains, held_out[source.WITH]


def _describe_recommended(
    validation: CrossValidation, outcomes: pd.DataFrame, raw: np.ndarray
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Return a model's outcomes together with those of its sets, and the tables about it."""
    p_values = validation.answers(raw).p_values
    outcomes = outcomes.join(set_outcomes(validation.y_test, p_values > DEFAULT_SIGNIFICANCE))
    confusion = tables.confusion_table(outcomes, validation.classes)
    return outcomes, {
        "confusion": confusion,
        "mistakes": tables.mistake_table(confusion),
        "classes": tables.class_table(outcomes, confusion),
        "answered": tables.answered_table(outcomes),
        "prediction-sets": tables.set_table(validation.y_test, p_values),
    }


def _marginal_set_table(validation: CrossValidation, raw: np.ndarray) -> pd.DataFrame:
    p_values = replace(validation, by_class=False).answers(raw).p_values
    return tables.set_table(validation.y_test, p_values)


def _shuffled_score(shuffled: CrossValidation, model: Classifier) -> float:
    held_out = shuffled.run_one(model, progress="Shuffled folds")
    return shuffled.metric.score(shuffled.calibrated_outcomes(held_out))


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

    The ranking, the calibration and the prediction sets all use the same folds. Those follow the
    table's times, or else its groups.

    Parameters
    ----------
    table : LabelledTable
        The rows to learn from. A large table is ranked on a sample.
    other : LabelledTable or PairedTables, optional
        A source. With pairs, Kernel ECOC as taught by it is one more candidate.
    metric : Metric, optional
        The default is accuracy, or balanced accuracy for an *imbalanced* table: one whose largest
        class has over three times the rows of its smallest. Classes of under five rows do not count
        for that, if two others remain.
    sets : {"marginal", "pooled"}, optional
        Whether prediction sets cover all rows together, or each class. The default is the first, or
        the second for an imbalanced table.
    independent : bool, default=False
        Ignore the groups, the copies and the order of the rows.
    check_order : bool, default=True
        Test whether neighbouring rows are alike, and if so, use blocks as folds. A table with times
        is not tested.
    seed : int, default=0
        Seeds the sample, the folds and the models.
    n_jobs : int, optional
        Worker processes. The numbers do not depend on it.
    """
    shuffled = _set_up_validation(
        table, metric=metric, sets=sets, independent=independent, seed=seed, n_jobs=n_jobs
    )
    validation = shuffled
    if check_order and not independent and table.times is None:
        validation = replace(
            shuffled, folds=blocks_if_dependent(shuffled, time_columns(table), seed)
        )
    n_training_rows = min(len(train) for train, _ in validation.folds.splits)
    models, left_out = choose_candidates(
        n_training_rows, encoded_width(validation.X), len(validation.classes), seed
    )

    results = {}
    if other is not None:
        results["source-gain"], with_source = _try_source(validation, other, models[KERNEL], seed)
    held_out = _cross_validate(validation, models)
    if isinstance(other, PairedTables):
        models[DISTILLED] = WithPairs(models[KERNEL], other)
        held_out[DISTILLED] = with_source
    outcomes = {name: validation.calibrated_outcomes(held_out[name]) for name in models}
    outcomes[BASELINE] = validation.baseline_outcomes()
    results["ranking"] = ranking.ranking_table(outcomes, validation.metric)
    results["score-by-fold"] = ranking.fold_table(outcomes, validation.metric)

    recommended = ranking.recommend(outcomes, validation.metric)
    model = models[recommended]
    raw = held_out[recommended].probabilities
    rows, descriptions = _describe_recommended(validation, outcomes[recommended], raw)
    results |= descriptions
    results["features"] = feature_table(validation, seed)
    return Comparison(
        validation=validation,
        recommended=recommended,
        model=CalibratedModel(model, validation.calibration(raw)),
        rows=rows,
        score=ranking.score_interval(rows, validation.metric),
        shuffled_score=_shuffled_score(shuffled, model)
        if validation.folds.kind == "blocks"
        else None,
        marginal_sets=_marginal_set_table(validation, raw) if validation.by_class else None,
        left_out=left_out,
        tables=results,
    )


def final_model(comparison: Comparison, table: LabelledTable) -> SavedModel:
    """Fit the recommended model on all rows."""
    assert table.reading is not None
    with one_thread():
        model = fit_quietly(comparison.model, with_categories(table.X), table.y)
    if isinstance(model.estimator, WithPairs):
        # The source's rows need not travel with the saved model.
        model.estimator.set_params(paired=None)
    importance = comparison.tables["features"]["importance"]
    ranges = TrainingRanges.learn(table.X, importance, unbounded=date_columns(table))
    promise = Promise(
        scores=all_scores(comparison.rows),
        metric=comparison.validation.metric.name,
        low=comparison.score.low,
        high=comparison.score.high,
    )
    return SavedModel(comparison.recommended, table.reading, model, ranges, promise)
