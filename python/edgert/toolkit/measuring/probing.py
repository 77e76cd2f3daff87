"""Looking inside a model as ONNX Runtime runs it."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from onnx import helper

from edgert._core import Manifest, Session
from edgert._extras import require
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import infer_values
from edgert.toolkit.measuring.reports import Kernels

_INTEGER_KERNELS = {
    "QLinearConv", "ConvInteger", "QGemm", "QLinearMatMul", "MatMulInteger",
    "MatMulIntegerToFloat", "DynamicQuantizeMatMul",
}  # fmt: skip
_FLOAT_KERNELS = {
    "Conv", "FusedConv", "NhwcFusedConv", "ConvTranspose", "Gemm", "FusedGemm", "MatMul",
    "FusedMatMul", "MatMulNBits",
}  # fmt: skip


def open_session(
    model: onnx.ModelProto,
    expose: Iterable[str] = (),
    *,
    optimization: Literal["off", "all"] = "all",
) -> Session:
    """A session on a model in memory, with the tensors in `expose` as further outputs."""
    outputs = model.graph.output
    own = [value.name for value in outputs]
    extra = [name for name in dict.fromkeys(expose) if name not in own]
    known = infer_values(model) if extra else {}
    outputs.extend(known.get(name) or onnx.ValueInfoProto(name=name) for name in extra)
    try:
        with tempfile.TemporaryDirectory() as folder:
            onnx_files.write(model, Path(folder, "model.onnx"))
            return Session(
                Path(folder, "model.onnx"), engine="onnxruntime", optimization=optimization
            )
    finally:
        del outputs[len(own) :]


def open_inputs(inputs: Mapping[str, tuple[Sequence[int], str]]) -> Session:
    """A session that only takes these shapes and types, to fit recipes and data to. -1 is free."""
    values = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(np.dtype(dtype)),
            [side if side >= 0 else None for side in shape],
        )
        for name, (shape, dtype) in inputs.items()
    ]
    graph = helper.make_graph([], "inputs", values, values)
    return open_session(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    )


def count_kernels(session: Session) -> Kernels:
    """A QDQ file only invites integer kernels; the runtime's optimizers decide."""
    runtime = require("onnxruntime", "cpu")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    entries = Manifest.from_metadata(session.metadata).session_options
    entries["session.optimized_model_external_initializers_file_name"] = "weights"
    for key, value in entries.items():
        options.add_session_config_entry(key, value)
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "optimized.onnx"))
        runtime.InferenceSession(str(session.path), options, providers=["CPUExecutionProvider"])
        graph = onnx_files.load(options.optimized_model_filepath, weights=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if constants.issuperset(filter(None, node.input)):
            constants.update(node.output)
    integer = sum(node.op_type in _INTEGER_KERNELS for node in graph.node)
    floating = sum(n.op_type in _FLOAT_KERNELS and n.input[1] in constants for n in graph.node)
    return Kernels(integer, integer + floating)
