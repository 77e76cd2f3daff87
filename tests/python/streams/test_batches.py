"""Frames and regions share a run only if the first axis is proven to be the batch."""

import numpy as np
import pytest

import edgert
import tiny_models
from edgert import Frame, ModelError, Region
from stream_tasks import run_together
from tiny_models import tensor

CONSTANTS = {"half": np.float32(128), "flat": np.int64([1, -1]), "list": np.int64([-1])}
CONSTANTS |= {"zero": np.int64([0])}
PIXELS = ("Flatten", ["x"], ["pixels"])
BRIGHT = ("Greater", ["pixels", "half"], ["bright"])
GRAPHS = {
    "a row for each bright pixel": [
        *(PIXELS, BRIGHT, ("NonZero", ["bright"], ["places"])),
        ("Transpose", ["places"], ["y"]),
    ],
    "as many rows as are bright": [
        *(PIXELS, BRIGHT, ("Cast", ["bright"], ["ones"], {"to": 7})),
        ("Reshape", ["ones", "list"], ["all"]),
        ("ReduceSum", ["all"], ["count"]),
        ("Reshape", ["pixels", "list"], ["values"]),
        ("Slice", ["values", "zero", "count"], ["y"]),
    ],
    "the batch last": [PIXELS, ("Transpose", ["pixels"], ["y"])],
    "one value for all": [("ReduceMean", ["x"], ["y"])],
    "items that mix": [PIXELS, ("ReduceMax", ["x"], ["top"], {"keepdims": 0}),
                       ("Sub", ["pixels", "top"], ["y"])],
    "a batch of one inside": [("Reshape", ["x", "flat"], ["y"])],
}  # fmt: skip
BOTH, NEITHER = (Frame(np.full((1, 2), level, np.uint8), "gray") for level in (200, 9))


def model_of(path, graph, batch="batch"):
    """Its output claims a first axis of "batch", as exporters write whether or not that is so."""
    dtype = "int64" if graph == "a row for each bright pixel" else "float32"
    shape = ("batch", 2) if dtype == "int64" else None
    ends = [tensor("x", (batch, 1, 1, 2))], [tensor("y", shape, dtype)]
    return edgert.Model(tiny_models.build(path, GRAPHS[graph], *ends, CONSTANTS, "color=gray"))


@pytest.mark.parametrize("graph", GRAPHS)
def test_each_camera_gets_its_own_outputs_whatever_their_first_axis(tmp_path, graph):
    model = model_of(tmp_path / "m.onnx", graph)
    results, stats = run_together(model, [BOTH, NEITHER], batch=2)
    for result, frame in zip(results, [BOTH, NEITHER], strict=True):
        np.testing.assert_array_equal(result.outputs["y"], model(frame)["y"], strict=True)
    assert not any("batch" in each.stages for each in stats)


@pytest.mark.parametrize("graph", list(GRAPHS)[2:])
def test_each_item_of_a_list_gets_its_own_too(tmp_path, graph):
    model = model_of(tmp_path / "m.onnx", graph)
    for item, frame in zip(model([BOTH, NEITHER])["y"], [BOTH, NEITHER], strict=True):
        np.testing.assert_array_equal(item.ravel(), model(frame)["y"].ravel())


def test_rows_are_never_shared_out_among_regions(tmp_path):
    model = model_of(tmp_path / "m.onnx", "a row for each bright pixel")
    frame = Frame(np.uint8([[200, 200, 9, 9]]), "gray")
    bright, dark = Region(1, 0.5, 2, 1), Region(3, 0.5, 2, 1)
    assert model(frame, regions=[bright, bright])["y"].shape == (2, 2, 2)
    with pytest.raises(ModelError, match=r"\(2, 2\) for one item and \(0, 2\) for another"):
        model(frame, regions=[bright, dark])


def test_a_fixed_batch_whose_rows_may_vary_is_refused(tmp_path):
    model = model_of(tmp_path / "m.onnx", "a row for each bright pixel", batch=2)
    with pytest.raises(ModelError, match="export it with a batch of 1"):
        model(BOTH)  # Two rows, by chance.


def test_sizes_that_follow_from_shapes_alone_do_not_stop_a_batch(tmp_path):
    nodes = [
        ("Shape", ["x"], ["batch"], {"end": 1}),
        ("Concat", ["batch", "list"], ["shape"], {"axis": 0}),
        ("Reshape", ["x", "shape"], ["y"]),
    ]
    ends = [tensor("x", (None, 1, 1, 2))], [tensor("y", ("unrelated", 2))]
    path = tiny_models.build(tmp_path / "m.onnx", nodes, *ends, CONSTANTS, "color=gray")
    results, stats = run_together(edgert.Model(path), [BOTH, NEITHER], batch=2)
    assert [each.outputs["y"].tolist() for each in results] == [[[200, 200]], [[9, 9]]]
    assert all("batch" in each.stages for each in stats)
