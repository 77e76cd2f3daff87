import logging

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import edgert
import tiny_models
from edgert._outputs.drawing import fonts
from edgert._outputs.drawing.captions import caption
from references import noise

BLACK = edgert.Frame(np.zeros((320, 320), np.uint8), "gray")  # Five times the models' input.
BOX = [16, 24, 48, 56, 0.9, 0]


@pytest.fixture
def pipeline(tmp_path):
    """One that always gives `output`."""

    def make(output, head="boxes format=corners", **keywords):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.onnx"
        model = tiny_models.constant(path, np.float32([output]))
        return edgert.Pipeline(model, head=head, **keywords)

    return make


def drawn(pipeline, frame=BLACK):
    return np.asarray(edgert.draw(frame, pipeline(frame)))


def test_a_box_lies_on_its_outermost_pixels_with_its_caption_above(pipeline):
    marked = drawn(pipeline([BOX])).any(axis=2)
    outline = np.zeros((200, 320), bool)
    outline[:160, 80:240] = True
    outline[1:159, 81:239] = False
    assert np.array_equal(marked[120:], outline)
    assert marked[110:120, 80:130].any(axis=0).all() and not marked[:100].any()


def test_a_caption_stays_inside_the_picture(pipeline):
    pixels = drawn(pipeline([[60, 0, 64, 30, 0.9, 0]], labels=["a long name"]))
    text = np.asarray(caption(["a long name", "0.90"], 10, tuple(pixels[100, 300].tolist())))
    assert np.array_equal(pixels[: len(text), -text.shape[1] :], text)


def test_a_turned_box_is_turned_clockwise(pipeline):
    turned = pipeline([[32, 32, 40, 8, 0.9, 0, np.pi / 6]], "boxes format=corners angle=yes")
    rows, columns = np.nonzero(drawn(turned).any(axis=2)[140:])
    x, y = columns + 0.5 - 160, rows + 140.5 - 160
    along, across = x * 0.866 + y * 0.5, y * 0.866 - x * 0.5
    assert np.abs(np.maximum(np.abs(along) - 100, np.abs(across) - 20)).max() < 2
    assert along.max() > 98


def test_only_visible_points_and_their_limbs_are_drawn(pipeline):
    points = np.zeros((17, 3))
    points[[5, 7, 9]] = (20, 30, 0.9), (40, 30, 0.9), (40, 50, 0.1)
    marked = drawn(pipeline([[*BOX, *points.flat]], "boxes format=corners keypoints=17")).any(
        axis=2
    )
    assert marked[150, 100:200].all() and marked[148:153, 100].all()
    assert not marked[160:270, 90:230].any()


def test_an_instance_mask_tints_its_own_pixels(tmp_path):
    prototypes = np.full((1, 32, 16, 16), -1, np.float32)
    prototypes[0, 0, 8:12, 6:9] = 1
    values = {"a": np.float32([[[*BOX, 1, *[0] * 31]]]), "b": prototypes}
    path = tiny_models.build(
        tmp_path / "m.onnx",
        [("Identity", ["a"], ["rows"]), ("Identity", ["b"], ["prototypes"])],
        [tiny_models.tensor("input", (1, 3, 64, 64))],
        [tiny_models.tensor("rows", (1, 1, 38)), tiny_models.tensor("prototypes", (1, 32, 16, 16))],
        values,
        "color=rgb",
    )
    found = edgert.Pipeline(path, head="boxes format=corners masks=yes")(BLACK)
    marked = np.asarray(edgert.draw(BLACK, found)).any(axis=2)
    inside = np.s_[121:279, 81:239]
    assert marked[inside].any() and np.array_equal(marked[inside], found.masks[0][inside])


def test_a_box_has_the_colour_of_its_track_or_else_of_its_class(pipeline):
    rows = [[4, 24, 20, 56, 0.9, 0], [24, 24, 40, 56, 0.8, 0], [44, 24, 60, 56, 0.7, 1]]

    def colours(pixels):
        return [tuple(pixels[200, x]) for x in (20, 120, 220)]

    first, second, other_class = colours(drawn(pipeline(rows)))
    assert first == second != other_class
    tracked = pipeline(rows, track=True)
    unconfirmed, confirmed, later = (colours(drawn(tracked)) for _ in range(3))
    assert len(set(unconfirmed)) == 1 and len({*confirmed, *unconfirmed}) == 4
    assert later == confirmed


def test_a_mask_leaves_its_background_clear(pipeline):
    scores = np.zeros((3, 64, 64))
    scores[0, :, :32] = scores[1, :32, 32:] = scores[2, 32:, 32:] = 1
    for labels, clear in ((None, True), (["background", "b", "c"], True), (list("abc"), False)):
        pixels = drawn(pipeline(scores, "mask layout=nchw", labels=labels))
        assert len({tuple(pixels[y, x]) for x, y in ((80, 240), (240, 80), (240, 240))}) == 3
        assert pixels[240, 80].any() != clear


def test_classes_are_listed_in_the_corner(pipeline):
    pixels = drawn(pipeline([0.2, 0.7, 0.1], "topk k=2", labels=["a", "b", "c"]))
    for top, phrases in ((0, ["b", "0.70"]), (14, ["a", "0.20"])):
        text = np.asarray(caption(phrases, 10, (30, 30, 30)))
        assert np.array_equal(pixels[top : top + 14, : text.shape[1]], text)
    assert not pixels[28:].any()


def test_a_second_stage_adds_its_class_or_its_boxes(pipeline):
    pixels = drawn(pipeline([BOX], then=pipeline([0.2, 0.8], "topk", labels=["sad", "glad"])))
    phrases = ["class 0", "0.90", "|", "glad", "0.80"]
    text = np.asarray(caption(phrases, 10, tuple(pixels[200, 80].tolist())))
    assert np.array_equal(pixels[106:120, 80 : 80 + text.shape[1]], text)
    marked = drawn(pipeline([BOX], then=pipeline([[16, 16, 48, 48, 0.5, 1]]))).any(axis=2)
    assert marked[160:240, 120].all() and marked[239, 120:200].all()


@pytest.mark.parametrize(
    ("shape", "pixel_format"),
    [((48, 64, 3), "bgr"), ((72, 64), "nv12"), ((48, 64, 2), "yuyv"), ((48, 64), "gray")],
)
def test_the_frame_is_drawn_as_it_is_shown_and_is_left_alone(pipeline, shape, pixel_format):
    array = noise(np.random.default_rng(0), *shape)
    frame = edgert.Frame(array, pixel_format, rotation=90, pixel_aspect=2)
    before = frame.to_array()
    picture = edgert.draw(frame, pipeline([BOX])(frame))
    assert (picture.mode, picture.size) == ("RGB", (48, 128))
    assert np.array_equal(frame.to_array(), before) and not np.array_equal(picture, before)
    assert np.array_equal(edgert.draw(frame, []), before)


def test_a_pillow_image_gives_a_new_one(pipeline):
    image = Image.new("RGB", (320, 320))
    found = pipeline([BOX])(image)
    assert np.array_equal(edgert.draw(image, list(found)), edgert.draw(BLACK, found))
    assert image.getbbox() is None


def test_boxes_far_outside_and_odd_labels_do_no_harm(pipeline):
    rows = [[-1e12, -1e12, 1e12, 1e12, 0.9, 0], [9, 9, 9.01, 9.01, 0.8, 1], [*BOX[:5], 2]]
    odd = pipeline(rows, "boxes format=corners clip=no", labels=["a\nb\0c", " ", "x" * 9999])
    assert drawn(odd)[200, 80].any()
    dot = edgert.Frame(np.zeros((1, 1), np.uint8), "gray")
    assert drawn(odd, dot).shape == (1, 1, 3)


def test_what_cannot_be_drawn_is_refused(pipeline):
    found = pipeline([BOX])(BLACK)
    for frame, answer, message in [
        (None, found, "keep_frames=True"),
        (np.zeros((320, 320, 3), np.uint8), found, "edgert.Frame"),
        (Image.new("RGB", (64, 48)), found, "frame of 320x320, but this one is 64x48"),
        (BLACK, {"output": np.ones(3)}, "but got dict"),
    ]:
        with pytest.raises(edgert.InvalidInput, match=message):
            edgert.draw(frame, answer)


@pytest.mark.needs("fonts")
@pytest.mark.parametrize("word", ["кошка", "γάτα", "قطة", "חתול", "mèo đực"])
def test_a_label_has_the_glyphs_of_a_system_font(word):
    [(text, font)] = fonts.runs(word, 40)
    plain = ImageFont.truetype(font.path, 40, layout_engine=ImageFont.Layout.BASIC)
    shapes = {bytes(plain.getmask(letter)) for letter in {*word, "\U0010ffff"}}
    assert text == word and len(shapes) == len(set(word)) + 1
    image = caption([word], 40, (0, 0, 0))
    expected = Image.new("RGB", image.size)
    ImageDraw.Draw(expected).text((10, 42), word, "white", font, anchor="ls")
    assert np.array_equal(image, expected)


def test_a_character_that_no_font_holds_is_spelt_out(caplog):
    fonts._warn_of_missing.cache_clear()
    with caplog.at_level(logging.WARNING, "edgert"):
        assert [text for text, _ in fonts.runs("a\U000effff", 20)] == [r"a\U000effff"]
    assert "no font here holds" in caplog.text
