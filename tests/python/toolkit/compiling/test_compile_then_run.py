"""What the stand-in compilers write, opened through the stand-ins for the vendors' libraries."""

import numpy as np
import pytest

import edgert
from toolkit_models import RECIPE, normal, picture, write_model


def echo(path, shape="1,3,32,32", recipe=RECIPE):
    batch = shape.partition(",")[0]
    text = f"""(float[{shape}] input) => (float[{shape}] echo, float[{batch},3] mean) {{
        echo = Identity(input)
        mean = ReduceMean<axes=[2,3], keepdims=0>(input)
    }}"""
    return write_model(path, text, recipe)


def assert_same(compiled, source, tolerance):
    assert list(compiled) == list(source)
    for name, expected in source.items():
        np.testing.assert_allclose(compiled[name], expected, atol=tolerance, strict=True)


@pytest.mark.parametrize(
    ("options", "tolerance"), [({}, 1e-5), ({"input_fp16_nodes": "input"}, 2e-3)]
)
def test_an_om_runs_as_its_source_does(toolchains, acl, tmp_path, options, tolerance):
    source, path = echo(tmp_path / "m.onnx"), tmp_path / "m.om"
    edgert.compile(source, path, target="ascend310p3", options=options)
    assert_same(edgert.Model(path)(picture(1)), edgert.Model(source)(picture(1)), tolerance)


@pytest.mark.parametrize(
    ("setting", "other"),
    [
        ("gears", (4, 3, 32, 32)),
        ("gears", (1, 3, 48, 40)),
        ("gears", (2, 3, 32, 40)),
        ("shape_range", (2, 3, 32, 40)),
    ],
)
def test_an_om_with_several_shapes(toolchains, acl, tmp_path, setting, other):
    source, path = echo(tmp_path / "m.onnx", "n,3,h,w"), tmp_path / "m.om"
    shapes = [{"input": (1, 3, 32, 32)}, {"input": other}]
    edgert.compile(source, path, target="ascend310p3", **{setting: shapes})
    compiled, reference = edgert.Model(path), edgert.Model(source)
    assert_same(compiled(picture(1)), reference(picture(1)), 1e-5)
    assert_same(compiled.session.run(normal(*other)), reference.session.run(normal(*other)), 1e-5)


def test_behind_aipp_the_device_gets_plain_pixels(toolchains, acl, tmp_path):
    path = tmp_path / "m.om"
    edgert.compile(echo(tmp_path / "m.onnx"), path, target="ascend310p3", aipp=True)
    pixels = edgert.Preprocess(32, 32, color="rgb", layout="nhwc", dtype="uint8")(picture(1))
    assert np.array_equal(edgert.Model(path)(picture(1))["echo"], pixels)
    with pytest.raises(edgert.InvalidInput):
        edgert.attach(path, preprocess=RECIPE)  # It would normalise twice.


def test_behind_aipp_a_letterbox_stays_at_the_top_left(toolchains, acl, tmp_path):
    path, geometry = tmp_path / "m.om", "width=32 height=32 fit=letterbox align=top-left pad=114"
    source = echo(tmp_path / "m.onnx", recipe=f"{geometry} scale=1/255")
    edgert.compile(source, path, target="ascend310p3", aipp=True)
    wide = picture(1).resize((50, 20))
    pixels = edgert.Preprocess.parse(f"{geometry} layout=nhwc dtype=uint8")(wide)
    assert np.array_equal(edgert.Model(path)(wide)["echo"], pixels)


@pytest.mark.parametrize("chip", ["KL520", "KL630", "KL720", "KL730"])
def test_a_nef_runs_as_its_source_does(toolchains, plus, pictures, tmp_path, chip):
    plus.reset(f"dongles={chip}:flash")
    sources = [echo(tmp_path / "a.onnx"), echo(tmp_path / "b.onnx", "1,3,9,7", "scale=1/256")]
    path = tmp_path / "m.nef"
    settings = {"calibration": pictures, "toolchain": toolchains.python, "model_id": [40000, 7]}
    edgert.compile(sources, path, target=chip, allow_operators=["ReduceMean"], **settings)
    for source, number in zip(sources, settings["model_id"], strict=True):
        compiled = edgert.Model(path, model_id=number)
        assert_same(compiled(picture(1)), edgert.Model(source)(picture(1)), 1 / 63)
