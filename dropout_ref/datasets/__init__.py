"""Bundled and generated data. Nothing here uses the network."""

from dropout_ref.datasets.digits import Examples, Splits, mnist
from dropout_ref.datasets.generated import two_moons, wave

__all__ = ["Examples", "Splits", "mnist", "two_moons", "wave"]
