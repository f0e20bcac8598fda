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
for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if not module.name.startswith("_"):
        for name, drawn in importlib.import_module(f"scripts.figures.{module.name}").draw():
            path = folder / f"{name}.json"
            found = json.loads(path.read_bytes()) if path.exists() else {}
            if isinstance(drawn, str):
                found["movable"] = drawn
            else:
                found |= notebook.formats(drawn.figure)
            path.write_text(json.dumps(found))
colors = {name.lower(): getattr(plotting, name) for name in NAMED}
(folder / "palette").write_text(json.dumps([colors, plotting.ON_DARK]))
