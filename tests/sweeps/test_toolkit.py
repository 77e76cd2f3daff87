"""Other people's networks through every toolkit command, and each command on each other's output.

A cell works, or is refused for the limit that this file names. The untrained networks are made
once, into $EDGERT_NETWORKS or pytest's cache.
"""

import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import edgert
import makers
from engines.networks import ASSORTED, RACED
from system import ROOT

pytestmark = [pytest.mark.needs("footage"), pytest.mark.timeout(1800)]

EXPORT_YOLO = """
import pathlib, sys, makers
makers.export_ultralytics("yolo11n", 320, pathlib.Path(sys.argv[1]))
"""
PLAIN = "scale=1/255 mean=0.5 std=0.25"
# The recipe, the head, and whether it looks for faces.
NETWORKS = {
    "ultraface": ("mean=127 std=128", "boxes format=ssd", True),
    "yunet": ("width=320 height=320 color=bgr fit=letterbox", "boxes format=yunet", True),
    "blazeface": ("fit=letterbox scale=2/255 mean=1", "boxes format=blazeface", True),
    "face_mesh": ("fit=crop scale=1/255", None, True),
    "eye": ("fit=crop scale=1/255", None, True),
    "yolox_nano": ("color=bgr fit=letterbox align=top-left pad=114", "boxes format=yolox", False),
    "yolo11n": (None, None, False),
    "decoder": (PLAIN, None, False),  # A U-Net.
    "mobilenet_v3_small": (PLAIN, None, False),
    "resnet18": (PLAIN, None, False),
    "vit_tiny": (PLAIN, None, False),
}
FORMS = ("source", "optimized", "int8", "fp16")
TARGETS = {
    "ascend310": ".om",
    "kl520": ".nef",
    "kl630": ".nef",
    "kl720": ".nef",
    "kl730": ".nef",
    "qcs8255": ".onnx",
}
LIMITS = {
    ("yolox_nano", "kl520"): r"\(Sigmoid\): the chip lacks",
    ("yolo11n", "kl520"): r"\(Sigmoid\): the chip lacks",
    ("mobilenet_v3_small", "kl520"): r"\(HardSwish\): the chip lacks",
    ("vit_tiny", "kl520"): "the chip lacks",
    ("vit_tiny", "kl720"): r"\(LayerNormalization\): the chip lacks",
}


@pytest.fixture(scope="module")
def made(request, footage, tmp_path_factory):
    """Gives a network in one of FORMS, and its data."""
    given = os.environ.get("EDGERT_NETWORKS")
    cache = Path(given) if given else request.config.cache.mkdir("networks")
    folder = tmp_path_factory.mktemp("forms")

    def original(name):
        if name != "yolo11n":
            network = next(each for each in (*RACED, *ASSORTED) if each.name == name)
            return network.file(cache, [footage / "models"])
        if not (path := cache / "yolo11n-320.onnx").exists():
            command = [sys.executable, "-c", EXPORT_YOLO, cache.resolve()]
            subprocess.run(command, cwd=ROOT / "benchmarks", check=True)
        return with_8_bit_weights(path, folder / path.name)

    @functools.cache
    def data(name):
        if name == "yolo11n":  # As those on which its norms were set.
            return [edgert.Frame(makers.picture(100 + i, (320, 320)), "bgr") for i in range(5)]
        files = sorted(footage.glob("cabin/*.jpg" if NETWORKS[name][2] else "photos/calib/*.jpg"))
        return [edgert.read_image(file) for file in files[:: len(files) // 5][:5]]

    @functools.cache
    def make(name, form):
        path, (recipe, head, _) = folder / f"{name}.{form}.onnx", NETWORKS[name]
        if form != "source":
            convert(form, make(name, "source")[0], path, data(name))
        elif recipe:
            edgert.attach(original(name), path, preprocess=recipe, head=head)
        else:
            path = original(name)
        return path, data(name)

    return make


def with_8_bit_weights(source, path):
    """An untrained YOLO amplifies their rounding until a tenth of its findings change."""
    model = onnx.load(source)
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4:
            values = onnx.numpy_helper.to_array(tensor)
            steps = np.abs(values).max(axis=(1, 2, 3), keepdims=True) / 127
            tensor.raw_data = (np.rint(values / steps) * steps).tobytes()
    onnx.save(model, path)
    return path


def convert(form, source, path, data):
    if form == "optimized":
        edgert.optimize(source, path)
    else:
        edgert.quantize(source, path, precision=form, calibration=data)


def dry_run(source, target, folder):
    """YuNet's sides are free."""
    model = edgert.Model(source)
    shapes = {model.input.name: model.preprocess.shape}
    path = folder / f"compiled{TARGETS[target]}"
    return edgert.compile(source, path, target=target, shapes=shapes, dry_run=True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NETWORKS)
def test_dry_run(made, tmp_path, name, form, target):
    source, _ = made(name, form)
    limit = LIMITS.get((name, target))
    if form == "int8" and target != "qcs8255":
        limit = "already quantized"  # These compilers read no QDQ.
    elif form == "int8" and name == "vit_tiny":
        limit = "only static ranges"
    if limit:
        with pytest.raises(edgert.ModelError, match=limit):
            dry_run(source, target, tmp_path)
    else:
        (model,) = dry_run(source, target, tmp_path).models
        assert list(model.outputs) == [each.name for each in edgert.Session(source).outputs]


@pytest.mark.parametrize("then", FORMS[1:])
@pytest.mark.parametrize("form", FORMS[1:])
@pytest.mark.parametrize("name", NETWORKS)
def test_one_command_after_another(made, tmp_path, name, form, then):
    source, data = made(name, form)
    if form == "int8" and then != "optimized":
        with pytest.raises(edgert.ModelError, match="already quantized"):
            convert(then, source, tmp_path / "m.onnx", data)
    else:
        convert(then, source, tmp_path / "m.onnx", data)
        assert edgert.compare(source, tmp_path / "m.onnx", data).passed


@pytest.mark.parametrize(("name", "form"), [("yolo11n", "source"), ("ultraface", "int8")])
def test_a_detector_is_one_pipeline_on_hexagon(made, tmp_path, name, form):
    source, data = made(name, form)
    report = edgert.compile(source, tmp_path / "m.onnx", target="qcs8255", calibration=data)
    expected, found = (edgert.Pipeline(path)(data[1]) for path in (source, report.path))
    assert report.answers.kept and not report.answers.lost
    assert np.abs(found.boxes - expected.boxes[0]).max(axis=1).min() < 8
