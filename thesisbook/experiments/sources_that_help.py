"""Chapter 12: the parts from which it builds its experiments on a source that teaches through pairs.

An *item*, such as a digit or a tumour, is described in several *views*, each a table with its own
features. One view is the *target*, which is to be classified, and others are its *sources*. A *pair*
is an item that is seen in both, with no label. A *draw* deals the items at random into the
target's labelled rows, the sources' labelled rows, the pairs and the test.

A *method* here is a function that takes a draw and a classifier, and returns a fitted model. The
chapter also takes ``logistic_regression`` from here, which is scikit-learn's under any version.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import recall_score

from thesisbook.results import Record, as_results, paired_lead
from thesislib import BunchingClassifier, DistillationClassifier
from thesislib._internal.calibration import as_logits
from thesislib._internal.parameters import check_count, seeded_clone
from thesislib._internal.typing import Classifier
from thesislib.adaptation.distillation.views import fit_with_imputation
from thesislib.datasets import Dataset
from thesislib.evaluation.data import LabelledRows, take
from thesislib.evaluation.sources import NOISE_SOURCE, SHUFFLED_LABELS, noise_like, under_control
from thesislib.evaluation.tasks import run_table
from thesislib.learners.multinomial import logistic_regression as logistic_regression


class PairedSource(NamedTuple):
    """A source's labelled rows, its view of the pairs, and its view of those test items that it has."""

    labelled: LabelledRows
    pairs: np.ndarray
    test: LabelledRows


@dataclass(frozen=True)
class PairedDraw:
    """One draw: the target's view of its labelled rows, the pairs and the test, and the sources.

    Those three sets of items and the sources' labelled rows have no item in common. Only a *control*,
    which is run for comparison and is no usable method, may look at the labels of ``pairs``.
    """

    target: str
    run: int
    labelled: LabelledRows
    pairs: LabelledRows
    test: LabelledRows
    sources: Mapping[str, PairedSource]
    seed: int

    @property
    def source(self) -> PairedSource:
        """The first source. Most draws have no other."""
        return next(iter(self.sources.values()))

    def with_source(self, source: PairedSource, name: str = "") -> Self:
        return replace(self, sources={name: source})

    def score(self, model: Classifier, method: str, source: str) -> Record:
        """Return a record of the model's score on the test rows.

        Its ``value`` is the balanced accuracy in percent, over the classes that the test has. Its
        ``test_to_train`` is the number of test items per training item.
        """
        X, y = self.test
        n_train = len(self.labelled.y) + len(self.pairs.y) + len(self.source.labelled.y)
        return {
            "dataset": self.target,
            "run": self.run,
            "source": source,
            "method": method,
            "value": 100 * recall_score(y, model.predict(X), labels=np.unique(y), average="macro"),
            "test_to_train": len(y) / n_train,
        }


Methods: TypeAlias = Mapping[str, Callable[[PairedDraw, Classifier], Classifier]]
# Values for BunchingClassifier's parameter ``rule``, by their names in the tables.
Rules: TypeAlias = Mapping[str, str | Classifier]
# Each of these returns the draw with another source, or with none.
SourceChanges: TypeAlias = Mapping[str, Callable[[PairedDraw], PairedDraw]]


def _items(view: Dataset) -> pd.Index:
    """Each row's item: its group, such as a patient, or else its position."""
    return pd.Index(np.arange(len(view.y)) if view.groups is None else view.groups)


def _rows_of(view: Dataset, items: pd.Index) -> LabelledRows:
    """Return the view's rows for the ``items``. Items that the view lacks are left out."""
    rows = _items(view).get_indexer(items)
    return take(view, rows[rows >= 0])


def draw_items(
    views: Mapping[str, Dataset],
    target: str,
    sources: Sequence[str],
    *,
    run: int,
    seed: int,
    n_labels: int,
    n_source: int,
    n_pairs: int,
) -> PairedDraw:
    """Draw ``n_labels`` target items per class, the pairs and the source. The rest is the test.

    All the ``sources`` must describe the same items.
    """
    check_count("n_labels", n_labels)
    check_count("n_source", n_source)
    check_count("n_pairs", n_pairs)
    target_view = views[target]
    in_target = _items(target_view)
    in_source = _items(views[sources[0]])
    order = np.random.default_rng([seed, run]).permutation(len(in_target))
    classes = pd.Series(target_view.y[order], index=in_target[order])

    labelled = classes.groupby(classes).head(n_labels).index
    rest = classes.index.drop(labelled)
    pairs = rest[rest.isin(in_source)][:n_pairs]
    rest = rest.drop(pairs)
    # Items that the target lacks come first, since they could not be tested anyway.
    source_labelled = in_source.difference(in_target).append(rest[rest.isin(in_source)])[:n_source]
    test = rest[~rest.isin(source_labelled)]
    if test.empty:
        raise ValueError(f"n_labels, n_source and n_pairs leave no item of {target} to test on.")

    paired_sources = {
        name: PairedSource(
            labelled=_rows_of(views[name], source_labelled),
            pairs=_rows_of(views[name], pairs).X,
            test=_rows_of(views[name], test),
        )
        for name in sources
    }
    return PairedDraw(
        target=target,
        run=run,
        labelled=_rows_of(target_view, labelled),
        pairs=_rows_of(target_view, pairs),
        test=_rows_of(target_view, test),
        sources=paired_sources,
        seed=seed + run,
    )


def no_source(draw: PairedDraw) -> PairedDraw:
    return replace(draw, sources={})


def real_source(draw: PairedDraw) -> PairedDraw:
    return draw


def _under(control: str, draw: PairedDraw) -> PairedSource:
    """Change the source's labelled rows as ``Result.source_gain`` does."""
    (labelled,) = under_control(control, [draw.source.labelled], draw.seed)
    return draw.source._replace(labelled=labelled)


def noise_source(draw: PairedDraw) -> PairedDraw:
    """Replace the source's features by noise, in its labelled rows and in the pairs."""
    pairs = noise_like(draw.source.pairs, np.random.default_rng([draw.seed, 1]))
    return draw.with_source(_under(NOISE_SOURCE, draw)._replace(pairs=pairs))


def shuffled_labels(draw: PairedDraw) -> PairedDraw:
    return draw.with_source(_under(SHUFFLED_LABELS, draw))


def source_of_test_items(draw: PairedDraw) -> PairedDraw:
    """Make the source's view of the test items its labelled rows, as in the thesis.

    The source gets no more labelled rows than it had before.
    """
    labelled = take(draw.source.test, slice(len(draw.source.labelled.y)))
    return draw.with_source(draw.source._replace(labelled=labelled))


def perfect_source(draw: PairedDraw) -> PairedDraw:
    """Replace the source's features by indicators of the class, which give the label away."""
    y = draw.source.labelled.y
    indicators = np.eye(y.max() + 1)
    labelled = LabelledRows(indicators[y], y)
    return draw.with_source(draw.source._replace(labelled=labelled, pairs=indicators[draw.pairs.y]))


def with_shuffled_pairs(draw: PairedDraw, share: float) -> PairedDraw:
    """Match a ``share`` of each source's pairs wrongly."""
    sources = {}
    for name, source in draw.sources.items():
        # Each target and source has a shuffle of its own.
        rng = np.random.default_rng([draw.seed, *f"{draw.target} {name}".encode()])
        rows = rng.permutation(len(source.pairs))[: round(share * len(source.pairs))]
        shuffled = source.pairs.copy()
        shuffled[rows] = source.pairs[rng.permutation(rows)]
        sources[name] = source._replace(pairs=shuffled)
    return replace(draw, sources=sources)


def distil(draw: PairedDraw, estimator: Classifier, **parameters: object) -> DistillationClassifier:
    """Fit a ``DistillationClassifier`` with these ``parameters`` on all of the draw's sources."""
    sources = [source.labelled for source in draw.sources.values()]
    pairs = [(draw.pairs.X, source.pairs) for source in draw.sources.values()]
    model = DistillationClassifier(estimator, random_state=draw.seed).set_params(**parameters)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Source \d+ is not used")
        return model.fit(*draw.labelled, sources=sources, pairs=pairs)


def distil_shuffled(draw: PairedDraw, estimator: Classifier) -> DistillationClassifier:
    return distil(with_shuffled_pairs(draw, share=1), estimator)


def fit_target_alone(draw: PairedDraw, estimator: Classifier) -> Classifier:
    return distil(no_source(draw), estimator)


def _fit_with_pairs(draw: PairedDraw, estimator: Classifier, pair_labels: np.ndarray) -> Classifier:
    """Fit on the target's labelled rows and on the pairs, which get the labels ``pair_labels``.

    That is the last step of distillation, with labels that do not come from a source.
    """
    X = np.vstack([draw.labelled.X, draw.pairs.X])
    y = np.concatenate([draw.labelled.y, pair_labels])
    return fit_with_imputation(seeded_clone(estimator, draw.seed), X, y)


def fit_self_training(draw: PairedDraw, estimator: Classifier) -> Classifier:
    """Fit with the pairs labelled by the target's own classifier, with no help from a source."""
    pair_labels = fit_target_alone(draw, estimator).predict(draw.pairs.X)
    return _fit_with_pairs(draw, estimator, pair_labels)


def _fit_source_alone(draw: PairedDraw, estimator: Classifier) -> Classifier:
    return fit_with_imputation(seeded_clone(estimator, draw.seed), *draw.source.labelled)


def fit_teacher_alone(draw: PairedDraw, estimator: Classifier) -> Classifier:
    """Fit with the pairs labelled by the source's classifier, with no say for the target's."""
    pair_labels = _fit_source_alone(draw, estimator).predict(draw.source.pairs)
    return _fit_with_pairs(draw, estimator, pair_labels)


def fit_plain_product(draw: PairedDraw, estimator: Classifier) -> Classifier:
    """Fit with the pairs labelled by the product of the two classifiers' own probabilities."""
    target_model = fit_with_imputation(seeded_clone(estimator, draw.seed), *draw.labelled)
    source_model = _fit_source_alone(draw, estimator)
    # The floor of as_logits lets a class survive a probability of exactly 0 from one side.
    target_logits = as_logits(target_model.predict_proba(draw.pairs.X))
    source_logits = as_logits(source_model.predict_proba(draw.source.pairs))
    target_opinion = pd.DataFrame(target_logits, columns=target_model.classes_)
    source_opinion = pd.DataFrame(source_logits, columns=source_model.classes_)
    pair_labels = (target_opinion + source_opinion).idxmax(axis=1).to_numpy()
    return _fit_with_pairs(draw, estimator, pair_labels)


def fit_true_labels(draw: PairedDraw, estimator: Classifier) -> Classifier:
    """Fit with the pairs' true labels, as a source that never errs would give them."""
    return _fit_with_pairs(draw, estimator, draw.pairs.y)


def _score_methods(
    draw: PairedDraw,
    estimator: Classifier,
    baselines: Methods,
    per_source: Methods,
    all_sources: Methods,
) -> list[Record]:
    """Return the records of one draw for :func:`run_methods`.

    All methods of a draw are one task, so that equal fits inside them are done once.
    """
    baseline_records = [
        draw.score(fit(draw, estimator), method, source="") for method, fit in baselines.items()
    ]
    records = []
    for name, source in draw.sources.items():
        records += [record | {"source": name} for record in baseline_records]
        for method, fit in per_source.items():
            model = fit(draw.with_source(source, name), estimator)
            record = draw.score(model, method, source=name)
            if isinstance(model, DistillationClassifier):
                # "used" is 100 or 0, so that its mean over the draws is a percentage.
                record |= {"used": 100.0 * model.used_sources_[0], "trust": model.trust_[0]}
            records.append(record)
    if len(draw.sources) > 1:
        for method, fit in all_sources.items():
            records.append(draw.score(fit(draw, estimator), method, source="all"))
    return records


def run_methods(
    label: str,
    draws: Sequence[PairedDraw],
    estimator: Classifier,
    *,
    baselines: Methods,
    per_source: Methods,
    all_sources: Methods | None = None,
) -> pd.DataFrame:
    """Return a row per draw, source and method.

    The ``baselines`` use no source, and their rows are repeated for each. The methods in
    ``per_source`` get one source at a time. Distillation also says if it was ``used`` (100 or 0), and
    with what ``trust``. Where a draw has several sources, those in ``all_sources`` get all at once.
    """
    methods = (baselines, per_source, all_sources or {})
    return run_table(label, [partial(_score_methods, draw, estimator, *methods) for draw in draws])


def _score_source_changes(
    draw: PairedDraw,
    changes: SourceChanges,
    bunching: BunchingClassifier,
    rules: Rules,
    estimator: Classifier,
) -> list[Record]:
    records = []
    for name, change in changes.items():
        changed = change(draw)
        model = clone(bunching).set_params(random_state=draw.seed)
        model.fit(*draw.labelled, sources=[source.labelled for source in changed.sources.values()])
        for method, rule in rules.items():
            records.append(draw.score(model.with_rule(rule), method, source=name))
        records.append(draw.score(distil(changed, estimator), "Distillation", source=name))
    return records


def run_source_changes(
    draws: Sequence[PairedDraw],
    changes: SourceChanges,
    *,
    bunching: BunchingClassifier,
    rules: Rules,
    estimator: Classifier,
) -> pd.DataFrame:
    """Under each change, score ``bunching`` by each of its ``rules``, and distil into ``estimator``."""
    tasks = [
        partial(_score_source_changes, draw, changes, bunching, rules, estimator) for draw in draws
    ]
    return run_table("Changing the source", tasks)


def gain(
    table: str,
    runs: pd.DataFrame,
    first: str,
    second: str,
    *,
    by: str = "method",
    widened: bool = False,
    **key: str,
) -> pd.DataFrame:
    """Return the gain of ``first`` over ``second``, two values of the column ``by``, as results.

    Each draw gives one mean. As in chapter 6, the 95% interval holds for these items only. A
    ``widened`` one allows for the items that the draws share, as an interval over folds does.
    """
    key = {"method": first, "setting": f"versus={second}", **key}
    test_to_train = runs["test_to_train"].mean() if widened else 0
    records = paired_lead(key, runs, first, second, by=by, test_to_train=test_to_train)
    return as_results(table, records, source="thesislib")
