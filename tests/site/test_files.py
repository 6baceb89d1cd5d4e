"""What the built book holds: every link leads somewhere, and every download is whole."""

import json
import re
from functools import cache
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from thesisbook.build.chapters import find_chapters
from thesislib.datasets._location import PROJECT_ROOT

CHAPTERS = [chapter.name for chapter in find_chapters(PROJECT_ROOT)]
pytestmark = pytest.mark.parametrize("site", ["stored", "quick"], indirect=True)


@cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@cache
def ids(path):
    return {tag["id"] for tag in parsed(path).select("[id]")}


def test_every_link_leads_to_a_file_and_an_anchor(site):
    broken = []
    count = 0
    for path in [
        *site.glob("chapters/*.html"),
        *site.glob("docs/*.html"),
        *site.glob("code/*.html"),
    ]:
        for link in parsed(path).select("a[href]"):
            url = urlsplit(link["href"])
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            count += bool(url.fragment)
            if not url.scheme and not (
                target.is_file() and (not url.fragment or unquote(url.fragment) in ids(target))
            ):
                broken.append(f"{path.name}: {link['href']}")
    assert count > 1000 and not broken


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_gives_its_tables_its_command_and_its_record(site, chapter):
    page = parsed(site / f"chapters/{chapter}.html")
    for table in page.select("div.results"):
        links = table.find_next("p", "exhibit-links").select("a")
        files = {link.text: site / "chapters" / link["href"] for link in links}
        assert list(files) == ["CSV", "LaTeX", "Source", "Link"]
        assert len(pd.read_csv(files["CSV"])) == len(table.select('th[scope="row"]'))
        assert r"\begin{tabular}" in files["LaTeX"].read_text(encoding="utf-8")
    section = page.find(id="re-run-this-page")
    (named,) = find_chapters(PROJECT_ROOT, section.pre.text.split()[2:])
    record = site / "chapters" / section.find("a", string="run record")["href"]
    assert json.loads(record.read_bytes())["chapter"] == named.name == chapter


def test_every_module_behind_the_chapters_is_on_one_source_page(site):
    headings = [tag for path in site.glob("code/*.html") for tag in parsed(path).select("h3 code")]
    modules = [
        ".".join(path.relative_to(PROJECT_ROOT).with_suffix("").parts)
        for path in PROJECT_ROOT.glob("thesisbook/**/*.py")
        if path.parent.name != "build"
    ]
    assert sorted(heading.text for heading in headings) == sorted(modules)


def test_the_record_is_that_of_the_run_on_the_page(site):
    record = json.loads((site / "results/04-weighted-decoding.json").read_bytes())
    is_quick = "Quick profile" in parsed(site / "chapters/04-weighted-decoding.html").text
    assert record["full_protocol"] != is_quick


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_downloaded_notebook_shows_the_numbers_of_the_page(site, chapter):
    page = parsed(site / f"chapters/{chapter}.html")
    link = page.select_one("a.btn-download-source-button")["href"]
    notebook = nbformat.read(site / "chapters" / link, 4)
    nbformat.validate(notebook)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.search(r"\{glue|\{cite|:::", prose)
    assert all(number.text in prose for number in page.select("span.pasted-text"))


def test_options_keep_their_hyphens_and_each_parameter_has_its_own_default(site):
    for path in (*site.glob("docs/*.html"), *site.glob("chapters/*.html")):
        assert not re.search(r"(?<!\w)–[a-z]|default=\S+ and ", parsed(path).article.text), path
