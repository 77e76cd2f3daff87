"""A stand-in for Kneron's optimizer. As the real one may, it renames the inputs."""

import onnx
from stand_in import check_versions, inputs_of, need, record

MARK = "kneronnxopt"


def optimize(model, *, duplicate_shared_weights=1, skip_check=False, skip_fuse_qkv=False):
    need(isinstance(model, onnx.ModelProto), "the model must be a ModelProto")
    record(
        "optimize",
        duplicate_shared_weights=duplicate_shared_weights,
        skip_check=skip_check,
        skip_fuse_qkv=skip_fuse_qkv,
    )
    check_versions(model, range(8, 19))
    need(all(None not in shape for shape in inputs_of(model).values()), "a shape is symbolic")
    result = onnx.shape_inference.infer_shapes(model)
    names = {name: f"{name}_kn" for name in inputs_of(model)}
    for value in result.graph.input:
        value.name = names.get(value.name, value.name)
    for node in result.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    del result.metadata_props[:]
    result.producer_name = MARK
    return result
