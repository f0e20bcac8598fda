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


def _identity(row: dict[str, Any]) -> tuple[str, ...]:
    return tuple(str(row[name]) for name in _IDENTITY)


def _read(path: Path) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def refuse_a_smaller_run(path: Path, planned: list[dict[str, Any]]) -> None:
    """Keep a quick try from replacing hours of work."""
    old = [row for row in _read(path) if _identity(row) == _identity(planned[0])]
    if sum(int(row["updates"]) for row in old) > sum(row["updates"] for row in planned):
        raise SystemExit(
            f"{path} holds a larger run of {planned[0]['experiment']}, {planned[0]['method']}. "
            "Name another folder with --out."
        )


def merge(path: Path, rows: list[dict[str, Any]]) -> None:
    """Put the rows into a CSV file, in place of any earlier run of the same method."""
    old, fresh = _read(path), set(map(_identity, rows))
    merged = [row for row in old if _identity(row) not in fresh] + rows
    merged.sort(key=lambda row: _identity(row)[:2])
    columns = list(dict.fromkeys(name for row in rows + old for name in row))
    with replacing(path) as partial, open(partial, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(merged)
