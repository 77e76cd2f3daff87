"""What classes and masks mean, and how answers behave as values."""

import copy
import pickle

import numpy as np
import pytest

import edgert
from detector_outputs import IMAGE, SAME, SIDE, head_for, read, table, yolov8
from edgert import InvalidInput, ModelError
from edgert._core import _Head

BOX = [40, 30, 90, 100]
FIELDS = ["boxes", "scores", "classes", "labels", "keypoints", "angles", "masks", "tracks"]


def segmented(fill=1.0):
    prototypes = np.full((1, 32, 32, 32), fill, np.float32)
    return {"output": yolov8(BOX, 0.8, [1] * 32), "prototypes": prototypes}


DETECTIONS = {
    "plain": lambda: read({"o": yolov8(BOX, 0.8)}, labels=["cat", "dög", "fox"]),
    "empty": lambda: read({"o": yolov8(BOX, 0.2, [1, 2, 1])}, "boxes keypoints=1"),
    "points": lambda: read({"o": yolov8(BOX, 0.8, [1, 2, 0.5])}, "boxes keypoints=1"),
    "turned": lambda: read({"o": yolov8(BOX, 0.8, [0.5])}, "boxes angle=yes"),
    "masks": lambda: read(segmented()),
}


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        (np.float32([209, 20, 5] + [0] * 997) / 255, [0.82, 0.08, 0.02]),  # They sum to 0.92.
        (np.uint8([140, 102, 13]), [0.55, 0.40, 0.05]),
        (np.int8([12, -26, -115]), [0.55, 0.40, 0.05]),
        (np.float32([0.99, 0.95, 0.1]), [0.99, 0.95, 0.1]),
        (np.float32([2, 1, -1]), [0.705, 0.26, 0.035]),
    ],
)
def test_probabilities_are_kept_and_logits_are_not(scores, expected):
    best = read({"o": scores[None]}, "topk k=3")
    np.testing.assert_allclose(best.scores, expected, atol=0.005)
    assert list(best) == edgert.topk(scores, 3)


def test_the_activation_never_changes_from_frame_to_frame():
    logits, small = {"o": np.float32([[3, -1]])}, {"o": np.float32([[0.5, 0.5]]) / 2}
    head = head_for(logits, "topk")
    head(logits, SAME)
    assert head(small, SAME).scores.tolist() == [0.5, 0.5]
    head = head_for(logits, "topk")
    assert head(small, SAME).scores.tolist() == [0.25, 0.25]
    with pytest.raises(InvalidInput, match="activation="):
        head(logits, SAME)


@pytest.mark.parametrize("side", [SIDE, 57, 16])
def test_a_masks_classes_are_on_the_outputs_own_axis(side):
    scores = np.zeros((1, side, side, 3), np.float32)
    scores[:, : side // 2, :, 1] = scores[:, side // 2 :, :, 2] = 1
    for output in (scores, scores.transpose(0, 3, 1, 2).copy()):
        assert read({"o": output}, "mask").shares == pytest.approx({1: 0.5, 2: 0.5}, abs=0.02)
        assert np.unique(edgert.mask(output, SAME)).tolist() == [1, 2]


@pytest.mark.parametrize("shape", [(1, 4, 4), (1, 1, 4, 4), (1, 4, 4, 1)])
def test_whole_floats_are_class_numbers(shape):
    numbers = np.float32([0, 2, 5, 5]).repeat(4).reshape(shape)
    assert read({"o": numbers}, "mask").shares == {0: 0.25, 2: 0.25, 5: 0.5}
    assert np.unique(edgert.mask(numbers, SAME)).tolist() == [0, 2, 5]


@pytest.mark.parametrize(
    ("text", "shape"), [("topk", (1, 5)), ("mask", (1, 3, 8, 8)), ("mask", (1, 8, 8))]
)
def test_nan_is_no_answer(text, shape):
    with pytest.raises(ModelError, match="NaN"):
        read({"o": np.full(shape, np.nan, np.float32)}, text)


def test_a_mask_is_not_worked_out_until_it_is_read():
    found = read(segmented(np.nan))
    assert found[found.scores > 0.5].boxes.tolist() == [BOX]
    assert "0.80" in str(found) + repr(found) + repr(found[0])
    with pytest.raises(ModelError, match="NaN"):
        found.masks  # noqa: B018


def test_a_mask_is_cut_to_its_box_and_outlives_the_outputs():
    outputs = segmented()
    found = read(outputs)
    del outputs
    expected = np.zeros((1, SIDE, SIDE), bool)
    expected[0, 30:100, 40:90] = True
    np.testing.assert_array_equal(found.masks, expected, strict=True)
    np.testing.assert_array_equal(found[0].mask, expected[0])


@pytest.mark.parametrize("kind", DETECTIONS)
def test_detections_pickle(kind):
    found = DETECTIONS[kind]()
    for again in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        for name in FIELDS:
            np.testing.assert_equal(getattr(again, name), getattr(found, name))
        assert (again.frame_size, str(again)) == ((SIDE, SIDE), str(found))
    for one in found:
        again = pickle.loads(pickle.dumps(one))
        for name in ("box", "score", "index", "label", "keypoints", "angle", "mask"):
            np.testing.assert_equal(getattr(again, name), getattr(one, name))


def test_an_empty_scene_keeps_the_shapes_of_its_arrays():
    found = DETECTIONS["empty"]()
    assert (found.boxes.shape, found.keypoints.shape, found.masks) == ((0, 4), (0, 1, 3), None)
    assert str(found) == "nothing"


def test_answers_print_and_pickle():
    best = read({"o": np.float32([[0.2, 0.7, 0.1]])}, "topk k=2", labels=["cat", "dog", "fox"])
    mask = read({"o": np.int64([[[0, 1], [1, 1]]])}, "mask", labels=["sky", "road"])
    for answer, text in [
        (best, "dog 0.700, cat 0.200"),
        (mask, "sky 25.0%, road 75.0%"),
        (DETECTIONS["plain"](), "dög 0.80 at [40, 30, 90, 100]"),
        (DETECTIONS["turned"](), "class 1 0.80 at [40, 30, 90, 100] turned 29 degrees"),
    ]:
        again = pickle.loads(pickle.dumps(answer))
        assert str(answer) == str(again) == text
        assert type(answer).__name__ in repr(answer)
        np.testing.assert_array_equal(again.classes, answer.classes, strict=True)


def test_detections_select_as_arrays_do():
    rows = table(300, [0, 1, 2], [*BOX, 0, 0])
    rows[0, :3, 4:] = [[0.5, 0], [0.9, 1], [0.7, 2]]
    found = read({"o": rows}, "format=corners")
    assert [one.index for one in found] == [1, 2, 0]
    assert (found[-1].index, found[np.int64(1)].index) == (0, 2)
    for index in (slice(None, None, -1), found.scores > 0.6, [2, 0], np.array([-1]), []):
        np.testing.assert_array_equal(found[index].classes, found.classes[index])
    for index in (3, -4, [3], np.array([True, False])):
        with pytest.raises(IndexError):
            found[index]


def kind_of(shapes, text="", **keywords):
    outputs = [(name, "float32", shape) for name, shape in shapes.items()]
    return _Head(text, image=IMAGE, outputs=outputs, **keywords).kind


@pytest.mark.parametrize(
    ("shapes", "last"),
    [
        ({"conv2d_21": (1, 1404, 1, 1), "conv2d_31": (1, 1, 1, 1)}, "Conv"),  # A face's mesh.
        ({"landmarks": (1, 136)}, "Gemm"),
        ({"image_embeds": (1, 512)}, "MatMul"),
        ({"detection_classes": (1, 100), "detection_boxes": (1, 100, 4)}, "Add"),
        ({"found": ("n", 6)}, "Gather"),
        ({"found": ("n", 6)}, "Concat"),
    ],
)
def test_what_only_has_the_shape_of_scores_is_raw_unless_classes_are_asked_for(shapes, last):
    graph = {"last_operators": {next(iter(shapes)): last}}
    assert kind_of(shapes, **graph) == "raw"
    assert kind_of(shapes, "topk", **graph) == kind_of(shapes, "k=2", **graph) == "topk"


def test_scores_beside_other_outputs_are_known_by_a_name_a_softmax_or_labels():
    two = {"a": (1, 3), "b": (1, 512)}
    assert kind_of({"logits": (1, 3), "features": (1, 512)}) == "topk"
    assert kind_of(two, last_operators={"a": "Softmax"}) == "topk"
    assert kind_of(two, labels=["x", "y", "z"]) == kind_of(two, "output=a") == "topk"
    assert kind_of({"a": ("n", 6)}, last_operators={"a": "Gemm"}) == "topk"
