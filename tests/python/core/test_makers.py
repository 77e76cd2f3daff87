"""Other people's models, against their own decoders. tests/sweeps has the whole networks."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

import decoders
import edgert
import makers
import tiny_models
from system import ROOT


def test_ultralytics_decodes_alike(tmp_path):
    command = [sys.executable, ROOT / "benchmarks/decoders.py", *makers.SMALL, "--folder", tmp_path]
    run = subprocess.run([*command, "--side=96", "--count=3"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count('"agree": true') == len(makers.SMALL)


@pytest.mark.parametrize(("processor", "mean"), [("Detr", 0), ("RTDetr", -7)])
def test_hugging_face_decodes_alike(tmp_path, processor, mean):
    rng = np.random.default_rng(0)
    outputs = {"logits": rng.normal(mean, 2, (1, 60, 9)), "pred_boxes": rng.random((1, 60, 4))}
    path = tiny_models.build(
        tmp_path / "m.onnx",
        [("Identity", [f"{name}_value"], [name]) for name in outputs],
        [tiny_models.tensor("pixel_values", (1, 3, 64, 96))],
        [tiny_models.tensor(name, value.shape) for name, value in outputs.items()],
        {f"{name}_value": np.float32(value) for name, value in outputs.items()},
    )
    gaps = decoders.against_hugging_face(path, [makers.picture(i) for i in (1, 4)], processor)
    assert gaps.agree(), gaps


def test_opencv_finds_the_same_faces_with_yunet(footage):
    pictures = makers.resized(sorted(footage.glob("cabin/*.jpg"))[:5])[1:5:3]
    gaps = decoders.against_opencv(footage / "models/yunet_n_dynamic.onnx", pictures)
    assert gaps.agree(), gaps


def overlap(a, b):
    shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def cabin(footage, step):
    """Pictures, with the box of the face in each."""
    truth = json.loads((footage / "labels/cabin_faces.json").read_text())
    for face in truth["annotations"][::step]:
        name = truth["images"][face["image_id"]]["file_name"]
        x, y, width, height = face["bbox"]
        yield cv2.imread(str(footage / "cabin" / name)), np.array([x, y, x + width, y + height])


def test_ultraface_finds_the_faces_after_one_attach(footage, tmp_path):
    model, path = footage / "models/ultraface-RFB-320.onnx", tmp_path / "m.onnx"
    edgert.attach(model, path, preprocess="mean=127 std=128", head="boxes", labels=["face"])
    pipeline = edgert.Pipeline(path)
    for picture, face in cabin(footage, 30):
        found = pipeline(edgert.Frame(picture, "bgr"))
        assert found.labels == ["face"]
        assert overlap(found.boxes[0], face) > 0.3  # Some labels take in the whole head.


def test_yolox_finds_the_driver_after_one_attach(footage, tmp_path):
    model, path = footage / "models/yolox_nano.onnx", tmp_path / "m.onnx"
    recipe = "color=bgr fit=letterbox align=top-left pad=114"
    with pytest.raises(edgert.InvalidInput, match=r"could be .*format=yolox"):
        edgert.Pipeline(model, preprocess=recipe)
    labels = footage / "labels/coco_classes.txt"
    edgert.attach(model, path, preprocess=recipe, head="boxes format=yolox", labels=labels)
    pipeline = edgert.Pipeline(path)
    for picture, face in cabin(footage, 60):
        driver = pipeline(edgert.Frame(picture[:360], "bgr"))[0]
        assert driver.label == "person"
        assert (np.subtract(driver.box, face) * [-1, -1, 1, 1] > -5).all()
