"""Cache folders named by everything that their contents depend on."""

import hashlib
import importlib.metadata
import os
import shutil
import sys
from functools import cache
from pathlib import Path

from scripts.hooks.common import ROOT


@cache
def _versions() -> str:
    packages = sorted(f"{d.name}=={d.version}" for d in importlib.metadata.distributions())
    return " ".join([sys.version, *packages])


def folder(name: str, *sources: Path) -> Path:
    """The cache for the current library, packages and `sources`. Older ones are removed."""
    digest = hashlib.sha256(_versions().encode())
    trees = [ROOT / "dropout_ref", *sources]
    for path in sorted(path for tree in trees for path in [tree, *tree.rglob("*")]):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(ROOT).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    current = ROOT / ".cache" / name / digest.hexdigest()[:16]
    if not current.exists():
        # Python trusts bytecode by size and whole seconds, so it can miss a quick edit.
        bytecode = [path for tree in trees for path in tree.rglob("__pycache__")]
        for stale in [*current.parent.glob("*"), *bytecode]:
            shutil.rmtree(stale)
        current.mkdir(parents=True)
    return current


def use_this_checkout() -> None:
    """Make child processes import the library that was hashed, not an installed copy."""
    others = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([str(ROOT), *filter(None, others)]))
