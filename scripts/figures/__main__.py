"""Draw every diagram into a folder: python -m scripts.figures FOLDER

A module's `draw` yields a name with its axes, or with the JSON of a figure that can be moved.
"""

import importlib
import json
import pkgutil
import sys
from pathlib import Path

from dropout_ref import notebook, plotting

NAMED = ["PAPER", "INK", "FAINT", "BLUE", "ORANGE", "GREEN", "PURPLE", "GOLD", "GREY"]

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
figures: dict[str, dict[str, str]] = {}
for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if not module.name.startswith("_"):
        for name, drawn in importlib.import_module(f"scripts.figures.{module.name}").draw():
            found = {"movable": drawn} if isinstance(drawn, str) else notebook.formats(drawn.figure)
            figures.setdefault(name, {}).update(found)
for name, forms in figures.items():
    (folder / f"{name}.json").write_text(json.dumps(forms))
colors = {name.lower(): getattr(plotting, name) for name in NAMED}
(folder / "palette").write_text(json.dumps([colors, plotting.ON_DARK]))
