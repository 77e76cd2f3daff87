"""The attention mesh: its points, where it runs, and the plain mesh that may stand in for it."""

import shutil

import numpy as np
import pytest

import edgert
from driving import kinds_in
from edgert import Frame
from edgert.dms import Monitor, face_parts_inputs

PIECES = ["face_detector.onnx", "face_trunk.onnx", "face_parts.onnx"]

# What FaceMesh of mediapipe 0.10.21 gives, with refine_landmarks, once it has settled on the demo
# clip's frame 60 at three times its size: the nose, chin, lips, lids and irises.
MEDIAPIPE = {
    1: (256.49, 177.13),
    152: (285.23, 291.62),
    13: (266.52, 210.66),
    14: (275.58, 249.64),
    78: (244.39, 236.7),
    308: (294.41, 225.65),
    159: (213.28, 157.85),
    145: (217.13, 169.01),
    386: (286.69, 140.51),
    374: (288.3, 151.98),
    468: (216.4, 165.93),
    473: (285.92, 148.45),
}


def test_the_points_are_mediapipes(face_models, demo_clip):
    picture = list(edgert.open_source(demo_clip))[60].to_array().repeat(3, 0).repeat(3, 1)
    monitor = Monitor(face_models, full=True)
    *_, state = (monitor(Frame(picture, "rgb", timestamp=i / 10)) for i in range(12))
    points = np.concatenate([state.landmarks, state.left_eye.iris, state.right_eye.iris])
    np.testing.assert_allclose(points[list(MEDIAPIPE), :2], list(MEDIAPIPE.values()), atol=0.8)


def test_a_part_reads_zero_beyond_the_feature_map():
    landmarks = np.random.default_rng(0).uniform(-40, 60, (1, 1404, 1, 1)).astype(np.float32)
    features = np.ones((1, 32, 48, 48), np.float32)
    parts = face_parts_inputs({"landmarks": landmarks, "features": features})
    assert list(parts) == ["left_eye_features", "right_eye_features", "lips_features"]
    for part in parts.values():
        assert part.shape == (1, 32, 16, 16) and np.unique(part.round(5)).tolist() == [0, 1]
    with pytest.raises(edgert.InvalidInput, match="'features' has the shape"):
        face_parts_inputs({"landmarks": landmarks, "features": features[:, :16]})


@pytest.mark.parametrize("piece", PIECES)
def test_each_piece_runs_on_our_engine(face_models, piece):
    assert edgert.Session(face_models / piece).engine == "edgert"


@pytest.mark.parametrize(("target", "suffix"), [("ascend310p3", ".om"), ("kl720", ".nef")])
@pytest.mark.parametrize("piece", PIECES[1:])
def test_each_piece_passes_the_dry_runs(face_models, tmp_path, piece, target, suffix):
    source = face_models / piece
    zeros = {i.name: np.zeros(i.shape, np.float32) for i in edgert.Session(source).inputs}
    calibration = zeros if suffix == ".nef" else None
    output = tmp_path / f"piece{suffix}"
    report = edgert.compile(source, output, target=target, calibration=calibration, dry_run=True)
    assert target in str(report).lower() and not output.exists()


def test_a_folder_of_the_plain_mesh_and_the_eye_model_opens(face_models, footage, tmp_path):
    for name in ("face_detector", "face_mesh", "eye"):
        shutil.copy(face_models / f"{name}.onnx", tmp_path)
    results = edgert.stream(Monitor(tmp_path), footage / "video" / "blinks_then_sleep.mp4")
    assert kinds_in([each.outputs for each in results]) == ["blink"] * 3 + ["microsleep", "sleep"]
