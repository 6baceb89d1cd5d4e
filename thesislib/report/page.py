"""The report as one self-contained page. The template escapes every word of the user's."""

import shlex
from pathlib import Path

import jinja2

from thesislib.datasets import LabelledTable, PairedTables
from thesislib.datasets.tables.categories import spelt_as
from thesislib.datasets.tables.grid import listing
from thesislib.datasets.tables.labels import WARNING
from thesislib.report import candidates, ranking, source
from thesislib.report.comparison import Comparison
from thesislib.report.features import ALONE, GIVES_AWAY

# Below this percentage, a class's recall or precision is named in the opening.
_POOR_PERCENT = 50
_MAX_NAMED = 5


def _beats_baseline(found: Comparison) -> bool:
    metric, table = found.trial.metric, found.tables["ranking"]
    has_lead = table.loc[found.recommended, f"{ranking.OVER_BASELINE}, low"] > 0
    is_apart = metric.is_loss or found.score.low > table.loc[candidates.BASELINE, metric.title]
    return bool(has_lead and is_apart)


def cautions(found: Comparison, table: LabelledTable) -> list[str]:
    """What the user must know before relying on the score."""
    said = []
    if not _beats_baseline(found):
        said.append(
            "The model does not clearly beat always answering the largest class. Either it has "
            "learnt little, or there are too few rows to tell."
        )
    said += [note.removeprefix(WARNING) for note in table.notes if note.startswith(WARNING)]
    features, classes = found.tables["features"], found.tables["classes"]
    if len(leaks := features.index[features[ALONE] >= GIVES_AWAY]):
        said.append(
            f"One feature alone gives the class away: {listing(leaks, _MAX_NAMED)}. If it is only "
            "known afterwards, run again with --drop. If it names subjects, and new rows will have "
            "others, run again with --groups. In either case this score is false."
        )
    unlearnable = classes.index[found.rows.loc[~found.rows["is_learnable"], "true"].unique()]
    if len(unlearnable):
        said.append(
            "These classes were missing from the training rows of a fold that tested them: "
            f"{listing(unlearnable, _MAX_NAMED)}. The score counts those rows as wrong, and the "
            "high end of its interval counts them as right. The saved model knows every class."
        )
    tested = classes.drop(unlearnable)
    if len(missed := tested.index[tested["recall"] < _POOR_PERCENT]):
        said.append(f"The model finds under half of the rows of {listing(missed, _MAX_NAMED)}.")
    precision = tested["precision"][tested["precision"] < _POOR_PERCENT].sort_values()
    if len(precision):
        said.append(
            f"Most predictions of {listing(precision.index, _MAX_NAMED)} are wrong: the precision "
            f"of “{precision.index[0]}” is {precision.iloc[0]:.0f}%."
        )
    return said


def render_page(
    found: Comparison,
    table: LabelledTable,
    other: LabelledTable | PairedTables | None,
    file: Path,
    source_file: Path | None,
    model_path: Path,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("thesislib.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"listing": listing, "shell": shlex.quote, "python": repr}
    source_table = other.source if isinstance(other, PairedTables) else other
    foreign_classes = set()
    if source_table is not None:
        foreign_classes = set(spelt_as(source_table.y, table.y.unique()).dropna()) - set(table.y)
    return environment.get_template("report.html.jinja").render(
        found=found,
        table=table,
        paired=other if isinstance(other, PairedTables) else None,
        source_table=source_table,
        foreign_classes=sorted(foreign_classes),
        poor_percent=_POOR_PERCENT,
        file=file,
        source_file=source_file,
        model_path=model_path.as_posix(),
        cautions=cautions(found, table),
        names=candidates,
        source=source,
    )
