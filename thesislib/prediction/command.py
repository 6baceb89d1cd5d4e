"""``thesislib predict``: from a saved model and a file to a file of predictions.

The *promise* is the scores that the report measured on held-out rows, which the saved model keeps.
*Outcomes* are defined in :mod:`.metrics`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from thesislib._internal.progress import progress_bar
from thesislib.prediction.metrics import METRICS, all_scores
from thesislib.prediction.output import check_output, write_predictions
from thesislib.prediction.saved import DEFAULT_SIGNIFICANCE, MODEL_FILE, Promise, load_model

_COVERAGE = "coverage of the sets"
_SET_SIZE = "labels per set"


def _format_scores(scores: dict[str, float]) -> dict[str, str]:
    """The scores as text, by their titles."""
    texts = {metric.title: metric.text(scores[name]) for name, metric in METRICS.items()}
    texts[_COVERAGE] = f"{scores['coverage']:.1f}%"
    texts[_SET_SIZE] = f"{scores['set_size']:.2f}"
    return texts


def _format_promise(promise: Promise, significance: float) -> dict[str, str]:
    texts = _format_scores(promise.scores)
    metric = METRICS[promise.metric]
    texts[metric.title] += f" ({metric.interval_text(promise.low, promise.high)})"
    # The report measured the sets at the default significance. At another, only the aim is known.
    if significance != DEFAULT_SIGNIFICANCE:
        texts[_COVERAGE] = f"{100 * (1 - significance):.1f}%"
        del texts[_SET_SIZE]
    return texts


def _score_lines(outcomes: pd.DataFrame, promise: Promise | None, significance: float) -> list[str]:
    """The scores of the labelled rows, beside those of the report."""

    def line(title: str, measured: str, promised: str) -> str:
        return f"{title:28}{measured:>8}   {promised}".rstrip()

    promised = _format_promise(promise, significance) if promise else {}
    lines = [line(f"On {len(outcomes):,} labelled rows", "found", "promised" if promise else "")]
    for title, measured in _format_scores(all_scores(outcomes)).items():
        lines.append(line(f"  {title}", measured, promised.get(title, "")))
    return lines


def predict(
    model: Path, file: Path, output: Path, significance: float, encoding: str | None
) -> str:
    """Write the predictions for ``file`` to ``output``, and return the closing message."""
    model = model.expanduser()
    file = file.expanduser()
    output = output.expanduser()
    saved = load_model(model)
    inputs = [model, model / MODEL_FILE, file]
    check_output(output, inputs, saved.reading.identifiers)

    notes: list[str] = []
    outcomes: list[pd.DataFrame] = []
    n_predicted = 0

    def tables() -> Iterator[pd.DataFrame]:
        nonlocal n_predicted
        with progress_bar("Predicting", unit="row") as bar:
            for chunk in saved.chunks(file, significance, notes, encoding=encoding):
                yield chunk.table
                outcomes.append(chunk.outcomes)
                n_predicted += chunk.table["prediction"].count()
                bar.update(len(chunk.table))

    write_predictions(tables(), output)
    print(*notes, sep="\n", file=sys.stderr)
    labelled = pd.concat(outcomes)
    lines = _score_lines(labelled, saved.promise, significance) if len(labelled) else []
    noun = "prediction" if n_predicted == 1 else "predictions"
    lines.append(f"Wrote {n_predicted:,} {noun} to {output}")
    return "\n".join(lines)
