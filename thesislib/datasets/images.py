"""The Office and Wikipedia features of chapter 6, which are downloaded on first use."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from thesislib._internal.parameters import check_choice
from thesislib.datasets.downloads import fetch
from thesislib.datasets.uci import Dataset

# For each domain, the file of its features and the name of its training rows in the file of splits.
_OFFICE_DOMAINS = {
    "amazon": ("data_amazon.mat", "source_index"),
    "dslr": ("data_dslr_600.mat", "target_training_index"),
}


def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number + 1}" for number in range(count))


def load_office(domain: str) -> Dataset:
    """Load photographs of office objects, as histograms of SURF visual words.

    The two domains show the same 31 classes, but have different vocabularies, and so no feature in
    common. The features are those that the authors of heterogeneous feature augmentation (HFA)
    released.

    Parameters
    ----------
    domain : {"amazon", "dslr"}
        2,813 product photographs with 800 features, or 498 from a camera with 600.

    Returns
    -------
    Dataset
        ``is_test`` marks the rows that the one split of HFA's authors does not train on.

    Raises
    ------
    DataUnavailableError
        If the files are not on this machine, and cannot be downloaded.

    References
    ----------
    Saenko, Kulis, Fritz and Darrell (2010), "Adapting visual category models to new domains", ECCV.
    """
    check_choice("domain", domain, _OFFICE_DOMAINS)
    features_file, split_name = _OFFICE_DOMAINS[domain]
    files = fetch("office")
    content = loadmat(files[features_file])
    X = np.array(content["features"], dtype=float, order="C")
    # MATLAB counts classes and rows from 1.
    y = content["labels"].ravel().astype(np.intp) - 1
    training_rows = loadmat(files["rand_indices.mat"])[split_name] - 1
    return Dataset(
        X,
        y,
        class_names=_numbered("object", y.max() + 1),
        feature_names=_numbered("word", X.shape[1]),
        is_test=~np.isin(np.arange(len(y)), training_rows),
    )


def _read_article_classes(path: Path) -> np.ndarray:
    """Return each article's class, counted from 0.

    Each line of the file has the ids of a text and an image, and then a class that counts from 1.
    """
    return np.loadtxt(path, dtype=np.intp, usecols=2, ndmin=1) - 1


def load_wikipedia(domain: str) -> Dataset:
    """Load the texts or the images of 2,866 Wikipedia articles in ten categories.

    Parameters
    ----------
    domain : {"text", "image"}
        The text as 10 topics, or the image as a histogram of 128 visual words.

    Returns
    -------
    Dataset
        Both domains have the same rows in the same order, and ``groups`` numbers the articles.
        ``is_test`` is the makers' split.

    Raises
    ------
    DataUnavailableError
        If the files are not on this machine, and cannot be downloaded.

    References
    ----------
    Rasiwasia and others (2010), "A new approach to cross-modal multimedia retrieval", ACM Multimedia.
    """
    check_choice("domain", domain, ("text", "image"))
    files = fetch("wikipedia")
    content = loadmat(files["raw_features.mat"])
    prefix = "T" if domain == "text" else "I"
    X = np.vstack([content[f"{prefix}_tr"], content[f"{prefix}_te"]])
    y_train = _read_article_classes(files["trainset_txt_img_cat.list"])
    y_test = _read_article_classes(files["testset_txt_img_cat.list"])
    articles = np.arange(len(X))
    return Dataset(
        X=np.ascontiguousarray(X),
        y=np.concatenate([y_train, y_test]),
        class_names=tuple(files["categories.list"].read_text(encoding="utf-8").split()),
        feature_names=_numbered("topic" if domain == "text" else "word", X.shape[1]),
        is_test=articles >= len(y_train),
        groups=articles,
    )
