"""Chapter 10: what ``thesislib compare`` finds on a bundled table.

The chapter also takes ``logistic_regression`` from here. That function builds scikit-learn's
``LogisticRegression`` with the arguments that the installed version accepts.
"""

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


def report(name: str, *, target: str, seed: int, independent: bool = False) -> Report:
    """Do the command's comparison, without fitting the final model or writing any file.

    ``name`` is that of a bundled table, and ``target`` that of its column of labels. ``independent``
    is the command's ``--independent``, which says that the rows are unrelated.
    """
    table = read_table(uci_path(name), target)
    comparison = compare(table, seed=seed, independent=independent)
    return Report(
        recommended=comparison.recommended,
        score=comparison.score.value,
        scope=comparison.validation.folds.scope,
        tables=comparison.tables,
    )
