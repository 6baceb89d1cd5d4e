"""The UCI tables that ship with the package. ``data/README.md`` credits their makers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from thesislib._internal.parameters import check_choice
from thesislib.datasets._location import DATA_FOLDER

# The values of each of Car's features, in rising order.
_CAR_LEVELS = {
    "buying": ["low", "med", "high", "vhigh"],
    "maint": ["low", "med", "high", "vhigh"],
    "doors": ["2", "3", "4", "5more"],
    "persons": ["2", "4", "more"],
    "lug_boot": ["small", "med", "big"],
    "safety": ["low", "med", "high"],
}
# Classes are otherwise sorted. A tied prediction goes to the first class, and Balance gives many
# ties, so its documented order is kept.
_CLASS_ORDERS = {"balance": ["L", "B", "R"]}


@dataclass(frozen=True)
class Dataset:
    """A numeric table with its labels, as the loaders of the book's data sets return it.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        The features, as floats.
    y : ndarray of shape (n_samples,)
        Each row's class, as a position in ``class_names``.
    class_names : tuple of str
        The name of each class.
    feature_names : tuple of str
        The name of each column of X.
    is_test : ndarray of shape (n_samples,) or None
        True for the makers' test rows, where they gave a split.
    groups : ndarray of shape (n_samples,) or None
        The speaker, item or patient behind each row, where that is known.
    """

    X: np.ndarray
    y: np.ndarray
    class_names: tuple[str, ...]
    feature_names: tuple[str, ...]
    is_test: np.ndarray | None = None
    groups: np.ndarray | None = None


def uci_names() -> list[str]:
    """List the names that :func:`load_uci` accepts.

    Examples
    --------
    >>> from thesislib.datasets import uci_names
    >>> uci_names()[:3]
    ['balance', 'car', 'dermatology']
    """
    return sorted(path.name.removesuffix(".csv.gz") for path in DATA_FOLDER.glob("uci/*.csv.gz"))


def uci_path(name: str) -> Path:
    """The bundled file: gzipped CSV, with the labels in the column "class"."""
    check_choice("data set", name, uci_names())
    return DATA_FOLDER / "uci" / f"{name}.csv.gz"


def load_uci(name: str) -> Dataset:
    """Load a table of the UCI Machine Learning Repository that ships with the package.

    Parameters
    ----------
    name : str
        One of :func:`uci_names`.

    Returns
    -------
    Dataset
        Its features are all numbers: Car's ordered categories become ranks, from 0. Vowel's
        speakers are in ``groups``, and any split that the makers gave is in ``is_test``.

    Examples
    --------
    >>> from thesislib.datasets import load_uci
    >>> load_uci("glass").X.shape
    (214, 9)
    """
    table = pd.read_csv(uci_path(name))
    labels = pd.Categorical(table.pop("class"), categories=_CLASS_ORDERS.get(name))
    is_test = (table.pop("split") == "test").to_numpy() if "split" in table else None
    groups = table.pop("speaker").to_numpy() if "speaker" in table else None
    if name == "car":
        for feature, levels in _CAR_LEVELS.items():
            table[feature] = table[feature].map(levels.index)
    return Dataset(
        X=np.array(table, dtype=float, order="C"),
        y=labels.codes.astype(np.intp),
        class_names=tuple(map(str, labels.categories)),
        feature_names=tuple(table.columns),
        is_test=is_test,
        groups=groups,
    )
