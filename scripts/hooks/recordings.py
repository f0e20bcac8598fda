"""Experiments that are too long for a build, and are run by scripts/record.py instead.

A function `record_NAME` in a cell tagged `recorded` yields the rows of docs/results/NAME.csv. It
may use the cells with that tag above it, and nothing else in the lesson.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Recording(NamedTuple):
    name: str
    cell: Any
    code: str

    @property
    def checksum(self) -> str:
        lines = filter(str.strip, self.code.splitlines())
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]

    def origin(self, results: Path) -> dict[str, Any] | None:
        """When and where it was recorded, or None if that was not with today's code."""
        path = results / f"{self.name}.json"
        origin = json.loads(path.read_bytes()) if path.exists() else {}
        return origin if origin.get("Code") == self.checksum else None


def find(cells: Sequence[Any]) -> Iterator[Recording]:
    code = ""
    for cell in cells:
        if "recorded" in cell.metadata.get("tags", ()):
            code += cell.source + "\n"
            for name in re.findall(r"^def record_(\w+)\(", cell.source, re.MULTILINE):
                yield Recording(name, cell, code)


def read_by(source: str) -> list[str]:
    """The names of the CSV files that a lesson reads with `recorded`."""
    return sorted({f"{name}.csv" for name in re.findall(r'\brecorded\("([\w-]+)"\)', source)})
