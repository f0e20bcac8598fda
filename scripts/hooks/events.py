"""The one hook file that MkDocs loads: which step runs at which event."""

import sys
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import CombinedEvent, event_priority
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

# MkDocs loads this file by its path, outside any package.
sys.path.insert(0, str(Path(__file__).parents[2]))

from scripts.hooks import (
    assets,
    citations,
    citing,
    download,
    execution,
    figures,
    gallery,
    hosting,
    lessons,
    markup,
    maths,
    results,
    runtime,
)


@event_priority(100)  # before mike adds a version to the address
def on_config(config: MkDocsConfig) -> None:
    hosting.configure(config)
    execution.configure(config)


def on_files(files: Files, config: MkDocsConfig) -> None:
    assets.add(files, config)
    runtime.add(files, config)
    figures.add_diagrams(files, config)
    download.reserve_archive(files, config)
    gallery.start(files)


@event_priority(100)
def _before_mkdocs_jupyter(page: Page, config: MkDocsConfig, files: Files) -> None:
    execution.choose_cache(page, config)


@event_priority(-100)
def _after_mkdocs_jupyter(page: Page, config: MkDocsConfig, files: Files) -> None:
    if notebook := execution.execute(page, config, files):
        download.add(notebook, page, config, files)
        page.file.content_string = lessons.to_markdown(notebook, page, config, files)


on_pre_page = CombinedEvent(_before_mkdocs_jupyter, _after_mkdocs_jupyter)


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    markdown = gallery.fill(results.fill(markdown, config), page, files)
    markdown = citing.add_box(citations.resolve(markdown, page, config), page, config)
    return figures.pair_themes(markdown, page, files)


def on_page_content(html: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    figures.require_alt_text(html, page)
    return markup.of_content(maths.render(html, page), page)


def on_post_page(html: str, page: Page, config: MkDocsConfig) -> str:
    return markup.of_page(html)


def on_env(env: Any, config: MkDocsConfig, files: Files) -> None:
    download.fill_archive(files)
