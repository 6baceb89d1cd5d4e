"""Chapter 8."""

from html import escape

import pandas as pd
from IPython.display import display

from thesislib.study.exhibits import shared
from thesislib.study.experiments.scorecard import FAILS, HOLDS, IN_PART, UNTESTED
from thesislib.study.page import COLOURS, EXACT, MARKERS, PERCENT, new_figure, quote, show_figure
from thesislib.study.page.tables import caption_html

_STYLES = {HOLDS: "holds", IN_PART: "partly", FAILS: "fails", UNTESTED: "untested"}
_CHAPTERS = {
    "3": "Chapter 3",
    "4": "Chapter 4",
    "5": "Chapter 5",
    "6": "Chapter 6",
    "7": "Chapter 7",
}
_ACCURACY, _RATE, _OTHER = "Accuracy (%)", "Conformal rates", "Ranks, T and lengths"


def claim_table(card: pd.DataFrame, caption: str, *chapters: str) -> None:
    rows = [
        f'<tr><th scope="row"><a href="{row.chapter}.html#{row.section}">{escape(row.claim)}</a>'
        f"<br><small>{escape(row.rule)}</small></th><td>{escape(row.published)}</td>"
        f'<td>{row.ours}</td><td class="{_STYLES[row.verdict]}">{row.verdict}</td></tr>'
        for row in card[card["chapter"].str.startswith(chapters)].itertuples()
    ]
    header = "<tr><th>Claim, and our rule</th><th>Published</th><th>Ours</th><th>Verdict</th></tr>"
    body = "\n".join(rows)
    table = f"<table><thead>{header}</thead><tbody>\n{body}\n</tbody></table>"
    display(
        {"text/html": f'{caption_html(caption)}<div class="results claims">{table}</div>'}, raw=True
    )


def _with_kinds(cells: pd.DataFrame) -> pd.DataFrame:
    kind = pd.Series(_ACCURACY, cells.index).mask(cells["table"].str.startswith("5."), _RATE)
    part = cells["table"].str[0].map(_CHAPTERS).mask(cells["source"] == "wolc", "Chapter 9")
    other = cells["table"].isin(["3.3", "4.2", "4.3", "3"])
    return cells.assign(kind=kind.mask(other, _OTHER), part=part).dropna(subset="ours")


def agreement_plot(cells: pd.DataFrame) -> None:
    cells = _with_kinds(cells)
    figure, axes = new_figure(1, 3, height=3.3, width=8)
    for ax, kind in zip(axes, (_ACCURACY, _RATE, _OTHER), strict=True):
        for k, (name, part) in enumerate(cells.groupby("part")):
            shown = part[part["kind"] == kind]
            style = {"color": COLOURS[k], "markersize": 3, "alpha": 0.65, "markeredgewidth": 0}
            ax.plot(shown["value"], shown["ours"], MARKERS[k], label=name, **style)
        ax.axline((0.5 * sum(ax.get_xlim()),) * 2, slope=1, color="0.4", linewidth=0.7, zorder=1)
        ax.set(title=kind, xlabel="Published")
    axes[0].set_ylabel("Ours")
    shared.legend_above(figure, axes[0], columns=6)
    for handle in figure.legends[0].legend_handles:
        handle.set(markersize=7, alpha=1)  # type: ignore[union-attr]
    show_figure(
        figure,
        "All reproduced values. Each mark is one cell of a published table. On the line, we agree.",
        "Three scatter plots of our values against the published ones. Most marks lie near the diagonal.",
    )


def quote_findings(card: pd.DataFrame, cells: pd.DataFrame) -> None:
    tally, known = card["verdict"].value_counts(), _with_kinds(cells)
    gaps = (known["ours"] - known["value"]).abs().groupby(known["kind"])
    quote(
        EXACT,
        n_claims=len(card),
        **{f"n_{style}": tally.get(name, 0) for name, style in _STYLES.items()},
        n_published=len(cells),
        n_reproduced=len(known),
        close_accuracies=100 * (gaps.get_group(_ACCURACY) <= 3).mean(),
        close_rates=100 * (gaps.get_group(_RATE) <= 0.05).mean(),
    )
    quote(PERCENT, median_gap=gaps.get_group(_ACCURACY).median())
