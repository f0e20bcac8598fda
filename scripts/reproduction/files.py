"""Write results so that a kill at any moment leaves either the old file or the new one."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Rows that agree in these are runs of one method, and a new run replaces them all.
_IDENTITY = ("experiment", "method", "hidden", "drop_rate", "train_size")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    yield partial
    partial.replace(path)


def merge(path: Path, rows: list[dict[str, Any]]) -> None:
    """Put the rows into a CSV file, in place of any earlier run of the same method."""

    def identity(row: dict[str, Any]) -> tuple[str, ...]:
        return tuple(str(row[name]) for name in _IDENTITY)

    old = []
    if path.exists():
        with open(path, encoding="utf-8-sig", newline="") as file:
            old = list(csv.DictReader(file))
    fresh = set(map(identity, rows))
    merged = [row for row in old if identity(row) not in fresh] + rows
    merged.sort(key=lambda row: identity(row)[:2])
    columns = list(dict.fromkeys(name for row in rows + old for name in row))
    with replacing(path) as partial, open(partial, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(merged)
