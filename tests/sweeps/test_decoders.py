"""Whole networks against their makers' own decoders, on twenty pictures of mixed sizes."""

import runpy
import subprocess
import sys

import pytest

from system import FOOTAGE, ROOT

downloads = runpy.run_path(str(ROOT / "tests/python/conftest.py"))["downloads"]
pytestmark = pytest.mark.timeout(900)

TASKS = ["", "-pose", "-seg", "-obb"]
ULTRALYTICS = [f"yolo{version}n{task}" for version in (11, 26) for task in TASKS]
ULTRALYTICS += [f"yolo26n{task}+end2end" for task in TASKS]


def check(*arguments):
    subprocess.run([sys.executable, ROOT / "benchmarks/decoders.py", *arguments], check=True)


@pytest.mark.parametrize("name", [*ULTRALYTICS, "rtdetr-l"])
def test_ultralytics(name, downloads):
    check(name, "--folder", downloads)


@pytest.mark.needs("footage")
def test_detr(downloads):
    check("detr", "--folder", downloads, "--photos", FOOTAGE / "photos/eval")


@pytest.mark.needs("footage")
def test_yunet(downloads):
    model = FOOTAGE / "models/yunet_n_dynamic.onnx"
    check(model, "--folder", downloads, "--photos", FOOTAGE / "cabin")
