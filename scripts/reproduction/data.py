"""All of MNIST, from a folder or a download, checked against the original's checksums."""

import gzip
import hashlib
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pooch

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"


class Source(NamedTuple):
    name: str
    packed_md5: str
    # A user's copy is checked unpacked, because copies differ in their gzip headers.
    unpacked_md5: str


SOURCES = {
    "train_images": Source(
        "train-images-idx3-ubyte",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "6bbc9ace898e44ae57da46a324031adb",
    ),
    "train_labels": Source(
        "train-labels-idx1-ubyte",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "a25bea736e30d166cdddb491f175f624",
    ),
    "test_images": Source(
        "t10k-images-idx3-ubyte",
        "9fb629c4189551a2d022fa330f9573f3",
        "2646ac647ad5339dbf082846283269ea",
    ),
    "test_labels": Source(
        "t10k-labels-idx1-ubyte",
        "ec29112dd5afa0611ce80d1b7f02629c",
        "27ae3e4e09519cfbb04c329615203637",
    ),
}
# Where torchvision puts the files, below the folder that it is given.
_SUBFOLDERS = ("", "raw", "MNIST/raw")
# A little over the largest file, so that a wrong one is never read whole.
_MOST_BYTES = 48_000_000


def read(folder: Path) -> dict[str, np.ndarray]:
    """The four arrays of bytes. The files may be packed or not."""
    return {key: _array(_find(folder, source.name), source) for key, source in SOURCES.items()}


def download(folder: Path, mirror: str = MIRROR) -> Path:
    """Fetch the files that `folder` lacks, and return it."""
    for source in SOURCES.values():
        name = f"{source.name}.gz"
        url = f"{mirror.rstrip('/')}/{name}"
        try:
            pooch.retrieve(url, f"md5:{source.packed_md5}", name, folder)
        except (OSError, ValueError) as error:
            raise SystemExit(
                f"Could not download {url}: {error}\n"
                "Name another address with --mirror, or a folder that holds MNIST with --data."
            ) from error
    return folder


def _find(folder: Path, name: str) -> Path:
    # Some unpackers write train-images.idx3-ubyte.
    names = [name, f"{name}.gz", name.replace("-idx", ".idx")]
    for path in (folder / below / each for below in _SUBFOLDERS for each in names):
        if path.is_file():
            return path
    raise SystemExit(f"There is no {name} or {name}.gz in {folder}, or in its MNIST/raw.")


def _array(path: Path, source: Source) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix == ".gz" else open(path, "rb") as file:
            raw = file.read(_MOST_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise SystemExit(f"{path} cannot be read, and may be cut short: {error}") from error
    if hashlib.md5(raw).hexdigest() != source.unpacked_md5:
        raise SystemExit(
            f"{path} is not MNIST's {source.name}: its checksum differs. It may be cut short, "
            "or be from Fashion-MNIST, which uses the same names."
        )
    dimensions = raw[3]
    shape = np.frombuffer(raw, ">u4", dimensions, offset=4)
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * dimensions).reshape(shape)
