"""Every method on every fold of every data set.

A *column* is the binary classifier of one column of a code, which methods may share. A *setting* is a
value that the protocol varies, such as ``ridge=10``.
"""

import json
import os
import warnings
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.validation import has_fit_parameter

from thesislib._internal.typing import Classifier
from thesislib.decoders import Decoder
from thesislib.evaluation.chapters import get_protocol
from thesislib.evaluation.data import Datasets, Groups, PreparedData
from thesislib.evaluation.fingerprint import Fingerprints
from thesislib.evaluation.metrics import Metrics, MetricSet, gives_p_values, named_metrics
from thesislib.evaluation.protocol import Fold, Protocol
from thesislib.evaluation.provenance import software
from thesislib.evaluation.result import OBSERVATIONS, SCORES, Result
from thesislib.evaluation.tasks import run_tasks
from thesislib.evaluation.trial import Observer, TrialResult, parts_by_prefix, run_trial
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass import KernelECOCClassifier


class _Trial(NamedTuple):
    """One method on one fold of one data set."""

    dataset: str
    method: str
    fold: Fold


def _as_estimator(name: object, method: BaseEstimator, protocol: Protocol) -> Classifier:
    """Check one entry of ``methods``. A bare decoder gets the protocol's learner and code."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"A method's name must be a string that is not empty; got {name!r}.")
    if isinstance(method, type):
        raise TypeError(f"The method {name!r} is a class. Pass an object: {method.__name__}().")
    is_decoder = hasattr(method, "fit") and has_fit_parameter(method, "code")
    if is_decoder:
        return protocol.with_decoder(method)
    is_estimator = hasattr(method, "fit") and hasattr(method, "get_params")
    if not is_estimator or (isinstance(method, BaseEstimator) and is_regressor(method)):
        raise TypeError(
            f"The method {name!r} must be a scikit-learn classifier or a decoder; got {method!r}."
        )
    return method


def _sharing_key(name: str, estimator: Classifier) -> type | str:
    """Return a key that is equal for methods which might share their columns.

    That is the class of the base learner, or for Kernel ECOC its own class. A method with nothing to
    share gets its own name.
    """
    for part in parts_by_prefix(estimator).values():
        if isinstance(part, BaseLearnerOwner) and "estimator" in part.get_params(deep=False):
            learner = part.default_learner() if part.estimator is None else part.estimator
            return type(learner)
    return type(estimator) if isinstance(estimator, KernelECOCClassifier) else name


def _list_trials(
    protocol: Protocol, estimators: Mapping[str, Classifier], datasets: Mapping[str, PreparedData]
) -> list[_Trial]:
    """List every trial, in the order in which they should run.

    The largest data set goes first, so that no worker is left alone with it at the end.
    """
    repeats = {name: protocol.repeats_of(estimator) for name, estimator in estimators.items()}
    largest_first = sorted(datasets, key=lambda name: -np.prod(datasets[name].size))
    return [
        _Trial(dataset, method, fold)
        for dataset in largest_first
        for fold in protocol.split(datasets[dataset])
        for method in estimators
        if fold.repeat < repeats[method]
    ]


def _batch_keys(
    trials: list[_Trial], protocol: Protocol, estimators: Mapping[str, Classifier]
) -> list[Hashable]:
    """Give one key to the trials that may have fits in common, so that one process runs them."""
    sharing_keys = {name: _sharing_key(name, estimator) for name, estimator in estimators.items()}
    keys: list[Hashable] = []
    for dataset, method, fold in trials:
        # Repeats that are not shuffled have the same rows.
        repeat = fold.repeat if protocol.shuffle else 0
        keys.append((dataset, repeat, fold.number, sharing_keys[method]))
    return keys


def _for_json(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return getattr(value, "__name__", None) or " ".join(repr(value).split())


def _provenance(
    protocol: Protocol,
    estimators: Mapping[str, Classifier],
    datasets: Mapping[str, PreparedData],
    metrics: MetricSet,
) -> dict[str, Any]:
    fingerprints = Fingerprints()
    as_run = {"datasets": list(datasets), "metric": list(metrics.metrics)}
    record = {
        "protocol": protocol.parameters() | as_run,
        "seeds": [
            [protocol.seeds(repeat, fold)["random_state"] for fold in range(protocol.folds)]
            for repeat in range(protocol.repeats)
        ],
        "methods": {
            name: {"estimator": estimator, "fingerprint": fingerprints.of(estimator)}
            for name, estimator in estimators.items()
        },
        "datasets": {
            name: {
                **data.size._asdict(),
                "grouped": data.groups is not None,
                "fingerprint": fingerprints.of(data),
            }
            for name, data in datasets.items()
        },
        **software(),
    }
    return json.loads(json.dumps(record, default=_for_json))


def _reissue_warnings(finished: list[tuple[_Trial, TrialResult]]) -> None:
    """Give each distinct warning once, whether it came from a worker or from the cache."""
    first_trials: dict[tuple[str, type[Warning]], _Trial] = {}
    for trial, result in finished:
        for warning in result.warned:
            first_trials.setdefault(warning, trial)
    for (message, category), trial in first_trials.items():
        origin = f"First seen with {trial.method} on {trial.dataset}."
        warnings.warn(f"{message} ({origin})", category, stacklevel=3)


def _collect(
    finished: list[tuple[_Trial, TrialResult]], provenance: dict[str, Any], protocol: Protocol
) -> Result:
    scores = []
    observations = []
    test_sizes = []
    for (dataset, method, fold), result in finished:
        for setting, metric, value in result.scores:
            scores.append((dataset, setting, method, fold.repeat, fold.number, metric, value))
            test_sizes.append(len(fold.test))
        for setting, observed in result.observed.items():
            observations.append((dataset, setting, method, fold.repeat, fold.number, observed))
    return Result(
        pd.DataFrame(scores, columns=SCORES),
        provenance,
        pd.DataFrame(observations, columns=OBSERVATIONS),
        fold_weights=test_sizes if protocol.pools_folds else None,
    )


def evaluate(
    methods: Mapping[str, Classifier | Decoder],
    datasets: Datasets | None = None,
    *,
    protocol: Protocol | str = "cv",
    groups: Groups = None,
    metric: Metrics | None = None,
    observe: Observer | None = None,
    n_jobs: int | None = None,
    cache: str | os.PathLike | None = None,
    scheduler: str | None = None,
    progress: bool | str = True,
) -> Result:
    """Train and test each method on the same folds of each data set.

    Methods with the same base learner and code train their columns once per fold. The numbers are
    the same with one job, many jobs or a cluster.

    Parameters
    ----------
    methods : dict
        From names to scikit-learn classifiers, which are cloned. A bare decoder reads the
        protocol's own columns.
    datasets : list or dict, optional
        Each is a bundled name, a ``Dataset``, a ``LabelledTable`` or a tuple ``(X, y)``. A dict
        names them. The default is ``protocol.datasets``. A ``LabelledTable`` is encoded and
        imputed inside each fold.
    protocol : Protocol or its name, default="cv"
        The folds, seeds and settings. See :func:`get_protocol`.
    groups : True, str, array, or a dict of those by data set, optional
        Rows of one group stay in one fold. True takes each ``Dataset``'s own groups, and a string
        names a column, which is then no feature. They reach a ``fit`` that takes ``groups``,
        and a search whose ``cv`` needs them. Other tuning inside a method takes no notice of them.
    metric : str, function, or a list or dict of them, optional
        "accuracy" and "balanced_accuracy", in percent; "log_loss", for the methods that give
        probabilities; "error", "empty", "single", "multiple" and "size", of prediction sets; the
        name of any other scikit-learn scorer; or a function ``(model, X, y)`` that returns a number
        or a dict of numbers. The default is the protocol's. Lower is better for "log_loss" and for
        the metrics of sets other than "single". Higher is better for all others.
    observe : function, optional
        Called as ``observe(model, (X_train, y_train), (X_test, y_test))`` after each fit. What it
        returns must pickle, and is kept in ``Result.observations``.
    n_jobs : int, optional
        Worker processes: -1 for one per core. The default is ``THESISLIB_JOBS``, or else 1.
    cache : path, optional
        A folder that keeps each method's scores on each fold, until its code, parameters or data
        change. The default is ``THESISLIB_CACHE``, or else no cache. See the notes.
    scheduler : str, optional
        The address of a Dask scheduler. The default is ``THESISLIB_SCHEDULER``.
    progress : bool or str, default=True
        Whether a run of over two seconds shows a bar. A string is its label.

    Returns
    -------
    result : Result

    Notes
    -----
    The cache knows your code by its files: those of your imported modules, and the Python files
    beside them. An edit to any of them runs all your own methods again. Code with no such file is
    never cached: what a notebook or script defines, a lambda, or a module that was saved after
    Python started. The cache does not notice a change to a data file or an environment variable
    that your code reads, so pass such values as parameters.

    Your own modules travel to the workers with each task. A worker must import three kinds of code
    by itself, so on a cluster, install them there: a module that is imported inside a function, a
    function under ``functools.cache``, and code that cannot be pickled. Each task holds BLAS and
    OpenMP to one thread.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from thesislib.evaluation import evaluate, get_protocol
    >>> protocol = get_protocol("4")
    >>> methods = {"Unweighted": protocol.methods["Unweighted"], "Bayes": GaussianNB()}
    >>> evaluate(methods, ["iris", "thyroid"], protocol=protocol).table().shape
    (2, 2)
    """
    if not isinstance(methods, Mapping) or not methods:
        raise TypeError("methods must be a dict from names to classifiers, with at least one.")
    if not isinstance(protocol, Protocol):
        protocol = get_protocol(protocol)
    chosen_metrics = named_metrics(protocol.metric if metric is None else metric)
    metrics = MetricSet(chosen_metrics, protocol.significance)
    estimators = {name: _as_estimator(name, method, protocol) for name, method in methods.items()}
    settings = {name: protocol.settings(estimator) for name, estimator in estimators.items()}
    for name, variants in settings.items():
        if metrics.needs_p_values and not all(map(gives_p_values, variants.values())):
            raise TypeError(f"Prediction sets need predict_p, which the method {name!r} lacks.")
    prepared = protocol.load(protocol.datasets if datasets is None else datasets, groups)
    provenance = _provenance(protocol, estimators, prepared, metrics)

    trials = _list_trials(protocol, estimators, prepared)
    config = get_config()
    tasks = []
    for dataset, method, fold in trials:
        label = f"{method} on {dataset}"
        data = prepared[dataset]
        tasks.append(
            partial(run_trial, label, settings[method], data, fold, metrics, observe, config)
        )
    default_label = f"Methods: {len(methods)}, data sets: {len(prepared)}"
    results = run_tasks(
        progress if isinstance(progress, str) else default_label,
        tasks,
        together=_batch_keys(trials, protocol, estimators),
        n_jobs=n_jobs,
        cache=cache,
        scheduler=scheduler,
        progress=bool(progress),
    )

    # Back into the order in which the data sets were given.
    finished = [
        (trial, result)
        for dataset in prepared
        for trial, result in zip(trials, results, strict=True)
        if trial.dataset == dataset
    ]
    _reissue_warnings(finished)
    return _collect(finished, provenance, protocol)
