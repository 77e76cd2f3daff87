"""Frames whose pixels are not square, against OpenCV and Pillow on the picture as it is shown."""

from types import SimpleNamespace

import numpy as np
import pytest

from edgert import Frame, InvalidInput, Preprocess, Region
from references import FILTERS, FORMATS, picture, random_frame, resize, warp, worst

ROTATIONS = [0, 90, 180, 270]
ASPECTS = [2, 1 / 2, 64 / 45, 8 / 9]


def upright(image, rotation):
    return np.ascontiguousarray(np.rot90(image, -rotation // 90))


def waves(width, height):
    """Smooth enough to be resized twice, and steep enough to show a shift of half a pixel."""
    y, x = np.mgrid[:height, :width]
    phases = np.dstack([x / 10, y / 10, (x - y) / 14])
    return np.rint(128 + 100 * np.sin(phases)).astype(np.uint8)


@pytest.mark.parametrize(
    ("stored", "aspect", "shown"),
    [
        ((720, 576), 64 / 45, (1024, 576)),
        ((720, 480), 8 / 9, (640, 480)),
        ((720, 480), 32 / 27, (853, 480)),
        ((720, 480), 10 / 11, (655, 480)),
        ((1, 3), 0.1, (1, 3)),
    ],
)
def test_the_height_stays_and_the_width_gives_way(stored, aspect, shown):
    pixels = np.zeros(stored[::-1], np.uint8)
    for frame in (
        Frame(pixels, "gray", pixel_aspect=aspect),
        Frame.from_planes([pixels], "gray", pixel_aspect=aspect).copy(),
        Frame.from_buffer(pixels, "gray", *stored, pixel_aspect=aspect).with_tags(timestamp=1),
        Frame(pixels, "gray").with_tags(pixel_aspect=aspect),
    ):
        assert (frame.width, frame.height, frame.pixel_aspect) == (*shown, aspect)
        assert frame.planes[0].shape == pixels.shape
        assert frame.to_array("gray").shape == shown[::-1]
        assert frame.with_tags(rotation=90).to_array("gray").shape == shown


@pytest.mark.parametrize("aspect", [0, -1, float("nan"), float("inf"), 101, 20])
def test_an_impossible_aspect_is_refused(aspect):
    with pytest.raises(InvalidInput, match="pixel_aspect"):
        Frame(np.zeros((2, 1000), np.uint8), "gray", pixel_aspect=aspect)


@pytest.mark.parametrize("filter", ["linear", "pillow-bilinear"])
@pytest.mark.parametrize("format", FORMATS)
def test_the_stored_pixels_are_resampled_only_once(format, filter, isa):
    rng = np.random.default_rng(FORMATS.index(format))
    pre = Preprocess(64, 64, fit="letterbox", resize=filter, isa=isa)
    frame, rgb = random_frame(rng, format, 50, 75)
    for aspect, (width, height) in {2: (64, 48), 3: (64, 32), 0.75: (32, 64)}.items():
        expected = np.zeros((64, 64, 3))
        left, top = (64 - width) // 2, (64 - height) // 2
        expected[top : top + height, left : left + width] = resize(rgb, width, height, filter)
        assert worst(picture(pre(frame.with_tags(pixel_aspect=aspect))), expected) <= 2


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("fit", ["stretch", "letterbox", "crop"])
def test_it_equals_a_picture_that_was_resized_beforehand(fit, filter):
    stored, pre = waves(180, 150), Preprocess(64, 48, fit=fit, resize=filter, border="edge")
    regions = [None, Region(40, 45, 70, 60), Region(45, 40, 50, 40, angle=25, mirror=True)]
    regions += [Region(44.5, 45, 84, 80, mirror=True), Region(45, 40, 100, 80, angle=-100)]
    for aspect in ASPECTS:
        for rotation in ROTATIONS:
            frame = Frame(stored, "rgb", pixel_aspect=aspect, rotation=rotation)
            shown = upright(resize(stored, round(180 * aspect), 150, "linear"), rotation)
            assert worst(frame.to_array(), shown) <= 1
            square = Frame(shown, "rgb")
            for region in regions:
                ours, theirs = pre.transform(frame, region), pre.transform(square, region)
                assert (ours.matrix == theirs.matrix).all() and ours.frame_size == theirs.frame_size
                errors = np.abs(pre(frame, region=region) - pre(square, region=region))
                # Filters that pick or overlap whole pixels may be off by part of one.
                assert errors.mean() < (1 if "linear" in filter or "cubic" in filter else 4)


@pytest.mark.parametrize("rotation", ROTATIONS)
@pytest.mark.parametrize("angle", [0, 33])
def test_a_region_past_the_edge_matches_warp_affine(rotation, angle, isa):
    tags = {"pixel_aspect": 2, "rotation": rotation}
    frame, rgb = random_frame(np.random.default_rng(1), "nv12", 60, 90, **tags)
    pre, region = Preprocess(50, 40, pad=77, isa=isa), Region(70, 50, 130, 110, angle, mirror=True)
    shown = pre.transform(frame, region)
    narrowing = [[1], [0.5]] if rotation % 180 else [[0.5], [1]]
    stored = SimpleNamespace(matrix=shown.matrix * narrowing, tensor_size=shown.tensor_size)
    expected = warp(upright(rgb, rotation).astype(np.float32), stored, pad=77)
    assert worst(picture(pre(frame, region=region)), expected) <= 1


def test_area_still_averages_the_rows_where_wide_pixels_are_stretched():
    stripes = np.tile(np.uint8([[0], [0], [255]]), (60, 50))
    tensor = Preprocess(60, 60, resize="area")(Frame(stripes, "gray", pixel_aspect=4))
    assert worst(tensor, np.full(tensor.shape, 85)) <= 1


@pytest.mark.parametrize("format", ["gray", "rgb", "i420"])
def test_a_region_that_lands_on_stored_pixels_copies_them(format):
    frame, rgb = random_frame(np.random.default_rng(2), format, 100, 40, pixel_aspect=2)
    pre = Preprocess(64, 30, layout="nhwc", dtype="uint8")
    tensor = pre(frame, region=Region.from_box((20, 4, 148, 34)))
    assert worst(tensor[0], rgb[4:34, 10:74]) <= (format == "i420")
