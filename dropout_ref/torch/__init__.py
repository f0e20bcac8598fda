"""Layers, trainers and tools for PyTorch. They need the `torch` extra."""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("tqdm")):
    raise ModuleNotFoundError(
        'dropout_ref.torch needs torch and tqdm. In a checkout, run: pip install ".[torch]"'
    )

from dropout_ref.torch.constraints import constrain_max_norm
from dropout_ref.torch.inspection.auditing import audit
from dropout_ref.torch.inspection.rates import set_drop_rate
from dropout_ref.torch.inspection.sampling import mc_predict
from dropout_ref.torch.members import Member, grid
from dropout_ref.torch.modules import (
    AlphaDropout,
    ChannelDropout,
    DropBlock,
    DropConnectLinear,
    Dropout,
    DropPath,
    GaussianDropout,
    LockedDropout,
)
from dropout_ref.torch.stack import Stack
from dropout_ref.torch.tuning import sweep

__all__ = [
    "AlphaDropout",
    "ChannelDropout",
    "DropBlock",
    "DropConnectLinear",
    "DropPath",
    "Dropout",
    "GaussianDropout",
    "LockedDropout",
    "Member",
    "Stack",
    "audit",
    "constrain_max_norm",
    "grid",
    "mc_predict",
    "set_drop_rate",
    "sweep",
]
