"""The sections of the report on a user's table, which chapter 10 shows too."""

from pathlib import Path

import numpy as np
import pandas as pd

from thesislib.datasets import LabelledTable
from thesislib.datasets.tables.features import listing
from thesislib.display import (
    COLOURS,
    EXACT,
    PERCENT,
    RATE,
    Unit,
    new_figure,
    show_figure,
    show_table,
)
from thesislib.display.text import show_code, show_list, show_text
from thesislib.report import candidates
from thesislib.report.candidates import DEFAULT
from thesislib.report.comparison import FOLDS, Comparison, conformal_method

_MOST_CLASSES_IN_FULL = 12
_LONGEST_LIST = 10
_CELL = Unit(0, 5)


def reading(table: LabelledTable, file: str) -> None:
    """Say how a file was read."""
    sizes, gaps = table.y.value_counts(), table.X.isna().sum()
    words = table.X.select_dtypes(exclude="number").columns
    show_text(
        f"From {Path(file).name}: {len(table.y):,} rows, {table.X.shape[1]:,} features, and "
        f"{len(sizes):,} classes in the column “{table.y.name}”. The classes have from "
        f"{sizes.min():,} to {sizes.max():,} rows."
    )
    notes = list(table.notes)
    if len(words):
        notes.append(f"Text columns, one-hot encoded inside each fold: {listing(words, 50)}.")
    if gaps.any():
        notes.append(
            f"Cells with no value: {gaps.sum():,}, in {listing(gaps.index[gaps > 0], 50)}. A number is "
            "imputed by the median of the fold's training rows, and in text a gap is a category."
        )
    show_list(notes)


def verdict(found: Comparison, table: LabelledTable) -> None:
    ranking = found.tables["ranking"]
    best, share = ranking.loc[found.recommended], table.y.value_counts(normalize=True).max()
    why = (
        "The most accurate method does not lead it by more than a standard error."
        if found.recommended == DEFAULT
        else "It leads the library's default by more than a standard error."
    )
    if found.recommended == ranking.index[0] == DEFAULT:
        why = "No other method did better."
    show_text(
        f"Its cross-validated accuracy is {best['accuracy']:.1f}%. {why} Always answering the largest "
        f"class would score {100 * share:.1f}%.",
        lead=f"Recommended: {found.recommended}.",
        tolerance=PERCENT.tolerance,
    )
    if found.n_samples < len(table.y):
        show_text(
            f"To save time, the methods ran on a sample of {found.n_samples:,} rows, drawn by class."
        )


def ranking_plot(found: Comparison) -> None:
    ranking = found.tables["ranking"]
    figure, ax = new_figure(height=1 + 0.21 * len(ranking))
    for colour, marker, label, ours in zip(
        COLOURS, "os", ("thesislib", "scikit-learn"), (True, False), strict=False
    ):
        rows = np.flatnonzero(ranking.index.str.contains("ECOC") == ours)
        part = ranking.iloc[rows]
        ax.hlines(rows, part["accuracy, low"], part["accuracy, high"], color=colour)
        ax.plot(part["accuracy"], rows, marker, color=colour, label=label)
    ax.axvline(ranking.loc[DEFAULT, "accuracy"], color="0.5", linewidth=0.8)
    ax.set_yticks(range(len(ranking)), ranking.index, fontsize=9)
    ax.set(xlabel="Accuracy (%)", ylim=(len(ranking) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=2)
    show_figure(
        figure,
        f"Ranking. Mean accuracy over {FOLDS} folds, with 95% intervals that allow for their overlap. "
        "The line marks the library's default.",
        "All methods in order of accuracy, each with its interval. ranking.csv gives the numbers.",
    )


def _lead_table(caption: str, table: pd.DataFrame) -> None:
    shown = table.drop(columns=["accuracy, low", "accuracy, high"])
    shown.columns = ["Accuracy (%)", shown.columns[1].capitalize(), "95% interval, from", "to"]
    show_table(caption, shown, Unit(1, 0.6))


def ranking_table(found: Comparison) -> None:
    ranking, models = found.tables["ranking"], list(found.plan.models)
    # Listed in a fixed order, because close ranks swap at the least change.
    named = [DEFAULT, *models, *({found.recommended} - {DEFAULT, *models})]
    _lead_table(
        "The default beside other models. The leads are paired by fold, so they are sharper than the "
        "intervals above.",
        ranking.loc[named],
    )
    if found.plan.left_out:
        show_text("Left out at this size:")
        show_list([f"{name}: {reason}." for name, reason in found.plan.left_out.items()])


def confusion_table(found: Comparison) -> None:
    confusion = found.tables["confusion"]
    if len(confusion) <= _MOST_CLASSES_IN_FULL:
        show_table(
            "Confusion matrix. Held-out rows of the recommended model, with predictions across the top.",
            confusion,
            _CELL,
            marked=pd.DataFrame(
                np.eye(len(confusion), dtype=bool), confusion.index, confusion.columns
            ),
        )
        return
    counts = confusion.to_numpy()
    figure, ax = new_figure(height=4, width=5)
    picture = ax.imshow(counts / counts.sum(axis=1, keepdims=True), cmap="Blues", vmin=0)
    figure.colorbar(picture, label="Share of the true class")
    ax.set(xlabel="Predicted class, in sorted order", ylabel="True class, in sorted order")
    ax.grid(False)
    show_figure(
        figure,
        "Confusion matrix. Held-out rows of the recommended model; confusion.csv has every count.",
        "A heat map of true against predicted classes.",
    )
    mistakes = (
        confusion.mask(np.eye(len(counts), dtype=bool)).rename_axis(columns="predicted").stack()
    )
    show_table("The commonest mistakes.", mistakes.nlargest(_LONGEST_LIST).to_frame("Rows"), _CELL)


def binary_table(found: Comparison) -> None:
    show_table(
        "The hardest binary problems. Held-out error of the default code's linear columns, as the mean "
        "over both sides. Guessing scores 50%.",
        found.tables["binary-problems"][:_LONGEST_LIST].set_axis(
            ["Rows", "Balanced error (%)"], axis=1
        ),
        {"Rows": EXACT, "Balanced error (%)": PERCENT},
    )


def set_table(found: Comparison) -> None:
    sets = found.tables["prediction-sets"]
    promised = pd.Index([f"{1 - level:.2f}" for level in sets.index], name="promised coverage")
    names = ["Coverage", "Labels per set", "Sets of one label", "Of several", "Empty"]
    show_table(
        f"Prediction sets. ConformalECOCClassifier in {conformal_method(found.n_samples)} mode, "
        "on held-out rows.",
        sets.set_axis(promised).set_axis(names, axis=1),
        RATE,
    )


def source_section(found: Comparison, source: LabelledTable | None, file: str) -> None:
    if source is None:
        return
    gains = found.tables["source-gain"]
    lead, low, high = gains.loc["With the source"].iloc[3:]
    answer = (
        "It helps."
        if low > 0
        else "It does harm."
        if high < 0
        else "There is no sign that it helps."
    )
    show_text(lead="Does the source help?", tag="h2")
    show_text(
        f"With the source, BunchingClassifier's accuracy changes by {lead:+.1f} points (95% interval "
        f"{low:+.1f} to {high:+.1f}). If the source describes the same items as the table, even that "
        "may flatter it.",
        lead=answer,
    )
    _lead_table("The same model with and without the source.", gains)
    reading(source, file)
    if foreign := sorted(
        set(source.y.str.casefold()) - set(found.tables["confusion"].index.str.casefold())
    ):
        show_text(f"Classes of the source that the table lacks are left out: {listing(foreign)}.")


def python_lines(found: Comparison, file: str, target: str, seed: int) -> None:
    steps = candidates.steps_by_name(found.plan, seed)[found.recommended]
    show_code(candidates.python_lines(steps, Path(file).name, target))
