"""Draw every diagram into a folder: python -m scripts.figures FOLDER"""

import importlib
import json
import pkgutil
import sys
from pathlib import Path

from dropout_ref import notebook, plotting

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if not module.name.startswith("_"):
        for name, ax in importlib.import_module(f"scripts.figures.{module.name}").draw():
            (folder / f"{name}.svg").write_text(notebook.svg(ax.figure), encoding="utf-8")
(folder / "palette.json").write_text(json.dumps(plotting.ON_DARK))
