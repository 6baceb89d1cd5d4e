"""``thesislib predict``: from a saved model and a file to a file of predictions."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from thesislib._progress import quiet_at_first
from thesislib.prediction.metrics import METRICS, all_scores
from thesislib.prediction.output import check_output, write_predictions
from thesislib.prediction.saved import DEFAULT_SIGNIFICANCE, MODEL_FILE, Promise, load_model


def _score_lines(rows: pd.DataFrame, promise: Promise | None, significance: float) -> list[str]:
    """The scores of the labelled rows, beside those of the report."""

    def spelt(scores: dict[str, float]) -> dict[str, str]:
        texts = {metric.title: metric.text(scores[name]) for name, metric in METRICS.items()}
        texts["coverage of the sets"] = f"{scores['coverage']:.1f}%"
        texts["labels per set"] = f"{scores['set_size']:.2f}"
        return texts

    found = spelt(all_scores(rows))
    promised = dict.fromkeys(found, "")
    if promise is not None:
        metric = METRICS[promise.metric]
        promised = spelt(promise.scores)
        interval = f"{metric.text(promise.low, '')} to {metric.text(promise.high, '')}"
        promised[metric.title] += f" (95% interval {interval})"
        if significance != DEFAULT_SIGNIFICANCE:
            promised["coverage of the sets"] = f"{100 * (1 - significance):.1f}%"
            promised["labels per set"] = ""
    heading = (f"On {len(rows):,} labelled rows", "found", "promised" if promise else "")
    lines = [heading, *((f"  {name}", found[name], promised[name]) for name in found)]
    return [f"{name:28}{ours:>8}   {theirs}".rstrip() for name, ours, theirs in lines]


def predict(
    model: Path, file: Path, output: Path, significance: float, encoding: str | None
) -> str:
    """Return the closing message."""
    model, file, output = (path.expanduser() for path in (model, file, output))
    saved = load_model(model)
    check_output(output, [model, model / MODEL_FILE, file], saved.reading.identifiers)
    notes: list[str] = []
    outcomes: list[pd.DataFrame] = []
    n_predicted = 0

    def tables() -> Iterator[pd.DataFrame]:
        nonlocal n_predicted
        with tqdm(desc="Predicting", unit="row", **quiet_at_first()) as bar:
            for part in saved.chunks(file, significance, encoding, notes):
                yield part.table
                outcomes.append(part.outcomes)
                n_predicted += part.table["prediction"].count()
                bar.update(len(part.table))

    write_predictions(tables(), output)
    print(*notes, sep="\n", file=sys.stderr)
    labelled = pd.concat(outcomes)
    lines = _score_lines(labelled, saved.promise, significance) if len(labelled) else []
    noun = "prediction" if n_predicted == 1 else "predictions"
    return "\n".join([*lines, f"Wrote {n_predicted:,} {noun} to {output}"])
