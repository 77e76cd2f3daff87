import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import edgert
import tiny_models
from processes import TIMEOUT

EXAMPLES = Path(__file__).parents[3] / "examples"


def run(*command, **keywords):
    done = subprocess.run(command, capture_output=True, timeout=TIMEOUT, **keywords)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def check_classes(printed, model, frames):
    """Returns how many frames were printed. Each has the class that the model gives it."""
    found = re.findall(r"^frame (\d+): class (\d+)", printed, re.MULTILINE)
    for index, best in found:
        [scores] = model(frames[int(index)]).values()
        assert int(best) == scores.argmax()
    assert int(found[-1][0]) == len(frames) - 1
    return len(found)


@pytest.fixture(scope="module")
def clip(footage, ffmpeg, tmp_path_factory):
    """Its hue turns, so that a result from the wrong frame has the wrong class."""
    path = tmp_path_factory.mktemp("clip") / "clip.avi"
    source = footage / "video/smile_30fps.mp4"
    ffmpeg("-i", source, "-an", "-vf", "scale=160:90,hue=h=97*n:s=6", "-c:v", "mjpeg", path)
    return path


@pytest.fixture
def classifier(tmp_path):
    return tiny_models.classifier(tmp_path / "m.onnx", recipe="color=rgb mean=110")


def test_opencv_capture(clip, classifier):
    capture, model = cv2.VideoCapture(clip), edgert.Model(classifier)
    frames = [edgert.Frame(capture.read()[1], "bgr") for _ in range(72)]
    assert len({model(frame)["logits"].argmax() for frame in frames}) > 1
    printed = run(sys.executable, EXAMPLES / "opencv_capture.py", classifier, clip)
    shown = check_classes(printed, model, frames)
    assert printed.endswith(f"72 frames, {72 - shown} dropped\n")


def test_camera_loop(package, native_environment, ffmpeg, clip, classifier):
    raw = ffmpeg("-i", clip, "-pix_fmt", "nv12", "-f", "rawvideo", "-")
    frames = [edgert.Frame(a, "nv12") for a in np.frombuffer(raw, np.uint8).reshape(72, -1, 160)]
    program = package / "programs/examples/camera_loop"
    printed = run(program, classifier, "160", "90", input=raw, env=native_environment)
    shown = check_classes(printed, edgert.Model(classifier), frames)
    assert printed.endswith(f"72 frames, {72 - shown} dropped\n")


def test_boxes_in_c(package, native_environment, footage, ffmpeg):
    assert len((EXAMPLES / "boxes.c").read_text().splitlines()) < 40
    model, recipe = footage / "models/yunet_n_dynamic.onnx", "width=320 height=192 color=bgr"
    size = "-frames:v", "3", "-s", "320x180", "-pix_fmt", "nv12"
    raw = ffmpeg("-i", footage / "video/smile_30fps.mp4", *size, "-f", "rawvideo", "-")
    command = package / "programs/boxes", model, "320", "180", f"preprocess={recipe}", "labels=face"
    printed = run(*command, input=raw, env=native_environment).splitlines()
    pipeline = edgert.Pipeline(model, preprocess=recipe)
    for i, pixels in enumerate(np.frombuffer(raw, np.uint8).reshape(3, -1, 320)):
        [face] = pipeline(edgert.Frame(pixels, "nv12"))
        box = " ".join(f"{side:.1f}" for side in face.box)
        assert printed[i] == f"frame {i}: class 0 face {face.score:.3f} at {box}"
    assert len(printed) == 3


def test_boxes_in_c_prints_an_error(package):
    command = package / "programs/boxes", "missing.onnx", "320", "180"
    done = subprocess.run(command, input="", capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and "missing.onnx" in done.stderr


def test_torch_to_int8(footage, clip, tmp_path):
    path = tmp_path / "int8.onnx"
    printed = run(
        sys.executable, EXAMPLES / "torch_to_int8.py", footage / "photos/calib", clip, path
    )
    assert b"QuantizeLinear" in path.read_bytes()
    frames = [result.frame for result in edgert.stream(str, clip, keep_frames=True)]
    assert check_classes(printed, edgert.Model(path), frames) == 72


def test_track_faces(footage, classifier, tmp_path):
    program, clip = EXAMPLES / "track_faces.py", footage / "video/smile_30fps.mp4"
    assert len(program.read_text().splitlines()) < 20
    detector, drawn = tmp_path / "faces.onnx", tmp_path / "drawn.mp4"
    recipe = "color=rgb fit=stretch mean=127 std=128"
    head = "boxes format=ssd min_score=0.7"
    edgert.attach(footage / "models/ultraface-RFB-320.onnx", detector, preprocess=recipe, head=head)
    printed = run(sys.executable, program, detector, classifier, clip, drawn)
    rows = re.findall(r"^frame (\d+): face (-?\d+): class (\d+)", printed, re.MULTILINE)
    assert [(int(i), int(track)) for i, track, _ in rows] == [
        (i, 1 if i else -1) for i in range(72)
    ]
    *_, frame = edgert.open_source(clip)
    [face] = edgert.Pipeline(detector)(frame)
    assert int(rows[-1][2]) == edgert.Pipeline(classifier)(frame, region=face.region).classes[0]
    *others, last = edgert.open_source(drawn)
    assert (len(others), last.timestamp) == (71, pytest.approx(frame.timestamp, abs=1e-3))
    changed = np.abs(last.to_array().astype(int) - frame.to_array()).max(axis=2) > 60
    x1, y1, x2, y2 = map(int, face.box)
    assert (
        changed[y1:y2, x1].mean() > 0.7 and changed[y1 + 9 : y2 - 9, x1 + 9 : x2 - 9].mean() < 0.01
    )
