"""Chapters 6 and 7: one draw of a target and a source, and the runs that ask if the source helps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from thesisbook.display.adaptation import NEAREST, PROTOTYPE
from thesisbook.display.tidy import select
from thesisbook.experiments.results import Record, as_results, interval_records, summarise
from thesislib import BunchingClassifier
from thesislib.adaptation.domains import Table
from thesislib.evaluation.metrics import percent_correct
from thesislib.evaluation.splits import shuffled_folds
from thesislib.learners.multinomial import logistic_regression

RULES: dict[str, Any] = {NEAREST: "nearest", PROTOTYPE: "prototype"}
REFERENCES = {"0/1": (0, 1), "±1": (-1, 1), "±4": (-4, 4)}
TUNED = ("tuned logistic regression", "tuned kNN")
VALIDATED = "alpha by validation"
ALL_SOURCES = "all sources"
SENSITIVITY_RUNS = 3
# Each comparison is the first variant's accuracy minus the second's.
COMPARISONS = {
    "no source": ("source", "no source"),
    "no source, with all sources": (ALL_SOURCES, "no source"),
    "noise source": ("source", "noise source"),
    "test items removed": ("test items in the source", "test items removed"),
    "defaults, no source": ("defaults", "defaults, no source"),
    **{name: ("source", name) for name in TUNED},
}


@dataclass(frozen=True)
class Draw:
    """Training and test rows of the target, a source, and the settings of the published protocol."""

    place: Record
    train: Table
    test: Table
    source: Table
    settings: Mapping[str, Any]
    seed: int

    def score(self, predicted: np.ndarray, method: str, variant: str) -> Record:
        y = self.test[1]
        return {
            **self.place,
            "method": method,
            "variant": variant,
            "value": percent_correct(predicted, y),
            "balanced": 100 * balanced_accuracy_score(y, predicted),
        }

    def fit(self, with_source: bool = True, **changes: Any) -> BunchingClassifier:
        model = BunchingClassifier(**{**self.settings, **changes}, random_state=self.seed)
        return model.fit(*self.train, [self.source] if with_source else None)

    def decode(
        self, model: BunchingClassifier, variant: str, rules: Mapping[str, Any] = RULES
    ) -> list[Record]:
        """Score several rules on one fit."""
        return [
            self.score(model.with_rule(rule).predict(self.test[0]), name, variant)
            for name, rule in rules.items()
        ]


def published_settings(code: str, standardize: bool, reference: str) -> dict[str, Any]:
    """Algorithm 7 has neither a penalty nor an intercept. It leaves the other choices open."""
    open_choices = {"standardize": standardize, "reference": REFERENCES[reference]}
    return {"code": code, "ridge": 0, "fit_intercept": False, "calibrate": False, **open_choices}


def alpha_grid(draw: Draw, alphas: Sequence[float], rules: Mapping[str, Any]) -> list[Record]:
    model = BunchingClassifier(**draw.settings, random_state=draw.seed)
    return [
        record
        for fitted in model.fit_path(*draw.train, [draw.source], alphas=alphas)
        for record in draw.decode(fitted, f"alpha={fitted.alpha:g}", rules)
    ]


def rivals(draw: Draw, models: Mapping[str, Any]) -> list[Record]:
    """Score other methods. A name that ends in ".T" is trained on the target alone."""
    records = []
    for name, model in models.items():
        fitted = clone(model)
        if "calibrate" in fitted.get_params():
            fitted.set_params(calibrate=False)  # only the labels are scored
        fitted.fit(*draw.train, *([] if name.endswith(".T") else [[draw.source]]))
        records.append(draw.score(fitted.predict(draw.test[0]), name, "main"))
    return records


def validate_alpha(draw: Draw, alphas: Sequence[float]) -> list[Record]:
    """Score each α on a third of the training rows, after a fit on the rest."""
    X, y = draw.train
    train, held_out = next(shuffled_folds(y, 3, draw.seed))
    inner = replace(draw, train=(X[train], y[train]), test=(X[held_out], y[held_out]))
    return alpha_grid(inner, alphas, RULES)


def _tuned_baselines(draw: Draw) -> list[Record]:
    grids = {
        logistic_regression(1): {
            "model": [logistic_regression(C, max_iter=2000) for C in (0.001, 0.01, 0.1, 1, 10)]
        },
        KNeighborsClassifier(): {
            "model__n_neighbors": [1, 3, 9],
            "scale": [StandardScaler(), None],
        },
    }
    folds, records = list(shuffled_folds(draw.train[1], 3, draw.seed)), []
    for name, (model, grid) in zip(TUNED, grids.items(), strict=True):
        search = GridSearchCV(
            Pipeline([("scale", StandardScaler()), ("model", model)]), grid, cv=folds
        )
        predicted = search.fit(*draw.train).predict(draw.test[0])
        records += [draw.score(predicted, rule, name) for rule in RULES]
    return records


def _other_readings(draw: Draw, main: BunchingClassifier) -> dict[str, BunchingClassifier]:
    changes: dict[str, dict[str, Any]] = {
        "other scaling": {"standardize": not draw.settings["standardize"]},
        "intercept": {"fit_intercept": True},
        **{f"reference {name}": {"reference": logits} for name, logits in REFERENCES.items()},
    }
    return {"our reading": main} | {
        name: main if change.items() <= draw.settings.items() else draw.fit(**change)
        for name, change in changes.items()
    }


def controls(draw: Draw, overlap: Mapping[str, Draw]) -> list[Record]:
    """At α = 1, change one thing at a time. ``overlap`` has draws with and without test items."""
    X_source, y_source = draw.source
    noise = np.random.default_rng(draw.seed).normal(size=X_source.shape) * X_source.std(axis=0)
    defaults = replace(draw, settings={"calibrate": False})
    fits = {
        "source": draw.fit(),
        "no source": draw.fit(False),
        "noise source": replace(draw, source=(noise + X_source.mean(axis=0), y_source)).fit(),
        "defaults": defaults.fit(),
        "defaults, no source": defaults.fit(False),
        "defaults, no penalty": defaults.fit(False, ridge=0),
    }
    if draw.place["run"] < SENSITIVITY_RUNS:
        fits |= _other_readings(draw, fits["source"])
    records = [record for variant, model in fits.items() for record in draw.decode(model, variant)]
    for variant, other in overlap.items():
        records += other.decode(other.fit(), variant)
    return records + _tuned_baselines(draw)


def with_all_sources(draw: Draw, sources: Sequence[Table]) -> list[Record]:
    """Section 6.4.1: one map per source, and code words that all of them move."""
    model = BunchingClassifier(**draw.settings, random_state=draw.seed).fit(*draw.train, sources)
    return draw.decode(model, ALL_SOURCES)


def best_alpha(runs: pd.DataFrame, value: str = "value") -> pd.DataFrame:
    """The thesis's choice: for each rule, the runs at the α with the best mean test score."""
    keys = ["dataset", "setting", "method"]
    means = runs.groupby([*keys, "variant"], sort=False, as_index=False)[value].mean().round(9)
    chosen = means.loc[means.groupby(keys, sort=False)[value].idxmax(), [*keys, "variant"]]
    return runs.merge(chosen).assign(variant="main")


def control_results(
    grid: pd.DataFrame, validation: pd.DataFrame, runs: pd.DataFrame, test_to_train: float
) -> list[pd.DataFrame]:
    """Return the mean accuracy of every control, and the paired gains with 95% intervals."""
    keys = ["dataset", "setting", "method", "run"]
    chosen = validation.loc[validation.groupby(keys)["value"].idxmax(), [*keys, "variant"]]
    tuned_on_test = best_alpha(grid).merge(chosen[keys]).assign(variant="alpha by test rows")
    runs = pd.concat([runs, tuned_on_test, grid.merge(chosen).assign(variant=VALIDATED)])
    gains = []
    for (dataset, method), part in runs.groupby(["dataset", "method"], sort=False):
        for name, pair in COMPARISONS.items():
            first, second = (select(part, variant=variant)["value"] for variant in pair)
            if len(first):
                place = {"dataset": dataset, "method": method, "setting": f"versus={name}"}
                gains += interval_records(place, first, second, test_to_train)
    return [summarise("controls", runs.assign(setting="")), as_results("source gain", gains)]
