import csv
import json
import shutil
import zipfile

import numpy as np
import pytest

import edgert
from edgert import Frame
from edgert.dms import Monitor, _assets
from processes import run_edgert


@pytest.fixture(scope="module")
def driver(demo_clip):
    return next(iter(edgert.open_source(demo_clip))).to_array()


@pytest.mark.parametrize("model", _assets._MODELS, ids=lambda model: model.name)
def test_converted_models_agree_with_litert(face_models, mediapipe_wheel, driver, model):
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    original = litert.Interpreter(model_content=zipfile.ZipFile(mediapipe_wheel).read(model.member))
    converted = edgert.Model(face_models / model.name)
    frame = Frame(driver, "rgb")
    original.allocate_tensors()
    original.set_tensor(
        original.get_input_details()[0]["index"], converted.preprocess(frame).transpose(0, 2, 3, 1)
    )
    original.invoke()
    outputs = converted(frame)
    for detail in original.get_output_details():
        got = outputs[model.outputs[detail["name"]]].ravel()
        np.testing.assert_allclose(
            got, original.get_tensor(detail["index"]).ravel(), rtol=1e-4, atol=2e-3
        )


def test_the_blink_clip_agrees_with_its_labels(face_models, footage, tmp_path):
    clip, log = footage / "video" / "blinks_then_sleep.mp4", tmp_path / "frames.jsonl"
    run_edgert("dms", clip, "--models", face_models, "--jsonl", log)
    frames = [json.loads(line) for line in log.read_text().splitlines()]
    with (footage / "labels" / "blinks_then_sleep.csv").open() as file:
        labels = list(csv.DictReader(file))
    assert [(f["index"], round(f["timestamp"] * 1000), f["face"]) for f in frames] == [
        (int(row["frame"]), int(row["time_ms"]), True) for row in labels
    ]
    agreed = [
        f["eyes"] == row["eyes"]
        for f, row in zip(frames, labels, strict=True)
        if row["eyes"] != "transition"
    ]
    assert np.mean(agreed) >= 0.97


def test_the_face_is_tracked_without_the_detector(face_models, demo_clip):
    results = edgert.stream(Monitor(face_models), demo_clip)
    states = [result.outputs for result in results]
    assert len(states) == 120 and all(state.face for state in states)
    assert results.stats.stages["detector"].count == 1
    assert [i for i, state in enumerate(states) if state.eyes == "closed"] == [42]
    assert states[0].landmarks.shape == (468, 3) and states[0].right_eye.iris.shape == (5, 3)
    assert (
        states[0].left_eye.iris[0, 0] < states[0].landmarks[1, 0] < states[0].right_eye.iris[0, 0]
    )


def test_eyes_are_unknown_without_a_face_and_the_face_is_found_again(face_models, driver):
    monitor = Monitor(face_models)
    first = monitor(Frame(driver, "rgb"))
    nobody = monitor(Frame(np.zeros_like(driver), "rgb"))
    assert (nobody.face, nobody.eyes, nobody.openness, nobody.box) == (False, "unknown", None, None)
    assert nobody.landmarks.shape == (0, 3)
    np.testing.assert_array_equal(monitor(Frame(driver, "rgb")).landmarks, first.landmarks)


def test_landmarks_are_in_upright_frame_coordinates(face_models, driver):
    plain = Monitor(face_models)(Frame(driver, "rgb"))
    turned = Monitor(face_models)(Frame(np.rot90(driver)[..., ::-1], "bgr", rotation=90))
    np.testing.assert_allclose(turned.landmarks, plain.landmarks, atol=0.05)
    moved = Monitor(face_models)(Frame(np.pad(driver, ((30, 0), (20, 0), (0, 0))), "rgb"))
    assert np.abs(moved.landmarks - plain.landmarks - (20, 30, 0)).mean() < 1


def test_missing_and_wrong_models_say_how_to_get_the_right_ones(face_models, tmp_path):
    with pytest.raises(FileNotFoundError, match="edgert models fetch"):
        Monitor(tmp_path)
    shutil.copytree(face_models, tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "eye.onnx", tmp_path / "face_mesh.onnx")
    with pytest.raises(edgert.ModelError, match=r"face_mesh\.onnx has no output 'landmarks'"):
        Monitor(tmp_path)
    with pytest.raises(edgert.InvalidInput, match=r"closed_level is 0\.5"):
        Monitor(face_models, closed_level=0.5)


def test_fetching_from_a_folder_checks_the_hashes(face_models, mediapipe_wheel, tmp_path):
    unpacked, target = tmp_path / "unpacked", tmp_path / "models"
    zipfile.ZipFile(mediapipe_wheel).extractall(
        unpacked, [model.member for model in _assets._MODELS]
    )
    run_edgert("models", "fetch", target, "--from", unpacked)
    assert (target / "eye.onnx").read_bytes() == (face_models / "eye.onnx").read_bytes()
    shutil.rmtree(target)
    (unpacked / _assets._MODELS[2].member).write_bytes(b"another model")
    assert "sha256" in run_edgert("models", "fetch", target, "--from", unpacked, status=1).stderr
    assert not list(target.iterdir())
    (tmp_path / "cut.whl").write_bytes(mediapipe_wheel.read_bytes()[:100000])
    assert (
        "cut off"
        in run_edgert("models", "fetch", target, "--from", tmp_path / "cut.whl", status=1).stderr
    )


def test_the_demo_sets_itself_up(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGERT_MODELS", str(tmp_path / "cache"))
    report = json.loads(
        run_edgert("demo", "--json", "--video", tmp_path / "out" / "demo.mp4").stdout
    )
    assert (report["faces"], report["processed"], report["dropped"]) == (120, 120, 0)
    annotated = list(edgert.open_source(tmp_path / "out" / "demo.mp4"))
    assert len(annotated) == 120 and annotated[-1].timestamp == pytest.approx(119 / 29.97, abs=1e-3)
    banner_colours = [
        frame.to_array()[:30, :100].sum((0, 1)).argmax() for frame in annotated[41:44]
    ]
    assert banner_colours == [1, 0, 1]  # Green, red for the blink, green.
