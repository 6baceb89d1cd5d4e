"""Chapter 12: dealing items into labels, a source, pairs and a test, and the runs on them."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score
from sklearn.naive_bayes import GaussianNB

from thesisbook.experiments.results import Record, as_results, interval_records
from thesisbook.experiments.transfer import published_settings
from thesislib import BunchingClassifier, DistillationClassifier
from thesislib._parameters import check_count, seeded_clone
from thesislib.adaptation.distillation.views import fit_with_gaps
from thesislib.adaptation.domains import Table
from thesislib.datasets import Dataset

ALONE, SELF, OURS, CEILING = "Target alone", "Self-training", "Distillation", "True labels"
SHUFFLED, HALF_SHUFFLED, UNGUARDED = "Shuffled pairs", "Half shuffled", "Shuffled, no test"
ALL = "All sources"
RULES = {
    "Prototype": "prototype",
    "Nearest row": "nearest",
    "Naive Bayes": GaussianNB(),
    "Target-biased": "target-biased",
}


class Source(NamedTuple):
    """A source's labelled rows, its view of the pairs, and its view of the test items, if any."""

    labelled: Table
    view: np.ndarray
    test_items: Table


@dataclass(frozen=True)
class Split:
    """Four sets of items with none in common. ``pairs`` has labels for the ceiling alone."""

    place: Record
    labelled: Table
    pairs: Table
    test: Table
    sources: Mapping[str, Source]
    seed: int

    @property
    def test_to_train(self) -> float:
        n_source = len(next(iter(self.sources.values())).labelled[1])
        return len(self.test[1]) / (len(self.labelled[1]) + len(self.pairs[1]) + n_source)

    def score(self, model: Any, method: str, source: str, **extra: Any) -> Record:
        """Balanced accuracy, which is the plain one where the classes are equally large."""
        X, y = self.test
        value = 100 * recall_score(y, model.predict(X), labels=np.unique(y), average="macro")
        place = {**self.place, "source": source, "test_to_train": self.test_to_train}
        return {**place, "method": method, "value": value, **extra}


def _items(data: Dataset) -> pd.Index:
    return pd.Index(np.arange(len(data.y)) if data.groups is None else data.groups)


def _rows(data: Dataset, items: pd.Index) -> Table:
    rows = _items(data).get_indexer(items)
    return data.X[rows[rows >= 0]], data.y[rows[rows >= 0]]


def split(
    views: Mapping[str, Dataset],
    target: str,
    sources: Sequence[str],
    seed: int,
    run: int,
    *,
    n_labels: int,
    n_source: int,
    n_pairs: int,
) -> Split:
    """Draw ``n_labels`` target items per class, the pairs and the source. The rest is the test."""
    for name, count in {"n_labels": n_labels, "n_source": n_source, "n_pairs": n_pairs}.items():
        check_count(name, count)
    ours, theirs = _items(views[target]), _items(views[sources[0]])
    rng = np.random.default_rng([seed, run])
    order = rng.permutation(len(ours))
    classes = pd.Series(views[target].y[order], ours[order])
    labelled = classes.groupby(classes).head(n_labels).index
    rest = classes.index.drop(labelled)
    pairs = rest[rest.isin(theirs)][:n_pairs]
    rest = rest.drop(pairs)
    # Items that the target lacks come first, since they could not be tested anyway.
    taught = theirs.difference(ours).append(rest[rest.isin(theirs)])[:n_source]
    if not len(test := rest[~rest.isin(taught)]):
        raise ValueError(f"n_labels, n_source and n_pairs leave no item of {target} to test on.")
    found = {
        name: Source(_rows(data, taught), _rows(data, pairs)[0], _rows(data, test))
        for name in sources
        for data in [views[name]]
    }
    labelled, pairs, test = (_rows(views[target], items) for items in (labelled, pairs, test))
    return Split({"dataset": target, "run": run}, labelled, pairs, test, found, seed + run)


def _with_pairs(one: Split, estimator: Any, labels: np.ndarray) -> Any:
    X, y = one.labelled
    model = seeded_clone(estimator, one.seed)
    return fit_with_gaps(model, np.vstack([X, one.pairs[0]]), np.r_[y, labels])


def distil(one: Split, estimator: Any, sources: Sequence[Source], **options: Any) -> Any:
    model = DistillationClassifier(estimator, random_state=one.seed, **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Source \d+ is not used")
        return model.fit(
            *one.labelled,
            sources=[source.labelled for source in sources],
            pairs=[(one.pairs[0], source.view) for source in sources],
        )


def _shuffled(source: Source, share: float, seed: Any) -> Source:
    rng, view = np.random.default_rng(seed), source.view.copy()
    rows = rng.permutation(len(view))[: round(share * len(view))]
    view[rows] = view[rng.permutation(rows)]
    return source._replace(view=view)


def trial(one: Split, estimator: Any, controls: Sequence[str] = (SHUFFLED,)) -> list[Record]:
    """Score distillation from each source, its controls, and the models that use no source."""
    alone = distil(one, estimator, [])
    baselines = {
        ALONE: alone,
        SELF: _with_pairs(one, estimator, alone.predict(one.pairs[0])),
        CEILING: _with_pairs(one, estimator, one.pairs[1]),
    }
    scored = [one.score(model, method, "") for method, model in baselines.items()]
    records, shares = [], {OURS: 0, SHUFFLED: 1, HALF_SHUFFLED: 0.5, UNGUARDED: 1}
    for name, source in one.sources.items():
        records += [record | {"source": name} for record in scored]
        for method in (OURS, *controls):
            options = {"significance": 1} if method == UNGUARDED else {}
            seed = [one.seed, *f"{one.place['dataset']} {name}".encode()]
            model = distil(one, estimator, [_shuffled(source, shares[method], seed)], **options)
            used, trust = 100.0 * model.used_sources_[0], model.trust_[0]
            records.append(one.score(model, method, name, used=used, trust=trust))
    if len(one.sources) > 1:
        records.append(one.score(distil(one, estimator, list(one.sources.values())), ALL, "all"))
    return records


def _other_sources(one: Split) -> dict[str, list[Source]]:
    """Chapter 6's controls, and a source that gives the class away."""
    (source,) = one.sources.values()
    (X, y), rng = source.labelled, np.random.default_rng(one.seed)

    def remade(make: Callable[[np.ndarray], np.ndarray]) -> list[Source]:
        return [source._replace(labelled=(make(y), y), view=make(one.pairs[1]))]

    def noise(labels: np.ndarray) -> np.ndarray:
        return rng.normal(X.mean(axis=0), X.std(axis=0), (len(labels), X.shape[1]))

    tested = source.test_items[0][: len(y)], source.test_items[1][: len(y)]
    return {
        "No source": [],
        "The source": [source],
        "Noise": remade(noise),
        "Test items": [source._replace(labelled=tested)],
        "Perfect": remade(np.eye(y.max() + 1).__getitem__),
    }


def bunching_controls(one: Split, estimator: Any) -> list[Record]:
    """Change the source and nothing else, for each rule of Bunching.HDA and for distillation."""
    records, settings = [], published_settings("one-vs-all", True, "0/1")
    for name, sources in _other_sources(one).items():
        model = BunchingClassifier(**settings, random_state=one.seed)
        model.fit(*one.labelled, [source.labelled for source in sources])
        records += [one.score(model.with_rule(rule), key, name) for key, rule in RULES.items()]
        records.append(one.score(distil(one, estimator, sources), OURS, name))
    return records


def at(one: Split, setting: Any) -> Split:
    return replace(one, place=one.place | {"setting": str(setting)})


def gain(table: str, runs: pd.DataFrame, by: str, first: str, second: str, **place: str) -> Any:
    """The mean of ``first`` less ``second`` in the column ``by``, with its 95% interval.

    Each draw gives one mean. The interval is corrected for the items that the draws share.
    """
    means = runs.pivot_table("value", "run", by)
    place = {"method": first, "setting": f"versus={second}", **place}
    records = interval_records(place, means[first], means[second], runs["test_to_train"].mean())
    return as_results(table, records, source="thesislib")
