"""The book in a browser. The fixture `page` also fails on console errors and outside requests."""

import numpy as np
import pytest
from playwright.sync_api import expect

from thesislib import ConformalECOCClassifier
from thesislib.datasets import load_uci

# Whatever is wider than its place must scroll inside a box whose shadow says so.
CLIPPED = """() => {
  const hinted = "div.results, div.math, .pst-scrollable-table-container";
  const faults = [], article = document.querySelector("article") ?? document.body;
  const edge = article.getBoundingClientRect().right + 1;
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  for (const one of article.querySelectorAll("*")) {
    if (!one.checkVisibility() || one.closest("mjx-assistive-mml, mjx-ext, .copybtn")) continue;
    const style = getComputedStyle(one), name = `${one.tagName} ${one.textContent.slice(0, 50)}`;
    const scrolls = one.scrollWidth > one.clientWidth + 1 && style.overflowX !== "visible";
    if (scrolls && (style.overflowX !== "auto" || !style.backgroundImage.includes("gradient")))
      faults.push(`cut off with no sign: ${name}`);
    if (one.getBoundingClientRect().right > edge && !one.parentElement.closest(`${hinted}, pre`))
      faults.push(`past the edge: ${name}`);
  }
  return faults;
}"""
# No output of a cell reaches out of its box, and nothing shows through the name of a scrolled row.
OVERLAPS = """() => {
  const faults = [];
  for (const content of document.querySelectorAll("div.output > *")) {
    const above = content.parentElement.getBoundingClientRect().top - content.getBoundingClientRect().top;
    if (content.checkVisibility() && above > 1) faults.push(`top cut off: ${content.textContent}`);
  }
  for (const table of document.querySelectorAll("div.results:has(td small)")) {
    const print = table.querySelector("td small"), name = print.closest("tr").querySelector("th");
    print.scrollIntoView({ behavior: "instant", block: "center" });
    table.scrollLeft += print.getBoundingClientRect().left - name.getBoundingClientRect().left;
    const { left, top } = print.getBoundingClientRect();
    const is_under_name = left + 2 < name.getBoundingClientRect().right;
    if (is_under_name && document.elementFromPoint(left + 2, top + 5) === print)
      faults.push(`printed over ${name.textContent}`);
  }
  return faults;
}"""
UNFOLD = "document.querySelectorAll('details.folded').forEach(box => box.open = true)"
IN_VIEW = """element => {
  const box = element.getBoundingClientRect();
  return box.top >= 0 && box.top < innerHeight / 2 && box.left >= 0 && box.left < innerWidth;
}"""


def visit(page, path, width=1280):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(path)
    page.evaluate("async () => { await window.MathJax?.startup?.promise; }")


def wait_until_in_view(page, locator):
    page.wait_for_function(IN_VIEW, arg=locator.element_handle())


# The quick book differs by its closing sections, which can only be too wide on a phone.
@pytest.mark.parametrize(
    ("site", "width"), [("stored", 390), ("stored", 1280), ("quick", 390)], indirect=["site"]
)
def test_nothing_is_clipped_or_overlaps_on_any_page(page, site, width):
    patterns = ("chapters/*.html", "docs/*.html", "code/05*.html", "code/shared.html")
    paths = [path for pattern in patterns for path in site.glob(pattern)]
    faults = {}
    for path in paths:
        visit(page, path.relative_to(site).as_posix(), width)
        page.evaluate(UNFOLD)
        faults[path.relative_to(site)] = page.evaluate(CLIPPED) + page.evaluate(OVERLAPS)
    assert len(faults) > 30 and not {path: clipped for path, clipped in faults.items() if clipped}


def test_that_check_sees_a_clipped_line(page):
    visit(page, "chapters/index.html", 390)
    page.locator("article section > p").first.evaluate(
        "line => line.style = 'white-space: nowrap; overflow: hidden'"
    )
    assert page.evaluate(CLIPPED)


@pytest.mark.parametrize(
    "style", ["p.exhibit-links { margin-top: -10px !important }", "th { z-index: auto !important }"]
)
def test_that_check_sees_an_overlap(page, style):
    visit(page, "chapters/03-instance-decompositions.html", 390)
    page.add_style_tag(content=style)
    assert page.evaluate(OVERLAPS)


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("Table 7.7", "07-breast-cancer.html#table-7.7"),
        ("Table 7.7:", "07-breast-cancer.html#table-7.7"),
        ("7.7", "07-breast-cancer.html#table-7.7"),
        ("(tab7-7)", "07-breast-cancer.html#table-7.7"),
        ("Fig. 5.7", "05-conformal.html#figure-5.7"),
        ("figs 5,7", "05-conformal.html#figure-5.7"),
        ("Thm. A.1", "A-bunching-proofs.html#theorem-a.1"),
        ("Ex 5.2", "05-conformal.html#exercise-5-2-two-scores-for-the-same-rows"),
        ("scorecard", "08-conclusions.html#the-scorecard"),
        ("table 3.2", "03-instance-decompositions.html#table-3.2"),
        ("Figure 2.3", "02-background.html#figure-2.3"),
        ("Table 2", "09-wolc-ecoc.html#table-2"),
        ("Algorithm 4", "05-conformal.html#algorithm-4"),
    ],
)
def test_a_search_by_number_leads_to_the_exhibit_with_no_server(page, site, query, target):
    visit(page, (site / "chapters/index.html").as_uri())
    page.keyboard.press("Control+k")
    page.keyboard.type(query)
    page.keyboard.press("Enter")
    page.wait_for_url("**/search.html?q=*")
    page.locator("ul.search a").first.click()
    page.wait_for_url(f"**/{target}")
    wait_until_in_view(page, page.locator(":target"))


def test_the_index_and_the_scorecard_land_on_their_evidence(page):
    visit(page, "docs/exhibits.html")
    page.get_by_role("link", name="Table 5.4", exact=True).click()
    wait_until_in_view(page, page.locator("p.exhibit", has_text="Table 5.4"))
    visit(page, "chapters/08-conclusions.html", 390)
    claim = page.get_by_text("Its training risk never rises")
    assert claim.is_hidden()
    page.get_by_text("The paper: growing a code").click()
    claim.click()
    evidence = page.locator("tbody:target", has_text="with weights from accuracy")
    wait_until_in_view(page, evidence.get_by_text("Verdict", exact=True))


@pytest.mark.parametrize("site", ["stored", "quick"], indirect=True)
def test_the_first_answer_is_on_a_phones_first_screen(page, site):
    visit(page, "chapters/08-conclusions.html", 390)
    box = page.locator("#the-answers p").first.bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]


def test_a_solution_is_folded_until_it_is_asked_for(page):
    visit(page, "chapters/02-background.html")
    exercise = page.locator("#exercises section").first
    assert exercise.locator("div.cell_output").is_hidden()
    exercise.get_by_text("Solution").press("Enter")
    assert "[3 3 1 3]" in exercise.locator("div.cell_output").inner_text()


def test_a_table_leads_to_its_numbers_and_its_code(page):
    visit(page, "chapters/04-weighted-decoding.html")
    links = page.locator('p.exhibit-links:has(a[href="#table-4.1"])')
    with page.expect_download() as download:
        links.get_by_text("CSV").click()
    assert "FP (published)" in download.value.path().read_text(encoding="utf-8")
    links.get_by_text("Source").click()
    cell = page.locator("section:target", has_text='"Table 4.1. ')
    wait_until_in_view(page, cell)
    cell.get_by_role("link", name="the modules behind them").click()
    modules = page.locator("section:target", has_text="thesisbook.experiments.weighted_decoding")
    wait_until_in_view(page, modules)
    modules.get_by_role("link", name="the shared modules").click()
    page.locator("pre", has_text="def show_table(").wait_for()


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (390, "dark")])
def test_flipping_answers_by_keyboard_changes_the_decoders_choices(page, site, width, theme):
    page.emulate_media(color_scheme=theme)
    visit(page, (site / "chapters/02-background.html").as_uri(), width)
    form = page.get_by_role("form", name="Flip the answers")
    choices = form.locator("li b")
    expect(choices).to_have_text(["Van"] * 4)

    form.get_by_label("Flip answer 1").focus()
    for key in ["Tab", "Space", *["Tab"] * 5, "Space"]:
        page.keyboard.press(key)
    # The van's 0101010 has become 0001011, which is 4, 2, 2 and 2 bits from the four words.
    assert form.locator("td:last-child").all_inner_texts()[:4] == ["4", "2", "2", "2"]
    assert choices.all_inner_texts()[:2] == ["a tie: Opel, Saab, Van", "Van"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(choices).to_have_text(["Van"] * 4)
    form.get_by_label("Flip answer 1").click()
    assert form.locator("td:last-child").all_inner_texts()[:4] == ["3", "5", "5", "1"]


@pytest.mark.parametrize(("width", "theme"), [(1280, "dark"), (390, "light")])
def test_moving_the_significance_shows_the_librarys_sets(page, site, width, theme):
    vehicle = load_uci("vehicle")
    machine = ConformalECOCClassifier(method="cross", random_state=0)
    machine.fit(vehicle.X[::2], vehicle.y[::2])
    page.emulate_media(color_scheme=theme)
    visit(page, (site / "chapters/05-conformal.html").as_uri(), width)
    form = page.get_by_role("form", name="Move the significance")
    for key, percent in [("ArrowRight", 11), ("Home", 1), ("End", 50)]:
        form.get_by_role("slider").press(key)
        sets = machine.predict_set(vehicle.X[1::2], significance=percent / 100)
        error = 100 * np.mean(~sets[np.arange(len(sets)), vehicle.y[1::2]])
        shown = [float(text.rstrip("%")) for text in form.locator("b").all_inner_texts()]
        assert shown[:2] == pytest.approx([percent, error], abs=0.3)
        assert shown[2] == pytest.approx(sets.sum(axis=1).mean(), abs=0.01)
        members = form.locator("td:not(:last-child)").all_inner_texts()
        assert [text == "in" for text in members] == sets.ravel()[: len(members)].tolist()


@pytest.mark.parametrize("chapter", ["02-background", "05-conformal"])
def test_on_paper_a_still_figure_stands_in_for_a_plaything(page, chapter):
    visit(page, f"chapters/{chapter}.html")
    cell = page.locator("div.cell:has(form.plaything)")
    assert cell.locator("form").is_visible() and cell.locator("img").is_hidden()
    page.emulate_media(media="print")
    assert cell.locator("form").is_hidden() and cell.locator("img").is_visible()


def test_a_term_leads_to_the_glossary(page):
    visit(page, "chapters/05-conformal.html")
    term = page.locator("a.term", has_text="transductive").first
    assert term.get_attribute("title").startswith("Trained again for each query")
    term.click()
    wait_until_in_view(page, page.locator("dt:target", has_text="transductive"))


@pytest.mark.parametrize("block", ["WOLCClassifier(", "partial_fit("])
def test_the_copy_button_gives_code_that_runs(page, block):
    visit(page, "docs/api.html")
    box = page.locator("div.highlight", has_text=block).first
    box.hover()
    box.locator("button.copybtn").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert block in copied and ">>>" not in copied and "\nTrue" not in copied
    exec(copied, {})


def test_table_3_2_fits_on_a_laptop_and_keeps_its_row_names_on_a_phone(page):
    table = page.locator('p.exhibit:text-matches("Accuracy .* at each ridge") + div.results')
    visit(page, "chapters/03-instance-decompositions.html")
    assert table.evaluate("box => box.scrollWidth <= box.clientWidth")
    visit(page, "chapters/03-instance-decompositions.html", 240)
    name = table.locator("tbody th").first
    before = name.bounding_box()["x"]
    assert table.evaluate("box => { box.scrollLeft = 999; return box.scrollLeft; }") > 0
    assert name.bounding_box()["x"] == pytest.approx(before, abs=1)


def test_a_figure_opens_on_a_tap_at_a_size_that_can_be_read(page):
    visit(page, "chapters/05-conformal.html", 390)
    assert page.locator("article img").count() == page.locator("button.enlarge img").count() > 5
    page.locator("button.enlarge").first.click()
    assert page.locator("dialog.enlarged img").bounding_box()["width"] > 700
    page.get_by_role("button", name="Close", exact=True).click()
    assert page.locator("dialog.enlarged").is_hidden()
