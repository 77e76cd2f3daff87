import cv2
import numpy as np
import pytest

import edgert
from edgert import Frame, InvalidInput, Preprocess

FRAME = Frame(np.zeros((100, 200), np.uint8), "gray")
LETTERBOX = Preprocess(64, 64, fit="letterbox").transform(FRAME)  # Rows 16 to 48, at 0.32.


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_topk_gives_probabilities(dtype):
    logits = np.array([[1, 4, -2, 3]], dtype)
    softmax = np.exp(logits[0], dtype=float) / np.exp(logits, dtype=float).sum()
    np.testing.assert_allclose(
        edgert.topk(logits, 2), [(1, softmax[1]), (3, softmax[3])], rtol=1e-5
    )
    np.testing.assert_allclose(
        edgert.topk(softmax, 9), [(i, softmax[i]) for i in (1, 3, 0, 2)], rtol=1e-5
    )


@pytest.mark.parametrize("scores", [[1, np.nan], [1, np.inf], [-np.inf, -np.inf]])
def test_scores_that_are_not_numbers_are_the_models_fault(scores):
    with pytest.raises(edgert.ModelError, match="NaN or infinity"):
        edgert.topk(np.array(scores))
    with pytest.raises(edgert.ModelError, match="NaN or infinity"):
        edgert.boxes(np.float32([[20, 20, 30, 30, scores[1], 0]]), LETTERBOX, format="corners")
    assert edgert.topk(np.array([-np.inf, 3]), 1) == [(1, 1)]


def test_nms_agrees_with_opencv():
    rng = np.random.default_rng(0)
    for _ in range(20):
        corner, size = rng.uniform(0, 100, (80, 2)), rng.uniform(5, 60, (80, 2))
        scores, classes = rng.random(80, np.float32), rng.integers(0, 3, 80)
        boxes, as_opencv = np.hstack([corner, corner + size]), np.hstack([corner, size])
        assert edgert.nms(boxes, scores, iou=0.4).tolist() == list(
            cv2.dnn.NMSBoxes(as_opencv, scores, 0, 0.4)
        )
        batched = cv2.dnn.NMSBoxesBatched(as_opencv, scores, classes, 0, 0.5)
        assert edgert.nms(boxes, scores, classes=classes).tolist() == list(batched)
    assert edgert.nms([], []).tolist() == []


def yolo(format):
    """A box, its near twin, the twin in another class, and one that reaches into the padding."""
    rows = [
        (16, 32, 16, 16, 0.9, 0),
        (17, 32, 16, 16, 0.8, 0),
        (17, 32, 16, 16, 0.7, 2),
        (60, 16, 16, 16, 0.6, 1),
    ]
    table = np.zeros((20, 8), np.float32)
    for i, (x, y, w, h, score, index) in enumerate(rows):
        table[i, :5], table[i, 5 + index] = (x, y, w, h, 0.9), score / 0.9
        if format == "corners":
            table[i, :6] = (x - w / 2, y - h / 2, x + w / 2, y + h / 2, score, index)
    if format == "yolov8":
        return np.hstack([table[:, :4], table[:, 5:] * 0.9]).T[None]
    return table[None, :, : 6 if format == "corners" else 8]


@pytest.mark.parametrize("format", ["yolov5", "yolov8", "corners"])
def test_boxes_are_suppressed_by_class_and_in_frame_coordinates(format):
    found = edgert.boxes(yolo(format), LETTERBOX, format=format if format == "corners" else "auto")
    assert [(each.index, round(each.score, 3)) for each in found] == [(0, 0.9), (2, 0.7), (1, 0.6)]
    np.testing.assert_allclose(
        [found[0].box, found[2].box], [(25, 25, 75, 75), (162.5, 0, 200, 25)]
    )


def enlarged(scores):
    """(1, C, 16, 16) as (C, 100, 200), through LETTERBOX."""
    return np.stack([cv2.resize(each, (200, 200))[50:150] for each in scores[0]])


def test_mask_undoes_the_letterbox_at_any_resolution():
    scores = np.zeros((1, 3, 16, 16), np.float32)
    scores[0, 1, :8], scores[0, 2, :, 12:] = 1, 2
    expected = enlarged(scores).argmax(0)
    np.testing.assert_array_equal(edgert.mask(scores, LETTERBOX), expected)
    for layout in ("nhwc", None):
        np.testing.assert_array_equal(
            edgert.mask(scores.transpose(0, 2, 3, 1), LETTERBOX, layout=layout), expected
        )
    cells = np.zeros((100, 200), np.uint8)
    cells[:50], cells[:, 150:] = 1, 2
    np.testing.assert_array_equal(edgert.mask(scores.argmax(1), LETTERBOX), cells)
    for one_channel, cut in ((scores[:, 2:] - 0.2, 0), (scores[:, 2:] / 4 + 0.3, 0.5)):
        np.testing.assert_array_equal(
            edgert.mask(one_channel, LETTERBOX), enlarged(one_channel)[0] > cut
        )


def test_mask_marks_what_a_crop_left_out():
    classes = edgert.mask(
        np.ones((1, 8, 8), np.int64), Preprocess(64, 64, fit="crop").transform(FRAME)
    )
    assert classes[0].tolist() == [255] * 50 + [1] * 100 + [255] * 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: edgert.topk(np.zeros((2, 5))), "one score for each class"),
        (lambda: edgert.nms(np.zeros((2, 4)), [1]), "2 boxes, 1 scores"),
        (lambda: edgert.nms(np.zeros((2, 3)), [1, 1]), r"\(N, 4\)"),
        (lambda: edgert.nms(np.zeros((1, 4)), [np.nan]), "finite"),
        (lambda: edgert.boxes(yolo("corners"), LETTERBOX), "say which"),
        (lambda: edgert.boxes(np.zeros((1, 1000)), LETTERBOX), "4 \\+ classes"),
        (lambda: edgert.mask(np.zeros((1, 10)), LETTERBOX), r"\(1, classes, height, width\)"),
    ],
)
def test_outputs_of_another_kind_are_refused(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()
