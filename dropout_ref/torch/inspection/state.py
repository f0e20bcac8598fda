"""Run somebody's model, and leave it as it was."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only


def tensors(tree: Any) -> list[Tensor]:
    """The tensors in any nest of tuples, lists and dicts."""
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def is_stock(module: nn.Module) -> bool:
    """Whether a module's forward pass is torch's or ours, so that its behaviour is known."""
    return type(module).forward.__module__.startswith(("torch.nn.modules", "dropout_ref"))


def describe(path: str) -> str:
    """A module's path as shown to the user."""
    return path or "(model)"


@dataclass
class Example:
    """A model with the arguments to call it with."""

    model: nn.Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.model, nn.Module):
            raise TypeError(f"model must be an nn.Module, got {type(self.model).__name__}.")
        if isinstance(self.model, nn.parallel.DistributedDataParallel | nn.DataParallel):
            self.model = self.model.module
        self.modules = dict(self.model.named_modules())
        for path, module in self.modules.items():
            if isinstance(module, torch.jit.ScriptModule):
                raise TypeError(f"{describe(path)} is TorchScript. Pass the Python original.")
        self._stored = list(chain(self.model.parameters(), self.model.buffers()))
        if any(map(nn.parameter.is_lazy, self._stored)):
            raise ValueError("The model has lazy layers. Run it once to give them their weights.")
        everything = chain(self._stored, tensors((self.args, self.kwargs)))
        self.gpus = sorted({t.get_device() for t in everything if t.is_cuda})

    def run(self) -> Any:
        """Call the model on copies of the inputs, which an in-place layer would overwrite."""
        args, kwargs = tree_map_only(Tensor, Tensor.clone, (self.args, self.kwargs))
        return self.model(*args, **kwargs)

    def random_state(self) -> bytes:
        """Changes whenever torch's default generators are drawn from."""
        states = [torch.get_rng_state(), *map(torch.cuda.get_rng_state, self.gpus)]
        return b"".join(state.numpy().tobytes() for state in states)

    def own_random_numbers(self) -> Any:
        """A context whose draws leave the caller's random stream where it was."""
        return torch.random.fork_rng(self.gpus)

    def train_without_statistics(self) -> None:
        """Training mode, except for BatchNorm and its kin, which refuse a batch of one in it."""
        self.model.train()
        for module in self.modules.values():
            if getattr(module, "track_running_stats", False):
                module.training = False

    @contextmanager
    def preserved(self) -> Iterator[None]:
        """Record no gradients, and afterwards restore every mode, attribute, buffer and weight."""
        tables = [
            (table, dict(table))
            for module in self.modules.values()
            for table in (vars(module), module._parameters, module._buffers)
        ]
        # Weights too: a forward pass can write to them, as nn.Embedding(max_norm=...) does.
        values = [(t, t.data, t.data.to("cpu", copy=True)) for t in self._stored]
        try:
            with ExitStack() as stack:
                stack.enter_context(torch.no_grad())
                if "torch._dynamo" in sys.modules:  # otherwise nothing has been compiled
                    stack.enter_context(torch.compiler.set_stance("force_eager"))
                yield
        finally:
            for table, entries in tables:
                table.clear()
                table.update(entries)
            # Writing through .data leaves a graph that awaits its backward pass valid.
            for tensor, data, value in values:
                tensor.data = data
                if not data.is_sparse and not torch.equal(data.cpu(), value):
                    with torch.inference_mode(data.is_inference()):
                        data.copy_(value)


@contextmanager
def unfused_attention() -> Iterator[None]:
    """Turn off the Transformer layers' inference kernel, which skips their dropout modules."""
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)
