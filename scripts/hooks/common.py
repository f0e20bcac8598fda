"""What the hooks share."""

import logging
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]

# A warning on this logger fails a strict build.
log = logging.getLogger("mkdocs.hooks")


def publish(uri: str, content: str | bytes, files: Files, config: MkDocsConfig) -> None:
    """Add a file to the site without writing it to docs/."""
    files.append(File.generated(config, uri, content=content, inclusion=InclusionLevel.INCLUDED))
