"""torchvision for the benchmarks and the tests, which run beside a torch without CUDA."""

from importlib import import_module
from types import ModuleType

import torch


def import_torchvision() -> ModuleType:
    """Its usual wheel is built for CUDA. It imports once these two unused operators exist."""
    try:
        return import_module("torchvision")
    except RuntimeError:
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")
        return import_module("torchvision")
