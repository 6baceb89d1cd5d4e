"""The sections of the report on a user's table, which chapter 10 shows too."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thesislib.datasets import LabelledTable, PairedTables
from thesislib.datasets.tables.grid import listing
from thesislib.datasets.tables.labels import WARNING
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
from thesislib.display.text import capital, show_code, show_list, show_text
from thesislib.prediction.saved import MODEL_FILE
from thesislib.report import program
from thesislib.report.candidates import BASELINE, DEFAULT, DISTILLED, FIRST_CHOICE
from thesislib.report.comparison import OVER_BASELINE, OVER_FIRST, USUAL_LEVEL, Comparison
from thesislib.report.features import GIVES_AWAY, MOST_TRIED
from thesislib.report.ranking import ACCURACY, FOLDS, IMBALANCE
from thesislib.report.source import MOST_PAIRED_ROWS, USED, WITH

_LONGEST_LIST, _LONGEST_TABLE, _WIDEST_MATRIX, _LONGEST_NAME = 10, 60, 30, 40
_CELL, _SHARE, _LOSS = Unit(0, 5), Unit(1, 0.6), Unit(3, 0.01)
_POOR_RECALL = 50


def reading(table: LabelledTable, file: str) -> None:
    """Say how a file was read."""
    sizes, gaps = table.y.value_counts(), table.X.isna().sum()
    words = table.X.select_dtypes(exclude="number").columns
    least, most = sizes.min(), sizes.max()
    spread = f"{most:,} rows each" if least == most else f"from {least:,} to {most:,} rows"
    show_text(
        f"From {Path(file).name}: {len(table.y):,} rows, {table.X.shape[1]:,} features, and "
        f"{len(sizes):,} classes in the column “{table.y.name}”. The classes have {spread}."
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


def _interval(found: Comparison, row: pd.Series, column: str, unit: str = "") -> str:
    value, low, high = (row[column + end] for end in ("", ", low", ", high"))
    text = found.metric.text
    return f"{text(value, unit)} (95% interval {text(low, '')} to {text(high, '')})"


def _reason(found: Comparison) -> str:
    leader = found.tables["ranking"].index[0]
    if found.recommended == DISTILLED:
        return f"It is {FIRST_CHOICE}, our first choice, and scores better with the source."
    if found.recommended != FIRST_CHOICE:
        return f"It leads {FIRST_CHOICE}, our first choice, by more than a standard error."
    if leader == FIRST_CHOICE:
        return "No other method did better."
    return "It is our first choice, and the best rival that we can save is within a standard error."


def _cautions(found: Comparison, table: LabelledTable) -> list[str]:
    cautions = [note.removeprefix(WARNING) for note in table.notes if note.startswith(WARNING)]
    alone, recall = found.tables["features"].iloc[:, 1], found.tables["classes"]["recall"]
    if len(leaks := alone.index[alone >= GIVES_AWAY]):
        cautions.append(
            f"One feature alone gives the class away: {listing(leaks)}. If it is only known "
            "afterwards, or only numbers the rows, these scores are false. Then run again with --drop."
        )
    if len(missed := recall.index[recall < _POOR_RECALL]):
        cautions.append(f"The model finds under half of the rows of {listing(missed)}.")
    return cautions


def verdict(found: Comparison, table: LabelledTable) -> None:
    ranking, metric = found.tables["ranking"], found.metric
    best, largest = ranking.loc[found.recommended], f"“{table.y.value_counts().index[0]}”"
    # With groups, the largest class may differ from one fold's training rows to the next.
    largest = largest if table.groups is None else "the largest class"
    guess = (
        "giving each class its share of the rows"
        if metric.is_loss
        else f"always answering {largest}"
    )
    beats = ranking[f"{OVER_BASELINE}, low"] > 0
    if not metric.is_loss:
        beats &= ranking[f"{metric.title}, low"] > ranking.loc[BASELINE, metric.title]
    if not beats[found.recommended]:
        opening = (
            "The recommended model does not clearly beat"
            if beats.any()
            else "Nothing clearly beats"
        )
        show_text(
            "These rows do not show that the saved model can predict the class, so do not rely on it.",
            lead=f"{opening} {guess}.",
        )
    show_text(
        f"On held-out rows, its {metric.title} is {_interval(found, best, metric.title, '%')}. "
        f"{capital(guess)} scores {metric.text(ranking.loc[BASELINE, metric.title])}. {_reason(found)}",
        lead=f"Recommended: {found.recommended}.",
        tolerance=PERCENT.tolerance,
    )
    for caution in _cautions(found, table):
        show_text(caution, lead="Take care.")
    if (gains := found.tables.get("source-gain")) is not None:
        lead, low, high = gains.loc[WITH].iloc[-3:]
        answer = "helps" if low > 0 else "does harm" if high < 0 else "gives no sign of helping"
        if USED in gains and low <= 0 < lead:
            answer = "may help, but the labelled rows are too few to be sure"
        model = FIRST_CHOICE if USED in gains else "BunchingClassifier"
        use = "learns from it" if found.recommended == DISTILLED else "does not use it"
        chance = " The two tables agree on the pairs no more than chance allows: check the ids."
        show_text(
            f"It changes the {gains.columns[-6]} of {model} by {lead:+.1f} points (95% "
            f"interval {low:+.1f} to {high:+.1f}). The recommended model {use}."
            + chance
            * bool(USED in gains and not gains.loc[WITH, USED]),
            lead=f"The source {answer}.",
        )


def method(found: Comparison, table: LabelledTable) -> None:
    """Say how the methods were scored."""
    metric, groups = found.metric, table.groups
    lines = [f"The score is {metric.title}: {metric.meaning}."]
    if found.sets.class_conditional:
        lines[0] += f" The largest class has over {IMBALANCE} times the rows of the smallest."
    if metric.balances:
        lines.append(
            "Models that take class weights are trained as if all classes were equally common. Their "
            "probabilities then assume that too. For true ones, run again with --metric log_loss."
        )
    lines.append(
        f"The rows are shuffled into {FOLDS} folds. If several come from one person or one day, every "
        "score here is too good: name that column in --groups."
        if groups is None
        else f"Each of the {groups.nunique():,} groups in “{groups.name}” stays in one of {FOLDS} "
        "folds. So the scores are those for new groups."
    )
    if found.n_samples < len(table.y):
        lines.append(f"To save time, the methods ran on {found.n_samples:,} rows, drawn by class.")
    show_list(lines)


def ranking_plot(found: Comparison) -> None:
    metric = found.metric
    ranking = found.tables["ranking"].dropna(subset=metric.title).drop(BASELINE)
    figure, ax = new_figure(height=1 + 0.21 * len(ranking))
    for colour, marker, label, ours in zip(
        COLOURS, "os", ("thesislib", "scikit-learn"), (True, False), strict=False
    ):
        rows = np.flatnonzero(ranking.index.str.contains("ECOC") == ours)
        part = ranking.iloc[rows]
        ax.hlines(rows, part[f"{metric.title}, low"], part[f"{metric.title}, high"], color=colour)
        ax.plot(part[metric.title], rows, marker, color=colour, label=label)
    ax.axvline(ranking.loc[found.recommended, metric.title], color="0.5", linewidth=0.8)
    ax.set_yticks(range(len(ranking)), ranking.index, fontsize=9)
    ax.set(xlabel=_heading(found), ylim=(len(ranking) - 0.5, -0.5))
    figure.legend(loc="outside upper right", ncols=2)
    show_figure(
        figure,
        f"Ranking. Mean {metric.title} over {FOLDS} folds, with 95% intervals that allow for their "
        "overlap. The line marks the recommended model.",
        "All methods from best to worst, each with its interval. ranking.csv gives the numbers.",
    )


def _heading(found: Comparison) -> str:
    return capital(found.metric.title) + " (%)" * (not found.metric.is_loss)


def ranking_table(found: Comparison) -> None:
    ranking, metric = found.tables["ranking"], found.metric
    # Listed in a fixed order, because close ranks swap at the least change.
    named = list(dict.fromkeys([FIRST_CHOICE, DEFAULT, found.recommended, *found.plan.models]))
    titles = {
        metric.title: _heading(found),
        OVER_FIRST: capital(OVER_FIRST),
        f"{OVER_FIRST}, low": "95% interval, from",
        f"{OVER_FIRST}, high": "to",
    }
    units = dict.fromkeys(titles.values(), _LOSS if metric.is_loss else _SHARE)
    if metric != ACCURACY:
        titles["accuracy"], units["Accuracy (%)"] = "Accuracy (%)", _SHARE
    show_table(
        "The default beside other models. Leads over the recommended model are paired by fold, so "
        "they are sharper than the intervals above. Only a model that gives probabilities can be "
        "recommended.",
        ranking.loc[named, list(titles)].rename(columns=titles),
        units,
    )
    if found.plan.left_out:
        show_text("Left out at this size:")
        show_list([f"{name}: {reason}." for name, reason in found.plan.left_out.items()])


def feature_list(found: Comparison) -> None:
    table = found.tables["features"].set_axis(["Importance (%)", "Alone (%)"], axis=1)
    show_table(
        f"The features. Importance is each one's share of how steeply the outputs of {FIRST_CHOICE} "
        "change. “Alone” is the held-out balanced accuracy of a small tree on that feature only. "
        f"Guessing scores {100 / len(found.tables['classes']):.0f}%.",
        table[:_LONGEST_TABLE],
        _SHARE,
        marked=table[["Alone (%)"]] >= GIVES_AWAY,
    )
    if len(rest := table.index[_LONGEST_TABLE:]):
        untried = f" The first {MOST_TRIED} were tried alone." * (len(table) > MOST_TRIED)
        show_text(f"The others, as in features.csv: {listing(rest, 1000)}.{untried}")


def class_table(found: Comparison) -> None:
    table = found.tables["classes"]
    worst = table.index.isin(table["recall"].nsmallest(_LONGEST_TABLE).index)
    titles = ["Rows", "Recall (%)", "Precision (%)", "Coverage (%)", "Labels per set"]
    show_table(
        "Each class. Recall is the share of its rows that the recommended model finds. Precision is the "
        "share of those predictions that are right. Coverage is the share of its rows whose "
        f"{1 - USUAL_LEVEL:.0%} prediction set holds it."
        + f" These {_LONGEST_TABLE} have the lowest recall; classes.csv has all."
        * (not worst.all()),
        table[worst].set_axis(titles, axis=1),
        dict(zip(titles, [EXACT, _SHARE, _SHARE, _SHARE, Unit(2, 0.02)], strict=True)),
    )


def _n_shared(words: list[list[str]]) -> int:
    alike = [len(set(column)) == 1 for column in zip(*words, strict=False)]
    return [*alike, False].index(False)


def short_names(names: Sequence[str]) -> list[str]:
    """Long names lose the words that all share at either end, which tell none apart."""
    words = [name.split(" ") for name in names]
    if max(map(len, names)) <= _LONGEST_NAME:
        return list(names)
    spare = min(map(len, words)) - 1
    lead = min(_n_shared(words), spare)
    tail = min(_n_shared([one[::-1] for one in words]), spare - lead)
    return [
        "…" * bool(lead) + " ".join(one[lead : len(one) - tail]) + "…" * bool(tail) for one in words
    ]


def confusion_table(found: Comparison) -> None:
    confusion = found.tables["confusion"]
    mistakes = confusion.mask(np.eye(len(confusion), dtype=bool))
    trouble = mistakes.sum() + mistakes.sum(axis=1)
    chosen = confusion.index.isin(trouble.nlargest(_WIDEST_MATRIX).index)
    shown = confusion.loc[chosen, chosen]
    heat = np.sqrt(shown.div(confusion.sum(axis=1)[chosen], axis=0))
    caption = (
        "Confusion matrix. Held-out rows of the recommended model, with predictions across the top"
    )
    longest = shown.index.str.len().max()
    if longest > 2 and longest * len(shown) > _LONGEST_NAME:
        numbers = [str(k) for k in range(1, len(shown) + 1)]
        names = [f"{k}. {name}" for k, name in enumerate(short_names(list(shown.index)), 1)]
        shown = pd.DataFrame(shown.to_numpy(), pd.Index(names, name="true class"), numbers)
        caption += ", by the classes' numbers"
    if not chosen.all():
        caption += f". These {_WIDEST_MATRIX} are in most mistakes; confusion.csv has all"
    diagonal = pd.DataFrame(np.eye(len(shown), dtype=bool), shown.index, shown.columns)
    legend = "Bold counts are right. A darker cell holds more of its class's rows."
    show_table(f"{caption}.", shown, _CELL, marked=diagonal, heat=heat, legend=legend)
    common = mistakes.rename_axis(columns="predicted").stack().nlargest(_LONGEST_LIST)
    if len(confusion) > _LONGEST_LIST and (common > 0).any():
        show_table("The commonest mistakes.", common[common > 0].to_frame("Rows"), _CELL)


def binary_table(found: Comparison) -> None:
    hardest = found.tables["binary-problems"][:_LONGEST_LIST].reset_index("other side")
    show_table(
        "The hardest binary problems. Held-out error of the default code's linear columns, as the mean "
        "over both sides. Guessing scores 50%.",
        hardest.set_axis(["Other side", "Rows", "Balanced error (%)"], axis=1),
        {"Rows": EXACT, "Balanced error (%)": PERCENT},
    )


def set_table(found: Comparison) -> None:
    sets = found.tables["prediction-sets"].drop(columns="empty")
    promised = pd.Index([f"{1 - level:.2f}" for level in sets.index], name="promised coverage")
    scope = (
        "Each class is calibrated on its own rows, so the promise is for each. A very small one is in "
        "every set."
        if found.sets.class_conditional
        else "The promise is for all rows together, and one class may fare worse."
    )
    show_table(
        f"Prediction sets. The recommended model in a ConformalWrapper, in {found.sets.method} mode, on "
        f"held-out rows. {scope} A set always holds the predicted class, which can raise the coverage.",
        sets.set_axis(promised).set_axis(
            ["Coverage", "Labels per set", "Sets of one label", "Of several"], axis=1
        ),
        RATE,
    )


def source_section(
    found: Comparison, other: LabelledTable | PairedTables | None, file: str
) -> None:
    if other is None:
        return
    table = found.tables["source-gain"]
    gains = table.iloc[:, [-6, -3, -2, -1]]
    titles = [f"{capital(gains.columns[0])} (%)", "Lead over no source", "95% interval, from", "to"]
    gains, units = gains.set_axis(titles, axis=1), dict.fromkeys(titles, _SHARE)
    show_text(lead="Does the source help?", tag="h2")
    if isinstance(other, PairedTables):
        show_text(
            "A pair is a row with no label that the source has seen too. A model of each table "
            "helps to label the pairs, and your table's model then learns from them. That is "
            "done only if the two models agree more than chance allows."
        )
        notes, labelled = list(other.notes), other.source
        if max(len(labelled.y), len(other.pairs[0])) > MOST_PAIRED_ROWS:
            notes.append(
                f"The scores use about {MOST_PAIRED_ROWS:,} pairs and source rows at most."
            )
        show_list(notes)
        remark = "The ids of held-out rows are kept out of the source and the pairs."
        gains[capital(USED)], units[capital(USED)] = table[USED], EXACT
    else:
        labelled = other
        remark = (
            "If the source describes the same items as the table, this may flatter it. If it "
            "describes rows that have no label, --pairs-on can make use of them."
        )
    show_table(f"The same model with and without the source. {remark}", gains, units)
    reading(labelled, file)
    if foreign := sorted(
        set(labelled.y.str.casefold()) - set(found.tables["confusion"].index.str.casefold())
    ):
        show_text(f"Classes of the source that the table lacks are left out: {listing(foreign)}.")


def predict_line(out: str) -> None:
    model = shlex.quote(Path(out, MODEL_FILE).as_posix())
    show_code(f"thesislib predict {model} new.csv --output predictions.csv")


def python_lines(
    found: Comparison, file: str, options: Mapping[str, Any], source: str = "", on: str = ""
) -> None:
    if found.recommended == DISTILLED:
        estimator = found.steps[0].estimator
        show_code(program.distillation_lines(estimator, file, source, {**options, "on": on}))
    elif on:
        show_code(program.python_lines(found.steps, file, {**options, "on": on}, source))
    else:
        show_code(program.python_lines(found.steps, file, options))
