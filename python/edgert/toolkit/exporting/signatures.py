"""A module's inputs and outputs as ONNX needs them: flat lists of named tensors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from edgert._errors import InvalidInput


@dataclass(frozen=True)
class Signature:
    """A module that takes `example` by position, and what an export of it must be checked on."""

    module: nn.Module
    example: tuple[Tensor, ...]
    input_names: list[str]
    free_axes: list[dict[int, str]]  # For each input.
    probes: list[tuple[Tensor, ...]]
    mask_input: int | None = None  # Outputs mean nothing where this input is zero.


class _Positional(nn.Module):
    """Puts tensors back where the example had them. Its other values become constants."""

    def __init__(self, model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        leaves, self._layout = pytree.tree_flatten((args, kwargs))
        self._constants = {i: v for i, v in enumerate(leaves) if not isinstance(v, Tensor)}

    def forward(self, *tensors: Tensor) -> Any:
        leaves: list[Any] = list(tensors)
        for index, value in self._constants.items():
            leaves.insert(index, value)
        args, kwargs = pytree.tree_unflatten(leaves, self._layout)
        return self.model(*args, **kwargs)


class FlatOutputs(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(tensor for _, tensor in named_tensors(self.model(*tensors), "output"))


def named_tensors(value: object, name: str, *, top: bool = True) -> Iterator[tuple[str, Tensor]]:
    """A lone tensor takes `name`, a dictionary's take their keys, and a sequence's are numbered."""
    if isinstance(value, Tensor):
        yield name, value
    elif isinstance(value, Mapping):
        for key, each in value.items():
            yield from named_tensors(each, str(key) if top else f"{name}_{key}", top=False)
    elif isinstance(value, (tuple, list)):
        alone = sum(1 for each in value for _ in named_tensors(each, name)) == 1
        for index, each in enumerate(value):
            yield from named_tensors(each, name if alone else f"{name}_{index}", top=False)


def choose_names(given: Sequence[str] | None, defaults: list[str], side: str) -> list[str]:
    names = defaults if given is None else [given] if isinstance(given, str) else list(given)
    if len(names) != len(defaults) or not all(names):
        raise InvalidInput(f"the model has {len(defaults)} {side}(s), but their names are {names}")
    return names


def from_example(module: nn.Module, example: object, *, dynamic_batch: bool) -> Signature:
    def as_tensor(value: object) -> object:
        return torch.tensor(value) if isinstance(value, np.ndarray) else value

    by_keyword = isinstance(example, Mapping)
    given = pytree.tree_map(as_tensor, dict(example) if isinstance(example, Mapping) else example)
    args = () if by_keyword else given if isinstance(given, tuple) else (given,)
    named = list(named_tensors(given, "input"))
    if not named:
        raise InvalidInput(
            f"the example is {type(example).__name__}, but a tensor, or a tuple or dictionary "
            "that holds tensors, is needed"
        )
    device = next((p.device for p in module.parameters()), named[0][1].device)
    # Copies, because the exporter takes one tensor that is given twice for one input.
    tensors = tuple(tensor.detach().to(device, copy=True) for _, tensor in named)
    batch = tensors[0].shape[:1]
    batched = [
        dynamic_batch and tensor.ndim > 0 and tensor.shape[:1] == batch for tensor in tensors
    ]
    if dynamic_batch and not any(batched):
        raise InvalidInput("a dynamic batch needs a first input with at least one dimension")

    def with_batch(size: int) -> tuple[Tensor, ...]:
        return tuple(
            tensor[torch.arange(size) % len(tensor)] if free else tensor
            for tensor, free in zip(tensors, batched, strict=True)
        )

    generator = torch.Generator().manual_seed(0)
    size = batch[0] if dynamic_batch else 0
    return Signature(
        _Positional(module, args, given if by_keyword else {}),
        with_batch(max(size, 2)),  # Tracing takes a dimension of 1 for a constant.
        [name for name, _ in named],
        [{0: "batch"} if free else {} for free in batched],
        [tensors, tuple(_other_values(tensor, generator) for tensor in with_batch(size + 2))],
    )


def _other_values(tensor: Tensor, generator: torch.Generator) -> Tensor:
    """Noise in the example's range. Whole numbers may be indices, so they are left alone."""
    if not tensor.is_floating_point() or tensor.numel() == 0 or not tensor.isfinite().all():
        return tensor
    low, span = tensor.min(), tensor.max() - tensor.min()
    noise = torch.rand(tensor.shape, generator=generator).to(tensor)
    return low + noise * (span if span > 0 else 1)
