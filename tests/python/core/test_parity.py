"""Seeded property tests against the real OpenCV and Pillow. Tolerances are in levels of 0-255."""

import cv2
import numpy as np
import pytest
from PIL import Image

import edgert
from edgert import Frame, Preprocess, Region
from references import (
    DEEP_FORMATS,
    FILTERS,
    FORMATS,
    LUMA_WEIGHTS,
    PILLOW_FILTERS,
    YUV_FORMATS,
    noise,
    pack_bits,
    picture,
    random_frame,
    random_side,
    resize,
    warp,
    worst,
)


def tolerance(format, filter):
    if format in YUV_FORMATS:
        return 2
    if format in DEEP_FORMATS:
        # The reference is 8-bit, while these keep their fractions through both passes.
        return 0.13 if "nearest" in filter else 1.25
    return 0 if "nearest" in filter else 1


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_and_filter_matches_its_library(format, filter, isa):
    rng = np.random.default_rng([FORMATS.index(format), FILTERS.index(filter)])
    for _ in range(25):
        width, height, out_width, out_height = (random_side(rng) for _ in range(4))
        tags = {}
        if format in YUV_FORMATS:
            tags = {
                "matrix": rng.choice(list(LUMA_WEIGHTS)),
                "range": rng.choice(["limited", "full"]),
            }
        frame, rgb = random_frame(rng, format, width, height, **tags)
        got = picture(Preprocess(out_width, out_height, resize=filter, isa=isa)(frame))
        error = worst(got, resize(rgb, out_width, out_height, filter))
        assert error <= tolerance(format, filter), (frame, out_width, out_height, tags)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(
    ("size", "out"),
    [
        ((1920, 1080), (224, 224)),
        ((1920, 1080), (724, 362)),
        ((1280, 720), (640, 360)),
        ((1281, 723), (427, 241)),
        ((640, 480), (640, 480)),
        ((640, 480), (256, 640)),
        ((176, 144), (640, 640)),
        ((16384, 20), (3001, 7)),
        ((20, 16384), (7, 3001)),
        ((16384, 40), (9, 3)),
        ((40, 16384), (3, 9)),
    ],
)
def test_camera_sizes_and_extreme_ratios(filter, size, out, isa):
    rgb = noise(np.random.default_rng(1), size[1], size[0], 3)
    rgb[: size[1] // 2] = rgb[: size[1] // 2] // 128 * 255  # Hard edges overshoot the most.
    got = picture(Preprocess(*out, resize=filter, isa=isa)(Frame(rgb, "rgb")))
    assert worst(got, resize(rgb, *out, filter)) <= tolerance("rgb", filter)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("output", [{}, {"dtype": "uint8"}, {"dtype": "uint8", "layout": "nhwc"}])
def test_pictures_that_keep_or_halve_their_size(format, output, isa):
    rng = np.random.default_rng(FORMATS.index(format))
    for turn in range(36):
        shrink, filter = 1 + turn % 2, FILTERS[turn // 2 % 6]
        width, height = int(rng.integers(30, 100)), int(rng.integers(1, 9))
        left, top = (int(side) for side in rng.integers(0, 4, 2) * (turn >= 12))
        box = (left, top, left + width * shrink, top + height * shrink)
        if shrink == 2 and "pillow-b" in filter:
            continue
        frame, rgb = random_frame(rng, format, box[2] + turn // 24, box[3])
        cropped = np.ascontiguousarray(rgb[top:, left : box[2]])
        region = Region.from_box(box) if turn >= 12 else None
        gray = cv2.cvtColor(cropped, cv2.COLOR_RGB2GRAY)
        for color, image in [("rgb", cropped), ("bgr", cropped[..., ::-1].copy()), ("gray", gray)]:
            pre = Preprocess(width, height, color=color, resize=filter, isa=isa, **output)
            got = pre(frame, region=region)
            got = picture(got.transpose(0, 3, 1, 2) if "layout" in output else got)
            limit = 2 if color == "gray" else tolerance(format, filter)
            assert worst(got, resize(image, width, height, filter)) <= limit, (frame, pre, region)


def test_stripes_tell_the_filters_apart():
    stripes = np.tile(np.array([30, 220], np.uint8), (480, 320))
    stripes += noise(np.random.default_rng(2), 480, 640) // 16
    got = {
        name: picture(Preprocess(224, 224, color="gray", resize=name)(Frame(stripes, "gray")))
        for name in FILTERS
    }
    for name in FILTERS:
        assert worst(got[name], resize(stripes, 224, 224, name)) <= 1
    assert worst(got["linear"], got["pillow-bilinear"]) > 50
    assert worst(got["nearest"], got["pillow-nearest"]) > 50


@pytest.mark.parametrize(
    ("format", "shape", "code"),
    [
        ("nv12", (360, 320), cv2.COLOR_YUV2RGB_NV12),
        ("nv21", (360, 320), cv2.COLOR_YUV2RGB_NV21),
        ("i420", (360, 320), cv2.COLOR_YUV2RGB_I420),
        ("yuyv", (240, 320, 2), cv2.COLOR_YUV2RGB_YUYV),
        ("uyvy", (240, 320, 2), cv2.COLOR_YUV2RGB_UYVY),
    ],
)
@pytest.mark.parametrize("filter", FILTERS)
def test_arrays_as_opencv_holds_them(format, shape, code, filter):
    array = np.random.default_rng(3).integers(92, 165, shape, np.uint8)
    got = picture(Preprocess(224, 200, resize=filter)(Frame(array, format)))
    assert worst(got, resize(cv2.cvtColor(array, code), 224, 200, filter)) <= 2


@pytest.mark.parametrize(
    ("matrix", "range", "rgb"),
    [
        ("bt601", "limited", (188, 102, 44)),
        ("bt601", "full", (179, 103, 53)),
        ("bt709", "limited", (196, 107, 41)),
        ("bt709", "full", (186, 107, 49)),
    ],
)
def test_flat_nv12_under_each_matrix_and_range(matrix, range, rgb, isa):
    nv12 = np.vstack([np.full((32, 48), 120), np.tile([90, 170], (16, 24))]).astype(np.uint8)
    got = picture(Preprocess(20, 10, isa=isa)(Frame(nv12, "nv12", matrix=matrix, range=range)))
    assert np.abs(got - rgb).max() <= 1


def test_colours_out_of_gamut_are_clipped_as_opencv_clips_them():
    nv12 = np.random.default_rng(4).integers(16, 241, (96, 64), np.uint8)
    assert worst(Frame(nv12, "nv12").to_array(), cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12)) <= 1


@pytest.mark.parametrize("format", FORMATS)
def test_grey_and_bgr_output(format, isa):
    rng = np.random.default_rng(5)
    for matrix in LUMA_WEIGHTS:
        frame, rgb = random_frame(rng, format, 97, 61, matrix=matrix)
        gray = picture(Preprocess(40, 30, color="gray", isa=isa)(frame))
        assert worst(gray, cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (40, 30))) <= 2
        bgr = Preprocess(40, 30, color="bgr", isa=isa)(frame)
        np.testing.assert_array_equal(bgr[:, ::-1], Preprocess(40, 30, isa=isa)(frame))


@pytest.mark.parametrize("rotation", [90, 180, 270])
@pytest.mark.parametrize("filter", FILTERS)
def test_rotation_equals_turning_the_picture_first(rotation, filter, isa):
    rng = np.random.default_rng([rotation, FILTERS.index(filter)])
    for format in FORMATS * 2:
        width, height, out_width, out_height = (random_side(rng) for _ in range(4))
        frame, rgb = random_frame(rng, format, width, height, rotation=rotation)
        upright = np.ascontiguousarray(np.rot90(rgb, -rotation // 90))
        assert (frame.height, frame.width) == upright.shape[:2]
        got = picture(Preprocess(out_width, out_height, resize=filter, isa=isa)(frame))
        error = worst(got, resize(upright, out_width, out_height, filter))
        assert error <= tolerance(format, filter), (frame, out_width, out_height)


@pytest.mark.parametrize("filter", FILTERS)
def test_letterbox_is_a_resize_on_a_canvas(filter, isa):
    rng = np.random.default_rng(6)
    for _ in range(30):
        width, height, out_width, out_height = (random_side(rng) for _ in range(4))
        rotation = int(rng.choice([0, 90]))
        frame, rgb = random_frame(rng, "bgr", width, height, rotation=rotation)
        rgb = np.ascontiguousarray(np.rot90(rgb, -rotation // 90))
        ratio = min(out_width / frame.width, out_height / frame.height)
        w, h = max(round(frame.width * ratio), 1), max(round(frame.height * ratio), 1)
        expected = np.full((out_height, out_width, 3), (114, 7, 200))
        top, left = (out_height - h) // 2, (out_width - w) // 2
        expected[top : top + h, left : left + w] = resize(rgb, w, h, filter)
        pre = Preprocess(
            out_width, out_height, resize=filter, fit="letterbox", pad=(114, 7, 200), isa=isa
        )
        assert worst(picture(pre(frame)), expected) <= tolerance("bgr", filter)


@pytest.mark.parametrize("border", ["pad", "edge"])
@pytest.mark.parametrize("format", FORMATS)
def test_regions_match_warp_affine(format, border, isa):
    rng = np.random.default_rng([FORMATS.index(format), 7])
    for turn in range(24):
        width, height, out_width, out_height = (random_side(rng, 150) for _ in range(4))
        rotation = int(rng.choice([0, 0, 90, 180, 270]))
        frame, rgb = random_frame(rng, format, width, height, rotation=rotation)
        upright = np.ascontiguousarray(np.rot90(rgb, -rotation // 90))
        region = Region(
            cx=rng.uniform(-0.2, 1.2) * frame.width,
            cy=rng.uniform(-0.2, 1.2) * frame.height,
            width=rng.uniform(0.1, 1.5) * frame.width,
            height=rng.uniform(0.1, 1.5) * frame.height,
            angle=[0, rng.uniform(-180, 180), 90][turn % 3],
            mirror=bool(rng.integers(2)),
        )
        pre = Preprocess(out_width, out_height, border=border, pad=(10, 200, 90), isa=isa)
        # In floats, because OpenCV before 5 rounds the positions of 8-bit warps to 1/32 pixel.
        expected = warp(
            upright.astype(np.float32), pre.transform(frame, region), border, (10, 200, 90)
        )
        assert worst(picture(pre(frame, region=region)), expected) <= 1, (frame, region)


@pytest.mark.parametrize("border", ["pad", "edge"])
def test_a_turned_region_by_nearest_pixel(border, isa):
    frame, rgb = random_frame(np.random.default_rng(8), "rgb", 200, 150)
    pre = Preprocess(100, 90, resize="nearest", border=border, pad=33, isa=isa)
    region = Region(60.3, 50.9, 170, 140, angle=23)
    expected = warp(rgb, pre.transform(frame, region), border, 33, cv2.INTER_NEAREST)
    # A position within float32's error of a pixel's edge may fall either way.
    assert (picture(pre(frame, region=region)) == expected).mean() > 0.999


@pytest.mark.parametrize("filter", ["pillow-bilinear", "pillow-bicubic"])
def test_an_upright_region_matches_pillows_box(filter, isa):
    rng = np.random.default_rng(9)
    frame, rgb = random_frame(rng, "rgb", 300, 200)
    for box in [(0, 0, 300, 200), (10.5, 20.25, 250, 190), (100, 0, 130, 25), (3, 5, 299, 60)]:
        got = picture(
            Preprocess(64, 48, resize=filter, isa=isa)(frame, region=Region.from_box(box))
        )
        expected = Image.fromarray(rgb).resize((64, 48), PILLOW_FILTERS[filter], box=box)
        assert worst(got, np.asarray(expected)) <= 1


@pytest.mark.parametrize("filter", ["nearest", "linear", "area", "pillow-nearest"])
def test_shrinking_a_box_equals_cropping_first(filter):
    frame, rgb = random_frame(np.random.default_rng(10), "rgb", 300, 200)
    got = Preprocess(53, 37, resize=filter)(frame, region=Region.from_box((40, 20, 233, 171)))
    expected = resize(np.ascontiguousarray(rgb[20:171, 40:233]), 53, 37, filter)
    assert worst(picture(got), expected) <= tolerance("rgb", filter)


@pytest.mark.parametrize("border", ["pad", "edge"])
@pytest.mark.parametrize("filter", ["area", "pillow-bilinear"])
def test_an_averaging_region_past_the_edge_equals_padding_first(filter, border, isa):
    frame, rgb = random_frame(np.random.default_rng(11), "rgb", 120, 90)
    how = {"mode": "edge"} if border == "edge" else {"constant_values": 77}
    padded = np.pad(rgb, ((100, 100), (100, 100), (0, 0)), **how)
    pre = Preprocess(50, 40, resize=filter, border=border, pad=77, isa=isa)
    got = pre(frame, region=Region.from_box((-31, -22, 150, 117)))
    expected = pre(Frame(padded, "rgb"), region=Region.from_box((69, 78, 250, 217)))
    assert worst(got, expected) <= 1


@pytest.mark.parametrize("filter", ["area", "pillow-bilinear", "pillow-bicubic"])
def test_a_turned_averaging_region_is_cut_out_and_then_resized(filter):
    frame, _ = random_frame(np.random.default_rng(12), "nv12", 320, 240)
    region = Region(150, 100, 181, 140, angle=-31)
    cutout = Preprocess(181, 140, layout="nhwc", dtype="uint8")(frame, region=region)[0]
    got = picture(Preprocess(64, 48, resize=filter)(frame, region=region))
    assert worst(got, resize(cutout, 64, 48, filter)) <= 1


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("fit", ["stretch", "letterbox", "crop"])
@pytest.mark.parametrize("angle", [0, 17])
def test_mirror_flips_the_output(filter, fit, angle):
    frame, _ = random_frame(np.random.default_rng(13), "i420", 201, 151)
    pre = Preprocess(65, 48, resize=filter, fit=fit)
    for size in [(61, 100), (140, 53)]:
        plain, mirrored = (
            pre(frame, region=Region(90.2, 70.7, *size, angle, mirror)) for mirror in (False, True)
        )
        assert (np.abs(mirrored[..., ::-1] - plain) < 0.05).mean() > 0.999


def test_deep_formats_keep_what_eight_bits_would_lose(isa):
    values = np.random.default_rng(14).integers(0, 1024, (40, 101), np.uint16)
    pre = Preprocess(101, 40, color="gray", scale=1023 / 255, isa=isa)
    for frame in (
        Frame(values, "gray16", bits=10),
        Frame.from_buffer(pack_bits(values, 10), "y10p", 101, 40),
    ):
        assert worst(picture(pre(frame)), values) < 1e-3
    twelve = Frame.from_buffer(pack_bits(values * 4 + 3, 12), "y12p", 101, 40)
    got = picture(Preprocess(101, 40, color="gray", scale=4095 / 255, isa=isa)(twelve))
    assert worst(got, values * 4 + 3) < 1e-2


def test_values_past_the_stated_depth_are_white_and_do_not_wrap(isa):
    frame = Frame(np.full((20, 40), 0xFFF0, np.uint16), "gray16", bits=10)
    pre = Preprocess(16, 16, color="gray", isa=isa)
    for region in (None, Region(20, 10, 8, 8, angle=30)):
        np.testing.assert_allclose(pre(frame, region=region), 255, atol=1e-3)


def test_max_side_is_accepted():
    row = np.arange(edgert.MAX_SIDE, dtype=np.uint8)[None]
    assert Frame(row, "gray").to_array("gray").tolist() == row.tolist()
