"""Layers and trainers for PyTorch. They need the `torch` extra."""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("tqdm")):
    raise ModuleNotFoundError(
        'dropout_ref.torch needs torch and tqdm. In a checkout, run: pip install ".[torch]"'
    )

from dropout_ref.torch.members import Member, grid
from dropout_ref.torch.modules import Dropout
from dropout_ref.torch.stack import Stack
from dropout_ref.torch.tuning import sweep

__all__ = ["Dropout", "Member", "Stack", "grid", "sweep"]
