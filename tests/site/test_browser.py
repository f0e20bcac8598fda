import json

import pytest
from playwright.sync_api import expect

from dropout_ref.plotting import ON_DARK, PAPER
from scripts.run import ROOT

DOCS = ROOT / "docs"
PAGES = sorted(
    path.relative_to(DOCS).with_suffix("").as_posix().removesuffix("index").rstrip("/")
    for path in [*DOCS.rglob("*.md"), *DOCS.glob("lessons/*.py")]
)


@pytest.fixture
def visit(browser, address):
    """Open a page. The test fails on any console error, failed request or other host."""
    contexts, problems = [], []

    def route(request):
        if request.request.url.startswith(address):
            request.continue_()
        else:
            problems.append(f"request outside the site: {request.request.url}")
            request.abort()

    def open_page(path, width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        contexts[-1].route("**/*", route)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.goto(address + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path or "home")
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_page_is_whole_and_fits(visit, path, scheme, width):
    page = visit(path, width, color_scheme=scheme)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    shown = page.locator("article img:visible").all()
    assert 2 * len(shown) == page.locator("article img").count()
    for image in shown:
        image.scroll_into_view_if_needed()
        assert image.evaluate("async i => { await i.decode(); return i.naturalWidth }") > 0
        assert image.get_attribute("src").endswith(f"#only-{scheme}")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".arithmatex").count() == page.locator(".arithmatex .katex").count()
    page.evaluate("document.querySelectorAll('pre, code, .arithmatex').forEach(e => e.remove())")
    prose = page.locator("article").inner_text()
    assert not [raw for raw in ("$", "\\", "!!!", "???", "///", "[@", "](", "**") if raw in prose]


@pytest.mark.parametrize(("scheme", "paper"), [("light", PAPER), ("dark", ON_DARK[PAPER])])
def test_figures_have_the_colour_of_the_page(visit, scheme, paper):
    page = visit("", color_scheme=scheme)
    expect(page.locator("body")).to_have_css(
        "background-color", f"rgb{tuple(bytes.fromhex(paper[1:]))}"
    )
    svg = page.locator("article img:visible").first.evaluate(
        "async i => (await fetch(i.src)).text()"
    )
    assert f"fill: {paper}" in svg


def test_fonts_come_from_the_site(visit):
    page = visit("lessons/theory/")
    loaded = page.evaluate(
        "async () => [...await document.fonts.ready].filter(f => f.status == 'loaded')"
        ".map(f => f.family)"
    )
    assert {"Inter", "JetBrains Mono", "KaTeX_Math"} <= set(loaded)


def test_a_solution_is_folded_and_opens_without_javascript(visit):
    solution = visit("lessons/theory/", java_script_enabled=False).locator("details.solution").first
    expect(solution.locator("pre")).to_be_hidden()
    solution.locator("summary").press("Enter")
    expect(solution.locator("pre")).to_be_visible()


def test_the_button_downloads_the_notebook(visit):
    page = visit("lessons/scaling/")
    with page.expect_download() as event:
        page.get_by_role("link", name="Download notebook").click()
    assert event.value.suggested_filename == "scaling.ipynb"
    assert json.loads(event.value.path().read_bytes())["nbformat"] == 4


def test_search_finds_a_section(visit):
    page = visit("")
    page.get_by_role("textbox", name="Search").press_sequentially("Gaussian noise ridge")
    expect(page.locator(".md-search-result__link[href*='lessons/theory']").first).to_be_visible()
