"""Parting a graph into what an NPU runs and a tail that the CPU runs after it.

Together the two give the source's own outputs, so its head, labels and self-test stay true.
"""

import base64
from collections.abc import Collection
from dataclasses import dataclass

import onnx

from edgert._core import Manifest
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import (
    Node,
    infer_values,
    readers_of,
    real_inputs,
    shape_of,
    tensors_read_by,
)
from edgert.toolkit.measuring.counting import node_macs
from edgert.toolkit.rewriting import surgery

# These move values without changing them.
MOVERS = (
    "Concat", "Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Slice", "Identity",
    "Split",
)  # fmt: skip
_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_CLAMPS = ("Relu", "Clip")
_DECODING_SHARE = 0.01  # Of the multiply-adds.


@dataclass(frozen=True)
class Cut:
    front: onnx.ModelProto  # It carries the recipes alone.
    tail: onnx.ModelProto
    cpu_share: float  # Of the multiply-adds.

    def describe(self) -> str:
        return (
            f"the CPU runs the last {len(self.tail.graph.node)} nodes, "
            f"with {self.cpu_share:.1%} of the multiply-adds"
        )

    def stored(self) -> Manifest:
        """For a sidecar, whose base64 has no padding."""
        return Manifest(tail=base64.b64encode(self.tail.SerializeToString()).decode().rstrip("="))

    def append_to(self, compiled: onnx.ModelProto) -> None:
        """For an ONNX file around the compiled front, which then runs as the source does."""
        graph, tail = compiled.graph, self.tail.graph
        graph.value_info.extend(
            v for v in graph.output if all(v.name != o.name for o in tail.output)
        )
        del graph.output[:]
        graph.output.extend(tail.output)
        graph.node.extend(tail.node)
        taken = {tensor.name for tensor in graph.initializer}
        graph.initializer.extend(t for t in tail.initializer if t.name not in taken)
        domains = {each.domain for each in compiled.opset_import}
        compiled.opset_import.extend(o for o in self.tail.opset_import if o.domain not in domains)

    def logits(self) -> set[str]:
        """The front's outputs that only a sigmoid reads."""
        readers = readers_of(self.tail.graph)
        outputs = {value.name for value in self.tail.graph.output}

        def is_logit(name: str) -> bool:
            return name not in outputs and all(
                node.op_type == "Sigmoid"
                or (node.op_type in MOVERS and all(map(is_logit, node.output)))
                for node in readers[name]
            )

        return {value.name for value in self.tail.graph.input if is_logit(value.name)}


def cut_before(model: onnx.ModelProto, lacking: Collection[str]) -> Cut | None:
    """The chip keeps the layers that need none of the tensors in `lacking`, and what leads to them.

    `model` is simplified, with fixed shapes. None if the graph does not part there.
    """
    graph, known = model.graph, infer_values(model)
    macs = node_macs(model)
    weights = {tensor.name for tensor in graph.initializer}
    late = _following(graph, lacking)
    needed: set[str] = set()
    for node in reversed(graph.node):
        is_layer = node.op_type in _LAYERS and node.input[1] in weights
        if (is_layer and late.isdisjoint(node.output)) or needed.intersection(node.output):
            needed.update(node.output, tensors_read_by(node))
    readers = readers_of(graph)
    for node in graph.node:  # A clamp is part of its layer's kernel.
        if node.op_type in _CLAMPS and node.input[0] in needed and node.output[0] not in late:
            needed.update(node.output if len(readers[node.input[0]]) == 1 else ())
    after = [node for node in graph.node if needed.isdisjoint(node.output)]
    read = {name for node in after for name in tensors_read_by(node)}
    read.update(value.name for value in graph.output)
    seam = [name for node in graph.node for name in node.output if name in needed and name in read]
    is_plain = all(
        name in known
        and known[name].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
        and min(shape_of(known[name]), default=-1) > 0
        for name in seam
    )
    if not (after and seam and is_plain) or any(v.name in read for v in real_inputs(graph)):
        return None

    front = onnx.ModelProto()
    front.CopyFrom(model)
    recipes = onnx_files.manifest_of(model).recipes
    surgery.cut(front, (), seam)
    del front.metadata_props[:]
    onnx_files.set_manifest(front, Manifest(recipes=recipes))
    tail = onnx.helper.make_graph(
        after,
        "tail",
        [known[name] for name in seam],
        [known[value.name] for value in graph.output],
        [tensor for tensor in graph.initializer if tensor.name in read],
    )
    return Cut(
        front,
        onnx.helper.make_model(tail, opset_imports=model.opset_import, ir_version=model.ir_version),
        sum(macs.get(node.output[0], 0) for node in after) / max(sum(macs.values()), 1),
    )


def cut_decoding(model: onnx.ModelProto) -> Cut | None:
    """Leaves to the CPU what a detector computes from its last layers.

    There it joins scores and coordinates, whose ranges no one set of integer steps can hold.
    """
    macs = node_macs(model)
    most = _DECODING_SHARE * sum(macs.values())

    def decodes(node: Node) -> bool:
        """YOLOv8 and its successors read distances by a softmax and a fixed convolution."""
        return node.op_type == "Softmax" and most > sum(
            macs.get(name, 0) for name in _following(model.graph, node.output)
        )

    cut = cut_before(model, [node.output[0] for node in model.graph.node if decodes(node)])
    return cut if cut and any(node.op_type not in MOVERS for node in cut.tail.graph.node) else None


def _following(graph: onnx.GraphProto, tensors: Collection[str]) -> set[str]:
    """With `tensors` themselves."""
    found = set(tensors)
    for node in graph.node:
        if found.intersection(node.output) or not found.isdisjoint(tensors_read_by(node)):
            found.update(filter(None, node.output))
    return found
