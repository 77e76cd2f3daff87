"""FP16 throughout, by ONNX Runtime's converter."""

import warnings

import numpy as np
import onnx

from edgert._extras import require
from edgert.toolkit.graph.graphs import all_graphs
from edgert.toolkit.rewriting.simplify import sort_nodes


def to_half(source: onnx.ModelProto, keep_float: list[str]) -> onnx.ModelProto:
    """Inputs and outputs stay float32, so recipes and callers need no change."""
    converter = require("onnxruntime.transformers.float16", "cpu")
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # One for each tiny weight; the outputs are checked instead.
        model = converter.convert_float_to_float16(
            source,
            max_finite_val=float(np.finfo(np.float16).max),
            keep_io_types=True,
            node_block_list=keep_float,
        )
    for graph in all_graphs(model.graph):
        # It notes every constant as float16, even those that it leaves for a Resize or an NMS.
        del graph.value_info[:]
    return sort_nodes(model)  # The converter appends its casts at the end.
