"""The book in a browser. The fixture `page` also fails on console errors and outside requests."""

import pytest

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


# The quick book differs by its notices, which can only be too wide on a phone.
@pytest.mark.parametrize(
    ("site", "width"), [("stored", 390), ("stored", 1280), ("quick", 390)], indirect=["site"]
)
def test_nothing_is_clipped_on_any_page(page, site, width):
    patterns = ("chapters/*.html", "docs/*.html", "code/05*.html", "code/shared.html")
    paths = [path for pattern in patterns for path in site.glob(pattern)]
    faults = {}
    for path in paths:
        visit(page, path.relative_to(site).as_posix(), width)
        faults[path.relative_to(site)] = page.evaluate(CLIPPED)
    assert len(faults) > 30 and not {path: clipped for path, clipped in faults.items() if clipped}


def test_that_check_sees_a_clipped_line(page):
    visit(page, "chapters/index.html", 390)
    page.locator("article section > p").first.evaluate(
        "line => line.style = 'white-space: nowrap; overflow: hidden'"
    )
    assert page.evaluate(CLIPPED)


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("Table 7.7", "07-breast-cancer.html#table-7.7"),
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
    visit(page, "chapters/08-conclusions.html")
    page.get_by_role("link", name="Its training risk never rises").click()
    wait_until_in_view(page, page.locator("tbody:target", has_text="with weights from accuracy"))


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


def test_a_term_leads_to_the_glossary(page):
    visit(page, "chapters/05-conformal.html")
    page.locator("a.term", has_text="transductive").first.click()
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
