"""The model that ``thesislib compare`` saves, and its file format, which :func:`load_model` describes.

A *reading* is the rules by which the training file was read. *Outcomes* are defined in
:mod:`.metrics`, and *unusual* rows in :mod:`.ranges`.
"""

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
from thesislib._internal.arrays import batches
from thesislib._internal.files import PrivateBytes
from thesislib._internal.parallel import in_threads, one_thread
from thesislib._internal.parameters import check_fraction
from thesislib._internal.validation import frame_as_pandas
from thesislib.datasets.tables.categories import spelt_as
from thesislib.datasets.tables.formats import PathOrGrid
from thesislib.datasets.tables.grid import Grid, as_text, listing
from thesislib.datasets.tables.labels import WARNING, repeat_warnings
from thesislib.datasets.tables.reading import Chunk, Reading
from thesislib.exceptions import UserError
from thesislib.prediction.calibrated import CalibratedModel
from thesislib.prediction.calibration import Answers, concatenate_answers
from thesislib.prediction.metrics import all_scores, row_outcomes, set_outcomes
from thesislib.prediction.ranges import TrainingRanges
from thesislib.prediction.sets import WithSets

PathOrFrame: TypeAlias = str | PathLike | pd.DataFrame

MODEL_FILE = "model.joblib"
FORMAT = "thesislib model"
# The version of the format that is written. Every earlier one is still read.
VERSION = 2
SET_SEPARATOR = " | "
# The share of rows whose prediction set may miss the true class. The default of --significance in
# thesislib.cli, and the "90%" in the report's template, must change with it.
DEFAULT_SIGNIFICANCE = 0.1
# A file holds the probabilities of this many made-up rows ...
_N_CHECK_ROWS = 20
# ... and must repeat them to this precision.
_CHECK_TOLERANCE = 1e-3
# The note on an unusual row names at most this many columns.
_MAX_NAMED_COLUMNS = 5
# Up to this many batches are predicted side by side. Each is this many times smaller than usual, so
# together they take the memory of one.
_MAX_THREADS = 4
# For the size of a batch, predicting a row is taken to need this many numbers per class and feature ...
_CELLS_PER_COLUMN = 8
# ... and this many more for a column of text, which the encoder may turn into many.
_CELLS_PER_TEXT_COLUMN = 100


class Promise(NamedTuple):
    """The report's ``scores`` on held-out rows, and the 95% interval of its chief ``metric``."""

    scores: dict[str, float]
    metric: str
    low: float
    high: float


class OutputChunk(NamedTuple):
    """Some lines of the output, and the outcomes of those that have a label."""

    table: pd.DataFrame
    outcomes: pd.DataFrame


def _as_path_or_grid(rows: PathOrFrame) -> PathOrGrid:
    """A data frame is read as text, so that the same rules hold for it as for a file."""
    if isinstance(rows, str | PathLike):
        return rows
    frame = frame_as_pandas(rows)
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"Pass a path or a data frame, and not a {type(rows).__name__}.")
    cells = (list(map(as_text, row)) for row in frame.itertuples(index=False))
    return Grid(cells, "a data frame", names=list(map(as_text, frame.columns)))


def _format_sets(classes: np.ndarray, p_values: np.ndarray, significance: float) -> list[str]:
    """Write each row's prediction set as text, in falling order of the p-values."""
    ranked = classes[np.argsort(-p_values, axis=1, kind="stable")]
    sizes = np.count_nonzero(p_values > significance, axis=1)
    return [SET_SEPARATOR.join(row[:size]) for row, size in zip(ranked, sizes, strict=True)]


def _unusual_notes(unusual_cells: pd.DataFrame) -> np.ndarray:
    """For each row, the note that names its unusual columns. It is empty for a usual row."""
    names = unusual_cells.columns.to_numpy()
    is_unusual = unusual_cells.to_numpy()
    notes = np.full(len(is_unusual), "", dtype=object)
    for row in np.flatnonzero(is_unusual.any(axis=1)):
        columns = names[is_unusual[row]]
        notes[row] = f"unusual: {', '.join(columns[:_MAX_NAMED_COLUMNS])}"
        if len(columns) > _MAX_NAMED_COLUMNS:
            notes[row] += f" and {len(columns) - _MAX_NAMED_COLUMNS} more"
    return notes


def _with_every_line(predictions: pd.DataFrame, chunk: Chunk) -> pd.DataFrame:
    """Add the lines that are no data to the ``predictions``, and put the identifiers before them."""
    predictions = predictions.reindex(chunk.X.index)
    if "note" in predictions:
        predictions["note"] = predictions["note"].mask(~chunk.is_data, "not data")
    # An identifier may have the name of one of our columns.
    renamed = {name: f"{name} (given)" for name in predictions.columns}
    return pd.concat([chunk.identifiers.rename(columns=renamed), predictions], axis=1)


@dataclass(frozen=True)
class SavedModel:
    """What :func:`load_model` returns: how the training file was read, and a model of all its rows.

    It reads new rows as ``LabelledTable.read_rows`` does, a part at a time, so text and Parquet files
    may have any length. It needs no extra, except to read workbooks and Parquet.

    Attributes
    ----------
    name : str
        The method, as the report calls it.
    pipeline : Pipeline
        The fitted model. It takes a table like the training file's X.

    Notes
    -----
    **The prediction** need not be the likeliest class. The probabilities are calibrated on the rows
    that the report held out, and do not depend on the metric. Under balanced accuracy, the decision
    then divides each by its class's share of the rows. Under macro F1, it divides by the power of that
    share that scored best.

    **A prediction set** holds the classes that cannot be ruled out, and always the predicted one. Its
    coverage is approximate, since this model has seen more rows than those that calibrated it. Where
    the features drift, the sets can cover less than they aim at.

    **A row is unusual** if a number lies far outside its column's training range, or is negative where
    none was. Dates are exempt. It is also unusual if its values are missing or new in columns that have
    over a quarter of the importance. Both limits are wider if the training rows themselves often pass
    them. Each row is checked by itself, so a smaller unit that leaves the numbers inside their range
    goes unnoticed.
    """

    # A model's file is a pickle of this object, so the fields must stay compatible.
    name: str
    reading: Reading
    model: CalibratedModel | WithSets
    # Both of these are None in a model saved in file format 1.
    ranges: TrainingRanges | None = None
    promise: Promise | None = None

    @property
    def pipeline(self) -> Pipeline:
        return self.model.pipeline

    def _answers(self, X: pd.DataFrame) -> Answers:
        n_classes = len(self.model.classes_)
        if len(X) == 0:
            return Answers(np.empty((0, n_classes)), np.empty(0, int), np.empty((0, n_classes)))
        n_text_columns = X.select_dtypes(exclude="number").shape[1]
        cells_per_row = _CELLS_PER_COLUMN * (n_classes + X.shape[1])
        cells_per_row += _CELLS_PER_TEXT_COLUMN * n_text_columns
        tasks = [
            partial(self.model.answers, X.iloc[rows])
            for rows in batches(len(X), _MAX_THREADS * cells_per_row)
        ]
        n_threads = min(len(tasks), joblib.cpu_count(), _MAX_THREADS)
        with one_thread():
            return concatenate_answers(in_threads(tasks, n_threads))

    def _predict_rows(self, X: pd.DataFrame, significance: float) -> tuple[pd.DataFrame, Answers]:
        """Return the output's columns for rows of data, and the numbers behind them."""
        classes = self.model.classes_
        answers = self._answers(X)
        note_column = {}
        if self.ranges is not None:
            notes = _unusual_notes(self.ranges.unusual_cells(X))
            note_column["note"] = notes
            # The calibration says nothing about an unusual row, so no class is ruled out. Adding 1
            # keeps the order of the classes in its set.
            answers.p_values[notes != ""] += 1
        columns = {"prediction": classes[answers.predicted]}
        for name, probabilities in zip(classes, answers.probabilities.T, strict=True):
            columns[f"p({name})"] = probabilities
        columns["prediction_set"] = _format_sets(classes, answers.p_values, significance)
        return pd.DataFrame(columns | note_column, index=X.index), answers

    def _outcomes(
        self, chunk: Chunk, answers: Answers, significance: float, positions: dict[str, int]
    ) -> pd.DataFrame:
        """The outcomes of the rows with a label. A new label is added to the classes' ``positions``."""
        if chunk.labels is None:
            labels = np.full(len(answers.predicted), np.nan)
        else:
            cells = pd.Series(chunk.labels[chunk.is_data], dtype=object)
            labels = spelt_as(cells, self.model.classes_).to_numpy()
        has_label = pd.notna(labels)
        for label in pd.unique(labels[has_label]):
            positions.setdefault(label, len(positions))
        y = np.array([positions[label] for label in labels[has_label]], dtype=int)
        outcomes = row_outcomes(y, answers.probabilities[has_label], answers.predicted[has_label])
        return outcomes.join(set_outcomes(y, answers.p_values[has_label] > significance))

    def _warnings(
        self, n_unusual: int, new_labels: list[str], significance: float
    ) -> Iterator[str]:
        if n_unusual:
            yield (
                f"Rows that are unlike the training rows: {n_unusual:,}. The column “note” says "
                "where, and their sets hold every class."
            )
        if new_labels:
            yield f"Labels that training did not have: {listing(new_labels, at_most=5)}."
        # A conformal p-value counts the new row among the n held-out ones, so it is at least 1/(n+1).
        min_p_values = 1 / (self.model.n_calibration + 1)
        never_ruled_out = self.model.classes_[min_p_values > significance].tolist()
        if never_ruled_out:
            yield (
                f"At significance {significance:g}, training had too few rows to rule out "
                f"{listing(never_ruled_out)}. Those are in every set."
            )

    def chunks(
        self, rows: PathOrFrame, significance: float, notes: list[str], *, encoding: str | None
    ) -> Iterator[OutputChunk]:
        """Predict a part at a time. ``notes`` is complete at the end."""
        check_fraction("significance", significance)
        classes = self.model.classes_
        positions = {label: position for position, label in enumerate(classes)}
        n_unusual = 0
        for chunk in self.reading.chunks(_as_path_or_grid(rows), notes, encoding=encoding):
            predictions, answers = self._predict_rows(chunk.X[chunk.is_data], significance)
            if "note" in predictions:
                n_unusual += int(predictions["note"].ne("").sum())
            outcomes = self._outcomes(chunk, answers, significance, positions)
            yield OutputChunk(_with_every_line(predictions, chunk), outcomes)
        new_labels = list(positions)[len(classes) :]
        notes += [WARNING + text for text in self._warnings(n_unusual, new_labels, significance)]

    def predict(
        self,
        path: PathOrFrame,
        significance: float = DEFAULT_SIGNIFICANCE,
        *,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Return the table that ``thesislib predict`` writes, for a file or a data frame.

        Parameters
        ----------
        path : str, path or DataFrame
            The new rows, with the training file's columns. They need no labels.
        significance : float, default=0.1
            How often a prediction set may miss the true class.
        encoding : str, optional
            Of a text file, such as "cp1251". By default it is found.

        Returns
        -------
        DataFrame
            A row for each line below the header, in the same order. For a data frame, it has that
            one's index. First come the columns that training took as identifiers, groups or time, as
            they came. Then:

            ``prediction``
                The predicted class, as text.
            ``p(grant)``, and so on
                Each class's probability.
            ``prediction_set``
                The classes that cannot be ruled out, parted by " | ". The prediction comes first.
            ``note``
                "not data" for an empty line, a heading or a total, which gets no prediction.
                "unusual:" and the columns at fault, for a row unlike the training rows. Its set
                holds every class.

        Raises
        ------
        TableError
            If a column is missing, or a value does not fit its column.
        """
        notes: list[str] = []
        chunks = self.chunks(path, significance, notes, encoding=encoding)
        table = pd.concat(chunk.table for chunk in chunks)
        repeat_warnings(notes)
        if isinstance(path, pd.DataFrame):
            table.index = path.index
            # The identifiers were read as text. Give them their types back.
            for name in path.columns.intersection(self.reading.identifiers):
                renamed = f"{name} (given)"
                table[renamed if renamed in table else name] = path[name].array
        return table

    def score(
        self,
        path: PathOrFrame,
        significance: float = DEFAULT_SIGNIFICANCE,
        *,
        encoding: str | None = None,
    ) -> dict[str, float]:
        """Score the rows that have a label, in a file or a data frame.

        Parameters
        ----------
        path : str, path or DataFrame
            Rows with the training file's columns, including the labels. A label that training did
            not have counts as missed.
        significance : float, default=0.1
            How often a prediction set may miss the true class.
        encoding : str, optional
            Of a text file, such as "cp1251". By default it is found.

        Returns
        -------
        dict
            ``accuracy``, ``balanced_accuracy``, ``f1_macro`` and the sets' ``coverage`` in percent,
            as in the report, and ``log_loss`` and the mean ``set_size``.

        Raises
        ------
        ValueError
            If no row has a label, or the rows cannot be read.
        """
        notes: list[str] = []
        chunks = self.chunks(path, significance, notes, encoding=encoding)
        outcomes = pd.concat(chunk.outcomes for chunk in chunks)
        if outcomes.empty:
            target = self.reading.header[self.reading.target]
            raise UserError(
                f"There is nothing to score: no row has a label in a column {target!r}."
            )
        repeat_warnings(notes)
        return all_scores(outcomes)

    def to_bytes(self) -> PrivateBytes:
        """Return the file's content. Its dict holds plain values, so any release can read the versions."""
        assert self.ranges is not None, "format 1 is only read"
        check_rows = self.ranges.made_up_rows(_N_CHECK_ROWS)
        pickled = io.BytesIO()
        joblib.dump(self, pickled)
        content = {
            "format": FORMAT,
            "version": VERSION,
            "thesislib": thesislib.__version__,
            "scikit-learn": sklearn.__version__,
            "model": pickled.getvalue(),
            "check_rows": check_rows.to_dict("list"),
            "check_probabilities": self.model.answers(check_rows).probabilities.tolist(),
        }
        file = io.BytesIO()
        joblib.dump(content, file, compress=1)
        return PrivateBytes(file.getvalue())


def _unpickle(content: dict[str, Any]) -> SavedModel:
    """Return the model in a file's content, after checking that it still predicts as it did.

    Format 1 has no rows to check a model with, so it needs the scikit-learn that wrote it.
    """
    can_check = "check_rows" in content
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if can_check else "error", InconsistentVersionWarning)
        saved = joblib.load(io.BytesIO(content["model"]))
    if can_check:
        probabilities = saved.model.answers(pd.DataFrame(content["check_rows"])).probabilities
        expected = content["check_probabilities"]
        if not np.allclose(probabilities, expected, rtol=0, atol=_CHECK_TOLERANCE):
            raise ValueError("It does not repeat the predictions that it stored.")
    return saved


def load_model(path: str | PathLike) -> SavedModel:
    """Open the model that ``thesislib compare`` saved.

    **Open only a file from a place that you trust.** It is a pickle, and opening one can run any code.

    Parameters
    ----------
    path : str or path
        A ``model.joblib``, or the folder that holds it.

    Returns
    -------
    SavedModel

    Raises
    ------
    ValueError
        If it is no such file, needs a later thesislib, or would not predict as it did when saved.

    Notes
    -----
    The file holds the training rows, or enough to recover much of them, though not their ids. So it is
    written for only its owner to read, with the mode 0600.

    It is a dict with the keys ``format``, ``version``, ``thesislib``, ``scikit-learn``, ``model``,
    ``check_rows`` and ``check_probabilities``. The format's version is 2, and later releases of
    thesislib open it. The last two keys hold 20 made-up rows and their probabilities. Under another
    scikit-learn, the model opens if it repeats those.

    A file of version 1 opens only under the scikit-learn that wrote it. It predicts as it did, with no
    column ``note`` and no promised scores.

    Examples
    --------
    .. code-block:: python

        from thesislib.prediction import load_model

        model = load_model("_build/model.joblib")
        predictions = model.predict("loans-new.csv")
        scores = model.score("loans-labelled.csv")
    """
    path = Path(path).expanduser()
    if path.is_dir():
        path = path / MODEL_FILE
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
    except Exception as error:  # under another scikit-learn, a model can raise anything
        raise UserError(
            f"{path.name} was saved under thesislib {content['thesislib']} and scikit-learn "
            f"{content['scikit-learn']}, and does not work under {thesislib.__version__} and "
            f"{sklearn.__version__}. Install that scikit-learn, or run compare again."
        ) from error
