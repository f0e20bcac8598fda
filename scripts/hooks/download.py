"""Offer each lesson as a notebook that stands alone: plain Markdown, with its diagrams inside."""

import base64
import copy
import re
from itertools import groupby
from textwrap import dedent, indent

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from scripts.hooks import citations, figures
from scripts.hooks.common import publish
from scripts.hooks.lessons import is_solution

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
INSTALL = (
    "*This notebook needs the `dropout_ref` library. In a checkout of the course, run "
    '`pip install ".[lessons]"`.*'
)

_ADMONITION = re.compile(r'^(?:!!!|\?\?\?\+?) \w+ "(.*)"\n((?:\n|    .*\n?)+)', re.MULTILINE)
_CAPTION = re.compile(r"^/// figure-caption\n(.*?)\n///$", re.MULTILINE | re.DOTALL)
# Links to other pages of the site, and to the API reference.
_SITE_LINK = re.compile(r"(?<!!)\[([^][]+)\](?:\((?!https?:)[^)\s]*\)|\[dropout_ref[\w.]*\])")


def add(notebook: NotebookNode, page: Page, config: MkDocsConfig, files: Files) -> None:
    cells = [new_markdown_cell(INSTALL)]
    for folded, group in groupby(copy.deepcopy(notebook.cells), key=is_solution):
        if folded:
            cells.append(new_markdown_cell("**Solution** (click the folded cells to open them)"))
        for cell in group:
            cell.metadata = {"tags": cell.metadata.get("tags", [])}
            if folded:
                cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
            cells.append(cell)
    cells.append(new_markdown_cell(""))  # for the references

    prose = [cell for cell in cells if cell.cell_type == "markdown"]
    texts = citations.cite([cell.source for cell in prose], page, config, links=False)
    for cell, text in zip(prose, texts, strict=True):
        cell.source = _plain_markdown(text).strip()
        _attach_diagrams(cell, page, files)
    kept = [cell for cell in cells if cell.source]
    for number, cell in enumerate(kept):
        cell.id = f"cell-{number}"
    standalone = new_notebook(cells=kept, metadata={"kernelspec": KERNEL})
    publish(
        page.file.src_uri.removesuffix(".py") + ".ipynb", nbformat.writes(standalone), files, config
    )


def _plain_markdown(text: str) -> str:
    def quote(match: re.Match[str]) -> str:
        body = f"**{match[1]}**\n\n{dedent(match[2]).strip()}"
        return indent(body, "> ", lambda line: True) + "\n\n"

    return _SITE_LINK.sub(r"\1", _CAPTION.sub(r"\n\1", _ADMONITION.sub(quote, text)))


def _attach_diagrams(cell: NotebookNode, page: Page, files: Files) -> None:
    def attach(image: re.Match[str]) -> str:
        name = image["url"].rpartition("/")[2] + ".svg"
        encoded = base64.b64encode((figures.source(image, page, files) or "").encode()).decode()
        cell.setdefault("attachments", {})[name] = {"image/svg+xml": encoded}
        return f"![{image['alt']}](attachment:{name})"

    cell.source = figures.IMAGE.sub(attach, cell.source)
