"""Chapter 10: what ``thesislib compare`` finds on a bundled table.

The chapter also takes ``logistic_regression`` from here. That function builds scikit-learn's
``LogisticRegression`` with the arguments that the installed version accepts.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from thesislib.datasets import read_table
from thesislib.datasets.uci import uci_path
from thesislib.learners.multinomial import logistic_regression as logistic_regression
from thesislib.report.comparison import compare


class Report(NamedTuple):
    """What a comparison found.

    ``recommended`` names the model that it recommends, and ``score`` is that model's cross-validated
    score in the report's metric. ``scope`` says in words which new rows should score the same, such
    as those of a new speaker. ``tables`` are the command's CSV files, by name.
    """

    recommended: str
    score: float
    scope: str
    tables: dict[str, pd.DataFrame]


def report_on_vowel(n_classes: int, *, seed: int, independent: bool = False) -> Report:
    """Do the command's comparison, without fitting the final model or keeping any file.

    It takes the rows of Vowel's first ``n_classes``. ``independent`` is the command's
    ``--independent``, which says that the rows are unrelated.
    """
    vowels = pd.read_csv(uci_path("vowel"), dtype=str)
    classes = vowels["class"].unique()[:n_classes]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "vowel.csv"
        vowels[vowels["class"].isin(classes)].to_csv(path, index=False)
        table = read_table(path, "class")
    comparison = compare(table, seed=seed, independent=independent)
    return Report(
        recommended=comparison.recommended,
        score=comparison.score.value,
        scope=comparison.validation.folds.scope,
        tables=comparison.tables,
    )
