import numpy as np
import pytest

import edgert
import tiny_models
from edgert import Frame, InvalidInput, Model, ModelError, Preprocess, Region
from references import noise

FRAME = Frame(noise(np.random.default_rng(0), 50, 70, 3), "bgr")
REGIONS = [Region(20 + 5 * i, 25, 30, 20, 10 * i) for i in range(5)]


def test_the_recipe_comes_from_the_model_unless_one_is_given(tmp_path):
    path = tiny_models.identity(tmp_path / "m.onnx", recipe="color=bgr scale=1/255")
    stored = Preprocess(12, 8, color="bgr", scale=1 / 255, layout="nchw", dtype="float32")
    assert Model(path).preprocess == stored
    np.testing.assert_array_equal(Model(path)(FRAME)["output"], stored(FRAME))
    for given in (Preprocess(mean=9), "mean=9"):
        got = Model(edgert.Session(path), preprocess=given)(FRAME, region=REGIONS[1])["output"]
        np.testing.assert_array_equal(got, Preprocess(12, 8, mean=9)(FRAME, region=REGIONS[1]))


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_layout_and_type_come_from_the_session(tmp_path, dtype):
    model = Model(tiny_models.identity(tmp_path / "m.onnx", (1, 8, 12, 3), dtype), preprocess="")
    np.testing.assert_array_equal(
        model(FRAME)["output"], Preprocess(12, 8, layout="nhwc", dtype=dtype)(FRAME)
    )


def test_a_grey_frame_runs_in_one_and_three_channel_models(tmp_path):
    gray = Frame(noise(np.random.default_rng(1), 20, 30), "gray")
    one = Model(tiny_models.identity(tmp_path / "1.onnx", (1, 1, 8, 12), recipe="color=gray"))(gray)
    three = Model(tiny_models.identity(tmp_path / "3.onnx", recipe="color=rgb"))(gray)
    np.testing.assert_allclose(three["output"], one["output"].repeat(3, axis=1), atol=1e-4)


@pytest.mark.parametrize("batch", ["batch", 1, 2, 8])
def test_regions_and_frames_make_a_batch_whatever_the_models_is(tmp_path, batch):
    model, pre = (
        Model(tiny_models.identity(tmp_path / "m.onnx", (batch, 3, 8, 12)), preprocess=""),
        Preprocess(12, 8),
    )
    np.testing.assert_array_equal(
        model(FRAME, regions=REGIONS)["output"], pre(FRAME, regions=REGIONS)
    )
    frames = [FRAME, FRAME.with_tags(rotation=180), FRAME.with_tags(rotation=90)]
    np.testing.assert_array_equal(model(frames)["output"], pre(frames))
    np.testing.assert_array_equal(model(FRAME)["output"], pre(FRAME))
    assert model(FRAME, regions=[])["output"].shape == (0, 3, 8, 12)


@pytest.mark.parametrize("shape", [(), (7,), (100, 6)])
def test_an_output_without_a_batch_gains_one_for_any_number_of_regions(tmp_path, shape):
    model = Model(tiny_models.constant(tmp_path / "m.onnx", np.ones(shape, np.float32)))
    assert model(FRAME)["output"].shape == shape
    for count in range(3):
        assert model(FRAME, regions=REGIONS[:count])["output"].shape == (count, *shape)


@pytest.mark.parametrize(
    ("shape", "recipe", "layout"),
    [
        ((3, 8, 12), "color=rgb", "nchw"),
        ((8, 12, 3), "color=rgb", "nhwc"),
        ((1, 8, 12), "color=gray", "nchw"),
        (("h", "w", 3), "width=12 height=8", "nhwc"),
    ],
)
def test_an_input_without_a_batch_axis_runs(tmp_path, shape, recipe, layout):
    model = Model(tiny_models.identity(tmp_path / "m.onnx", shape, recipe=recipe))
    pre = Preprocess(12, 8, color=model.preprocess.color, layout=layout)
    np.testing.assert_array_equal(model(FRAME)["output"], pre(FRAME)[0], strict=True)
    [result] = edgert.stream(model, [FRAME], workers=edgert.Workers(1, batch=2))
    np.testing.assert_array_equal(result.outputs["output"], pre(FRAME)[0], strict=True)
    for regions in (REGIONS, REGIONS[:1]):
        got = model(FRAME, regions=regions)["output"]
        np.testing.assert_array_equal(got, pre(FRAME, regions=regions), strict=True)


def test_other_inputs(tmp_path):
    path = tiny_models.sum_and_product(tmp_path / "m.onnx", (1, 3, 8, 12))
    with pytest.raises(InvalidInput, match="which input takes the frame"):
        Model(path, preprocess="")
    model, ones = Model(path, preprocess="", input="b"), np.ones((1, 3, 8, 12), np.float32)
    np.testing.assert_array_equal(
        model(FRAME, inputs={"a": ones})["sum"], Preprocess(12, 8)(FRAME) + 1
    )
    with pytest.raises(InvalidInput, match="'a' is missing"):
        model(FRAME)
    with pytest.raises(InvalidInput, match="'b' takes the frame"):
        model(FRAME, inputs={"a": ones, "b": ones})


@pytest.mark.parametrize(
    ("shape", "dtype", "recipe", "message"),
    [
        ((1, 3, 8, 12), "float32", "width=8 height=12", "height=12, but 8 is needed"),
        ((1, 1, 8, 12), "float32", "color=rgb", "use color=gray"),
        ((1, 3, 8, 12), "float32", "color=gray", "use color=rgb"),
        ((1, 3, 8, 12), "float32", "layout=nhwc", "as nhwc the input has 12"),
        ((1, 3, 8, 12), "float32", "dtype=float16", "dtype=float16"),
        ((1, 3, "h", "w"), "float32", "width=8", "must set height"),
        ((1, 10), "float32", "", "four dimensions"),
        ((1, 3, 8, 12), "int64", "", "dtype is int64"),
        ((1, 3, 8, 12), "uint8", "scale=1/255", "uint8 cannot hold"),
        ((1, 3, 8, 12), "int8", "", "int8 cannot hold"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused(tmp_path, shape, dtype, recipe, message):
    with pytest.raises(InvalidInput, match=f"does not fit input 'input', {dtype} .*{message}"):
        Model(tiny_models.identity(tmp_path / "m.onnx", shape, dtype), preprocess=recipe)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({}, "carries no recipe"),
        ({"edgert.format": "3", "edgert.preprocess.input": ""}, "'3'.*upgrade edgert"),
        ({"edgert.preprocess.input": ""}, "no edgert.format"),
        ({"edgert.format": "1", "edgert.gamma": "2"}, "unknown key 'edgert.gamma'"),
        ({"edgert.format": "1", "edgert.preprocess.input": "gamma=2"}, "unknown key 'gamma'"),
    ],
)
def test_stored_metadata_that_cannot_be_honoured_is_an_error(tmp_path, metadata, message):
    with pytest.raises(ModelError, match=message):
        Model(tiny_models.identity(tmp_path / "m.onnx", metadata=metadata))


def test_format_1_stays_readable():
    """Users have stored this text. Every later release must read it the same way."""
    text = (
        "width=5 height=7 color=bgr resize=pillow-bicubic fit=crop short_side=9 crop_offset=floor "
        "pad=1,2,3 border=edge scale=0.5 mean=4,5,6 std=2 layout=nhwc dtype=int8 "
        "quant_scale=0.25 zero_point=-3"
    )
    stored = {"edgert.format": "1", "edgert.preprocess.a.b": text}
    recipe = Preprocess(
        5,
        7,
        color="bgr",
        resize="pillow-bicubic",
        fit="crop",
        short_side=9,
        crop_offset="floor",
        pad=(1, 2, 3),
        border="edge",
        scale=0.5,
        mean=(4, 5, 6),
        std=2,
        layout="nhwc",
        dtype="int8",
        quant_scale=0.25,
        zero_point=-3,
    )
    assert edgert.recipes_from_metadata({**stored, "author": "x"}) == {"a.b": recipe}
    assert edgert.recipes_to_metadata({"a.b": recipe}) == stored
    plain = Preprocess.parse("")
    assert (plain.color, plain.resize, plain.fit, plain.border, plain.crop_offset) == (
        "rgb",
        "linear",
        "stretch",
        "pad",
        "round",
    )
    assert (plain.pad, plain.scale, plain.mean, plain.std) == ((0, 0, 0), 1, (0, 0, 0), (1, 1, 1))
