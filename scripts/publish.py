"""Build the site as one version, and push it to the gh-pages branch of `origin` with mike.

The address is SITE_URL, or else the Pages address of GITHUB_REPOSITORY.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]


def address() -> str:
    if url := os.environ.get("SITE_URL"):
        return url
    if "GITHUB_REPOSITORY" not in os.environ:
        raise SystemExit("Set SITE_URL to the address that the site will have.")
    owner, name = os.environ["GITHUB_REPOSITORY"].split("/")
    host = f"{owner.lower()}.github.io"
    return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", help="v and the version in CITATION.cff")
    tag = parser.parse_args().tag
    version = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"]
    if tag != f"v{version}":
        raise SystemExit(f"The tag is {tag}, but the pages would cite version {version}.")
    tools = Path(sys.executable).parent  # mike looks for mkdocs on the path
    path = os.pathsep.join([str(tools), os.environ["PATH"]])
    environment = {**os.environ, "SITE_URL": address(), "PATH": path}

    def mike(*arguments: str) -> bytes:
        return subprocess.check_output([tools / "mike", *arguments], cwd=ROOT, env=environment)

    subprocess.run(["git", "fetch", "origin"], cwd=ROOT, check=True)
    if version in [published["version"] for published in json.loads(mike("list", "--json"))]:
        raise SystemExit(f"Version {version} is published, and may be cited. Raise the version.")
    # With redirects, a reader of "latest" lands on an address that is safe to cite.
    mike("deploy", "--update-aliases", "--alias-type", "redirect", version, "latest")
    mike("set-default", "latest")
    # Not mike's --push, which is skipped when its last command changes nothing.
    subprocess.run(["git", "push", "origin", "gh-pages"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
