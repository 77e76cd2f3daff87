"""Runs PyTorch's exporters, and makes sure that they wrote what was asked."""

import contextlib
import io
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import onnx
import torch

from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.exporting.signatures import FlatOutputs, Signature
from edgert.toolkit.graph.graphs import name_nodes, opset_of, strip_debug_notes

# Below this the current exporter writes opset 18 anyway, or an invalid file.
_FIRST_DYNAMO_OPSET = 18
_OPSETS = range(9, onnx.defs.onnx_opset_version() + 1)


def choose_ir_version(opset: int, given: int | None) -> int:
    """The default is the lowest that can hold the opset, which the most runtimes load."""
    if opset not in _OPSETS:
        raise InvalidInput(f"the opset is {opset}, but it must be {_OPSETS[0]} to {_OPSETS[-1]}")
    lowest = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])
    if given is not None and not lowest <= given <= onnx.IR_VERSION:
        raise InvalidInput(
            f"the IR version is {given}, but opset {opset} needs {lowest} to {onnx.IR_VERSION}"
        )
    return lowest if given is None else given


def trace(
    signature: Signature, inputs: list[str], outputs: list[str], opset: int
) -> onnx.ModelProto:
    exporter = _dynamo if opset >= _FIRST_DYNAMO_OPSET else _torchscript
    try:
        with _quiet():
            model = exporter(signature, inputs, outputs, opset)
    except Exception as error:  # The module's own code runs in there, and may raise anything.
        raise ModelError(
            f"PyTorch cannot export the model at opset {opset}: {root_cause(error)}"
        ) from error
    if opset_of(model) != opset:
        raise ModelError(f"opset {opset} was asked for, but PyTorch wrote {opset_of(model)}")
    for value, axes in zip(model.graph.input, signature.free_axes, strict=False):
        for axis, name in axes.items():
            if not value.type.tensor_type.shape.dim[axis].dim_param:
                raise ModelError(f"the model's code fixes the {name} of input {value.name!r}")
    strip_debug_notes(model)
    name_nodes(model.graph)
    return model


def root_cause(error: BaseException) -> str:
    """The exporters wrap a one-line cause in pages of advice."""
    while error.__cause__ is not None:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:400]}"


def _dynamo(
    signature: Signature, inputs: list[str], outputs: list[str], opset: int
) -> onnx.ModelProto:
    program = torch.onnx.export(
        FlatOutputs(signature.module).eval(),
        signature.example,
        input_names=inputs,
        output_names=outputs,
        opset_version=opset,
        dynamic_shapes=(tuple(signature.free_axes),) if any(signature.free_axes) else None,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    return program.model_proto


def _torchscript(
    signature: Signature, inputs: list[str], outputs: list[str], opset: int
) -> onnx.ModelProto:
    free = {name: axes for name, axes in zip(inputs, signature.free_axes, strict=True) if axes}
    module = FlatOutputs(signature.module).eval()
    with torch.no_grad():
        runs = [module(*(t.clone() for t in x)) for x in (signature.example, *signature.probes)]
    # This exporter does not name the outputs' free axes; they are those that follow an input's.
    lengths = {
        tuple(x[index].shape[axis] for x in (signature.example, *signature.probes)): name
        for index, axes in enumerate(signature.free_axes)
        for axis, name in axes.items()
    }
    for name, results in zip(outputs, zip(*runs, strict=True), strict=True):
        sides = enumerate(zip(*(result.shape for result in results), strict=False))
        if axes := {axis: lengths[seen] for axis, seen in sides if seen in lengths}:
            free[name] = axes
    with tempfile.TemporaryDirectory() as folder, _native_stdout_to(Path(folder, "log")):
        file = Path(folder, "model.onnx")
        torch.onnx.export(
            module,
            signature.example,
            str(file),
            input_names=inputs,
            output_names=outputs,
            opset_version=opset,
            dynamic_axes=free,
            dynamo=False,
        )
        return onnx.load(file)


@contextlib.contextmanager
def _native_stdout_to(path: Path) -> Iterator[None]:
    """When it fails, the TorchScript exporter prints the whole graph from C++."""
    original = os.dup(1)
    try:
        with path.open("wb") as file:
            os.dup2(file.fileno(), 1)
        yield
    finally:
        os.dup2(original, 1)
        os.close(original)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporters print graphs and warn of their own internals. The result is checked instead."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with (
            warnings.catch_warnings(),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)
