"""Figures, tables and sentences for a notebook. Needs the `lessons` extra.

Importing this module applies the course's figure style.
"""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import dedent
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display
from matplotlib.figure import Figure

from dropout_ref import plotting

plotting.use_style()


def formats(figure: Figure) -> dict[str, str]:
    """The figure by media type: as SVG, as base-64 PNG, and as CSV if it plots numbers."""
    text, image = io.StringIO(), io.BytesIO()
    figure.savefig(text, format="svg", metadata={"Date": None})  # the same from run to run
    figure.set_layout_engine("none")  # the first drawing has settled it
    figure.savefig(image, format="png", dpi=200)
    found = {"image/svg+xml": text.getvalue(), "image/png": b64encode(image.getvalue()).decode()}
    ax = figure.axes[0]
    if ax.axison and (rows := plotting.points(ax)):
        found["text/csv"] = _csv([("series", "seed", ax.get_xlabel(), ax.get_ylabel()), *rows])
    return found


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    cells = ([f"{c:.6g}" if isinstance(c, float | np.floating) else c for c in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def say(markdown: str, role: str = "text") -> None:
    """Display Markdown, so that a sentence can quote numbers from the run."""
    display({"text/markdown": _typeset(markdown)}, raw=True, metadata={"role": role})


def _typeset(markdown: str) -> str:
    text = re.sub(r"(?<=\s)-(?=\d)", "−", dedent(markdown).strip())  # real minus signs
    return text.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")


def show(caption: str, movable: str | None = None) -> None:
    """Display every open [`panel`][dropout_ref.plotting.panel] above one caption.

    On the site, a [`movable`][dropout_ref.movable.figure] figure is shown with them.
    """
    for number in plt.get_fignums():
        figure = plt.figure(number)
        metadata = {"alt": figure.get_label(), "movable": movable}
        display(formats(figure), raw=True, metadata=metadata)
        plt.close(figure)
        movable = None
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
    rule, rows = [":--"] + ["--:"] * (len(header) - 1), list(rows)
    text = "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, rule, *rows))
    display({"text/markdown": _typeset(text), "text/csv": _csv([header, *rows])}, raw=True)
