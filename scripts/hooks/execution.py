"""Have mkdocs-jupyter execute and cache the lessons, and hand back notebooks instead of HTML.

Its own HTML has no admonitions, checked links or search sections, and weighs 600 kB a page. This
relies on two internals, `templates_dir` and `page.render`, so the plugin's version is pinned.
"""

import json
from pathlib import Path

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page
from mkdocs_jupyter.config import settings
from nbclient.exceptions import CellExecutionError, CellTimeoutError
from nbconvert.filters.ansi import strip_ansi
from nbconvert.preprocessors import ExecutePreprocessor

from scripts.hooks import cache, recordings

TEMPLATES = Path(__file__).with_name("templates")
# Stops a hung cell. It is far above any lesson's run time, so a slow machine still builds.
CELL_SECONDS = 600


def configure(config: MkDocsConfig) -> None:
    settings.templates_dir = str(TEMPLATES)
    ExecutePreprocessor.timeout_func = staticmethod(lambda cell: CELL_SECONDS)
    # The kernel would otherwise warn, once for each lesson, about its unencrypted local socket.
    ExecutePreprocessor.extra_arguments = ["--IPKernelApp.log_level=ERROR"]  # type: ignore[assignment]
    cache.use_this_checkout()


def choose_cache(page: Page, config: MkDocsConfig) -> None:
    """Key a lesson's cache on the library, its own source and the recorded rows that it reads."""
    if page.file.src_uri.endswith(".py"):
        path, results = Path(config.docs_dir, page.file.src_uri), Path(config.docs_dir, "results")
        rows = [results / name for name in recordings.read_by(path.read_text(encoding="utf-8"))]
        folder = cache.folder(f"pages/{path.stem}", TEMPLATES, path, *rows)
        config.plugins["mkdocs-jupyter"].config["cache_dir"] = str(folder)


def execute(page: Page, config: MkDocsConfig, files: Files) -> nbformat.NotebookNode | None:
    """The executed notebook behind a page, or None for an ordinary page."""
    if "render" not in vars(page):
        return None
    try:
        page.render(config, files)
    except (CellExecutionError, CellTimeoutError) as error:
        raise PluginError(f"{page.file.src_uri}: {strip_ansi(str(error))}") from error
    del page.render  # uncovers MkDocs' own
    return nbformat.from_dict(json.loads(str(page.content)))
