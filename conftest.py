"""Settings that must be made before pytest imports the library for its doctests."""

import os
from importlib.util import find_spec

import torch

collect_ignore = [] if find_spec("triton") else ["dropout_ref/torch/kernel.py"]
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
