"""Every code block of the manual.

Commands and Python are run, but for those that support/reading.py lists. The detector is the real
BlazeFace, the other models are tiny, and the vendors' compilers and libraries are stand-ins. C and
C++ are compiled but not run. Examples of files are read by the product.
"""

import hashlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import click
import numpy as np
import pytest
from PIL import Image

import edgert
import tiny_models
from edgert._core import read_sidecar
from edgert._native import libraries
from reading import ROOT, blocks, follow, run_command
from system import INSTALLED, edgertinfer
from toolchains import Toolchains

PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
ELEMENTS = ("decodebin", "openh264dec", "x264enc", "mp4mux", "videotestsrc")
NEEDS = {
    "gstreamer": ("edgertinfer", "edgertoverlay", "gst-launch-1.0", *ELEMENTS),
    "runner": ("installed", "ffmpeg"),
    "sources": ("cc", "ffmpeg"),
}


def texts(*languages):
    return [text for page in PAGES.values() for kind, text in blocks(page) if kind in languages]


@pytest.fixture(scope="module")
def readers_files(face_models, demo_clip, tmp_path_factory):
    """What the pages take the reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    for name in ("photos", "recordings", "bins", "test/images", "test/labels"):
        (folder / name).mkdir(parents=True)
    for name in ("drive.mp4", "recordings/monday.mp4"):
        shutil.copy(demo_clip, folder / name)
    for index, frame in enumerate(itertools.islice(edgert.open_source(demo_clip), 0, None, 8)):
        Image.fromarray(frame.to_array()).save(folder / f"photos/{index}.png")
    for name in ("street.jpg", "astronaut.png", "test/images/0.png"):
        Image.open(folder / "photos/0.png").save(folder / name)
    (folder / "test/labels/0.txt").write_text("0 0.5 0.5 0.3 0.4")

    detector = face_models / "face_detector.onnx"
    edgert.attach(detector, folder / "faces.onnx", head="boxes format=blazeface", labels=["face"])
    names = [f"name-{letter}" for letter in "abcdefghij"]
    (folder / "names.txt").write_text("\n".join(names))
    edgert.attach(tiny_models.classifier(folder / "m.onnx"), folder / "mood.onnx", labels=names)
    tiny_models.identity(folder / "road.onnx", recipe="color=rgb")
    tiny_models.constant(folder / "yolox_nano.onnx", np.zeros((1, 84, 85), np.float32), recipe=None)
    (folder / "coco.txt").write_text("\n".join(f"thing-{number}" for number in range(80)))

    np.zeros((1, 3, 32, 32), np.float32).tofile(folder / "bins/0001.bin")
    (folder / "info.txt").write_text("0001 bins/0001.bin (1,3,32,32)")
    (folder / "speed.csv").write_text("time,speed_kmh\n0,50\n")
    return folder


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """The reader's, in an empty folder and with what `make test-package` has installed."""
    monkeypatch.chdir(tmp_path)
    path = [str(Path(sys.executable).parent), str(INSTALLED / "prefix/bin"), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    monkeypatch.setenv("EDGERT_ORT_LIBRARY", str(libraries.choose_library("ort_library")))
    monkeypatch.setenv("GST_REGISTRY", str(INSTALLED / "registry.bin"))
    if edgertinfer():
        monkeypatch.setenv("GST_PLUGIN_PATH", str(edgertinfer().parent))
    with mock.patch.dict(os.environ):  # A page may export variables.
        yield


def given_variables(page):
    frame = edgert.read_image("street.jpg")
    names = {"edgert": edgert, "frame": frame, "array": frame.to_array("bgr")}
    names |= {"model": edgert.Model("m.onnx"), "timestamp": 0.0}
    names["transform"] = lambda picture: np.float32(picture.resize((32, 32))).transpose(2, 0, 1)
    names["expected_tensor"] = edgert.Preprocess(32, 32, color="bgr")(frame)
    if re.search(r"\bmodule\b", "".join(text for _, text in blocks(page))):
        import torch

        names["module"] = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU())
        names |= {"torch": torch, "loader": [torch.rand(1, 3, 224, 224)]}
    return names


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.needs(*NEEDS[name])] if name in NEEDS else [])
        for name, page in PAGES.items()
        if name not in ("tutorial", "ascend", "kneron", "compile")
        and {"sh", "python"} & {language for language, _ in blocks(page)}
    ],
)
def test_a_page_runs(name, shell, readers_files, face_models, monkeypatch):
    shutil.copytree(readers_files, ".", dirs_exist_ok=True)
    monkeypatch.setenv("EDGERT_MODELS", str(face_models))
    follow(PAGES[name], given_variables(PAGES[name]))


@pytest.mark.parametrize("name", ["ascend", "kneron", "compile"])
def test_a_page_runs_on_stand_ins(name, acl, plus, shell, readers_files, tmp_path, monkeypatch):
    shutil.copytree(readers_files, ".", dirs_exist_ok=True)
    tiny_models.echo(tmp_path / "m.onnx", (1, 3, 32, 32), recipe="color=rgb scale=1/256 mean=0.5")
    Toolchains(tmp_path, monkeypatch)
    assert any(follow(PAGES[name], {}).values())


@pytest.mark.needs("cc", "installed")
def test_the_tutorial_gives_what_it_says(shell, face_models, demo_clip):
    """The downloads are in place already. tests/installs/check starts without them."""
    shutil.copy(demo_clip, shutil.copytree(face_models, "models"))
    printed = follow(PAGES["tutorial"], {})
    assert sum(output is None for output in printed.values()) == 5  # pip, export and the build.

    report = edgert.evaluate(["faces.onnx", "faces.int8.onnx"], "test/images")
    before, after = (each.metrics for each in report.models)
    assert report.pictures == 60 and min(before["map50"], after["map50"]) > 0.9
    assert abs(before["map"] - after["map"]) < 0.1
    assert "boxes" in json.loads(Path("seen.jsonl").read_text().splitlines()[0])
    assert Path("drawn.mp4").stat().st_size > 0


C_GIVEN = """
#include <edgert/c.h>
#include <stdio.h>
const unsigned char* pixels; size_t size;
"""
CPP_GIVEN = """
#include <edgert/dms/monitor.h>
#include <edgert/edgert.h>
#include <iostream>
struct Buffer { const std::uint8_t* data(); std::size_t size(); }* buffer;
struct { void give_back(Buffer*); } camera;
extern edgert::Frame frame;
extern edgert::Stream stream;
"""


@pytest.mark.needs("cc", "c++")
@pytest.mark.parametrize(
    ("language", "given"), [("c", C_GIVEN), ("cpp", CPP_GIVEN)], ids=["c", "cpp"]
)
def test_c_and_cpp_compile(language, given):
    bodies = [f"void block{n}(void) {{\n{text}}}\n" for n, text in enumerate(texts(language))]
    compiler = ["cc", "-xc"] if language == "c" else ["c++", "-xc++", "-std=c++17"]
    command = [*compiler, "-fsyntax-only", "-Werror", "-I", ROOT / "cpp/include", "-"]
    assert bodies
    subprocess.run(command, input=given + "".join(bodies), text=True, check=True)


def test_the_cmake_lines_are_those_that_the_package_test_builds():
    [text] = texts("cmake")
    built = "".join(
        (ROOT / f).read_text() for f in ("tests/package/CMakeLists.txt", "examples/CMakeLists.txt")
    )
    [package], [target] = re.findall(r"find_package\(.*?\)", text), re.findall(r"edgert::\w+", text)
    assert package in built and target in built


def test_the_sidecar_opens(tmp_path):
    [text] = texts("text")
    model = tmp_path / "m.nef"
    model.write_bytes(b"test")
    assert hashlib.sha256(b"test").hexdigest() in text
    (tmp_path / "m.nef.edgert").write_text(text)
    assert len(read_sidecar(model)) == 1


def test_the_thresholds_open(tmp_path):
    [text] = texts("toml")
    (tmp_path / "t.toml").write_text(text)
    assert edgert.dms.EventDetector(tmp_path / "t.toml").thresholds["zero_yaw"] == -20


def test_the_event_has_the_fields_of_a_real_one():
    [text] = texts("json")
    real = edgert.dms.EventDetector().update_silence(0).events[0].to_dict()
    assert list(json.loads(text.splitlines()[-1])) == list(real)


@pytest.mark.parametrize(
    "line",
    [
        "edgert export timm/resnet18.a1_in1k -o m.onnx --opzet 13",
        "pip install '.[cpu,vidoe]'",
        "make dmeo",
        "cmake -S . -DEDGERT_FACE_MODLES=models",
        "edgert inspect absent.onnx",
        "edgert inspect absent.onnx | cat",
    ],
)
def test_a_wrong_command_is_noticed(line, shell):
    with pytest.raises((AssertionError, click.UsageError)):
        run_command(line, in_process=True)
