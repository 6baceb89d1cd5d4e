"""What the built book holds: every link leads somewhere, and every download is whole."""

import copy
import json
import re
from functools import cache
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup

from thesisbook.build.chapters import find_chapters
from thesislib.datasets._location import PROJECT_ROOT

CHAPTERS = [chapter.name for chapter in find_chapters(PROJECT_ROOT)]
# Capitals that a reader needs no key to.
NAMES = {"CSV", "MB", "GB", "AMD", "EPYC", "MATLAB", "III"}
in_both_builds = pytest.mark.parametrize("site", ["stored", "quick"], indirect=True)


@cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@cache
def ids(path):
    return {tag["id"] for tag in parsed(path).select("[id]")}


@in_both_builds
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


@in_both_builds
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_gives_its_tables_its_command_and_its_record(site, chapter):
    page = parsed(site / f"chapters/{chapter}.html")
    for table in page.select("div.results"):
        links = table.find_next("p", "exhibit-links").select("a")
        files = {link.text: site / "chapters" / link["href"] for link in links}
        assert table.find_parent(id="this-run") or list(files) == ["CSV", "LaTeX", "Source", "Link"]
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


def test_no_page_has_a_launch_button_until_the_repository_has_an_address(site):
    has_address = bool(
        yaml.safe_load((PROJECT_ROOT / "_config.yml").read_bytes())["repository"]["url"]
    )
    page = parsed(site / "chapters/02-background.html")
    assert bool(page.select(".dropdown-launch-buttons")) == has_address


def test_every_parameter_of_the_api_is_described_in_its_own_place(site):
    faults = []
    entries = [
        entry for path in site.glob("docs/api*.html") for entry in parsed(path).select("dl.py")
    ]
    for entry in entries:
        described = {}
        for field in entry.dd.select(":scope > dl.field-list p:has(> strong:first-child)"):
            described[field.strong.text.strip("*")] = field.text.partition("–")[2].strip()
        for parameter in entry.dt.select("em.sig-param > span.n"):
            if not re.match(r"(?!As for )\S", described.get(parameter.text, "")):
                faults.append(f"{entry.dt['id']}: {parameter.text}")
    assert len(entries) > 100 and not faults


def test_every_abbreviation_is_spelt_out_or_leads_to_the_glossary(site):
    faults = set()
    for chapter in CHAPTERS:
        prose = copy.copy(parsed(site / f"chapters/{chapter}.html").article)
        explained = {link.text.removesuffix("s") for link in prose.select("a.term")}
        for other in prose.select("div.cell, pre, code, .math, a.term, #this-run"):
            other.extract()
        explained |= set(re.findall(r"\(([\w.-]+)\)", prose.text)) | NAMES
        used = re.findall(r"(?<![\w.-])[A-Z]{2,}(?=s?(?![\w-]|\.\w))", prose.text)
        faults |= {(chapter, word) for word in used if word not in explained}
    assert not faults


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
