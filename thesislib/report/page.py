"""The report as one self-contained page. The template escapes all text from the user.

The page opens with the score and any *cautions*. It has one if the model does not clearly beat the
largest class, if reading the file gave a warning, if one feature alone gives the class away, or if a
class was missing from some fold's training rows or has a poor recall or precision.
"""

import shlex
from collections.abc import Iterator
from pathlib import Path

import jinja2
import pandas as pd

from thesislib.datasets import LabelledTable, PairedTables
from thesislib.datasets.tables.categories import spelt_as
from thesislib.datasets.tables.grid import listing
from thesislib.datasets.tables.labels import WARNING
from thesislib.report import candidates, ranking, source
from thesislib.report.comparison import Comparison
from thesislib.report.features import ALONE, MIN_LEAK_SCORE

# Below this percentage, a class's recall or precision is poor. The cautions' wording, "under half"
# and "Most", must change with it.
_POOR_PERCENT = 50
# A caution names at most this many classes or features.
_MAX_NAMED = 5


def _beats_baseline(comparison: Comparison) -> bool:
    """Whether the recommended model clearly beats always answering the largest class.

    The interval of its lead over that baseline must lie above 0. For a metric in percent, the
    interval of its own score must also lie above the baseline's score.
    """
    metric = comparison.validation.metric
    table = comparison.tables["ranking"]
    has_lead = table.loc[comparison.recommended, f"{ranking.OVER_BASELINE}, low"] > 0
    baseline_score = table.loc[candidates.BASELINE, metric.title]
    return bool(has_lead and (metric.is_loss or comparison.score.low > baseline_score))


def _class_cautions(classes: pd.DataFrame, outcomes: pd.DataFrame) -> Iterator[str]:
    unlearnable = classes.index[outcomes.loc[~outcomes["is_learnable"], "true"].unique()]
    if len(unlearnable):
        yield (
            "These classes were missing from the training rows of a fold that tested them: "
            f"{listing(unlearnable, _MAX_NAMED)}. The score counts those rows as wrong, and the "
            "high end of its interval counts them as right. The saved model knows every class."
        )
    classes = classes.drop(unlearnable)
    missed = classes.index[classes["recall"] < _POOR_PERCENT]
    if len(missed):
        yield f"The model finds under half of the rows of {listing(missed, _MAX_NAMED)}."
    precision = classes.loc[classes["precision"] < _POOR_PERCENT, "precision"].sort_values()
    if len(precision):
        yield (
            f"Most predictions of {listing(precision.index, _MAX_NAMED)} are wrong: the precision "
            f"of “{precision.idxmin()}” is {precision.min():.0f}%."
        )


def cautions(comparison: Comparison, table: LabelledTable) -> Iterator[str]:
    """Yield what the user must know before relying on the score."""
    if not _beats_baseline(comparison):
        yield (
            "The model does not clearly beat always answering the largest class. Either it has "
            "learnt little, or there are too few rows to tell."
        )
    for note in table.notes:
        if note.startswith(WARNING):
            yield note.removeprefix(WARNING)
    features = comparison.tables["features"]
    leaks = features.index[features[ALONE] >= MIN_LEAK_SCORE]
    if len(leaks):
        yield (
            f"One feature alone gives the class away: {listing(leaks, _MAX_NAMED)}. If it is only "
            "known afterwards, run again with --drop. If it names subjects, and new rows will have "
            "others, run again with --groups. In either case this score is false."
        )
    yield from _class_cautions(comparison.tables["classes"], comparison.rows)


def render_page(
    comparison: Comparison,
    table: LabelledTable,
    other: LabelledTable | PairedTables | None,
    file: Path,
    source_file: Path | None,
    model_path: Path,
) -> str:
    """Return the HTML. ``other`` is any source, and the paths are only shown."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("thesislib.report", package_path="."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"listing": listing, "shell": shlex.quote, "python": repr}
    source_table = other.source if isinstance(other, PairedTables) else other
    source_only_classes = set()
    if source_table is not None:
        source_labels = spelt_as(source_table.y, table.y.unique()).dropna()
        source_only_classes = set(source_labels) - set(table.y)
    return environment.get_template("report.html.jinja").render(
        comparison=comparison,
        table=table,
        paired=other if isinstance(other, PairedTables) else None,
        source_table=source_table,
        source_only_classes=sorted(source_only_classes),
        poor_percent=_POOR_PERCENT,
        file=file,
        source_file=source_file,
        model_path=model_path.as_posix(),
        cautions=list(cautions(comparison, table)),
        # Two modules, for the names of the models and of the source's cases.
        names=candidates,
        source=source,
    )
