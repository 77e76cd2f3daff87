"""Modules that were trained to round as integer kernels do, and the form that is traced."""

import copy
from abc import ABC, abstractmethod

from torch import nn


class FakeQuantized(nn.Module, ABC):
    """A part of a model that computes in floats what its export will compute in integers."""

    @abstractmethod
    def stored_form(self) -> nn.Module:
        """What is traced in its place: stored integers, and ONNX's own Q and DQ nodes."""


def is_fake_quantized(module: nn.Module) -> bool:
    return any(isinstance(part, FakeQuantized) for part in module.modules())


def with_stored_forms(module: nn.Module) -> nn.Module:
    """A copy for an ONNX exporter to trace. Run by itself, it computes nothing of use."""
    duplicate = copy.deepcopy(module)
    for parent in [part for part in duplicate.modules() if not isinstance(part, FakeQuantized)]:
        for name, child in list(parent.named_children()):
            if isinstance(child, FakeQuantized):
                setattr(parent, name, child.stored_form())
    return duplicate.eval()
