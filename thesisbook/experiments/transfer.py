"""The runs that chapters 6, 6b and 7 have in common, and the controls that ask if a source helps.

The *target* is the table to be classified. A *source* has the same classes, and other features.
Bunching.HDA maps both into one space, where a *rule* classifies the mapped rows. Its parameter α
says how firmly the *code words*, the points in that space that stand for the classes, are held at
their starting values, the *reference*. A *control* is a run with one thing changed, such as noise in
place of the source.

A *draw* is one choice of training and test rows. Each task takes a draw and returns *records*,
which become the rows of a table of runs: ``dataset`` (the target), ``setting`` (the source),
``run``, ``method``, ``variant`` (the α or the control), and two scores in percent, the accuracy
``value`` and the ``balanced`` accuracy.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from thesisbook.experiments.labelled import LabelledSet, take
from thesisbook.results import (
    NEAREST,
    PROTOTYPE,
    Record,
    as_results,
    paired_lead,
    summarise,
)
from thesislib import BunchingClassifier
from thesislib._internal.typing import Classifier
from thesislib.evaluation.metrics import percent_correct
from thesislib.evaluation.splits import shuffled_folds
from thesislib.evaluation.tasks import run_table
from thesislib.learners.multinomial import logistic_regression

# Values for BunchingClassifier's parameter ``rule``, by the method's name in the tables.
Rules: TypeAlias = Mapping[str, str | Classifier]

RULES: Rules = {NEAREST: "nearest", PROTOTYPE: "prototype"}
# The two earlier methods that use a source too.
RIVALS = ["HFA", "SHFR"]
# The logits that may stand for a reference code's 0 and 1. The thesis does not give them.
REFERENCES = {"0/1": (0, 1), "±1": (-1, 1), "±4": (-4, 4)}
# The choices that the thesis leaves open are varied in only this many runs, to save time.
SENSITIVITY_RUNS = 3
# The training rows are cut into this many folds, to choose α or to tune a baseline.
_INNER_FOLDS = 3

# Variants in the table of runs. display/adaptation.py repeats these names as text, and also those in
# _COMPARISONS, so change both files together.
VALIDATED = "alpha by validation"
ALL_SOURCES = "all sources"
WITH_TEST_ITEMS = "test items in the source"
WITHOUT_TEST_ITEMS = "test items removed"
_TUNED_LOGISTIC = "tuned logistic regression"
_TUNED_KNN = "tuned kNN"
# Each comparison is the first variant's accuracy minus the second's.
_COMPARISONS = {
    "no source": ("source", "no source"),
    "no source, with all sources": (ALL_SOURCES, "no source"),
    "noise source": ("source", "noise source"),
    WITHOUT_TEST_ITEMS: (WITH_TEST_ITEMS, WITHOUT_TEST_ITEMS),
    "defaults, no source": ("defaults", "defaults, no source"),
    _TUNED_LOGISTIC: ("source", _TUNED_LOGISTIC),
    _TUNED_KNN: ("source", _TUNED_KNN),
}


@dataclass(frozen=True)
class Draw:
    """The target's training and test rows, a source, and ``BunchingClassifier``'s ``parameters``."""

    dataset: str
    setting: str
    run: int
    train: LabelledSet
    test: LabelledSet
    source: LabelledSet
    parameters: Mapping[str, object]
    seed: int

    def with_parameters(self, **changes: object) -> Self:
        return replace(self, parameters={**self.parameters, **changes})

    def model(self) -> BunchingClassifier:
        return BunchingClassifier(random_state=self.seed).set_params(**self.parameters)

    def fit(self, *, with_source: bool = True) -> BunchingClassifier:
        return self.model().fit(*self.train, sources=[self.source] if with_source else None)

    def score(self, predicted: np.ndarray, method: str, variant: str) -> Record:
        return {
            "dataset": self.dataset,
            "setting": self.setting,
            "run": self.run,
            "method": method,
            "variant": variant,
            "value": percent_correct(predicted, self.test.y),
            "balanced": 100 * balanced_accuracy_score(self.test.y, predicted),
        }

    def score_rules(
        self, model: BunchingClassifier, variant: str, rules: Rules = RULES
    ) -> list[Record]:
        """Score several rules on one fit of the maps."""
        return [
            self.score(model.with_rule(rule).predict(self.test.X), name, variant)
            for name, rule in rules.items()
        ]


class ControlledDraw(NamedTuple):
    """A draw, and the control that asks whether the source helps only by holding the test items.

    A source may describe the very items that are tested, such as the same tumours, by other
    features. ``overlap`` then has the variants ``WITH_TEST_ITEMS`` and ``WITHOUT_TEST_ITEMS``, whose
    sources are of one size. It is empty if the target and the source share no items.
    """

    main: Draw
    overlap: dict[str, Draw]


def published_settings(code: str, standardize: bool, reference: str) -> dict[str, object]:
    """Return the parameters under which ``BunchingClassifier`` is the thesis's Algorithm 7.

    The algorithm has neither a penalty nor an intercept, and leaves the scaling and the reference open.
    """
    return {
        "code": code,
        "standardize": standardize,
        "reference": REFERENCES[reference],
        "ridge": 0,
        "fit_intercept": False,
        "calibrate": False,
    }


def run_on_draws(
    label: str, task: Callable[..., list[Record]], draws: Sequence[object], **options: object
) -> pd.DataFrame:
    """Run ``task(draw, **options)`` for each draw, and return all records as one table."""
    return run_table(label, [partial(task, draw, **options) for draw in draws])


def score_alphas(draw: Draw, alphas: Sequence[float], rules: Rules = RULES) -> list[Record]:
    records = []
    for model in draw.model().fit_path(*draw.train, sources=[draw.source], alphas=alphas):
        records += draw.score_rules(model, f"alpha={model.alpha:g}", rules)
    return records


def validate_alphas(draw: Draw, alphas: Sequence[float]) -> list[Record]:
    """Score each α on one inner fold of the training rows, after a fit on the rest."""
    train_rows, validation_rows = next(shuffled_folds(draw.train.y, _INNER_FOLDS, draw.seed))
    inner = replace(
        draw, train=take(draw.train, train_rows), test=take(draw.train, validation_rows)
    )
    return score_alphas(inner, alphas)


def score_models(draw: Draw, models: Mapping[str, Classifier]) -> list[Record]:
    """Score other methods. As in the thesis, a name that ends in ".T" sees the target alone."""
    records = []
    for name, template in models.items():
        model = clone(template)
        if "calibrate" in model.get_params():
            model.set_params(calibrate=False)  # only the labels are scored
        if name.endswith(".T"):
            model.fit(*draw.train)
        else:
            model.fit(*draw.train, sources=[draw.source])
        records.append(draw.score(model.predict(draw.test.X), name, "main"))
    return records


def score_all_sources(draw: Draw, sources: Sequence[LabelledSet]) -> list[Record]:
    """Score a fit on all ``sources`` at once, as in the thesis's section 6.4.1.

    Each source has its own map, and all of them move the code words.
    """
    return draw.score_rules(draw.model().fit(*draw.train, sources=sources), ALL_SOURCES)


def _score_tuned_baselines(draw: Draw) -> list[Record]:
    """Score a tuned logistic regression and a tuned kNN, which see the target alone.

    Neither has a rule. Each is listed under both rules, so that it can be compared with either.
    """
    regressions = [logistic_regression(C, max_iter=2000) for C in (0.001, 0.01, 0.1, 1, 10)]
    grids = {
        _TUNED_LOGISTIC: {"model": regressions},
        _TUNED_KNN: {"model__n_neighbors": [1, 3, 9], "scale": [StandardScaler(), None]},
    }
    pipeline = Pipeline([("scale", StandardScaler()), ("model", KNeighborsClassifier())])
    inner_folds = list(shuffled_folds(draw.train.y, _INNER_FOLDS, draw.seed))
    records = []
    for variant, grid in grids.items():
        search = GridSearchCV(pipeline, grid, cv=inner_folds).fit(*draw.train)
        predicted = search.predict(draw.test.X)
        records += [draw.score(predicted, rule, variant) for rule in RULES]
    return records


def _fit_open_choices(draw: Draw, main: BunchingClassifier) -> dict[str, BunchingClassifier]:
    """Change each choice that the thesis leaves open. ``main`` is the fit with no change."""
    variants = {
        "our reading": draw,
        "other scaling": draw.with_parameters(standardize=not draw.parameters["standardize"]),
        "intercept": draw.with_parameters(fit_intercept=True),
    }
    for name, logits in REFERENCES.items():
        variants[f"reference {name}"] = draw.with_parameters(reference=logits)
    return {
        name: main if changed.parameters == draw.parameters else changed.fit()
        for name, changed in variants.items()
    }


def _with_noise_source(draw: Draw) -> Draw:
    """Replace the source's features by normal noise with the same means and standard deviations.

    The source keeps its labels.
    """
    X, y = draw.source
    noise = np.random.default_rng(draw.seed).normal(size=X.shape)
    return replace(draw, source=LabelledSet(noise * X.std(axis=0) + X.mean(axis=0), y))


def score_controls(controlled: ControlledDraw) -> list[Record]:
    """Score a draw at α = 1, and then each control, which changes one thing in it."""
    draw = controlled.main
    defaults = replace(draw, parameters={"calibrate": False})
    models = {
        "source": draw.fit(),
        "no source": draw.fit(with_source=False),
        "noise source": _with_noise_source(draw).fit(),
        "defaults": defaults.fit(),
        "defaults, no source": defaults.fit(with_source=False),
        "defaults, no penalty": defaults.with_parameters(ridge=0).fit(with_source=False),
    }
    if draw.run < SENSITIVITY_RUNS:
        models |= _fit_open_choices(draw, models["source"])
    records = []
    for variant, model in models.items():
        records += draw.score_rules(model, variant)
    for variant, smaller in controlled.overlap.items():
        records += smaller.score_rules(smaller.fit(), variant)
    return records + _score_tuned_baselines(draw)


def best_alpha(by_alpha: pd.DataFrame, measure: str = "value") -> pd.DataFrame:
    """The thesis's choice: for each rule, keep the runs at the α with the best mean test score."""
    keys = ["dataset", "setting", "method"]
    means = by_alpha.groupby([*keys, "variant"], sort=False, as_index=False)[measure].mean()
    # Rounding removes floating-point error, so that a tie goes to the first α on every machine.
    best = means.round(9).groupby(keys, sort=False)[measure].idxmax()
    return by_alpha.merge(means.loc[best, [*keys, "variant"]]).assign(variant="main")


def control_results(
    by_alpha: pd.DataFrame, validation: pd.DataFrame, controls: pd.DataFrame, test_to_train: float
) -> pd.DataFrame:
    """Return two tables: "controls" has mean accuracies, and "source gain" the paired gains.

    The arguments are the runs of :func:`score_alphas`, :func:`validate_alphas` and
    :func:`score_controls`.
    """
    keys = ["dataset", "setting", "method", "run"]
    chosen = validation.loc[validation.groupby(keys)["value"].idxmax(), [*keys, "variant"]]
    validated = by_alpha.merge(chosen).assign(variant=VALIDATED)
    tuned_on_test = best_alpha(by_alpha).merge(chosen[keys]).assign(variant="alpha by test rows")
    runs = pd.concat([controls, tuned_on_test, validated])

    gains = []
    for (dataset, method), part in runs.groupby(["dataset", "method"], sort=False):
        for name, (first, second) in _COMPARISONS.items():
            if first in set(part["variant"]):
                key = {"dataset": dataset, "method": method, "setting": f"versus={name}"}
                gains += paired_lead(
                    key, part, first, second, by="variant", test_to_train=test_to_train
                )
    means = summarise("controls", runs.assign(setting=""))
    return pd.concat([means, as_results("source gain", gains)])
