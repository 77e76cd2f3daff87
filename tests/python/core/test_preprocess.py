import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edgert import Frame, InvalidInput, Preprocess, Region
from references import FILTERS, IMAGENET, noise, random_frame, random_side

RNG = np.random.default_rng(0)
FRAME = Frame(noise(RNG, 90, 120, 3), "bgr")


@pytest.mark.parametrize(("format", "red"), [("bgr", (0, 0, 255)), ("rgb", (255, 0, 0))])
def test_pure_red_under_imagenet_normalisation(format, red, isa):
    tensor = Preprocess(224, 224, isa=isa, **IMAGENET)(
        Frame(np.full((30, 40, 3), red, np.uint8), format)
    )
    assert (tensor.shape, tensor.dtype) == ((1, 3, 224, 224), np.float32)
    assert np.abs(tensor - np.reshape((2.249, -2.036, -1.804), (3, 1, 1))).max() < 1e-3


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize(
    "stored",
    [
        {"dtype": "float32"},
        {"dtype": np.float16},
        {"dtype": "uint8", "quant_scale": 0.015, "zero_point": 120},
        {"dtype": np.dtype("int8"), "quant_scale": 0.01, "zero_point": -7},
    ],
)
def test_layouts_and_types_hold_the_float_values(layout, stored, isa):
    rng = np.random.default_rng(1)
    for turn in range(30):
        frame, _ = random_frame(rng, "nv12", 64, 48, rotation=90 * (turn % 4))
        recipe = {
            "width": random_side(rng),
            "height": random_side(rng),
            "fit": "letterbox",
            "pad": 114,
        }
        recipe |= IMAGENET if turn % 3 else {"color": "gray", "scale": 1 / 64, "mean": 2}
        expected = Preprocess(**recipe, isa=isa)(frame)
        got = Preprocess(**recipe, **stored, layout=layout, isa=isa)(frame)
        got = got.transpose(0, 3, 1, 2) if layout == "nhwc" else got
        assert got.dtype == stored["dtype"]
        if got.dtype.kind == "f":
            np.testing.assert_array_equal(got, expected.astype(got.dtype))
        else:
            limits = np.iinfo(got.dtype)
            steps = np.clip(
                expected / stored["quant_scale"] + stored["zero_point"], limits.min, limits.max
            )
            assert np.abs(got - steps).max() <= 0.501


def test_integers_saturate_however_far_out(isa):
    frame = Frame(np.tile(np.uint8([0, 255]), (4, 32)), "gray")
    pre = Preprocess(64, 4, dtype="int8", mean=128, quant_scale=1e-9, isa=isa)
    assert set(pre(frame)[..., ::2].flat) == {-128} and set(pre(frame)[..., 1::2].flat) == {127}


def test_letterbox_geometry_and_the_map_back():
    frame, pre = (
        Frame(np.full((1571, 3775), 255, np.uint8), "gray"),
        Preprocess(1280, 1280, fit="letterbox"),
    )
    rows = np.flatnonzero(pre(frame)[0, 0, :, 0])
    assert (rows[0], len(rows)) == (373, 533)
    transform = pre.transform(frame)
    np.testing.assert_allclose(
        transform.to_frame([(0, 373), (1280, 906)]), [(0, 0), (3775, 1571)], atol=0.01
    )
    np.testing.assert_allclose(transform.to_tensor(transform.to_frame([(7, 9)])), [(7, 9)])
    np.testing.assert_allclose(
        transform.boxes_to_frame([(0, 373, 640, 906)]), [(0, 0, 1887.5, 1571)], atol=0.01
    )


@pytest.mark.parametrize("fit", ["stretch", "letterbox", "crop"])
@pytest.mark.parametrize(
    "region", [None, Region(110, 70, 90, 60, 35), Region(100, 80, 50, 70, -100, mirror=True)]
)
def test_a_spot_maps_back_to_where_it_is(fit, region):
    y, x = np.mgrid[:150, :200] + 0.5
    spot = (255 * np.exp(-((x - 108.3) ** 2 + (y - 74.6) ** 2) / 18)).round().astype(np.uint8)
    frame, pre = (
        Frame(np.rot90(spot), "gray", rotation=90),
        Preprocess(161, 127, color="gray", fit=fit),
    )
    weights = pre(frame, region=region)[0, 0]
    v, u = (np.average(axis + 0.5, weights=weights) for axis in np.mgrid[:127, :161])
    np.testing.assert_allclose(
        pre.transform(frame, region).to_frame([u, v]), (108.3, 74.6), atol=0.03
    )


def test_a_positive_angle_turns_x_toward_y():
    transform = Preprocess(10, 10).transform(FRAME, Region(50, 40, 20, 20, angle=90))
    np.testing.assert_allclose(transform.to_frame([(10, 5)]), [(50, 50)])


def test_crop_without_a_short_side_covers_the_output():
    white = Frame(np.full((77, 201), 255, np.uint8), "gray")
    for size in [(64, 64), (100, 20), (20, 100)]:
        np.testing.assert_allclose(Preprocess(*size, fit="crop")(white), 255, atol=1e-3)


def test_batches_of_frames_and_of_regions():
    pre, other = Preprocess(20, 16), Frame(noise(RNG, 33, 50), "gray")
    regions = [Region.from_box((5, 5, 40, 30)), Region(30, 20, 25, 25, 40)]
    np.testing.assert_array_equal(pre([FRAME, other]), np.concatenate([pre(FRAME), pre(other)]))
    singles = np.concatenate([pre(FRAME, region=region) for region in regions])
    np.testing.assert_array_equal(pre(FRAME, regions=regions), singles)
    np.testing.assert_array_equal(pre([other, FRAME], regions=regions)[1], singles[1])
    assert pre(FRAME, regions=[]).shape == (0, 3, 16, 20)


def test_out_is_filled_and_returned_and_results_are_separate():
    pre, batch = Preprocess(20, 16), np.zeros((2, 3, 16, 20), np.float32)
    item, first = batch[1], pre(FRAME)
    assert pre(FRAME, out=item) is item
    pre(Frame(noise(RNG, 9, 9), "gray"))
    np.testing.assert_array_equal(batch[1:], first)
    assert not batch[0].any()


def test_out_may_not_be_the_frame():
    image, pre = noise(RNG, 16, 16, 3), Preprocess(16, 16, layout="nhwc", dtype="uint8")
    with pytest.raises(InvalidInput, match="overlaps"):
        pre(Frame(image[::-1], "bgr"), out=image)


def test_plans_follow_size_format_tags_and_region():
    nv12, shared = noise(RNG, 60, 64), Preprocess(24, 24, fit="letterbox")
    frames = [FRAME, Frame(nv12, "gray"), Frame(nv12, "nv21"), Frame(nv12[:30], "nv12")]
    frames += [
        Frame(nv12, "nv12", matrix=m, range=r, rotation=t)
        for m in ("bt601", "bt709")
        for r in ("full", "limited")
        for t in (0, 180)
    ]
    for index in RNG.integers(0, len(frames), 200):
        region = [None, Region(20, 20, 30, 9), Region(20, 20, 30, 9, 5)][RNG.integers(3)]
        fresh = Preprocess(24, 24, fit="letterbox")(frames[index], region=region)
        np.testing.assert_array_equal(shared(frames[index], region=region), fresh)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("rotation", [0, 90])
def test_threads_change_nothing(filter, rotation):
    frames = [random_frame(RNG, "i420", 500, 301, rotation=rotation)[0] for _ in range(4)]
    one, many = (Preprocess(431, 433, resize=filter, fit="letterbox", threads=n) for n in (1, 3))
    with ThreadPoolExecutor(4) as callers:
        for frame, got in zip(frames * 3, callers.map(many, frames * 3), strict=True):
            np.testing.assert_array_equal(got, one(frame))


def test_recipe_text_round_trips():
    text = "width=724 height=362 color=bgr resize=pillow-bilinear scale=0.00390625 mean=0.5"
    assert str(Preprocess.parse(text)) == text
    full = Preprocess(
        5,
        7,
        color="bgr",
        resize="area",
        fit="crop",
        short_side=9,
        crop_offset="floor",
        pad=(1, 2, 3.5),
        border="edge",
        layout="nhwc",
        dtype="int8",
        quant_scale=0.1 / 3,
        zero_point=-3,
        threads=2,
        **IMAGENET,
    )
    for pre in (full, Preprocess()):
        assert (
            Preprocess.parse(str(pre)) == pre == pickle.loads(pickle.dumps(pre)) == eval(repr(pre))
        )
    again = Preprocess.parse(str(full))
    assert (again.scale, again.mean, again.quant_scale) == (1 / 255, IMAGENET["mean"], 0.1 / 3)
    assert full != Preprocess() and len({Preprocess(mean=2), Preprocess(mean=(2, 2, 2))}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffwidth=8\r\n\tscale=1/255  mean=0.1,0.2,0.3\n",
        "width = 8 scale = 1 / 255 mean = (0.1, 0.2, 0.3)",
        "width=8, scale=1/255, mean=[.1, 2e-1, 0.3]",
    ],
)
def test_recipes_as_people_type_them(text):
    assert Preprocess.parse(text) == Preprocess(8, scale=1 / 255, mean=(0.1, 0.2, 0.3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size=224", "unknown key 'size'; the keys are: width"),
        ("224", "expected key=value"),
        ("width=8 width=9", "twice"),
        ("width=", "whole number"),
        ("width=22.5", "whole number"),
        ("width=0", "width is 0.*1 to 16384"),
        ("height=16385", "height is 16385"),
        ("resize=cubic", "unknown resize 'cubic'.*pillow-bicubic"),
        ("std=0", "std is 0"),
        ("std=1,0,1", "std is 0"),
        ("mean=nan", "not a number"),
        ("scale=1/0", "not a number"),
        ("scale=0,5", "not a number"),
        ("mean=0,5", "2 values"),
        ("color=gray mean=1,2,3", "3 values.*gray takes 1"),
        ("pad=256", "0 to 255"),
        ("short_side=256", "crop"),
        ("dtype=int32", "float32, float16, uint8 or int8"),
        ("dtype=float32 zero_point=1", "uint8 or int8"),
        ("dtype=int8 zero_point=128", "-128 to 127"),
        ("x" * 5000, "limit is 4096"),
    ],
)
def test_bad_recipes_are_refused_with_the_cause(text, message):
    with pytest.raises(InvalidInput, match=message):
        Preprocess.parse(text)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"mean": 0.485, "std": 0.229}, "look like 0-1 values"),
        ({"scale": 1 / 255, "mean": 123.7, "std": 58.4}, "looks like a 0-255 value"),
        ({"scale": 1 / 255, "dtype": "uint8"}, "quant_scale"),
    ],
)
def test_likely_mistakes_warn(keywords, message):
    with pytest.warns(UserWarning, match=message):
        Preprocess(8, 8, **keywords)


PRE = Preprocess(8, 6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Preprocess(mean=float("nan")), "mean is nan"),
        (lambda: Preprocess(threads=0), "threads is 0"),
        (lambda: Preprocess()(FRAME), "needs a width and a height"),
        (
            lambda: PRE(FRAME, out=np.zeros((1, 3, 8, 6), np.float32)),
            r"\(1, 3, 8, 6\).*\(1, 3, 6, 8\)",
        ),
        (lambda: PRE(FRAME, out=np.zeros((1, 3, 6, 8))), "float64.*float32"),
        (lambda: PRE(FRAME, out=np.zeros((2, 3, 6, 8), np.float32)), r"\(1, 3, 6, 8\) is needed"),
        (lambda: PRE(FRAME, out=np.zeros((1, 3, 6, 16), np.float32)[..., ::2]), "not contiguous"),
        (
            lambda: PRE(FRAME, out=np.frombuffer(bytes(576), np.float32).reshape(PRE.shape)),
            "read-only",
        ),
        (lambda: PRE([FRAME] * 2, regions=[Region(1, 1, 1, 1)]), "one frame each"),
        (lambda: Region(float("nan"), 0, 1, 1), "cx is nan"),
        (lambda: Region(0, 0, 1, 1, angle=float("inf")), "angle is inf"),
        (lambda: Region(0, 0, 0, 1), "above 0"),
        (lambda: Region(0, 0, 1e30, 1), "width is 1e\\+30"),
        (lambda: Region.from_box((9, 9, 1, 1), square=True), "above 0"),
        (
            lambda: Preprocess(8, 8, resize="area")(FRAME, region=Region(0, 0, 1e6, 9)),
            "at most 65536",
        ),
        (lambda: Preprocess(8, 8, fit="crop")(FRAME, region=Region(0, 0, 1e6, 1e-5)), "too thin"),
        (lambda: PRE.transform(FRAME).to_frame(np.zeros((2, 3))), r"\(N, 2\)"),
    ],
)
def test_bad_calls_are_refused_with_the_cause(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("angle", [0, 30])
def test_a_region_far_outside_is_all_padding(filter, angle):
    tensor = Preprocess(40, 40, resize=filter, pad=9)(
        FRAME, region=Region(-9e5, 9e5, 300, 50, angle)
    )
    np.testing.assert_allclose(tensor, 9, atol=1e-4)
