"""The Office and Wikipedia features of chapter 6, which are downloaded on first use."""

import numpy as np
from scipy.io import loadmat

from thesislib._parameters import check_choice
from thesislib.datasets.downloads import fetch
from thesislib.datasets.uci import Dataset


def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number + 1}" for number in range(count))


def load_office(domain: str) -> Dataset:
    """Load the SURF histograms of the "amazon" or "dslr" photographs (Saenko et al., 2010).

    ``is_test`` marks the rows that the one split of HFA's authors does not train on.
    """
    check_choice("domain", domain, ("amazon", "dslr"))
    files = fetch("office")
    content = loadmat(files["data_amazon.mat" if domain == "amazon" else "data_dslr_600.mat"])
    X, y = (
        np.array(content["features"], float, order="C"),
        content["labels"].ravel().astype(np.intp),
    )
    split = loadmat(files["rand_indices.mat"])
    trained = split["source_index" if domain == "amazon" else "target_training_index"]
    is_test = ~np.isin(np.arange(1, len(y) + 1), trained)
    return Dataset(X, y - 1, _numbered("object", y.max()), _numbered("word", X.shape[1]), is_test)


def load_wikipedia(domain: str) -> Dataset:
    """Load the "text" or "image" view of the Wikipedia articles (Rasiwasia et al., 2010).

    The two views have the same rows in the same order.
    """
    check_choice("domain", domain, ("text", "image"))
    files = fetch("wikipedia")
    content, letter = loadmat(files["raw_features.mat"]), domain[0].upper()
    X = np.ascontiguousarray(np.vstack([content[f"{letter}_tr"], content[f"{letter}_te"]]))
    train, test = (
        np.loadtxt(files[f"{part}set_txt_img_cat.list"], np.intp, usecols=2, ndmin=1) - 1
        for part in ("train", "test")
    )
    return Dataset(
        X,
        np.concatenate([train, test]),
        class_names=tuple(files["categories.list"].read_text(encoding="utf-8").split()),
        feature_names=_numbered("topic" if domain == "text" else "word", X.shape[1]),
        is_test=np.arange(len(X)) >= len(train),
        groups=np.arange(len(X)),
    )
