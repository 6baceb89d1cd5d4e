"""Every method on every fold of every data set."""

import json
import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.validation import has_fit_parameter

from thesislib.evaluation.chapters import get_protocol
from thesislib.evaluation.data import Problem
from thesislib.evaluation.fingerprint import Fingerprints
from thesislib.evaluation.metrics import Scorer, gives_p_values, named_metrics
from thesislib.evaluation.protocol import Fold, Protocol
from thesislib.evaluation.provenance import software
from thesislib.evaluation.result import OBSERVATIONS, SCORES, Result
from thesislib.evaluation.tasks import run_tasks
from thesislib.evaluation.trial import Outcome, run_trial
from thesislib.learners.owner import BaseLearnerOwner
from thesislib.multiclass import KernelECOCClassifier


class _Trial(NamedTuple):
    dataset: str
    method: str
    fold: Fold


def _estimator(name: Any, method: Any, protocol: Protocol) -> Any:
    if not isinstance(name, str) or not name:
        raise TypeError(f"A method's name must be a string that is not empty; got {name!r}.")
    if isinstance(method, type):
        raise TypeError(f"The method {name!r} is a class. Pass an object: {method.__name__}().")
    if hasattr(method, "fit") and has_fit_parameter(method, "code"):
        return protocol.with_decoder(method)
    usable = hasattr(method, "fit") and hasattr(method, "get_params")
    if not usable or (isinstance(method, BaseEstimator) and is_regressor(method)):
        raise TypeError(
            f"The method {name!r} must be a scikit-learn classifier or a decoder; got {method!r}."
        )
    return method


def _learner_kind(name: str, estimator: Any) -> Any:
    """Methods with one kind of learner might share columns, so they run in the same process."""
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, BaseLearnerOwner) and "estimator" in part.get_params(deep=False):
            return type(part.default_learner() if part.estimator is None else part.estimator)
    return type(estimator) if isinstance(estimator, KernelECOCClassifier) else name


def _provenance(
    protocol: Protocol,
    estimators: Mapping[str, Any],
    problems: Mapping[str, Problem],
    scorer: Scorer,
) -> dict[str, Any]:
    def describe(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        return getattr(value, "__name__", None) or " ".join(repr(value).split())

    fingerprint = Fingerprints().of
    record = {
        "protocol": protocol.parameters()
        | {"datasets": list(problems), "metric": list(scorer.metrics)},
        "seeds": [
            [protocol.seeds(repeat, fold)["random_state"] for fold in range(protocol.folds)]
            for repeat in range(protocol.repeats)
        ],
        "methods": {
            name: {"estimator": estimator, "fingerprint": fingerprint(estimator)}
            for name, estimator in estimators.items()
        },
        "datasets": {
            name: dict(zip(("n_samples", "n_features", "n_classes"), data.size, strict=True))
            | {"grouped": data.groups is not None, "fingerprint": fingerprint(data)}
            for name, data in problems.items()
        },
        **software(),
    }
    return json.loads(json.dumps(record, default=describe))


def _repeat_warnings(finished: list[tuple[_Trial, Outcome]]) -> None:
    """Give each distinct warning once, whether it came from a worker or from the cache."""
    first: dict[tuple[str, type[Warning]], str] = {}
    for trial, outcome in finished:
        for warning in outcome.warned:
            first.setdefault(warning, f"{trial.method} on {trial.dataset}")
    for (message, category), place in first.items():
        warnings.warn(f"{message} (First seen with {place}.)", category, stacklevel=3)


def _result(
    finished: list[tuple[_Trial, Outcome]], provenance: dict[str, Any], pooled: bool
) -> Result:
    scores, observations, test_sizes = [], [], []
    for (name, method, fold), outcome in finished:
        place = method, fold.repeat, fold.number
        scores += [(name, setting, *place, *score) for setting, *score in outcome.scores]
        test_sizes += [len(fold.test)] * len(outcome.scores)
        for setting, seen in outcome.observed.items():
            observations.append((name, setting, *place, seen))
    return Result(
        pd.DataFrame(scores, columns=SCORES),
        provenance,
        pd.DataFrame(observations, columns=OBSERVATIONS),
        test_sizes if pooled else None,
    )


def evaluate(
    methods: Mapping[str, Any],
    datasets: Any = None,
    *,
    protocol: Protocol | str = "cv",
    groups: Any = None,
    metric: Any = None,
    observe: Callable[..., Any] | None = None,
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
    groups : True, str, array, or a dict of those by data set, optional
        Rows of one group stay in one fold. True takes each ``Dataset``'s own groups, and a string
        names a column, which is then no feature. They reach a ``fit`` that takes ``groups``,
        and a search whose ``cv`` needs them.
    metric : str, function, or a list or dict of them, optional
        "accuracy" and "balanced_accuracy", in percent; "log_loss", for the methods that give
        probabilities; "error", "empty", "single", "multiple" and "size", of prediction sets; the
        name of any other scikit-learn scorer; or a function ``(model, X, y)`` that returns a number
        or a dict of numbers. The default is the protocol's.
    observe : function, optional
        Called as ``observe(model, (X_train, y_train), (X_test, y_test))`` after each fit. What it
        returns must pickle, and is kept in ``Result.observations``.
    n_jobs : int, optional
        Worker processes: -1 for one per core. The default is ``THESISLIB_JOBS``, or else 1.
    cache : path, optional
        A folder that keeps each method's scores on each fold, until its code, parameters or data
        change. The default is ``THESISLIB_CACHE``, or else no cache.
    scheduler : str, optional
        The address of a Dask scheduler. The default is ``THESISLIB_SCHEDULER``.
    progress : bool or str, default=True
        Whether a run of over two seconds shows a bar. A string is its label.

    Returns
    -------
    result : Result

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
    protocol = protocol if isinstance(protocol, Protocol) else get_protocol(protocol)
    metrics = named_metrics(protocol.metric if metric is None else metric)
    scorer = Scorer(metrics, protocol.significance)
    estimators = {name: _estimator(name, method, protocol) for name, method in methods.items()}
    settings = {name: protocol.settings(estimator) for name, estimator in estimators.items()}
    for name, variants in settings.items():
        if scorer.needs_p_values and not all(map(gives_p_values, variants.values())):
            raise TypeError(f"Prediction sets need predict_p, which the method {name!r} lacks.")
    problems = protocol.load(protocol.datasets if datasets is None else datasets, groups)
    provenance = _provenance(protocol, estimators, problems, scorer)

    repeats = {name: protocol.repeats_of(estimator) for name, estimator in estimators.items()}
    # The largest data set goes first, so that no worker is left alone with it at the end.
    trials = [
        _Trial(dataset, method, fold)
        for dataset in sorted(problems, key=lambda name: -np.prod(problems[name].size))
        for fold in protocol.split(problems[dataset])
        for method in estimators
        if fold.repeat < repeats[method]
    ]
    kinds = {name: _learner_kind(name, estimator) for name, estimator in estimators.items()}
    common = scorer, observe, get_config()
    tasks = [
        partial(run_trial, f"{method} on {name}", settings[method], problems[name], fold, *common)
        for name, method, fold in trials
    ]
    # Repeats that are not shuffled have the same rows, and so many of the same fits.
    together = [
        (name, fold.repeat * protocol.shuffle, fold.number, kinds[method])
        for name, method, fold in trials
    ]
    label = f"Methods: {len(methods)}, data sets: {len(problems)}"
    outcomes = run_tasks(
        progress if isinstance(progress, str) else label,
        tasks,
        together=together,
        n_jobs=n_jobs,
        cache=cache,
        scheduler=scheduler,
        progress=bool(progress),
    )
    order = list(problems)
    finished = sorted(
        zip(trials, outcomes, strict=True), key=lambda pair: order.index(pair[0].dataset)
    )
    _repeat_warnings(finished)
    return _result(finished, provenance, protocol.pools_folds)
