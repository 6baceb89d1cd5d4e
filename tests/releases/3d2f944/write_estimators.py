"""Wrote ``estimators.pickle.xz``, with the release 3d2f944 on the import path.

The archive is a dict of NumPy arrays, bytes and built-in types, so it opens under any thesislib.
"""

import copy
import lzma
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import thesislib as lib
from thesislib import adaptation, codes, decoders, learners
from thesislib.datasets import load_uci
from thesislib.evaluation import get_protocol
from thesislib.learners import RidgeLogistic

METHODS = (
    *("predict", "predict_proba", "decision_function", "transform", "predict_p"),
    *("log_odds", "words"),
)
VEHICLE = load_uci("vehicle")
X, Y = VEHICLE.X[:60, :5], VEHICLE.y[:60]
SOURCE = VEHICLE.X[100:160, 5:9], VEHICLE.y[100:160]
CODE = codes.ExhaustiveCode().matrix(4)
RNG = np.random.default_rng(0)


def concrete(module, bases):
    names = [name for name in module.__all__ if name[0].isupper() and name not in bases]
    return [getattr(module, name)() for name in names]


def all_decoders():
    yield from concrete(decoders, ("Decoder", "WeightedDecoder"))
    yield decoders.CondensedDecoder(8, n_columns=3)
    yield decoders.CondensedDecoder(8, soft=False)
    yield decoders.SoftInstanceDecoder(3, max_words=20, n_components=2)
    yield decoders.GraphDecoder("single")


def multiclass_models():
    yield lib.ECOCClassifier()
    yield lib.ECOCClassifier(class_weight="balanced", cost=1 + np.tri(4) - 2 * np.eye(4))
    # A search over a default part puts that part into the pickle.
    yield lib.ECOCClassifier().set_params(estimator__ridge=0.1, code__random_state=1)
    yield lib.ECOCClassifier(GaussianNB(), decoder="loss")
    yield lib.ECOCClassifier(lib.StumpAdaBoost(), code="one-vs-all", decoder="hamming")
    yield lib.ECOCClassifier(lib.KernelLeastSquares(), code="one-vs-one")
    for decoder in all_decoders():
        yield lib.ECOCClassifier(code="exhaustive", decoder=decoder)
    for code in concrete(codes, ("Code",)):
        yield lib.ECOCClassifier(code=code, decoder="loss", random_state=0)
    yield lib.KernelECOCClassifier()
    yield lib.KernelECOCClassifier(metric="diagonal", class_weight="balanced")
    yield lib.KernelECOCClassifier(parts=["linear"], cost=1 + np.tri(4) - 2 * np.eye(4))
    yield lib.OnlineECOCClassifier(20)
    yield lib.ECOCOneClassifier(random_state=0)
    yield lib.WOLCClassifier(RidgeLogistic(), random_state=0)
    yield lib.WOLCClassifier(max_rounds=2, random_state=0)
    for method in ("split", "cross", "transductive"):
        options = {"method": method, "random_state": 0} | ({} if method == "split" else {"cv": 3})
        yield lib.ConformalKNNClassifier(**options)
        for aggregate in ("auto", "mean", "poisson", "vovk"):
            yield lib.ConformalECOCClassifier(aggregate=aggregate, **options)
    yield lib.ConformalECOCClassifier(aggregate="learnt", smoothing=True, random_state=0)
    yield lib.ConformalWrapper(random_state=0)
    yield lib.ConformalWrapper(SVC(), smoothing=True, random_state=0)
    yield lib.ConformalWrapper(
        GaussianNB(), method="cross", cv=3, class_conditional=True, random_state=0
    )
    yield adaptation.msvm_rfe(2)
    for name in ("SVM.T", "Bunching.T"):
        yield adaptation.target_only(name)


def on_numbers():
    for model in multiclass_models():
        yield model.fit(X, Y)
    binary = [RidgeLogistic(), lib.StumpAdaBoost(), lib.KernelLeastSquares()]
    binary.append(lib.KernelLeastSquares(kernel="manhattan", metric="z-scores"))
    binary.append(learners.ClusteredLayer(RidgeLogistic(), random_state=0))
    for model in binary:
        yield model.fit(X, Y == 1)
    for rule in ("prototype", "nearest", "target-biased", GaussianNB()):
        yield lib.BunchingClassifier(rule=rule, n_rounds=3).fit(X, Y, [SOURCE])
    for model in (lib.HFAClassifier(), lib.HFAClassifier(kernel="rbf"), lib.SHFRClassifier()):
        yield model.fit(X, Y, [SOURCE])


def distilled():
    source = VEHICLE.X[100:300, 2:14], VEHICLE.y[100:300]
    pairs = VEHICLE.X[300:420, :5], VEHICLE.X[300:420, 2:14]
    for estimator in (None, GaussianNB()):
        model = lib.DistillationClassifier(estimator, random_state=0)
        model.fit(X, Y, sources=[source], pairs=[pairs])
        assert model.used_sources_.all()
        yield model


def protocol_methods():
    for number in ("3", "4", "5", "9", "cv"):
        changes = {"inner_folds": 3} if number in "45" else {}
        for name, method in get_protocol(number, **changes).methods.items():
            if "random_state" in method.get_params():
                method.set_params(random_state=0)
            yield f"protocol {number}: {name}", method.fit(X, Y)


def mixed_frame(rows):
    """Numbers with missing values, and a column of text."""
    frame = pd.DataFrame(VEHICLE.X[rows, :3], columns=["a", "b", "c"])
    frame.loc[::7, "b"] = np.nan
    frame["size"] = np.where(VEHICLE.X[rows, 3] > 165, "large", "small")
    return frame


def word_counts(y):
    rates = 0.04 + 0.1 * (np.arange(300) % 12 == y[:, None])
    return RNG.poisson(rates).astype(float)


def title(model):
    return " ".join(repr(model).split())


def cases(queries):
    """Yield a name, a fitted object, and the kind of table that it takes."""
    for model in (*on_numbers(), *distilled()):
        yield title(model), model, "numbers"
    for name, model in protocol_methods():
        yield name, model, "numbers"
    yield "one of estimators_", lib.ECOCClassifier().fit(X, Y).estimators_[0], "numbers"
    grouped = lib.ConformalWrapper(GaussianNB(), method="cross", cv=3, random_state=0)
    yield "sets for groups", grouped.fit(X, Y, groups=np.arange(60) // 5), "numbers"
    for learner in (RidgeLogistic(), lib.StumpAdaBoost(), lib.KernelLeastSquares(), GaussianNB()):
        yield f"columns of {title(learner)}", learners.fit_columns(learner, X, Y, CODE), "numbers"

    columns = learners.fit_columns(RidgeLogistic(), X, Y, CODE)
    queries["words"] = columns.words(queries["numbers"])
    for decoder in all_decoders():
        yield title(decoder), decoder.fit(columns.words(X), Y, CODE, X=X), "words"

    names = np.array(["bus", "opel", "saab", "van"])[Y]
    for model in (lib.KernelECOCClassifier(), lib.ECOCClassifier(lib.KernelLeastSquares())):
        yield f"{title(model)} on text", model.fit(mixed_frame(slice(60)), names), "frame"
    counts = sparse.csr_array(word_counts(Y[:24]))
    for model in (lib.KernelECOCClassifier(), lib.ECOCClassifier()):
        yield f"{title(model)} on counts", model.fit(counts, Y[:24]), "sparse"

    # Past 2,500 rows, a kernel model is split into cells, and is in single precision.
    points = RNG.uniform(-1, 1, (2600, 2))
    rings = np.digitize(np.hypot(*points.T), [0.75])
    queries["plane"] = RNG.uniform(-1, 1, (12, 2))
    model = lib.KernelECOCClassifier(parts=["matern"]).fit(points, rings)
    yield f"{title(model)} in cells", model, "plane"


def as_table(kind, stored):
    forms = {"frame": pd.DataFrame, "sparse": sparse.csr_array}
    return forms.get(kind, np.asarray)(stored)


def online_streams(queries):
    """A pickle, the calls that followed it, and the probabilities after each call."""
    later = VEHICLE.X[200:240, :5], VEHICLE.y[200:240]
    for options in ({}, {"max_columns": 2}, {"decay": 0.9}):
        model = lib.OnlineECOCClassifier(20, **options).partial_fit(X[Y < 3], Y[Y < 3])
        model.predict(queries)
        content, name = pickle.dumps(model), title(model)
        other = lib.OnlineECOCClassifier(20, feature_map=model.feature_map_, **options)
        other.fit(VEHICLE.X[300:330, :5], VEHICLE.y[300:330])
        calls = [("partial_fit", later)]
        if "decay" not in options:
            calls.append(("forget", (X[Y < 2][:9], Y[Y < 2][:9])))
        calls += [("remove_class", (1,)), ("merge", (pickle.dumps(other),))]
        steps = []
        for method, arguments in calls:
            given = [copy.deepcopy(other)] if method == "merge" else arguments
            getattr(model, method)(*given)
            steps.append((method, arguments, model.classes_, model.predict_proba(queries)))
        yield name, (content, steps)


def main(path):
    queries = {
        "numbers": VEHICLE.X[60:72, :5],
        "frame": mixed_frame(slice(60, 72)).to_dict("list"),
        "sparse": word_counts(np.arange(12) % 4),
    }
    models = {}
    for name, model, kind in cases(queries):
        table = as_table(kind, queries[kind])
        methods = [method for method in METHODS if hasattr(model, method)]
        outputs = {method: np.asarray(getattr(model, method)(table)) for method in methods}
        assert outputs and name not in models, name
        models[name] = pickle.dumps(model), kind, outputs
    stored = {
        "scikit-learn": sklearn.__version__,
        "queries": queries,
        "models": models,
        "streams": dict(online_streams(queries["numbers"])),
    }
    with lzma.open(path, "xb") as file:
        pickle.dump(stored, file)


if __name__ == "__main__":
    main(Path(__file__).with_name("estimators.pickle.xz"))
