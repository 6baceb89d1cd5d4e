"""The stored book is whole: every published cell, exhibit and link has its place."""

import copy
import hashlib
import html
import json
import re
from functools import cache
from pkgutil import resolve_name

import nbformat
import numpy as np
import pandas as pd
import pytest

import thesislib
from thesisbook import verdicts
from thesisbook.build.chapters import find_chapters
from thesisbook.build.notebooks import (
    all_outputs,
    outputs_are_current,
    outputs_with,
    stored_figures,
)
from thesisbook.display.tables import BRACKETS
from thesisbook.experiments import scorecard
from thesisbook.experiments.agreement import (
    CONFIRMED_CELLS,
    PROBABLY,
    beside_published,
    percent_close,
    percent_repeated,
)
from thesisbook.experiments.learned_metrics import OURS, benchmark
from thesisbook.results import mean_intervals, select
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.evaluation import get_protocol

NOTEBOOKS = {path.stem: nbformat.read(path, 4) for path in PROJECT_ROOT.glob("chapters/*.ipynb")}
CLAIMS = scorecard.claims_by_chapter()
# How many the thesis has in each of its chapters.
FIGURES = [3, 8, 4, 2, 7, 5, 1]
TABLES = [0, 0, 3, 3, 5, 4, 8]
stored_card = cache(scorecard.scorecard)


def test_every_published_cell_but_the_webcams_is_reproduced():
    cells = beside_published(scorecard.all_results())
    assert len(cells) == 1383
    assert cells.loc[cells["ours"].isna(), "setting"].tolist() == ["source=webcam"] * 4


def test_wolc_is_within_three_points_of_the_paper():
    cells = select(beside_published(scorecard.all_results()), table="2", method="WOLC-ECOC")
    assert cells["ours"].mean() == pytest.approx(cells["value"].mean(), abs=3)


@cache
def shown(chapter):
    outputs = all_outputs(NOTEBOOKS[chapter])
    texts = (text for output in outputs for text in output.get("data", {}).values())
    return html.unescape("".join(texts))


@pytest.mark.parametrize("chapter", CLAIMS)
def test_the_chapter_and_the_scorecard_show_the_verdicts_of_the_stored_results(chapter):
    card = {chapter: stored_card()[chapter]}
    assert "{glue} headlines" in NOTEBOOKS[chapter].cells[1].source
    for page in (shown(chapter), shown("08-conclusions")):
        for scored in card[chapter]:
            row = re.search(rf"[> ]{re.escape(scored.claim.statement)}</a>.*?</th>(.*)</tr>", page)[
                1
            ]
            assert re.findall(r">([^<]+)</td>", row) == [scored.text(True), scored.text(False)]
        for headline in verdicts.headlines(card):
            assert " ".join(headline[1:]) in re.sub(r"<[^>]*>", "", page)


def test_the_readme_gives_the_stored_agreement():
    readme = (PROJECT_ROOT / "README.md").read_text(encoding="utf-8")
    appendix = scorecard.chapter_results("B-as-probably-run")
    results = pd.concat([scorecard.all_results(), appendix])
    shares = [percent_close(results, variant) for variant in ("main", CONFIRMED_CELLS, PROBABLY)]
    ceiling = percent_repeated(scorecard.all_results(), scorecard.all_results(scorecard.FRESH_SEED))
    shares.insert(2, ceiling)
    assert re.findall(r"(\d+)%", readme)[:4] == [f"{share:.0f}" for share in shares]


def words_of(name):
    return " ".join((PROJECT_ROOT / name).read_text(encoding="utf-8").replace("−", "-").split())


def test_three_pages_say_the_same_of_our_own_methods():
    readme = words_of("README.md")
    bullets = readme.partition("Of our own methods")[2].partition(" ## ")[0].split(" - ")[1:]
    assert len(bullets) == 3
    for page in ("chapters/index.md", "docs/guide.md"):
        assert [bullet for bullet in bullets if bullet not in words_of(page)] == []


def test_those_words_rest_on_the_stored_benchmark():
    """If this fails, rewrite them, and the prose of chapter 11."""
    accuracy = benchmark("accuracy")
    leads = mean_intervals(accuracy.rsub(accuracy[OURS], axis=0))
    low, high = leads.loc["CatBoost", ["low", "high"]]
    readme = words_of("README.md")
    assert f"{accuracy[OURS].mean():.1f}% on those {len(accuracy)} tables" in readme
    assert f"CatBoost {accuracy['CatBoost'].mean():.1f}%" in readme
    assert f"{low:.1f} to {high:.1f}" in readme
    for scores in (accuracy, benchmark("log_loss")):
        leads = mean_intervals(scores[["CatBoost", "Forest", "LightGBM"]].sub(scores[OURS], axis=0))
        assert (leads["low"] < 0).all() and (leads["high"] > 0).all()
    seconds = np.exp(np.log(benchmark("seconds")).mean())
    ratios = seconds / seconds[OURS]
    assert round(ratios["CatBoost, 300 rounds"]) == 3 and ratios[["Forest", "LightGBM"]].max() < 1


def test_no_peer_of_the_stored_benchmark_has_diverged():
    assert (benchmark("accuracy") > benchmark("largest_class")).all(axis=None)


@pytest.mark.parametrize("profile", ["full", "quick"])
@pytest.mark.parametrize(
    "name", sorted(path.stem for path in PROJECT_ROOT.glob("data/results/*.csv"))
)
def test_the_stored_results_are_those_of_the_chapters_parameters(name, profile):
    (chapter,) = find_chapters(PROJECT_ROOT, [name])
    folder, changes = ("data/quick", chapter.quick) if profile == "quick" else ("data", {})
    path = PROJECT_ROOT / folder / "results" / f"{name}.csv"
    record = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert record["parameters"] | {"out": ""} == chapter.defaults | changes
    assert record["files"] == {
        f"results/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()
    }
    assert record["source"]["fingerprint"] and record["versions"]["scikit-learn"]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_code_cell_was_edited_after_its_outputs_were_stored(name):
    assert outputs_are_current(NOTEBOOKS[name]), f"Run: thesislib reproduce {name} --update"
    edited = copy.deepcopy(NOTEBOOKS[name])
    [cell for cell in edited.cells if cell.cell_type == "code"][-1].source += "\nseed = 1"
    assert not outputs_are_current(edited)


@pytest.mark.parametrize("chapter", [*CLAIMS, "B-as-probably-run"])
def test_the_fresh_seed_is_a_whole_run_on_another_seed(chapter):
    """Without its record, the scorecard would take the stored results, and find no change."""
    stored, fresh = (
        json.loads((folder / f"results/{chapter}.json").read_bytes())
        for folder in (PROJECT_ROOT / "data", scorecard.FRESH_SEED)
    )
    table = (scorecard.FRESH_SEED / f"results/{chapter}.csv").read_bytes()
    assert fresh["files"][f"results/{chapter}.csv"] == hashlib.sha256(table).hexdigest()
    assert fresh[scorecard.FULL] and fresh["seed"] != stored["seed"]
    assert fresh["parameters"] == stored["parameters"] | {"seed": fresh["seed"]}


@pytest.mark.parametrize("number", "3459")
def test_a_chapter_starts_from_its_public_protocol(number):
    (chapter,) = find_chapters(PROJECT_ROOT, [number])
    given = {{"runs": "repeats"}.get(name, name): value for name, value in chapter.defaults.items()}
    protocol = get_protocol(number).parameters() | {"base_learner": ""}
    common = given.keys() & protocol.keys()
    assert {"datasets", "folds", "seed"} < common
    assert {name: given[name] for name in common} == {name: protocol[name] for name in common}


@pytest.mark.parametrize("chapter", CLAIMS)
def test_each_claim_leads_to_all_its_cases_and_to_exhibits_of_its_chapter(chapter):
    exhibits = outputs_with("title", all_outputs(NOTEBOOKS[chapter]))
    titles = {output.metadata.title for output in exhibits}
    for number, scored in enumerate(stored_card()[chapter], 1):
        assert scored.claim.exhibits and set(scored.claim.exhibits) <= titles
        group = re.search(rf'(?s)<tbody id="claim-{number}">(.*?)</tbody>', shown(chapter))[1]
        assert scored.claim.statement in group
        assert group.count('scope="row"') == sum(len(finding.cases) for finding in scored.findings)
        assert f'"{chapter}.html#claim-{number}">{scored.claim.statement}<' in shown(
            "08-conclusions"
        )


def test_the_findings_in_plain_words_rest_on_these_verdicts():
    """If this fails, rewrite chapter 8's answers, and "What we found" on both first pages."""
    card = {name[:2]: scored for name, scored in stored_card().items() if name[2] == "-"}
    expected = {
        ("03", 0, True): "Replicates",
        ("03", 0, False): "Holds",
        ("04", 0, True): "Replicates",
        ("05", 0, True): "Replicates",
        ("05", 1, True): "Replicates",
        ("05", 4, True): "Does not replicate",
        ("06", 2, True): "Replicates",
        ("06", 2, False): "Does not hold",
        ("07", 2, False): "Does not hold",
        ("09", 0, True): "Does not replicate",
        ("09", 4, True): "Replicates",
    }
    assert {key: card[key[0]][key[1]].text(key[2]) for key in expected} == expected


def test_the_readmes_picture_is_the_stored_one():
    stored = stored_figures(NOTEBOOKS["01-introduction"])["figures/the-idea.png"]
    assert (PROJECT_ROOT / "docs/the-idea.png").read_bytes() == stored


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_caption_explains_its_brackets_and_shading(name):
    for output in outputs_with("table", all_outputs(NOTEBOOKS[name])):
        caption, _, table = output.data["text/html"].partition("</p>")
        assert (">(" in table) == (BRACKETS in caption)
        assert caption.count("bracket") == caption.count(BRACKETS)
        if re.search(r'class="[^"]*(above|below|holds|fails|partly)|--heat', table):
            assert re.search("blue|darker", caption, re.IGNORECASE)


def test_the_index_leads_to_every_numbered_exhibit():
    page = (PROJECT_ROOT / "docs/exhibits.md").read_text(encoding="utf-8")
    row = r"(?m)^\| \[(\w+ [\d.]+)\]\(\.\./chapters/(.*)\.ipynb#(.*?)\) \|.* \| (.*) \|$"
    rows = re.findall(row, page)
    expected = [
        f"{kind} {chapter}.{number + 1}"
        for kind, counts in (("Figure", FIGURES), ("Table", TABLES))
        for chapter, count in enumerate(counts, 1)
        for number in range(count)
    ]
    expected += [f"Algorithm {number}" for number in range(1, 8)]
    expected += ["Algorithm 1", "Figure 1", "Figure 2", "Table 1", "Table 2", "Table 3"]
    assert sorted(name for name, *_ in rows) == sorted(expected)
    for name, chapter, anchor, where in rows:
        kind, number = name.split()
        assert anchor == f"{kind.lower()}-{number}"
        assert re.search(rf"{kind}s? (\S+ and )?{number}\b", nbformat.writes(NOTEBOOKS[chapter])), (
            name
        )
        if kind == "Algorithm":
            assert callable(resolve_name("thesislib." + where.strip("`")))
        elif where.startswith("`"):
            assert f'"{kind.lower()}": "{where.strip("`")}"' in nbformat.writes(NOTEBOOKS[chapter])
        else:
            assert where.startswith("None: ")


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_stored_output_is_a_warning_or_an_error(name):
    outputs = all_outputs(NOTEBOOKS[name])
    assert outputs
    for output in outputs:
        assert output.output_type != "error" and output.get("name") != "stderr"


def test_the_reference_describes_the_whole_public_surface():
    page = "".join(path.read_text(encoding="utf-8") for path in PROJECT_ROOT.glob("docs/api*.md"))
    parts = ["codes", "learners", "decoders", "conformal", "adaptation", "stats", "datasets"]
    parts += ["evaluation", "prediction"]
    public = {name for part in parts for name in resolve_name(f"thesislib.{part}").__all__}
    assert set(re.findall(r"auto\w+:: thesislib[\w.]*\.(\w+)", page)) == public | set(
        thesislib.__all__
    )
