"""The few primitives that differ between NumPy and torch.

torch is imported only once a tensor has been seen, so NumPy users never pay for it.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from dropout_ref import fast

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

# float32 uniforms come in steps of 2**-24. A probability below this limit would be rounded by
# more than 1 part in 16,000, so it is drawn in float64.
_FINEST_FLOAT32_PROBABILITY = 2.0**-10


def is_tensor(x: Any) -> bool:
    """Whether `x` is a torch tensor."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def library(x: Array) -> Any:
    """The `torch` or `numpy` module, for the functions that both spell alike."""
    return sys.modules["torch"] if is_tensor(x) else np


def to_numpy(name: str, x: Any) -> np.ndarray:
    """Convert anything array-like, including a tensor on any device."""
    if is_tensor(x):
        # NumPy has no bfloat16.
        return (x.float() if x.is_floating_point() and x.itemsize < 4 else x).numpy(force=True)
    if not isinstance(x, np.ndarray) and hasattr(x, "toarray"):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if isinstance(x, np.ndarray) and type(x) is not np.ndarray and np.ma.is_masked(x):
        raise ValueError(f"{name} has masked entries. Remove them or use {name}.filled(value).")
    try:
        return np.asarray(x)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length. Pad or trim them.") from error


def as_floats(name: str, x: Any) -> Array:
    """Return a tensor or an array, refusing a dtype that cannot hold scaled values."""
    tensor = is_tensor(x)
    if not (tensor or type(x) is np.ndarray):
        x = to_numpy(name, x)
    if not (x.is_floating_point() if tensor else x.dtype.char in "efd"):
        remedy = f"{name}.float()" if tensor else f"np.asarray({name}, dtype=float)"
        raise TypeError(f"{name} must hold 16-, 32- or 64-bit floats, got {x.dtype}. Use {remedy}.")
    return x


def as_mask(mask: Any, x: Array) -> Array:
    """Return `mask` as booleans of the same library and device as `x`, checked to fit it."""
    if is_tensor(x):
        import torch

        if isinstance(mask, bool):  # made on the device, since a copy would stall a GPU
            return x.new_full((), mask, dtype=torch.bool)
        mask = mask if is_tensor(mask) else torch.from_numpy(np.array(mask))
        mask = mask.to(x.device)
        boolean = mask.dtype == torch.bool
    else:
        mask = to_numpy("mask", mask)
        boolean = mask.dtype == bool
    if not boolean:
        raise TypeError(f"mask must be boolean, True where kept, got {mask.dtype}. Use mask != 0.")
    pairs = zip(mask.shape[::-1], x.shape[::-1], strict=False)
    if mask.ndim > x.ndim or any(m != 1 and m != n for m, n in pairs):
        raise ValueError(
            f"A mask of shape {tuple(mask.shape)} does not fit an input of shape "
            f"{tuple(x.shape)}. Give it the input's shape, with 1 along shared axes."
        )
    return mask


def _generator(like: Array, rng: Any) -> Any:
    if is_tensor(like):
        if rng is not None:
            raise TypeError(
                f"Tensors draw from torch's default generator, got rng={rng!r}. "
                "Leave rng out and call torch.manual_seed."
            )
        return None
    if rng is not None and not isinstance(rng, np.random.Generator):
        raise TypeError(
            f"rng must be a NumPy Generator, got {rng!r}. Make one with "
            "np.random.default_rng(seed) and reuse it: a seed would repeat one mask for ever."
        )
    return rng or np.random.default_rng()


def bernoulli(shape: Sequence[int], drop_rate: float, like: Array, rng: Any) -> Array:
    """Draw booleans that are False with probability `drop_rate`, beside `like`."""
    rng, size = _generator(like, rng), math.prod(shape)
    coarse = _FINEST_FLOAT32_PROBABILITY <= drop_rate <= 1 - _FINEST_FLOAT32_PROBABILITY
    if rng is None:
        torch = sys.modules["torch"]
        if not fast.suits(like, size):
            dtype = torch.float32 if coarse else torch.float64
            return torch.rand(shape, dtype=dtype, device=like.device).ge(drop_rate)
        # Seeded from torch's generator, so that manual_seed and checkpointing still work.
        seed = torch.randint(2**62, (2,), device="cpu").tolist()
        rng = np.random.Generator(np.random.SFC64(seed))
        return torch.from_numpy(fast.draw(size, drop_rate, rng).reshape(shape))
    if size < fast.LARGE:
        return np.asarray(rng.random(shape, dtype=np.float32 if coarse else float) >= drop_rate)
    # A mask is applied fastest if it lies in memory as the array does.
    return fast.draw(size, drop_rate, rng).reshape(shape, order="F" if np.isfortran(like) else "C")


def normal(like: Array, rng: Any) -> Array:
    """Draw a standard normal for each element of `like`, in at least single precision."""
    rng, dtype = _generator(like, rng), working_dtype(like)
    if is_tensor(like):
        return library(like).randn(like.shape, dtype=dtype, device=like.device)
    return rng.standard_normal(like.shape, dtype=dtype)


def working_dtype(x: Array) -> Any:
    """The dtype of `x`, or float32 in place of half precision."""
    return library(x).promote_types(x.dtype, library(x).float32)


def as_numbers(mask: Array, like: Array) -> Array:
    """A mask as zeros and ones of the working dtype of `like`."""
    dtype = working_dtype(like)
    return mask.to(dtype) if is_tensor(like) else mask.astype(dtype)


def apply_mask(x: Array, mask: Array, gain: Array, shift: Array | None) -> Array:
    """`where(mask, x, 0) * gain + shift`, in the dtype and memory layout of `x`.

    The gain is never rounded to half precision.
    """
    if not is_tensor(x):
        y: Array = fast.select(mask, x)
        np.multiply(y, gain, out=y, dtype=working_dtype(x))
        return y if shift is None else np.add(y, shift, out=y)
    torch = sys.modules["torch"]
    if isinstance(gain, torch.Tensor):
        y = apply_mask(x, mask, 1.0, None) * gain
    elif fast.suits(x, x.numel()):
        y = fast.mask_and_scale(apply_mask)(x, mask, gain)
    else:
        if not (x.is_contiguous() and mask.is_contiguous()):
            # torch.where copies the layout of its first argument.
            mask = torch.ones_like(x, dtype=torch.bool) & mask
        y = torch.where(mask, x, 0.0).mul_(gain)
    y = y if shift is None else y + shift
    return y if y.dtype is x.dtype else y.to(x.dtype)
