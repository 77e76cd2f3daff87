"""Every detector's format: where its boxes land, and when a reading is refused."""

import cv2
import numpy as np
import pytest

import edgert
from detector_outputs import (
    CELLS,
    ENCODERS,
    IMAGE,
    SAME,
    SIDE,
    centred,
    head_for,
    read,
    table,
    yolov8,
)
from edgert import Frame, InvalidInput, ModelError, Preprocess, Region
from edgert._core import _Head, _head_text

BOX = [40.0, 30.0, 90.0, 100.0]
OBJECT = [150, 90, 240, 150]  # In an upright picture of 360x240.
FITS = ["fit=stretch", "fit=letterbox", "fit=letterbox align=top-left", "fit=crop"]
REGIONS = [None, Region(190, 125, 200, 130), Region(190, 125, 200, 150, 90, mirror=True)]


def views(upright, regions=REGIONS):
    """For every way to store and to fit a picture: what the model sees of it, and the way back."""
    for rotation in (0, 90, 180, 270):
        for aspect in (1, 2):
            stored = np.ascontiguousarray(np.rot90(upright, rotation // 90)[:, ::aspect])
            frame = Frame(stored, "gray", rotation=rotation, pixel_aspect=aspect)
            assert (frame.height, frame.width) == upright.shape
            for fit in FITS:
                preprocess = Preprocess.parse(f"width={SIDE} height={SIDE} color=gray {fit}")
                for region in regions:
                    seen = preprocess(frame, region=region)[0, 0]
                    yield seen, preprocess.transform(frame, region)


def bounds(seen):
    x, y, width, height = cv2.boundingRect(np.uint8(seen > 127))
    return [x, y, x + width, y + height]


@pytest.fixture(scope="module")
def upright():
    picture = np.zeros((240, 360), np.uint8)
    picture[OBJECT[1] : OBJECT[3], OBJECT[0] : OBJECT[2]] = 255
    return picture


@pytest.mark.parametrize("words", ENCODERS)
def test_a_box_lands_on_its_object_whatever_the_fit_region_rotation_and_aspect(upright, words):
    encode = ENCODERS[words]
    exact = read(encode(BOX, 0.8), f"boxes {words}")
    np.testing.assert_allclose(exact.boxes, [BOX], atol=1e-3)
    np.testing.assert_allclose(exact.scores, [0.8], atol=1e-5)
    assert exact.classes.tolist() == [0 if words in ("format=yunet", "format=blazeface") else 1]
    for seen, transform in views(upright):
        found = read(encode(bounds(seen), 0.8), f"boxes {words}", transform)
        np.testing.assert_allclose(found.boxes, [OBJECT], atol=2)  # A tensor's pixel is up to 2.8.
        assert found.frame_size == (360, 240)


def test_points_and_masks_land_there_too(upright):
    for seen, transform in views(upright):
        box = bounds(seen)
        point = [*centred(box)[:2], 0.7]
        found = read({"output": yolov8(box, 0.8, point)}, "boxes keypoints=1", transform)
        np.testing.assert_allclose(found.keypoints, [[[195, 120, 0.7]]], atol=2)
        prototypes = np.zeros((1, 32, 32, 32), np.float32)
        prototypes[0, 5] = cv2.resize(seen, (32, 32), interpolation=cv2.INTER_AREA) - 127
        wide = np.add(box, [-8, -8, 8, 8])
        outputs = {"output": yolov8(wide, 0.8, np.eye(32)[5]), "prototypes": prototypes}
        (mask,) = read(outputs, "boxes", transform).masks
        iou = (mask & (upright > 0)).sum() / (mask | (upright > 0)).sum()
        assert iou > 0.9  # A cell of the prototypes is up to 11 pixels.


def test_a_turned_box_lands_there_too():
    picture = np.zeros((240, 360), np.uint8)
    cv2.fillPoly(picture, [cv2.boxPoints(((190, 120), (120, 40), 25)).round().astype(int)], 255)
    for seen, transform in views(picture, [None, Region(190, 125, 200, 200, 40, mirror=True)]):
        if not np.isclose(*np.linalg.norm(transform.matrix[:, :2], axis=0), rtol=0.02):
            continue  # A stretch leaves no rectangle to report.
        centre, size, angle = cv2.minAreaRect(np.float32(np.argwhere(seen > 127)[:, ::-1] + 0.5))
        output = table(300, 0, [*centre, *size, 0.8, 1, np.radians(angle)])
        (one,) = read({"output": output}, "boxes format=corners", transform)
        region = one.region
        along = one.angle if region.width > region.height else one.angle + 90
        assert along % 180 == pytest.approx(25, abs=2)
        measured = [region.cx, region.cy, *sorted([region.width, region.height])]
        np.testing.assert_allclose(measured, [190.5, 120.5, 40, 120], atol=3)


def test_turned_boxes_are_suppressed_by_their_turned_overlap():
    output = np.zeros((1, 6, len(CELLS)), np.float32)
    for row, (score, angle) in enumerate([(0.9, 0.8), (0.8, -0.8), (0.7, 0.82)]):
        output[0, :, row] = [64, 64, 100, 10, score, angle]
    found = read({"output": output}, "boxes angle=yes")
    np.testing.assert_allclose(found.angles, np.degrees([0.8, -0.8]), atol=1e-3)


@pytest.mark.parametrize("name", ["yolov5", "yolov8", "ssd", "yunet", "blazeface"])
def test_a_plain_detector_needs_no_head(name):
    assert head_for(ENCODERS[f"format={name}"](BOX, 0.8), "").text == f"boxes format={name}"


@pytest.mark.parametrize(
    ("words", "listed"),
    [
        ("format=yolox", ["format=yolov5", "format=yolov8 transposed=yes", "format=yolox"]),
        ("format=yolov8 transposed=yes", ["format=yolov5", "format=yolov8 transposed=yes"]),
        ("format=corners", ["format=corners", "format=rtdetr"]),
        ("format=detr", ["activation=softmax", "activation=sigmoid"]),
    ],
)
def test_readings_that_fit_alike_are_listed(words, listed):
    outputs = ENCODERS[words](BOX, 0.8)
    for text in ("boxes", *[""] * (words != "format=corners")):
        with pytest.raises(InvalidInput, match="could be") as refusal:
            head_for(outputs, text)
        assert all(each in str(refusal.value) for each in listed)


@pytest.mark.parametrize(
    "words", ["format=yolov8 transposed=yes", "format=detr", "format=detr activation=sigmoid"]
)
def test_labels_tell_readings_apart(words):
    found = read(ENCODERS[words](BOX, 0.8), "boxes", labels=["a", "b", "c"])
    assert (found.labels, found.scores.tolist()) == (["b"], [pytest.approx(0.8)])


@pytest.mark.parametrize(
    ("outputs", "words", "message"),
    [
        ({"o": yolov8(BOX, 0.8, [926, 40, 0.5])}, "", "score of 926.*keypoints="),
        ({"o": yolov8(BOX, 0.8, [-0.3])}, "", "score of -0.3.*angle=yes"),
        ({"o": table(1008, 5, [9, 9, 5, 5, 0.0001, 926, 0])}, "", "score of 926"),
        ({"o": table(300, 0, [*BOX, 0.8, 1.5])}, "format=corners", "class 1.5"),
        (ENCODERS["format=yolox"](BOX, 0.8), "format=yolov5", "format=yolox"),
        (ENCODERS["format=yolox"](BOX, 0.8), "format=yolov8", "format=yolox"),
        ({"o": table(336, 5, [*centred(BOX), 0.9, 0.9])}, "format=yolox", "format=yolov5"),
        (ENCODERS["format=corners"](BOX, 0.8), "format=rtdetr", "not shares"),
        (ENCODERS["format=rtdetr"](BOX, 0.8), "format=corners", "format=rtdetr"),
        (ENCODERS["format=detr activation=sigmoid"](BOX, 0.8), "format=detr", "activation=sigmoid"),
        (ENCODERS["format=detr"](BOX, 0.8), "format=ssd", "scores are 0 to 1"),
        (
            {"scores": table(70, 3, [0.9, 0, 0]), "boxes": table(70, 3, np.divide(BOX, SIDE))},
            "",
            "class 0 marks objects",
        ),
        ({"o": np.full((1, 6, 56), 0.5, np.float32)}, "", "shares, as in several formats"),
    ],
)
def test_data_that_disproves_the_reading_fails_the_frame(outputs, words, message):
    head = head_for(outputs, f"boxes {words}")
    with pytest.raises(InvalidInput, match=message):
        head(outputs, SAME)


@pytest.mark.parametrize("words", ENCODERS)
@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf])
def test_nan_fails_that_frame_alone(words, value):
    good = ENCODERS[words](BOX, 0.8)
    head = head_for(good, f"boxes {words}")
    with pytest.raises(ModelError, match="NaN or infinity"):
        head({name: np.full_like(array, value) for name, array in good.items()}, SAME)
    assert len(head(good, SAME)) == 1


def test_shares_are_settled_once_and_never_by_a_tiny_box_in_the_corner():
    pixels, tiny = {"o": yolov8(BOX, 0.8)}, {"o": yolov8([0, 0, 1, 1], 0.8)}
    head = head_for(pixels)
    assert [head(each, SAME)[0].box for each in (pixels, tiny)] == [tuple(BOX), (0, 0, 1, 1)]
    np.testing.assert_allclose(read({"o": yolov8(np.divide(BOX, SIDE), 0.8)}).boxes, [BOX])


def test_free_sides_are_settled_by_the_first_frame():
    head = _Head("boxes", image=IMAGE, outputs=[("o", "float32", ("n", "values", "boxes"))])
    assert head({"o": yolov8(BOX, 0.8)}, SAME)[0].box == tuple(BOX)


def test_integers_need_their_steps():
    outputs = {"o": np.uint16(yolov8(BOX, 0.8) * 250 + 3)}
    with pytest.raises(InvalidInput, match="quant_scale="):
        head_for(outputs)
    (one,) = read(outputs, "boxes quant_scale=1/250 zero_point=3")
    assert (*one.box, one.score) == pytest.approx((*BOX, 0.8), abs=0.005)


def test_another_format_does_not_inherit_what_was_settled_for_the_first():
    stored = "boxes format=yolov8 transposed=yes units=shares min_score=0.5"
    assert _head_text("format=yolox", stored) == "boxes format=yolox min_score=0.5"
    assert _head_text("format=yolov8", stored) == stored


@pytest.mark.parametrize("classes", [1, 3, 4, 7, 8, 9, 17, 80])
@pytest.mark.parametrize("count", [1, 3, 4, 7, 9, 333])
def test_the_best_class_is_numpys_at_every_awkward_size(classes, count):
    rows = np.random.default_rng(count).random((1, count, 4 + classes), np.float32)
    rows[..., :4] = centred(BOX)
    order = np.argsort(-rows[0, :, 4:].max(1), kind="stable")
    for transposed, output in [("yes", rows), ("no", rows.transpose(0, 2, 1).copy())]:
        words = f"format=yolov8 transposed={transposed} min_score=0 nms=no max_boxes=999"
        found = read({"o": output}, words)
        np.testing.assert_array_equal(found.classes, rows[0, order, 4:].argmax(1))
        np.testing.assert_array_equal(found.scores, rows[0, order, 4:].max(1))


def slow_nms(boxes, scores, iou, classes):
    areas, left, kept = (
        (boxes[:, 2:] - boxes[:, :2]).prod(1),
        np.argsort(-scores, kind="stable"),
        [],
    )
    while len(left):
        best, left = left[0], left[1:]
        kept.append(best)
        sides = np.minimum(boxes[best, 2:], boxes[left, 2:])
        shared = (sides - np.maximum(boxes[best, :2], boxes[left, :2])).clip(0).prod(1)
        overlap = shared / (areas[best] + areas[left] - shared)
        left = left[(overlap <= iou) | (classes[left] != classes[best])]
    return kept


@pytest.mark.parametrize("iou", [0, 0.1, 0.5, 0.9])
def test_nms_agrees_with_the_plain_loop_on_boxes_of_every_size(iou):
    rng = np.random.default_rng(1)
    centres, halves = rng.uniform(-300, 300, (1500, 2)), np.exp(rng.uniform(0, 5, (1500, 2)))
    boxes = np.hstack([centres - halves, centres + halves])
    scores, classes = rng.random(1500, np.float32), rng.integers(0, 2, 1500)
    kept = edgert.nms(boxes, scores, iou, classes=classes)
    assert kept.tolist() == slow_nms(boxes, scores, iou, classes)


def test_nms_of_a_hundred_thousand_boxes():
    corners = np.indices((250, 200)).reshape(2, -1).T * 30.0
    best = np.hstack([corners, corners + 20])
    scores = np.linspace(1, 0, 100_000)
    np.testing.assert_array_equal(edgert.nms(np.vstack([best, best + 1]), scores), range(50_000))
