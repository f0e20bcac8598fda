"""Figures, tables and sentences for a notebook. Needs the `lessons` extra.

Importing this module applies the course's figure style.
"""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import dedent
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

from dropout_ref import plotting

plotting.use_style()


def svg(figure: Figure) -> str:
    """The figure as SVG text that is the same from run to run."""
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def say(markdown: str, role: str = "text") -> None:
    """Display Markdown, so that a sentence can quote numbers from the run."""
    text = re.sub(r"(?<=\s)-(?=\d)", "−", dedent(markdown).strip())  # real minus signs
    text = text.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")
    display({"text/markdown": text}, raw=True, metadata={"role": role})


def show(caption: str) -> None:
    """Display every open [`panel`][dropout_ref.plotting.panel] above one caption."""
    for number in plt.get_fignums():
        figure = plt.figure(number)
        display({"image/svg+xml": svg(figure)}, raw=True, metadata={"alt": figure.get_label()})
        plt.close(figure)
    say(caption, role="caption")


def recorded(name: str) -> Any:
    """The rows of a run that is too long for a lesson, as a pandas data frame.

    They are the course's `docs/results/NAME.csv`, of which an installed library carries a copy.
    """
    import pandas as pd  # slow to import, and most lessons do without it

    package = Path(__file__).parent
    installed = package / "recorded"
    folder = installed if installed.exists() else package.parent / "docs" / "results"
    return pd.read_csv(folder / f"{name}.csv")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Display a table whose cells are Markdown."""
    rule = [":--"] + ["--:"] * (len(header) - 1)
    say("\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, rule, *rows)))
