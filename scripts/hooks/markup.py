"""Small repairs to the HTML that Markdown and the theme produce."""

import re

from mkdocs.structure.pages import Page


def of_content(html: str, page: Page) -> str:
    # Each numbered figure gets the address #figure-N, and its number links to it.
    html = re.sub(r'<figure id="__figure-caption_(\d+)"', r'<figure id="figure-\1"', html)
    prefix = r'<span class="caption-prefix">(Figure (\d+)\.)</span>'
    html = re.sub(prefix, r'<a class="caption-prefix" href="#figure-\2">\1</a>', html)
    # A wide table scrolls, so the keyboard has to be able to reach it.
    html = html.replace("<table>", '<table tabindex="0">')
    # The reference's listings of source code would otherwise fill the search index.
    source = '<details class="mkdocstrings-source"'
    html = html.replace(source, f"{source} data-search-exclude")
    # MkDocs checks links against the anchors that it saw before any hook added more.
    page.present_anchor_ids = {*(page.present_anchor_ids or ()), *re.findall(r' id="(.*?)"', html)}
    return html


def of_page(html: str) -> str:
    search = 'data-md-component="search" role="dialog"'
    return html.replace(search, f'{search} aria-label="Search this site"')
