"""The stored book is whole: every published cell, exhibit and link has its place."""

import hashlib
import json
import re
from pkgutil import resolve_name

import nbformat
import pytest

import thesislib
from thesislib.book.chapters import find_chapters
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.display import select
from thesislib.evaluation import get_protocol
from thesislib.study import scorecard
from thesislib.study.claims import Claim

NOTEBOOKS = {path.stem: nbformat.read(path, 4) for path in PROJECT_ROOT.glob("chapters/*.ipynb")}
CLAIMS = scorecard.claims_by_chapter()
FIGURES, TABLES = [3, 8, 4, 2, 7, 5, 1], [0, 0, 3, 3, 5, 4, 8]


def test_every_published_cell_but_the_webcams_is_reproduced():
    cells = scorecard.beside_published(scorecard.all_results())
    assert len(cells) == 1383
    assert cells.loc[cells["ours"].isna(), "setting"].tolist() == ["source=webcam"] * 4


def test_wolc_is_within_three_points_of_the_paper():
    cells = select(
        scorecard.beside_published(scorecard.all_results()), table="2", method="WOLC-ECOC"
    )
    assert cells["ours"].mean() == pytest.approx(cells["value"].mean(), abs=3)


def test_a_verdict_follows_the_results():
    found = scorecard.all_results()

    def first_verdict(shift):
        shifted = found.assign(value=found["value"] + shift * (found["method"] == "eECOC"))
        return scorecard.scorecard(shifted)["verdict"][0]

    assert list(map(first_verdict, (0, 6, 50))) == ["Holds", "Holds in part", "Does not hold"]
    assert scorecard.verdict(11, 12, always=True) == "Holds in part"
    assert scorecard.verdict(0, 0, always=False) == "Could not be tested"


def test_a_margin_of_zero_holds_only_for_an_inclusive_claim():
    claim = Claim("", "", "", lambda results: [0.3 - 0.1 - 0.2, 1, -0.001])
    assert scorecard.count_cases(claim, None) == (1, 3)
    assert scorecard.count_cases(claim._replace(inclusive=True), None) == (2, 3)


@pytest.mark.parametrize(
    "path", sorted(PROJECT_ROOT.glob("data/results/*.csv")), ids=lambda p: p.stem
)
def test_the_stored_results_carry_their_record(path):
    record = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    (chapter,) = find_chapters(PROJECT_ROOT, [path.stem])
    assert record["parameters"] | {"out": ""} == chapter.defaults
    assert record["files"] == {
        f"results/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()
    }
    assert record["source"]["fingerprint"] and record["versions"]["scikit-learn"]


@pytest.mark.parametrize("number", "3459")
def test_a_chapter_starts_from_its_public_protocol(number):
    (chapter,) = find_chapters(PROJECT_ROOT, [number])
    given = {{"runs": "repeats"}.get(name, name): value for name, value in chapter.defaults.items()}
    protocol = get_protocol(number).parameters() | {"base_learner": ""}
    common = given.keys() & protocol.keys()
    assert {"datasets", "folds", "seed"} < common
    assert {name: given[name] for name in common} == {name: protocol[name] for name in common}


@pytest.mark.parametrize("chapter", CLAIMS)
def test_each_claim_links_to_a_heading(chapter):
    prose = "\n".join(
        cell.source for cell in NOTEBOOKS[chapter].cells if cell.cell_type == "markdown"
    )
    anchors = {
        re.sub(r"\W+", "-", title.lower()).strip("-")
        for title in re.findall(r"(?m)^#+ (.*)", prose)
    }
    assert {claim.section for claim in CLAIMS[chapter]} <= anchors


def test_the_index_leads_to_every_numbered_exhibit():
    page = (PROJECT_ROOT / "docs/exhibits.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (\w+ [\d.]+) \|.*\(\.\./chapters/(.*)\.ipynb\) \| (.*) \|$", page)
    expected = [
        f"{kind} {chapter}.{number + 1}"
        for kind, counts in (("Figure", FIGURES), ("Table", TABLES))
        for chapter, count in enumerate(counts, 1)
        for number in range(count)
    ]
    expected += [f"Algorithm {number}" for number in range(1, 8)]
    expected += ["Algorithm 1", "Figure 1", "Figure 2", "Table 1", "Table 2", "Table 3"]
    assert sorted(name for name, _, _ in rows) == sorted(expected)
    for name, chapter, where in rows:
        kind, number = name.split()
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
    outputs = [output for cell in NOTEBOOKS[name].cells for output in cell.get("outputs", [])]
    assert outputs
    assert not [one for one in outputs if one.output_type == "error" or one.get("name") == "stderr"]


def test_the_reference_describes_the_whole_public_surface():
    page = "".join(path.read_text(encoding="utf-8") for path in PROJECT_ROOT.glob("docs/api*.md"))
    parts = ["codes", "learners", "decoders", "conformal", "adaptation", "stats", "datasets"]
    parts += ["evaluation"]
    public = {name for part in parts for name in resolve_name(f"thesislib.{part}").__all__}
    assert set(re.findall(r"auto\w+:: thesislib[\w.]*\.(\w+)", page)) == public | set(
        thesislib.__all__
    )
