"""Pickle every public estimator, with its outputs. Run it with a release on the import path:

python write_estimators.py estimators.pickle.xz
"""

import lzma
import pickle
import sys
from pathlib import Path

import sklearn
from sklearn.naive_bayes import GaussianNB

import thesislib as lib
from thesislib import adaptation, codes, decoders, learners
from thesislib.datasets import load_uci

METHODS = ("predict", "predict_proba", "decision_function", "transform", "predict_p")


def concrete(module, bases):
    return [
        getattr(module, name)()
        for name in module.__all__
        if name[0].isupper() and name not in bases
    ]


def multiclass_models():
    yield lib.ECOCClassifier()
    yield lib.ECOCClassifier(GaussianNB(), decoder="loss")
    yield lib.ECOCClassifier(lib.StumpAdaBoost(), code="one-vs-all", decoder="hamming")
    for decoder in concrete(decoders, ("Decoder", "WeightedDecoder")):
        yield lib.ECOCClassifier(code="one-vs-all", decoder=decoder)
    for code in concrete(codes, ("Code",)):
        yield lib.ECOCClassifier(code=code, decoder="loss", random_state=0)
    yield lib.ECOCOneClassifier(random_state=0)
    yield lib.WOLCClassifier(lib.RidgeLogistic(), random_state=0)
    yield lib.WOLCClassifier(max_rounds=2, random_state=0)
    for method in ("split", "cross", "transductive"):
        yield lib.ConformalKNNClassifier(method=method, cv=3, random_state=0)
        for aggregate in ("mean", "poisson", "vovk"):
            yield lib.ConformalECOCClassifier(
                method=method, aggregate=aggregate, cv=3, random_state=0
            )
    yield adaptation.msvm_rfe(2)
    yield adaptation.target_only("SVM.T")


def fitted_models(X, y, source):
    for model in multiclass_models():
        yield model.fit(X, y)
    layer = learners.ClusteredLayer(lib.RidgeLogistic(), random_state=0)
    for model in (lib.RidgeLogistic(), lib.StumpAdaBoost(), layer):
        yield model.fit(X, y == 1)
    for rule in ("prototype", "nearest", GaussianNB()):
        yield lib.BunchingClassifier(rule=rule, n_rounds=3).fit(X, y, [source])
    for model in (lib.HFAClassifier(), lib.SHFRClassifier()):
        yield model.fit(X, y, [source])


def main(path):
    data = load_uci("vehicle")
    X, y, queries = data.X[:60, :5], data.y[:60], data.X[60:72, :5]
    cases = []
    for model in fitted_models(X, y, (data.X[100:160, 5:9], data.y[100:160])):
        outputs = {name: getattr(model, name)(queries) for name in METHODS if hasattr(model, name)}
        cases.append((" ".join(repr(model).split()), pickle.dumps(model), outputs))
    stored = {"scikit-learn": sklearn.__version__, "training": (X, y), "queries": queries}
    Path(path).write_bytes(lzma.compress(pickle.dumps(stored | {"cases": cases})))


if __name__ == "__main__":
    main(sys.argv[1])
