"""Copy fonts and KaTeX's stylesheet from their npm packages, so that no other host is needed."""

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import Files

from scripts.hooks.common import ROOT, publish

PACKAGES = {
    "katex": ["LICENSE", "dist/katex.min.css", "dist/fonts/*.woff2"],
    "@fontsource-variable/inter": ["LICENSE", "files/inter-latin-wght-*.woff2"],
    "@fontsource-variable/source-serif-4": ["LICENSE", "files/*-latin-wght-normal.woff2"],
    "@fontsource-variable/jetbrains-mono": ["LICENSE", "files/*-latin-wght-normal.woff2"],
}


def add(files: Files, config: MkDocsConfig) -> None:
    for package, patterns in PACKAGES.items():
        folder = ROOT / "node_modules" / package
        for pattern in patterns:
            paths = sorted(folder.glob(pattern))
            if not paths:
                raise PluginError(f"{package}/{pattern} is not installed. Run: npm ci")
            for path in paths:
                uri = f"assets/{folder.name}/{path.relative_to(folder).as_posix()}"
                publish(uri, path.read_bytes(), files, config)
