"""The saved model, and its file format."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import joblib
import numpy as np
import pandas as pd
import sklearn
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

import thesislib
from thesislib._batches import batches
from thesislib._errors import UserError
from thesislib._files import PrivateBytes
from thesislib._inputs import frame_as_pandas
from thesislib._parameters import check_fraction
from thesislib._threads import in_threads, one_thread
from thesislib.datasets.tables.categories import spelt_as
from thesislib.datasets.tables.formats import Source
from thesislib.datasets.tables.grid import Grid, as_text, listing
from thesislib.datasets.tables.labels import WARNING, repeat_warnings
from thesislib.datasets.tables.reading import Chunk, Reading
from thesislib.prediction import metrics
from thesislib.prediction.calibrated import CalibratedModel
from thesislib.prediction.calibration import Answers
from thesislib.prediction.ranges import TrainingRanges
from thesislib.prediction.sets import WithSets

MODEL_FILE = "model.joblib"
FORMAT = "thesislib model"
VERSION = 2
SET_SEPARATOR = " | "
DEFAULT_SIGNIFICANCE = 0.1
# A file holds the probabilities of this many made-up rows, and must repeat them to this precision.
_N_CHECK_ROWS = 20
_CHECK_TOLERANCE = 1e-3
_MAX_NAMED_COLUMNS = 5
# So many batches are predicted side by side, in the memory of one.
_MAX_THREADS = 4
Rows: TypeAlias = str | PathLike | pd.DataFrame


class Promise(NamedTuple):
    """The report's ``scores`` on held-out rows, and the interval of the ``metric`` that it led with."""

    scores: dict[str, float]
    metric: str
    low: float
    high: float


class Predictions(NamedTuple):
    """A part of the output, and the outcomes of those of its rows that have a label."""

    table: pd.DataFrame
    outcomes: pd.DataFrame


def _as_source(rows: Rows) -> Source:
    """A data frame is read as text, so that the same rules hold for it as for a file."""
    if isinstance(rows, str | PathLike):
        return rows
    frame = frame_as_pandas(rows)
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"Pass a path or a data frame, and not a {type(rows).__name__}.")
    cells = (list(map(as_text, row)) for row in frame.itertuples(index=False))
    return Grid(cells, "a data frame", names=list(map(as_text, frame.columns)))


def _spelt_sets(classes: np.ndarray, p_values: np.ndarray, significance: float) -> list[str]:
    ranked = classes[np.argsort(-p_values, axis=1, kind="stable")]
    sizes = np.count_nonzero(p_values > significance, axis=1)
    return [SET_SEPARATOR.join(row[:size]) for row, size in zip(ranked, sizes, strict=True)]


def _fault_notes(faults: pd.DataFrame) -> np.ndarray:
    notes = np.full(len(faults), "", dtype=object)
    names, is_at_fault = faults.columns.to_numpy(), faults.to_numpy()
    for row in np.flatnonzero(is_at_fault.any(axis=1)):
        columns = names[is_at_fault[row]]
        notes[row] = f"unusual: {', '.join(columns[:_MAX_NAMED_COLUMNS])}"
        if len(columns) > _MAX_NAMED_COLUMNS:
            notes[row] += f" and {len(columns) - _MAX_NAMED_COLUMNS} more"
    return notes


@dataclass(frozen=True)
class SavedModel:
    """What :func:`load_model` returns: how the training file was read, and a model of all its rows.

    Attributes
    ----------
    name : str
        The method, as the report calls it.
    pipeline : Pipeline
        Fitted. It takes a table like the training file's X.
    """

    name: str
    reading: Reading
    model: CalibratedModel | WithSets
    # Format 1 has neither.
    ranges: TrainingRanges | None = None
    promise: Promise | None = None

    @property
    def pipeline(self) -> Pipeline:
        return self.model.pipeline

    def _answers(self, X: pd.DataFrame) -> Answers:
        n_classes = len(self.model.classes_)
        # The encoder may turn one column of text into many.
        cells_per_row = (
            8 * (n_classes + X.shape[1]) + 100 * X.select_dtypes(exclude="number").shape[1]
        )
        tasks = [
            partial(self.model.answers, X.iloc[rows])
            for rows in batches(len(X), _MAX_THREADS * cells_per_row)
        ]
        n_threads = min(len(tasks), joblib.cpu_count(), _MAX_THREADS)
        with one_thread():
            parts = in_threads(tasks, n_threads or None)
        none = Answers(np.empty((0, n_classes)), np.empty(0, int), np.empty((0, n_classes)))
        return Answers(*map(np.concatenate, zip(none, *parts, strict=True)))

    def _table(self, X: pd.DataFrame, significance: float) -> tuple[pd.DataFrame, Answers]:
        classes, answers = self.model.classes_, self._answers(X)
        columns: dict[str, Any] = {"prediction": classes[answers.predicted]}
        for name, probabilities in zip(classes, answers.probabilities.T, strict=True):
            columns[f"p({name})"] = probabilities
        notes = {}
        if self.ranges is not None:
            notes["note"] = _fault_notes(self.ranges.faults(X))
            # The calibration says nothing about an unusual row, so no class is ruled out.
            answers.p_values[notes["note"] != ""] += 1
        columns["prediction_set"] = _spelt_sets(classes, answers.p_values, significance)
        return pd.DataFrame(columns | notes, index=X.index), answers

    def _labels(self, chunk: Chunk) -> np.ndarray:
        """The labels of the rows of data, spelt as the classes are. NaN where there is none."""
        if chunk.labels is None:
            return np.full(np.count_nonzero(chunk.is_data), np.nan)
        labels = pd.Series(chunk.labels[chunk.is_data], dtype=object)
        return spelt_as(labels, self.model.classes_).to_numpy()

    def chunks(
        self, rows: Rows, significance: float, encoding: str | None, notes: list[str]
    ) -> Iterator[Predictions]:
        """Predict a part at a time. ``notes`` is complete at the end."""
        check_fraction("significance", significance)
        # A label that training did not have gets a position after the classes.
        positions = {label: position for position, label in enumerate(self.model.classes_)}
        n_unusual = 0
        for chunk in self.reading.chunks(_as_source(rows), encoding, notes):
            table, answers = self._table(chunk.X[chunk.is_data], significance)
            labels = self._labels(chunk)
            has_label = pd.notna(labels)
            y = np.array(
                [positions.setdefault(label, len(positions)) for label in labels[has_label]], int
            )
            probabilities, predicted, p_values = (part[has_label] for part in answers)
            outcomes = metrics.outcomes(y, probabilities, predicted)
            outcomes = outcomes.join(metrics.set_outcomes(y, p_values > significance))

            if "note" in table:
                n_unusual += int(table["note"].ne("").sum())
            table = table.reindex(chunk.X.index)
            if "note" in table:
                table["note"] = table["note"].mask(~chunk.is_data, "not data")
            taken = {name: f"{name} (given)" for name in table.columns}
            table = pd.concat([chunk.identifiers.rename(columns=taken), table], axis=1)
            yield Predictions(table, outcomes)
        notes += self._cautions(n_unusual, list(positions), significance)

    def _cautions(self, n_unusual: int, labels: list[str], significance: float) -> list[str]:
        classes, cautions = self.model.classes_, []
        if n_unusual:
            cautions.append(
                f"Rows that are unlike the training rows: {n_unusual:,}. The column “note” says "
                "where, and their sets hold every class."
            )
        if new_labels := labels[len(classes) :]:
            cautions.append(f"Labels that training did not have: {listing(new_labels, 5)}.")
        if len(always := classes[1 / (self.model.n_calibration + 1) > significance]):
            cautions.append(
                f"At significance {significance:g}, training had too few rows to rule out "
                f"{listing(always.tolist())}. Those are in every set."
            )
        return [WARNING + caution for caution in cautions]

    def predict(
        self,
        path: Rows,
        significance: float = DEFAULT_SIGNIFICANCE,
        *,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Return the table that ``thesislib predict`` writes, for a file or a data frame.

        The result for a data frame has its index, and its ids keep their type. Labels are text.
        """
        notes: list[str] = []
        table = pd.concat(part.table for part in self.chunks(path, significance, encoding, notes))
        repeat_warnings(notes)
        if isinstance(path, pd.DataFrame):
            table.index = path.index
            for name in path.columns.intersection(self.reading.identifiers):
                table[f"{name} (given)" if f"{name} (given)" in table else name] = path[name].array
        return table

    def score(
        self,
        path: Rows,
        significance: float = DEFAULT_SIGNIFICANCE,
        *,
        encoding: str | None = None,
    ) -> dict[str, float]:
        """Score the rows that have a label, in a file or a data frame.

        Returns
        -------
        dict
            ``accuracy``, ``balanced_accuracy``, ``f1_macro`` and the sets' ``coverage`` in percent,
            as in the report, and ``log_loss`` and the mean ``set_size``.
        """
        notes: list[str] = []
        rows = pd.concat(part.outcomes for part in self.chunks(path, significance, encoding, notes))
        if rows.empty:
            target = self.reading.header[self.reading.target]
            raise UserError(
                f"There is nothing to score: no row has a label in a column {target!r}."
            )
        repeat_warnings(notes)
        return metrics.all_scores(rows)

    def to_bytes(self) -> PrivateBytes:
        """The outer dict holds plain values, so that any release can read the versions."""
        assert self.ranges is not None, "format 1 is no longer written"
        check_rows = self.ranges.made_up_rows(_N_CHECK_ROWS)
        inner, outer = io.BytesIO(), io.BytesIO()
        joblib.dump(self, inner)
        content = {
            "format": FORMAT,
            "version": VERSION,
            "thesislib": thesislib.__version__,
            "scikit-learn": sklearn.__version__,
            "model": inner.getvalue(),
            "check_rows": check_rows.to_dict("list"),
            "check_probabilities": self.model.answers(check_rows).probabilities.tolist(),
        }
        joblib.dump(content, outer, compress=1)
        return PrivateBytes(outer.getvalue())


def _unpickle(content: dict[str, Any]) -> SavedModel:
    """Format 1 has no rows to check a model with, so it needs the scikit-learn that wrote it."""
    can_check = "check_rows" in content
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if can_check else "error", InconsistentVersionWarning)
        saved = joblib.load(io.BytesIO(content["model"]))
    if can_check:
        found = saved.model.answers(pd.DataFrame(content["check_rows"])).probabilities
        if not np.allclose(found, content["check_probabilities"], rtol=0, atol=_CHECK_TOLERANCE):
            raise ValueError("It does not repeat the predictions that it stored.")
    return saved


def load_model(path: str | PathLike) -> SavedModel:
    """Open a ``model.joblib`` that ``thesislib compare`` wrote, or the folder that holds it.

    It is a pickle, and opening one can run any code. Open only a file from a place that you trust.

    Raises
    ------
    ValueError
        If it is no such file, needs a later thesislib, or would not predict as it did when saved.
    """
    path = Path(path).expanduser()
    path = path / MODEL_FILE if path.is_dir() else path
    with path.open("rb") as file:
        try:
            content = joblib.load(file)
        except Exception:  # unpickling other bytes can raise anything
            content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UserError(f"{path.name} is damaged, or is no model that `thesislib compare` saved.")
    if content["version"] > VERSION:
        raise UserError(
            f"{path.name} has format {content['version']}, from thesislib {content['thesislib']}. "
            f"This release reads up to format {VERSION}. Upgrade thesislib."
        )
    try:
        return _unpickle(content)
    except Exception as error:  # so can a model under another scikit-learn
        raise UserError(
            f"{path.name} was saved under thesislib {content['thesislib']} and scikit-learn "
            f"{content['scikit-learn']}, and does not work under {thesislib.__version__} and "
            f"{sklearn.__version__}. Install that scikit-learn, or run compare again."
        ) from error
