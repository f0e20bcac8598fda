"""Typeset formulas during the build, so that bad TeX fails it and pages need no script."""

import json
import re
import subprocess
from html import unescape
from pathlib import Path

from mkdocs.structure.pages import Page

from scripts.hooks.common import log

_FORMULA = re.compile(
    r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>([.,:;?)]*)', re.DOTALL
)
_CODE = re.compile(r"<code\b.*?</code>", re.DOTALL)


def render(html: str, page: Page) -> str:
    # A formula that Markdown did not recognise would be published as raw TeX.
    if stray := re.search(r".{0,30}\$.{0,30}", _CODE.sub("", _FORMULA.sub("", html))):
        log.warning(f"{page.file.src_uri}: bad TeX: unmatched $ in {stray[0]!r}. Write &#36;.")
    formulas = [(unescape(tex), tag == "div") for tag, tex, _ in _FORMULA.findall(html)]
    if not formulas:
        return html
    script = Path(__file__).with_name("katex.mjs")
    reply = subprocess.check_output(["node", script], input=json.dumps(formulas).encode())
    results = iter(json.loads(reply))

    def replace(match: re.Match[str]) -> str:
        result, tag = next(results), match[1]
        if "error" in result:
            log.warning(f"{page.file.src_uri}: bad TeX: {result['error']}")
            return match[0]
        # Search honours the attribute reliably only on an element whose name is not nested.
        inner = f"<tex-formula data-search-exclude>{result['html']}</tex-formula>"
        # A short formula stays on one line, together with the punctuation after it.
        short = " unbroken" if tag == "span" and len(match[2]) <= 32 else ""
        number = re.search(r"\\tag\{([\d.]+)\}", match[2])
        # A wide formula scrolls, so the keyboard has to be able to reach it.
        more = ' tabindex="0"' * (tag == "div") + (f' id="equation-{number[1]}"' if number else "")
        return f'<{tag} class="arithmatex{short}"{more}>{inner}{match[3]}</{tag}>'

    return _FORMULA.sub(replace, html)
