"""What Ultralytics' metadata says of a model, on graphs that only have the right shapes."""

import json

import numpy as np
import pytest

import edgert
from edgert import Preprocess
from edgert._core import Manifest
from tiny_models import AWKWARD_NAMES, constants, ultralytics_entries
from waiting import wait_until

LETTERBOX = "color=rgb fit=letterbox pad=114 scale=1/255"
STRETCH = "color=rgb scale=1/255"
DENSE = "boxes format=yolov8"
FINAL = "boxes format=corners"


def carried(metadata, output=(1, 7, 84), image=(1, 3, 64, 64), dtype="float32"):
    return Manifest.carried_by(metadata, [("in", dtype, image)], [("out", "float32", output)])


@pytest.mark.parametrize(
    ("entries", "output", "recipe", "head"),
    [
        ({}, (1, 7, 84), LETTERBOX, f"{DENSE} iou=0.7"),
        ({"task": "obb"}, (1, 8, 84), LETTERBOX, f"{DENSE} angle=yes iou=0.7"),
        ({"task": "segment"}, (1, 39, 84), LETTERBOX, f"{DENSE} masks=yes iou=0.7"),
        (
            {"task": "pose", "kpt_shape": [5, 2]},
            (1, 17, 84),
            LETTERBOX,
            f"{DENSE} keypoints=5 keypoint_values=2 iou=0.7",
        ),
        ({"end2end": True}, (1, 84, 6), LETTERBOX, f"{FINAL} nms=no"),
        ({"args": {"batch": 1, "nms": True}}, (1, 300, 6), LETTERBOX, f"{FINAL} nms=no"),
        ({"end2end": None, "head": None}, (1, 300, 6), LETTERBOX, f"{FINAL} nms=no"),
        ({"head": "RTDETRDecoder"}, (1, 300, 6), STRETCH, "boxes format=rtdetr"),
        (
            {"head": None, "description": "Ultralytics rtdetr-l model"},
            (1, 300, 7),
            STRETCH,
            "boxes format=rtdetr",
        ),
        ({"task": "semantic"}, (1, 64, 64), LETTERBOX, "mask"),
        (
            {"task": "classify"},
            (1, 3),
            "resize=pillow-bilinear fit=crop scale=1/255",
            "topk activation=none",
        ),
    ],
)
def test_each_task_has_its_recipe_head_and_labels(entries, output, recipe, head):
    expected = Manifest(recipes={"in": recipe}, head=head, labels=["cat", "dog", "bird"])
    assert carried(ultralytics_entries(**entries), output).to_metadata() == expected.to_metadata()


def test_tasks_that_are_read_otherwise():
    depth = carried(ultralytics_entries(task="depth"), (1, 1, 64, 64))
    assert depth == Manifest(recipes={"in": STRETCH}, head="raw")
    lone = ultralytics_entries(task="semantic", names={0: "road"})
    assert carried(lone, (1, 64, 64)).labels == ["", "road"]
    oblong = carried(ultralytics_entries(task="classify"), (1, 3), (1, 3, 32, 64))
    assert oblong.recipes["in"] == Preprocess.parse("resize=pillow-bilinear scale=1/255")


def test_the_size_and_colour_follow_the_input():
    entries = ultralytics_entries(imgsz=[32, 96], channels=1)
    free = carried(entries, image=(-1, 1, -1, -1)).recipes["in"]
    assert (free.width, free.height, free.color) == (96, 32, "gray")
    assert carried(entries, image=(1, 1, 64, 64)).recipes["in"].width is None


def test_yolov5s_two_entries_are_enough_for_a_detector_alone():
    entries = {"stride": "32", "names": "['cat', 'dog']"}
    expected = Manifest(recipes={"in": LETTERBOX}, head="boxes", labels=["cat", "dog"])
    assert carried(entries, (1, 252, 7)) == expected
    assert carried(entries, (1, 2)) == Manifest()


def test_what_the_graph_contradicts_is_left_out():
    entries = ultralytics_entries()
    assert carried(entries, dtype="uint8").recipes == {}
    assert carried(entries, image=(1, 5, 64, 64)).recipes == {}
    assert carried(entries, (1, 64, 8, 8)) == Manifest(recipes={"in": LETTERBOX})
    assert carried(ultralytics_entries(task="something new")) == Manifest()
    assert carried({"task": "detect", "names": "['a']"}) == Manifest()


@pytest.mark.parametrize("write", [str, json.dumps, lambda names: str(list(names.values()))])
def test_names_are_read_as_python_reads_them(write):
    entries = ultralytics_entries() | {"names": write(dict(enumerate(AWKWARD_NAMES)))}
    assert carried(entries).labels == AWKWARD_NAMES


def test_names_may_be_numbers_out_of_order_or_not_unicode():
    names = {2: "z\udcff", 0: 7}
    assert carried(ultralytics_entries(names=names)).labels == ["7", "", "z\ufffd"]


@pytest.mark.parametrize(
    "names",
    ["", "{0: 'a'", "{0: 'a', 0: 'b'}", "{0: 'a\\x4'}", "{9999999: 'a'}", "[[[[", "['a'] + ['b']"],
)
def test_names_that_cannot_be_read_are_reported_and_not_used(names, caplog):
    manifest = carried(ultralytics_entries() | {"names": names})
    assert manifest.labels == [] and manifest.head.startswith(DENSE)
    wait_until(lambda: "'names' cannot be read" in caplog.text)


def test_edgerts_own_entries_outrank_them():
    own = Manifest(recipes={"in": "color=bgr"}, head="boxes iou=0.3", labels=["x", "y", "z"])
    merged = carried(ultralytics_entries() | own.to_metadata())
    assert merged == own.updated(Manifest(head=DENSE))
    raw = carried(ultralytics_entries() | Manifest(head="raw").to_metadata())
    assert raw == Manifest(recipes={"in": LETTERBOX}, head="raw")


def test_such_a_file_runs_with_no_flag(tmp_path):
    table = np.zeros((1, 7, 84), np.float32)
    table[0, :, 5] = (32, 32, 20, 10, 0, 0.9, 0)
    path = constants(tmp_path / "m.onnx", {"output0": table}, metadata=ultralytics_entries())
    (found,) = edgert.Pipeline(path)(edgert.Frame(np.zeros((64, 128), np.uint8), "gray"))
    assert found.label == "dog"
    np.testing.assert_allclose(found.box, (44, 22, 84, 42))
    assert edgert.Model(path, preprocess="color=bgr").preprocess.color == "bgr"


def test_a_segmented_object_whose_box_ends_before_it_starts_is_dropped(tmp_path):
    rows = np.zeros((1, 300, 38), np.float32)
    rows[0, :2, :7] = [(8, 8, 40, 40, 0.9, 0, 1), (40, 8, 8, 40, 0.8, 1, 1)]
    outputs = {"output0": rows, "output1": np.ones((1, 32, 16, 16), np.float32)}
    entries = ultralytics_entries(task="segment", end2end=True)
    found = edgert.Pipeline(constants(tmp_path / "m.onnx", outputs, metadata=entries))(
        edgert.Frame(np.zeros((64, 64), np.uint8), "gray")
    )
    assert found.labels == ["cat"] and found.masks[0].sum() == 32 * 32
