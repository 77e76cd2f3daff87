"""A thousand forks beside three busy threads: no child hangs, in its call or at its exit."""

import runpy

import pytest

import forking
import tiny_models
from system import ROOT

SUITE = runpy.run_path(str(ROOT / "tests/python/conftest.py"))
downloads, mediapipe_wheel = SUITE["downloads"], SUITE["mediapipe_wheel"]
face_models, demo_clip = SUITE["face_models"], SUITE["demo_clip"]

FORKS, SECONDS = 1000, 1500
pytestmark = pytest.mark.timeout(SECONDS + 60)


@pytest.mark.parametrize("kind", forking.OF_ONE_FILE)
def test_beside_a_model_or_its_parts(kind, tmp_path):
    path = tiny_models.classifier(tmp_path / "m.onnx")
    print(forking.check_forks(kind, FORKS, path, timeout=SECONDS))


def test_beside_a_monitor(face_models, demo_clip):
    print(forking.check_forks(forking.monitor, FORKS, face_models, demo_clip, timeout=SECONDS))
