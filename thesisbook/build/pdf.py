"""``make pdf``: the stored book as one PDF file.

The built pages are joined into one, and Chromium prints that. So the PDF has the very tables and
equations of the site. ``_static/print.css`` has its layout.
"""

import io
import posixpath
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag
from jinja2 import Template
from playwright.sync_api import Page, sync_playwright
from pypdf import PdfReader

from thesisbook.build.render import build_html
from thesislib._internal.files import write_whole
from thesislib._internal.outputs import Files, OutputFolder, workspace
from thesislib.exceptions import UserError

FILE = "thesislib.pdf"
_SET = "pdf"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_LANDING_PAGE = "html/chapters/index.html"
# What only a screen can use: the code behind the exhibits, playthings, and links to files.
_SCREEN_ONLY = "details.hide, form.plaything, p.exhibit-links, a.headerlink, #re-run-this-page"
# The width of the text in pixels: that of A4, less the margins of print.css.
_TEXT_WIDTH = 657
# Paper cannot scroll, so whatever is too wide is set smaller.
_SHRINK_TO_FIT = """async () => {
  await MathJax.startup.promise;
  await document.fonts.ready;
  for (const wide of document.querySelectorAll("table, div.math mjx-container")) {
    const excess = wide.scrollWidth / wide.parentElement.clientWidth;
    if (excess > 1) wide.style.zoom = 0.98 / excess;
  }
}"""


def _pages(site: Files) -> Iterator[tuple[str, BeautifulSoup]]:
    """Yield each page with its file, in the order of the contents."""
    file = _LANDING_PAGE
    while True:
        page = BeautifulSoup(site[file], "html.parser")
        yield file, page
        following = page.select_one('link[rel="next"]')
        if following is None:
            return
        file = _resolve(str(following["href"]), start=file)


def _resolve(path: str, *, start: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(start), path)) if path else start


def _anchor(file: str, fragment: str = "") -> str:
    """The id of a place in the joined pages, where every page could have a section "Departures"."""
    return f"{Path(file).stem}--{fragment}"


def _article(file: str, pages: Mapping[str, BeautifulSoup]) -> Tag:
    """Return a page's content, with all unfolded, and with links that lead within the PDF."""
    (article,) = pages[file].select("article")
    for element in article.select(_SCREEN_ONLY):
        element.extract()
    for box in article.select("details"):
        box["open"] = ""
    for element in article.select("[id]"):
        element["id"] = _anchor(file, str(element["id"]))
    article["id"] = _anchor(file)
    for link in article.select("a[href]"):
        address = urlsplit(str(link["href"]))
        if address.scheme:
            continue
        target = _resolve(address.path, start=file)
        if target in pages:
            link["href"] = f"#{_anchor(target, unquote(address.fragment))}"
        else:
            link.unwrap()
    return article


def _print(tab: Page, path: Path, html: str) -> bytes:
    write_whole(path, html.encode())
    tab.goto(path.as_uri(), timeout=0)
    tab.evaluate(_SHRINK_TO_FIT)
    # Chromium makes the bookmarks from the tags.
    return tab.pdf(prefer_css_page_size=True, print_background=True, outline=True, tagged=True)


def _page_numbers(pdf: bytes) -> dict[str, int]:
    """The page on which each target of a link is."""
    reader = PdfReader(io.BytesIO(pdf))
    return {
        name.removeprefix("/"): (reader.get_destination_page_number(destination) or 0) + 1
        for name, destination in reader.named_destinations.items()
    }


def _print_site(site: Files, scratch: Path, browser: str) -> bytes:
    for file, content in site.items():
        write_whole(scratch / file, content)
    pages = dict(_pages(site))
    head = {
        str(element): None
        for page in pages.values()
        for element in page.select('link[rel="stylesheet"], head script')
        if element.name == "link" or "mathjax" in str(element).lower()
    }
    articles = [_article(file, pages) for file in pages]
    template = Template(Path(__file__).with_name("pdf.html").read_text("utf-8"), autoescape=True)
    # Beside the landing page, it finds the pictures and styles by the same paths.
    path = (scratch / _LANDING_PAGE).with_name("joined.html")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=browser).new_page()
        tab.set_viewport_size({"width": _TEXT_WIDTH, "height": 1000})
        tab.emulate_media(media="print")
        # The first print tells the second which page numbers to put in the contents.
        draft = _print(tab, path, template.render(head=head, articles=articles, numbers={}))
        numbers = _page_numbers(draft)
        return _print(tab, path, template.render(head=head, articles=articles, numbers=numbers))


def write_pdf(root: Path, out: Path) -> Path:
    """Print the stored book at ``root`` into the output folder, and return the file."""
    browser = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if browser is None:
        raise UserError(
            f"The PDF needs Chromium or Chrome, and none of {', '.join(_BROWSERS)} is on the PATH."
        )
    with workspace(out) as scratch:
        OutputFolder(out).check(_SET, [FILE])
        pdf = _print_site(build_html(root, scratch, {}, {}), scratch, browser)
        OutputFolder(out).publish({_SET: {FILE: pdf}})
    return out / FILE
