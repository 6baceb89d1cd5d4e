"""The PDF has all that the pages have."""

import re
import subprocess
import sys
import unicodedata

import pytest
from bs4 import BeautifulSoup
from pybtex.database import parse_file
from pypdf import PdfReader

from thesisbook.build import notebooks
from thesisbook.build.chapters import find_chapters
from thesisbook.build.pdf import write_pdf
from thesislib.datasets._location import PROJECT_ROOT
from thesislib.exceptions import UserError

NOTEBOOKS = [notebooks.read(chapter.path) for chapter in find_chapters(PROJECT_ROOT)]


def test_a_missing_browser_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="needs Chromium or Chrome"):
        write_pdf(PROJECT_ROOT, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def letters(text):
    """The letters and digits alone, since a PDF keeps neither spaces nor line breaks."""
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text)).lower()


@pytest.mark.publishing
def test_the_pdf_has_every_exhibit_cell_equation_and_reference(tmp_path):
    subprocess.run([sys.executable, "-m", "thesisbook", "pdf", "--out", tmp_path], check=True)
    pdf = PdfReader(tmp_path / "thesislib.pdf")
    pages = [page.extract_text() for page in pdf.pages]
    # Each page ends with its number.
    text = letters(
        "".join(re.sub(rf"{number}\s*$", "", page) for number, page in enumerate(pages, 1))
    )

    outputs = [output for notebook in NOTEBOOKS for output in notebooks.all_outputs(notebook)]
    wanted = [output.metadata.title for output in notebooks.outputs_with("title", outputs)]
    # Chromium leaves out whatever lies past the paper's edge, so a cut row would be incomplete.
    for output in notebooks.outputs_with("table", outputs):
        rows = BeautifulSoup(output.data["text/html"], "html.parser").select("tr:has(td)")
        wanted += ["".join(cell.text for cell in row.select("td")) for row in rows]
    entries = parse_file(PROJECT_ROOT / "chapters/references.bib").entries
    wanted += [entry.fields["title"] for entry in entries.values()]
    assert len(wanted) > 1000
    assert [piece for piece in wanted if letters(piece) not in text] == []

    assert sum(len(page.images) for page in pdf.pages) >= len(
        notebooks.outputs_with("figure", outputs)
    )
    assert not re.search(r"\\\(|\\\[|\\begin|\\sum", "".join(pages)), "An equation is not typeset."
    addresses = [
        link["/A"].get("/URI", "")
        for page in pdf.pages
        for link in page.annotations or []
        if "/A" in link
    ]
    assert not [address for address in addresses if address.startswith("file:")]
    number = int(re.search(r"8\. Conclusions\s*(\d+)", pages[0])[1])
    assert "The answers" in pages[number - 1]
