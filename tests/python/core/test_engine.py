"""edgert's own engine against ONNX Runtime. tests/sweeps/test_graphs.py goes on for longer."""

from itertools import islice

import numpy as np
import onnx
import pytest

import edgert
import random_graphs
from edgert import Session
from random_graphs import differences
from tiny_models import build, separable, tensor

IMAGE = (1, 4, 6, 6)
DOUBLED = {"scales": np.float32([1, 1, 2, 2])}
HALVED = {"scales": np.float32([1, 1, 0.5, 0.5])}
FILTERS = {"filters": np.ones((4, 4, 3, 3), np.float32)}


def check_pictures(path, recipe, pictures):
    ours, theirs = (
        edgert.Model(path, preprocess=recipe, engine=e) for e in ("edgert", "onnxruntime")
    )
    assert pictures
    for picture in pictures:
        frame = edgert.read_image(picture)
        assert not differences(ours(frame).values(), theirs(frame).values()), picture


def test_random_graphs(tmp_path):
    taken = [random_graphs.check(case, tmp_path) for case in islice(random_graphs.cases(), 60)]
    assert sum(taken) >= 54


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "constants"),
    [
        ("Resize", ["", "scales"], {"mode": "cubic"}, DOUBLED),
        ("Resize", ["", "scales"], {"mode": "cubic", "exclude_outside": 1}, HALVED),
        ("Resize", ["", "scales"], {}, {"scales": np.float32([1, 2, 1, 1])}),
        (
            "Resize",
            ["area", "scales"],
            {"coordinate_transformation_mode": "tf_crop_and_resize"},
            {"area": np.float32([0, 0, 0.2, 0.2, 1, 1, 0.8, 1.4]), **DOUBLED},
        ),
        ("ConvTranspose", ["filters"], {"output_shape": [14, 14], "strides": [2, 2]}, FILTERS),
        ("ConvTranspose", ["filters"], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}, FILTERS),
        (
            "Resize",
            ["", "scales"],
            {"coordinate_transformation_mode": "asymmetric"},
            {"scales": np.float32([1, 1, 1, 1.9999998])},
        ),
        ("Conv", ["x"], {}, {}),
        ("MatMul", ["x"], {}, {}),
        ("Pow", ["power"], {}, {"power": np.float32(3)}),
        ("Pad", ["pads"], {"mode": "wrap"}, {"pads": np.int64([0, 0, 1, 1] * 2)}),
    ],
)
def test_what_is_not_handled_goes_to_onnx_runtime(
    tmp_path, operator, inputs, attributes, constants
):
    node = operator, ["x", *inputs], ["y"], {"name": "odd", **attributes}
    path = build(tmp_path / "m.onnx", [node], [tensor("x", IMAGE)], [tensor("y", None)], constants)
    with pytest.raises(edgert.ModelError, match=rf"node 'odd' \({operator}\)"):
        Session(path, engine="edgert")
    assert Session(path).engine == "onnxruntime"


@pytest.mark.parametrize("window", [2, 3, 5])
def test_infinity_comes_through_a_max_pool(tmp_path, window):
    node = "MaxPool", ["x"], ["y"], {"kernel_shape": [window] * 2, "pads": [window // 2] * 4}
    path = build(tmp_path / "m.onnx", [node], [tensor("x", IMAGE)], [tensor("y", None)])
    x = np.random.default_rng(0).normal(size=IMAGE).astype(np.float32)
    x[0, 0, 2, 3], x[0, 1, 2, 3] = np.inf, -np.inf
    ours, theirs = (Session(path, engine=e).run(x)["y"] for e in ("edgert", "onnxruntime"))
    np.testing.assert_array_equal(ours, theirs)


def test_an_attribute_that_no_opset_has_is_not_ignored(tmp_path):
    path = separable(tmp_path / "m.onnx", last=("Relu", {"ceiling": 6.0}))
    with pytest.raises(edgert.ModelError, match=r"'last'.*ceiling"):
        Session(path, engine="edgert")


def test_sizes_are_checked_before_anything_is_allocated(tmp_path):
    path = separable(tmp_path / "m.onnx", (1, 3, 2**20, 2**20))
    with pytest.raises(edgert.ModelError, match=r"elements|large"):
        Session(path, engine="edgert")


def test_weights_beside_the_file_are_read_and_no_others(tmp_path):
    beside = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    (tmp_path / "inner").mkdir()
    path = separable(tmp_path / "inner/m.onnx", **beside)
    pixels = np.ones((1, 3, 32, 32), np.float32)
    ours, theirs = (Session(path, engine=e).run(pixels).values() for e in ("edgert", "onnxruntime"))
    assert not differences(ours, theirs)

    (tmp_path / "inner/weights").rename(tmp_path / "weights")
    model = onnx.load(path, load_external_data=False)
    for location in ("../weights", str(tmp_path / "weights")):
        for weights in model.graph.initializer:
            weights.external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(edgert.ModelError):
            Session(path, engine="edgert")


@pytest.mark.parametrize("name", ["face_detector", "face_mesh", "eye"])
def test_the_face_models_on_faces(face_models, footage, name):
    check_pictures(face_models / f"{name}.onnx", None, sorted(footage.glob("poses/*.jpg"))[::40])


@pytest.mark.parametrize(
    ("name", "recipe"),
    [
        ("ultraface-RFB-320", "scale=1/128 mean=0.992"),
        ("yunet_n_dynamic", "color=bgr width=352 height=224"),
        ("yolox_nano", "color=bgr fit=letterbox pad=114"),
    ],
)
def test_trained_detectors_on_photos(footage, name, recipe):
    pictures = sorted(footage.glob("cabin/*.jpg"))[:2]
    check_pictures(footage / f"models/{name}.onnx", recipe, pictures)


@pytest.mark.parametrize("widths", [(1, 4, 1, 10), (3, 3, 3, 3), (7, 1, 2, 1), (2, 9, 5, 2)])
def test_narrow_heads_on_one_map(tmp_path, widths):
    rng = np.random.default_rng(0)
    nodes = [("Conv", ["x", "trunk"], ["map"], {})]
    constants = {"trunk": rng.normal(size=(33, 4, 1, 1)).astype(np.float32)}
    for i, width in enumerate(widths):
        constants[f"w{i}"] = rng.normal(size=(width, 33, 1, 1)).astype(np.float32) / 8
        constants[f"b{i}"] = rng.normal(size=width).astype(np.float32)
        inputs = ["map", f"w{i}", f"b{i}"]
        nodes.append(("Conv", inputs[:2] if i == 2 else inputs, [f"h{i}"], {}))
    constants["after"] = rng.normal(size=(5, widths[1], 3, 3)).astype(np.float32)
    nodes += [
        ("Sigmoid", ["h0"], ["y0"], {}),
        ("Conv", ["h1", "after"], ["y1"], {"pads": [1] * 4}),
        ("Concat", ["h0", "h2", "h3"], ["y2"], {"axis": 1}),
        ("Add", ["h2", "h2"], ["y3"], {}),
        ("Softmax", ["h3"], ["y4"], {"axis": 1}),
    ]
    outputs = [tensor(f"y{i}", None) for i in range(5)]
    path = build(tmp_path / "m.onnx", nodes, [tensor("x", IMAGE)], outputs, constants)
    feed = {"x": rng.normal(size=IMAGE).astype(np.float32)}
    ours, theirs = (edgert.Session(path, engine=e).run(feed) for e in ("edgert", "onnxruntime"))
    assert not differences(ours.values(), theirs.values())
