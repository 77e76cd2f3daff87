"""Quantization-aware training: `prepare` a module, train it as usual, and `edgert.export` it."""

from edgert.qat._placement import prepare

__all__ = ["prepare"]
