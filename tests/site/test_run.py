import os
import subprocess
import sys

import pytest

from scripts import run


@pytest.mark.skipif(os.name == "nt", reason="stands in for Node with a shell script")
@pytest.mark.parametrize(("node", "message"), [(None, "with npm"), ("v18.3.0", "this is v18.3.0")])
def test_a_missing_node_gets_one_line(tmp_path, node, message):
    for name in ("node", "npm") if node else ():
        (tmp_path / name).write_text(f"#!/bin/sh\necho {node}\n")
        (tmp_path / name).chmod(0o755)
    command = [sys.executable, run.__file__, "build"]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith("Node 20 or newer")
    assert message in line


def test_an_old_python_is_named():
    assert "this is 3.10" in run.missing_prerequisite((3, 10))


def test_installs_again_only_after_a_change_or_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "ROOT", tmp_path)

    def install(pins, status=0):
        (tmp_path / "pins").write_text(pins)
        code = f"open('log', 'a').write({pins!r}); raise SystemExit({status})"
        run.install_once("Installing", tmp_path, ["pins"], [sys.executable, "-c", code])

    install("a")
    install("a")
    with pytest.raises(SystemExit, match="Installing: failed"):
        install("b", status=1)
    install("b")
    assert (tmp_path / "log").read_text() == "abb"
