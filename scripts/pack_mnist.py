"""Rebuild the bundled MNIST subset: python -m scripts.pack_mnist FOLDER_OF_ALL_MNIST."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from scripts.reproduction import data

TARGET = Path(__file__).parents[1] / "dropout_ref" / "datasets" / "mnist.npz"
SIZE = 10_000

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    whole = data.read(parser.parse_args().folder)
    arrays: dict[str, Any] = {key: array[:SIZE] for key, array in whole.items()}
    np.savez_compressed(TARGET, **arrays)
