"""Rebuild the bundled MNIST subset from a folder that holds the four original .gz files."""

import argparse
import gzip
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

TARGET = Path(__file__).parents[1] / "dropout_ref" / "datasets" / "mnist.npz"
SIZE = 10_000
# Checksums are of the unpacked bytes, because copies differ in their gzip headers.
SOURCES = {
    "train_images": ("train-images-idx3-ubyte.gz", "6bbc9ace898e44ae57da46a324031adb"),
    "train_labels": ("train-labels-idx1-ubyte.gz", "a25bea736e30d166cdddb491f175f624"),
    "test_images": ("t10k-images-idx3-ubyte.gz", "2646ac647ad5339dbf082846283269ea"),
    "test_labels": ("t10k-labels-idx1-ubyte.gz", "27ae3e4e09519cfbb04c329615203637"),
}


def read(path: Path, md5: str) -> np.ndarray:
    raw = gzip.decompress(path.read_bytes())
    if hashlib.md5(raw).hexdigest() != md5:
        raise SystemExit(f"{path} is not the original MNIST file: its checksum differs.")
    dimensions = raw[3]
    shape = np.frombuffer(raw, ">u4", dimensions, offset=4)
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * dimensions).reshape(shape)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    arrays: dict[str, Any] = {
        key: read(folder / name, md5)[:SIZE] for key, (name, md5) in SOURCES.items()
    }
    np.savez_compressed(TARGET, **arrays)
