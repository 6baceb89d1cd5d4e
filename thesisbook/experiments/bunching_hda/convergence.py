"""Section 6.5.1: how fast Bunching.HDA's training settles.

A *cut* divides the rows and features of the data set Segment at random into two *domains*, a target
and a source. ``transfer`` defines those terms. Training goes in *rounds*: ten gradient *steps* on each
domain's map, and then one move of the code words. Every loss is divided by the code's number of
columns, so that codes can be compared.
"""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesisbook.experiments import transfer
from thesisbook.experiments.labelled import LabelledSet
from thesisbook.results import as_results
from thesislib import BunchingClassifier
from thesislib.datasets import load_uci
from thesislib.evaluation.tasks import run_tasks

# The library's codes, by the thesis's names for them.
CODES = {"mECOC": "minimal", "eECOC": "exhaustive"}
# The size of the target. The source has the other rows and features.
_N_TARGET_ROWS = 500
_N_TARGET_FEATURES = 10  # of 19
# The claims ask how much of the fall of the loss comes this early. The names of their checks, in
# claims.py, repeat these two numbers in words.
_N_EARLY_ROUNDS = 10  # of 50
_N_EARLY_STEPS = 5  # of 10
EARLY_ROUNDS = f"percent of the fall in {_N_EARLY_ROUNDS} rounds"
EARLY_STEPS = f"percent of the first round's fall in {_N_EARLY_STEPS} steps"


class Convergence(NamedTuple):
    """The ``results`` of all cuts, and the curves of the first.

    ``objectives`` has a row per round, and a column per code and α. ``step_losses`` has a row per
    code, α, domain and round, and a column per step. Both begin with the value before any change.
    """

    results: pd.DataFrame
    objectives: pd.DataFrame
    step_losses: pd.DataFrame


class _History(NamedTuple):
    objective: np.ndarray
    target_losses: np.ndarray
    source_losses: np.ndarray


def _cut_segment(seed: int, cut: int) -> tuple[LabelledSet, LabelledSet]:
    """Return the target and the source."""
    data = load_uci("segment")
    n_samples, n_features = data.X.shape
    rng = np.random.default_rng([seed, cut])
    target_features, source_features = np.split(rng.permutation(n_features), [_N_TARGET_FEATURES])
    target_rows, source_rows = np.split(rng.permutation(n_samples), [_N_TARGET_ROWS])
    target = LabelledSet(data.X[np.ix_(target_rows, target_features)], data.y[target_rows])
    source = LabelledSet(data.X[np.ix_(source_rows, source_features)], data.y[source_rows])
    return target, source


def _train(target: LabelledSet, source: LabelledSet, code: str, alpha: float) -> _History:
    parameters = transfer.published_settings(code, standardize=True, reference="0/1")
    model = BunchingClassifier(alpha=alpha).set_params(**parameters)
    model.fit(*target, sources=[source])
    n_columns = model.code_matrix_.shape[1]
    target_losses, source_losses = model.loss_history_ / n_columns
    return _History(model.objective_history_ / n_columns, target_losses, source_losses)


def _percent_of_fall(losses: np.ndarray, position: int) -> float:
    """Return the percentage of the whole fall of the ``losses`` that has come by ``position``."""
    return 100 * (losses[0] - losses[position]) / (losses[0] - losses[-1])


def run_convergence(alphas: list[float], *, n_cuts: int, seed: int) -> Convergence:
    """Train under each cut, code and α."""
    domains = [_cut_segment(seed, cut) for cut in range(n_cuts)]
    cases = list(product(range(n_cuts), CODES, alphas))
    tasks = [partial(_train, *domains[cut], CODES[code], alpha) for cut, code, alpha in cases]
    histories = run_tasks("Convergence", tasks)

    records = []
    objectives = {}
    step_losses = {}
    for (cut, code, alpha), history in zip(cases, histories, strict=True):
        dataset = f"segment, cut {cut + 1}" if cut else "segment"
        key = {"dataset": dataset, "setting": f"alpha={alpha:g}", "method": code}
        values = {
            "main": history.objective[-1],
            EARLY_ROUNDS: _percent_of_fall(history.objective, _N_EARLY_ROUNDS),
            EARLY_STEPS: _percent_of_fall(history.target_losses[0], _N_EARLY_STEPS),
        }
        records += [key | {"variant": name, "value": value} for name, value in values.items()]
        if cut == 0:
            objectives[code, alpha] = history.objective
            step_losses[code, alpha, "target"] = pd.DataFrame(history.target_losses)
            step_losses[code, alpha, "source"] = pd.DataFrame(history.source_losses)
    return Convergence(
        results=as_results("figure 6.4", records),
        objectives=pd.DataFrame(objectives),
        step_losses=pd.concat(step_losses).sort_index(),
    )
