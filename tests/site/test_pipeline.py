"""The build's promises, on a tiny site that has the real configuration, hooks and library."""

import json
import os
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

import dropout_ref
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


COPIED = """
CITATION.cff LICENSE README.md pyproject.toml requirements-browser.txt docs/references.bib
docs/results/benchmark.json scripts/__init__.py scripts/figures/__main__.py scripts/publish.py
scripts/run.py
"""


class Project:
    def __init__(self, root):
        self.root = root
        skipped = shutil.ignore_patterns("__pycache__", "*.npz")
        for folder in ("dropout_ref", "scripts/hooks", "scripts/browser", "docs/assets"):
            shutil.copytree(ROOT / folder, root / folder, ignore=skipped)
        for name in COPIED.split():
            self.write(name, (ROOT / name).read_text(encoding="utf-8"))
        (root / "node_modules").symlink_to(ROOT / "node_modules")
        (root / ".cache").mkdir(exist_ok=True)
        (root / ".cache/browser-wheels").symlink_to(ROOT / ".cache/browser-wheels")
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
    shutil.copytree(
        built.root / ".cache", tmp_path / ".cache", ignore=shutil.ignore_patterns("browser-*")
    )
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
    assert [path.name for path in built.root.glob("docs/**/*.svg")] == ["mark.svg"]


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
        ('# %% tags=["exercise"]\nanswer = 1', "must fail its check"),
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


RECORDED = """
# %% tags=["recorded"]
def record_squares():
    for n in range(4):
        yield {"n": n, "square": n**2}

# %%
from dropout_ref.notebook import recorded

print("total", recorded("squares").square.sum())
"""


def test_a_recorded_experiment_is_tied_to_its_code(built, project):
    def record():
        command = [sys.executable, ROOT / "scripts/record.py", "--docs", project.root / "docs"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    project.write("docs/lessons/a.py", LESSON.lstrip() + RECORDED)
    assert "squares" in record()
    html = project.page()
    assert "total 14" in html
    assert '<div class="admonition recorded">' in html
    assert 'href="../../results/squares.csv"' in html
    project.write("docs/results/squares.csv", "n,square\n1,99\n")
    assert "total 99" in project.page()
    project.write("docs/lessons/a.py", LESSON.lstrip() + RECORDED.replace("n**2", "n**3"))
    assert "scripts/record.py squares" in project.failure()
    assert "squares" in record()
    assert project.read("docs/results/squares.csv").endswith("3,27\n")


def test_a_published_version_stays_where_it_was(project, tmp_path_factory):
    remote = tmp_path_factory.mktemp("remote")

    def git(*arguments, folder=project.root):
        return subprocess.check_output(["git", *arguments], cwd=folder, text=True)

    def publish(version):
        command = [sys.executable, "scripts/publish.py", f"v{version}"]
        environment = {**os.environ, "SITE_URL": "", "GITHUB_REPOSITORY": "Someone/course"}
        return subprocess.run(
            command, cwd=project.root, env=environment, capture_output=True, text=True
        )

    def published(path):
        return git("show", f"gh-pages:{path}", folder=remote)

    git("init", "--bare", folder=remote)
    git("init")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.org")
    git("remote", "add", "origin", str(remote))
    git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")
    first = dropout_ref.__version__
    assert publish(first).returncode == 0
    before = git("rev-parse", f"gh-pages:{first}", folder=remote)
    git("branch", "-D", "gh-pages")  # the next release starts from a new checkout
    assert "may be cited" in publish(first).stderr
    assert "would cite" in publish("9.0.0").stderr
    project.set_version("9.0.0")
    project.write("CITATION.cff", project.read("CITATION.cff").replace(first, "9.0.0"))
    assert publish("9.0.0").returncode == 0

    assert git("rev-parse", f"gh-pages:{first}", folder=remote) == before
    assert [each["version"] for each in json.loads(published("versions.json"))] == ["9.0.0", first]
    assert "9.0.0/lessons/a/" in published("latest/lessons/a/index.html")
    assert "latest/" in published("index.html")
    for version in (first, "9.0.0"):
        home, html = (
            f"https://someone.github.io/course/{version}",
            published(f"{version}/lessons/a/index.html"),
        )
        assert f'rel="canonical" href="{home}/lessons/a/"' in html
        assert f"version {version}. {home}/lessons/a/" in html
        assert f"github/someone/course/blob/gh-pages/{version}/lessons/a.ipynb" in html
        assert '"provider": "mike"' in html
        wheel = f"assets/python/dropout_ref-{version}-py3-none-any.whl"
        install = nbformat.reads(published(f"{version}/lessons/a.ipynb"), as_version=4).cells[0]
        assert install.source.endswith(f'@ {home}/{wheel}"')
        assert git("cat-file", "-t", f"gh-pages:{version}/{wheel}", folder=remote) == "blob\n"


def test_another_host_gets_its_address_and_no_colab_link(project, monkeypatch):
    monkeypatch.setenv("SITE_URL", "https://example.org/a/b")
    html = project.page()
    assert 'rel="canonical" href="https://example.org/a/b/lessons/a/"' in html
    assert "colab" not in html
    assert "https://example.org/a/b/assets/python/" in project.read("site/lessons/a.ipynb")
