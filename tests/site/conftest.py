import os
import subprocess
import sys

import pytest
from playwright.sync_api import Error, sync_playwright

from scripts.run import ROOT, system_browser
from scripts.server import serving


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The real site. Building it executes every lesson that changed, solutions included."""
    folder = tmp_path_factory.mktemp("served") / "course"
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="session")
def address(site):
    """The site served under a sub-path, as most hosts would."""
    with serving(site.parent) as host:
        yield f"{host}/{site.name}/"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=system_browser())
        except Error as error:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"Chromium is not available: {error.message.splitlines()[0]}")
        yield chromium
        chromium.close()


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
        page.goto(address + path, wait_until="networkidle")
        return page

    open_page.problems = problems
    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
