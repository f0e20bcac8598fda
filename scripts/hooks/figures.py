"""Put figures on the site, each in a light and a dark version."""

import json
import posixpath
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

from scripts.hooks import cache
from scripts.hooks.common import ROOT, log, publish

IMAGE = re.compile(r"!\[(?P<alt>(?:\\.|[^]\\])*)\]\((?P<url>[./]*figures/[\w-]+)\.svg\)")
# A little under CSS's 4/3, so that two panels fit side by side in the text column.
PIXELS_PER_POINT = 1.28

_on_dark: dict[str, str] = {}


def add_diagrams(files: Files, config: MkDocsConfig) -> None:
    """Run the scripts in scripts/figures/, unless nothing that they depend on has changed."""
    folder = cache.folder("figures", ROOT / "scripts/figures", Path(config.docs_dir, "results"))
    palette = folder / "palette.json"  # written last, so it also marks a finished run
    if not palette.exists():
        log.info("Drawing the diagrams")
        # In a new process, because `mkdocs serve` would keep the library that it first imported.
        if subprocess.call([sys.executable, "-m", "scripts.figures", folder], cwd=ROOT):
            raise PluginError("A script in scripts/figures/ failed.")
    _on_dark.clear()
    _on_dark.update(json.loads(palette.read_text()))
    for path in folder.glob("*.svg"):
        add(path.stem, path.read_text(encoding="utf-8"), files, config)


def add(name: str, svg: str, files: Files, config: MkDocsConfig) -> str:
    """Publish both versions of a figure, and return the light one's address."""
    dark = re.sub("#[0-9a-f]{6}\\b", lambda match: _on_dark.get(match[0], match[0]), svg)
    publish(f"figures/{name}.svg", svg, files, config)
    publish(f"figures/{name}-dark.svg", dark, files, config)
    return f"figures/{name}.svg"


def source(image: re.Match[str], page: Page, files: Files) -> str | None:
    """The SVG that an image on a page refers to."""
    uri = posixpath.normpath(posixpath.join(page.file.src_uri, "..", image["url"] + ".svg"))
    file = files.get_file_from_path(uri)
    return file.content_string if file else None


def pair_themes(markdown: str, page: Page, files: Files) -> str:
    """Show each figure's light or dark version. Being lazy, the hidden one is never fetched."""

    def pair(image: re.Match[str]) -> str:
        size = re.search(
            r'width="([\d.]+)pt" height="([\d.]+)pt"', source(image, page, files) or ""
        )
        if size is None:
            return image[0]  # MkDocs reports the dead link
        width, height = (round(float(points) * PIXELS_PER_POINT) for points in size.groups())
        return "".join(
            f"![{image['alt']}]({image['url']}{ending}){{ loading=lazy {width=} {height=} }}"
            for ending in (".svg#only-light", "-dark.svg#only-dark")
        )

    return IMAGE.sub(pair, markdown)


def require_alt_text(html: str, page: Page) -> None:
    for tag in re.findall(r"<img\b[^>]*>", html):
        if not re.search(r'\balt="\s*[^"\s]', tag):
            log.warning(f"{page.file.src_uri}: an image has no alt text: {unescape(tag)}")
