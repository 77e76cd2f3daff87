"""Small ONNX models, built on the spot. The C++ tests get theirs by running this file."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from compiled_models import write_contract_models


def tensor(name, shape, dtype="float32"):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def build(path, nodes, inputs, outputs, constants=None, recipe=None, metadata=None, **saving):
    """Each node is (operator, inputs, outputs) and optionally attributes."""
    graph = helper.make_graph(
        [helper.make_node(*node[:3], **(node[3] if len(node) > 3 else {})) for node in nodes],
        "test",
        inputs,
        outputs,
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    # Spelled out, so that these tests also pin the stored format.
    stored = {"edgert.format": "1", f"edgert.preprocess.{inputs[0].name}": recipe} if recipe else {}
    helper.set_model_props(model, stored | (metadata or {}))
    onnx.save(model, path, **saving)
    return path


def identity(path, shape=(1, 3, 8, 12), dtype="float32", **keywords):
    ends = [tensor("input", shape, dtype)], [tensor("output", shape, dtype)]
    return build(path, [("Identity", ["input"], ["output"])], *ends, **keywords)


def classifier(path, batch=1, side=32, recipe="color=rgb scale=1/255", **keywords):
    """A convolution, pooling and a dense layer, with ten classes."""
    rng = np.random.default_rng(0)
    return build(
        path,
        [
            ("Conv", ["input", "filters"], ["maps"], {"strides": [2, 2]}),
            ("Relu", ["maps"], ["positive"]),
            ("GlobalAveragePool", ["positive"], ["pooled"]),
            ("Flatten", ["pooled"], ["features"]),
            ("MatMul", ["features", "dense"], ["logits"]),
        ],
        [tensor("input", (batch, 3, side, side))],
        [tensor("logits", (batch, 10))],
        {
            "filters": rng.normal(size=(16, 3, 3, 3)).astype(np.float32),
            "dense": rng.normal(size=(16, 10)).astype(np.float32),
        },
        recipe,
        **keywords,
    )


def separable(path, shape=(1, 3, 32, 32), last=("Relu", {}), **keywords):
    """The kind of network that engine="auto" gives to edgert's own. `last` is the node 'last'."""
    rng = np.random.default_rng(0)
    sizes = {"stem": (16, 3, 3, 3), "depthwise": (16, 1, 3, 3), "pointwise": (8, 16, 1, 1)}
    return build(
        path,
        [
            ("Conv", ["input", "stem"], ["a"], {"pads": [1] * 4}),
            ("Conv", ["a", "depthwise"], ["b"], {"pads": [1] * 4, "group": 16}),
            ("Conv", ["b", "pointwise"], ["c"]),
            (last[0], ["c"], ["output"], {"name": "last", **last[1]}),
        ],
        [tensor("input", shape)],
        [tensor("output", (shape[0], 8, None, None))],
        {name: rng.normal(size=size).astype(np.float32) / 4 for name, size in sizes.items()},
        **keywords,
    )


def sum_and_product(path, shape=("n", 2), **keywords):
    return build(
        path,
        [("Add", ["a", "b"], ["sum"]), ("Mul", ["a", "b"], ["product"])],
        [tensor("a", shape), tensor("b", shape)],
        [tensor("sum", shape), tensor("product", shape)],
        **keywords,
    )


def echo(path, shape=(1, 3, 8, 13), **keywords):
    """Gives its input back, and each channel's mean, as compiled_models' echoes do."""
    mean = ("ReduceMean", ["input"], ["mean"], {"axes": [2, 3], "keepdims": 0})
    ends = [tensor("input", shape)], [tensor("echo", shape), tensor("mean", shape[:2])]
    return build(path, [("Identity", ["input"], ["echo"]), mean], *ends, **keywords)


def constant(path, value, name="output", recipe="color=rgb fit=letterbox"):
    """Takes a 64x64 image and always gives `value`."""
    return constants(path, {name: value}, recipe=recipe)


def constants(path, values, side=64, **keywords):
    """Takes a square image and always gives `values`, by name."""
    nodes = [("Identity", [f"{name} value"], [name]) for name in values]
    outputs = [tensor(name, value.shape, value.dtype) for name, value in values.items()]
    stored = {f"{name} value": value for name, value in values.items()}
    return build(path, nodes, [tensor("input", (1, 3, side, side))], outputs, stored, **keywords)


AWKWARD_NAMES = ["it's", 'a "b"', "c\\d", "e\nf\t", "猫", "\U0001f697", "{0: 'x'}, ]", "\x7f\x01"]


def ultralytics_entries(**changes):
    """As Ultralytics 8.4 writes them. None leaves one out."""
    entries = {
        "author": "Ultralytics",
        "task": "detect",
        "head": "Detect",
        "stride": 32,
        "imgsz": [64, 64],
        "channels": 3,
        "end2end": False,
        "names": {0: "cat", 1: "dog", 2: "bird"},
    }
    return {key: str(value) for key, value in (entries | changes).items() if value is not None}


def blind_face_models(folder):
    """With the shapes of the driver monitor's models. They never see a face."""
    folder.mkdir(exist_ok=True)
    for name, side, shapes in [
        ("face_detector", 128, {"boxes": (1, 896, 16), "scores": (1, 896, 1)}),
        ("face_mesh", 192, {"landmarks": (1, 1404), "presence": (1, 1)}),
        ("eye", 64, {"contour": (1, 213), "iris": (1, 15)}),
    ]:
        values = {output: np.full(shape, -20, np.float32) for output, shape in shapes.items()}
        constants(folder / f"{name}.onnx", values, side, recipe="color=rgb")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    identity(folder / "identity.onnx", recipe="color=rgb")
    classifier(folder / "classifier.onnx")
    identity(folder / "any_batch.onnx", ("n", 3, 8, 12), recipe="color=rgb")
    sum_and_product(folder / "sum_and_product.onnx")
    echo(folder / "echo.onnx")
    separable(folder / "separable.onnx")
    separable(folder / "ends_in_erf.onnx", last=("Erf", {}))
    boxes = np.float32([[[4, 4, 20, 20, 0.9, 0], [30, 30, 60, 50, 0.8, 0]]])
    constant(folder / "two_boxes.onnx", boxes)
    posed = [[[4, 4, 20, 20, 0.9, 0, 5, 6, 0.5], [30, 30, 60, 50, 0.8, 1, 40, 41, 0.25]]]
    constant(folder / "two_poses.onnx", np.float32(posed))
    rows = np.float32([[[16, 16, 48, 32, 0.9, 0, *[1] * 32]]])
    outlined = {"rows": rows, "prototypes": np.ones((1, 32, 16, 16), np.float32)}
    constants(folder / "one_instance.onnx", outlined, recipe="color=rgb")
    blind_face_models(folder / "blind")
    write_contract_models(folder)
