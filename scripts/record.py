"""Run the lessons' long experiments, and record their rows in docs/results/.

Run it from the project's environment. With no names, it runs those whose code has changed.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import jupytext  # noqa: E402
import pandas as pd  # noqa: E402
from tqdm import tqdm  # noqa: E402

from scripts import provenance  # noqa: E402
from scripts.hooks import recordings  # noqa: E402
from scripts.reproduction.files import replacing  # noqa: E402


def record(recording: recordings.Recording, results: Path) -> None:
    origin, start = provenance.describe(), time.perf_counter()
    names: dict[str, Any] = {}
    exec(recording.code, names)
    rows = pd.DataFrame(tqdm(names[f"record_{recording.name}"](), recording.name, unit=" rows"))
    extra = {"Seconds": round(time.perf_counter() - start), "Code": recording.checksum}
    path = results / f"{recording.name}.csv"
    with replacing(path) as partial:
        rows.to_csv(partial, index=False, float_format="%.6g", lineterminator="\n")
    path.with_suffix(".json").write_text(json.dumps(origin | extra, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    options = parser.parse_args()
    known = {
        recording.name: recording
        for lesson in sorted(options.docs.glob("lessons/*.py"))
        for recording in recordings.find(jupytext.read(lesson).cells)
    }
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no experiment {unknown[0]!r}. Choose from {', '.join(known)}")
    results = options.docs / "results"
    stale = [name for name, recording in known.items() if not recording.origin(results)]
    for name in options.names or stale:
        record(known[name], results)
    print(f"Recorded: {', '.join(options.names or stale) or 'nothing, as all are up to date'}.")


if __name__ == "__main__":
    main()
