"""What chapter 7 needs beyond protocol "7": a leak to measure, and another reading.

A *reading* is a way to settle what the thesis leaves open: "main" is the method as described.
``transfer`` defines the other terms.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from thesislib._internal.typing import Classifier
from thesislib.datasets import Dataset, load_tcga
from thesislib.evaluation.adaptation import Tumours
from thesislib.evaluation.data import LabelledRows
from thesislib.evaluation.selection import run_selections
from thesislib.evaluation.tasks import run_tasks

# The control that lets the test rows help to choose the genes, as the thesis does.
ALL_ROWS = "genes chosen on all rows"
# The reading that appendix B chooses for proteins as the target. _protein_qualifier() in claims.py
# puts it into words, and must change with it.
PROBABLE = {"fit_intercept": True, "n_rounds": 1}


def genes_chosen_on_all_rows(protocol: Tumours) -> Dataset:
    gene = load_tcga("gene", all_arrays=protocol.all_arrays)
    # The protocol has this very task where the genes are the source, so it may be done already.
    task = partial(protocol.selector, gene.X, gene.y, slice(None))
    (selection,) = run_selections([task], run_tasks)
    return replace(gene, X=selection.transform(gene.X))


def hits(model: Classifier, train: LabelledRows, test: LabelledRows) -> np.ndarray:
    """Observe which test rows are classified rightly."""
    return model.predict(test.X) == test.y
