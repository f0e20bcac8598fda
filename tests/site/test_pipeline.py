"""The build's promises, on a tiny site that has the real configuration, hooks and library."""

import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import urlopen

import nbformat
import pytest
from nbclient import NotebookClient

from scripts.run import ROOT

LESSON = r'''
# %% [markdown]
r"""
# Tiny

See [@hinton2012], [home](../index.md#home), [`dropout`][dropout_ref.dropout] and $p < q$.

![A diagram.](../figures/version.svg)
/// figure-caption
Its caption.
///

!!! question "1. Why?"
    Because.
"""

# %%
import time

import dropout_ref as dr

print("version", dr.__version__, "at", time.time_ns())
print("``` <script>alert(1)</script> costs $5 [@nobody]")

# %% tags=["plot"]
from dropout_ref.notebook import say, show
from dropout_ref.plotting import panel

panel("A [rising] line.").plot([0, 1])
show("It rises.")

# %% tags=["finding"]
assert 6 * 7 > 40
say(f"The answer is {6 * 7}.")

# %% tags=["solution", "raises-exception"]
dr.dropout([1.0], 50, training=True)
'''
DIAGRAM = """
import dropout_ref
from dropout_ref.plotting import panel

def draw():
    yield "version", panel(title=f"version {dropout_ref.__version__}")
"""


class Project:
    def __init__(self, root):
        self.root = root
        skipped = shutil.ignore_patterns("__pycache__", "*.npz")
        for folder in ("dropout_ref", "scripts/hooks", "docs/assets"):
            shutil.copytree(ROOT / folder, root / folder, ignore=skipped)
        for name in ("scripts/__init__.py", "scripts/figures/__main__.py", "docs/references.bib"):
            self.write(name, (ROOT / name).read_text(encoding="utf-8"))
        (root / "node_modules").symlink_to(ROOT / "node_modules")
        self.write("mkdocs.yml", f"INHERIT: {ROOT / 'mkdocs.yml'}\nnav: [index.md, lessons/a.py]")
        self.write("scripts/figures/__init__.py", "")
        self.write("scripts/figures/version.py", DIAGRAM)
        self.write("docs/index.md", "# Home\n\n::: dropout_ref.dropout\n")
        self.write("docs/lessons/a.py", LESSON.lstrip())

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def set_version(self, version):
        name = "dropout_ref/__init__.py"
        self.write(
            name, re.sub('__version__ = ".*"', f'__version__ = "{version}"', self.read(name))
        )

    def build(self):
        command = [sys.executable, "-m", "mkdocs", "build"]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True)

    def failure(self):
        result = self.build()
        assert result.returncode != 0
        return result.stderr

    def page(self):
        result = self.build()
        assert result.returncode == 0, result.stderr
        return self.read("site/lessons/a/index.html")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tiny"))
    project.html = project.page()
    return project


@pytest.fixture
def project(built, tmp_path):
    """A fresh copy, with the caches of an earlier build."""
    shutil.copytree(built.root / ".cache", tmp_path / ".cache")
    return Project(tmp_path)


def test_a_lesson_becomes_an_ordinary_page(built):
    for expected in (
        "<p>The answer is 42.</p>",
        'alt="A [rising] line."',
        "figures/a-1-dark.svg#only-dark",
        '<span class="katex">',
        '<a href="#hinton2012">Hinton et al. (2012)</a>',
        '<details class="solution">',
        "ValueError: drop_rate must be",
        "``` &lt;script&gt;alert(1)&lt;/script&gt; costs $5 [@nobody]",
    ):
        assert expected in built.html
    assert "#0072b2" in built.read("site/figures/a-1.svg")
    assert "#0072b2" not in built.read("site/figures/a-1-dark.svg")
    assert not list(built.root.glob("docs/**/*.svg"))


def test_the_download_runs_as_it_is(built, tmp_path):
    notebook = nbformat.reads(built.read("site/lessons/a.ipynb"), as_version=4)
    nbformat.validate(notebook)
    assert "See Hinton et al. (2012), home, `dropout` and $p < q$." in notebook.cells[1].source
    assert "> **1. Why?**\n> \n> Because." in notebook.cells[1].source
    assert list(notebook.cells[1].attachments) == ["version.svg"]
    before = notebook.cells[2].outputs[0].text
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert notebook.cells[2].outputs[0].text != before
    assert notebook.cells[4].outputs[0].data["text/markdown"] == "The answer is 42."


def test_the_cache_is_used_until_the_library_or_its_data_changes(built, project):
    def ran_at(html):
        return re.search(r"at (\d{19})", html)[1]

    assert ran_at(project.page()) == ran_at(built.html)
    project.set_version("7.7.7")
    edited = project.page()
    assert "version 7.7.7 at" in edited
    assert "version 7.7.7" in project.read("site/figures/version.svg")
    project.write("dropout_ref/datasets/new.npz", "data")
    assert ran_at(project.page()) != ran_at(edited)


def test_serve_follows_a_library_edit(project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"

    def wait_for(path, text):
        for _ in range(240):
            with suppress(OSError), urlopen(f"http://{host}/{path}", timeout=60) as response:
                if text in response.read().decode():
                    return
            time.sleep(0.5)
        pytest.fail(f"{path} never showed {text!r}")

    command = [sys.executable, "-m", "mkdocs", "serve", "--dev-addr", host]
    with subprocess.Popen(command, cwd=project.root) as server:
        try:
            wait_for("lessons/a/", "livereload")
            project.set_version("8.8.8")
            wait_for("lessons/a/", "version 8.8.8 at")
            wait_for("figures/version.svg", "version 8.8.8")
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("# %%\n1 / 0", "ZeroDivisionError"),
        ('# %% tags=["finding"]\nassert 1 > 2, "no longer true"', "no longer true"),
        ('# %% tags=["solution"]\nassert 1 > 2, "wrong answer"', "wrong answer"),
        ('# %% tags=["finding"]\nsay("Trust us.")', "asserts nothing"),
        ('# %% tags=["findings"]\npass', "unknown cell tags"),
        ("# %%\nimport warnings; warnings.warn('careful')", "wrote to stderr"),
        ("# %%\npanel().plot([1]); show('Caption.')", "no alt text"),
        ("# %%\nimport IPython; IPython.display.HTML('<b>')", "cannot show text/html"),
        ("# %% [markdown]\n# [a](missing.md)", "missing.md"),
    ],
)
def test_a_faulty_lesson_fails_the_build(project, addition, message):
    project.write("docs/lessons/a.py", f"{LESSON.lstrip()}\n{addition}\n")
    assert message in project.failure()


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("[a](lessons/a.py#nowhere)", "#nowhere"),
        ("[a](lessons/b/)", "unrecognized relative link"),
        ("[a][dropout_ref.nothing]", "dropout_ref.nothing"),
        ("![A picture.](figures/missing.svg)", "missing.svg"),
        ("![](figures/version.svg)", "no alt text"),
        (r"$\fraq{1}{2}$", "Undefined control sequence"),
        ("an open $x + 1", "unmatched $"),
        ("[@nobody2099]", "nobody2099 is not in references.bib"),
    ],
)
def test_a_faulty_page_fails_the_build(project, addition, message):
    project.write("docs/index.md", f"{project.read('docs/index.md')}\n{addition}\n")
    assert message in project.failure()


def test_a_faulty_diagram_fails_the_build(project):
    project.write("scripts/figures/broken.py", "def draw():\n    raise ValueError('no ink')")
    assert "no ink" in project.failure()
