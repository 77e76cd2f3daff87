import csv
import json
import pickle
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import edgert
from compiled_models import write_nef, write_sidecar
from edgert import Frame
from edgert._core import Manifest
from edgert.dms import Monitor, _assets
from edgert.toolkit.graph.onnx_files import set_manifest
from processes import run_edgert
from waiting import wait_until


@pytest.fixture(scope="module")
def driver(demo_clip):
    return next(iter(edgert.open_source(demo_clip))).to_array()


# LiteRT lacks the attention mesh's own operators.
@pytest.mark.parametrize("model", _assets._MODELS[:3], ids=lambda model: model.name)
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
    assert [i for i, state in enumerate(states) if state.eyes == "closed"] == [42, 92, 93]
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
    shutil.copy(tmp_path / "eye.onnx", tmp_path / "face_trunk.onnx")
    with pytest.raises(edgert.ModelError, match=r"face_trunk\.onnx has no output 'features'"):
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
    assert not target.exists()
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


def test_a_monitor_pickles_by_its_configuration(face_models, driver, tmp_path):
    classifier = eye_classifier(tmp_path / "eye.onnx", [0.2])
    keywords = {"search_area": (20, 0, 176, 144), "full": True, "eye_model": classifier}
    original = Monitor(face_models, sleep_seconds=2, threads=2, **keywords)
    frame = Frame(driver, "rgb", timestamp=0)
    first = original(frame)
    pickled = pickle.dumps(original)
    copy = pickle.loads(pickled)
    assert len(pickled) < 5000 and pickle.dumps(copy) == pickled
    assert copy.thresholds["sleep_seconds"] == 2 and copy(frame).signals == first.signals


def test_monitors_share_sessions_and_nothing_else(face_models, demo_clip, tmp_path):
    folder = shutil.copytree(face_models, tmp_path / "models")
    first = Monitor(folder)
    shutil.rmtree(folder)  # So that nothing can be loaded again.
    monitors = [Monitor(first) for _ in range(3)]
    frames = list(edgert.open_source(demo_clip))
    cameras = [frames[start : start + 20] for start in (0, 35, 80)]
    alone = []
    for camera in cameras:
        first.reset()
        alone.append([first(frame).signals for frame in camera])
    with pytest.raises(edgert.InvalidInput, match="another monitor's models"):
        Monitor(first, threads=2)
    del first
    with ThreadPoolExecutor(3) as pool:
        together = pool.map(lambda m, camera: [m(f).signals for f in camera], monitors, cameras)
        assert list(together) == alone


def test_events_survive_dropped_results(face_models, driver):
    monitor = Monitor(face_models, degraded_seconds=0.5, no_driver_seconds=60)
    pictures = [driver * 0] * 10 + [driver, driver[:, ::-1]] * 10
    with edgert.Stream(monitor, policy="latest", max_waiting=30, max_results=1) as live:
        for index, picture in enumerate(pictures):
            live.submit(Frame(picture, "rgb", timestamp=index / 10))
        wait_until(lambda: live.stats.dropped == 29)
        last = live.poll(None)
    assert last.index == 29 and not last.outputs.active
    assert [(event.kind, event.raised) for event in last.outputs.events] == [("degraded", 0.5)]
    assert [(event.kind, event.end) for event in last.outputs.ended] == [("degraded", 1.0)]


def test_unread_events_do_not_pile_up(face_models):
    monitor = Monitor(face_models, degraded_seconds=0.5)
    dark = np.zeros((16, 16), np.uint8)
    with edgert.Stream(monitor, policy="latest", max_waiting=600, max_results=1) as live:
        for index in range(600):  # Each step back in time ends the event, and it begins again.
            live.submit(Frame(dark, "gray", timestamp=index % 2))
        wait_until(lambda: live.stats.dropped == 599)
        last = live.poll(None).outputs
    assert len(last.events) == len(last.ended) == 256


def test_one_nef_may_hold_all_three_models(plus, driver, tmp_path):
    """The stand-in computes nothing like a face, so this shows only which model goes where."""
    models = {
        7: (64, {"contour": 213, "iris": 15}),
        8: (128, {"boxes": 896 * 16, "scores": 896}),
        9: (192, {"landmarks": 468 * 3, "presence": 1}),
    }
    inside, beside = [], []
    for number, (side, outputs) in models.items():
        inside += [f"model id={number}", f"input name=input dims=1,3,{side},{side} radix=7"]
        beside += [
            f"model {number}",
            f'input "input" 1,3,{side},{side}',
            'preprocess "input" scale=1/255',
        ]
        for name, size in outputs.items():
            inside.append(f"output name={name} op=mean dims=1,{size},1,1")
            beside.append(f'output "{name}" 1,{size}')
    write_sidecar(write_nef(tmp_path / "face.nef", "KL720", "\n".join(inside)), "\n".join(beside))
    plus.reset("dongles=KL720:flash")
    with edgert.stream(Monitor(tmp_path), Frame(driver, "rgb")) as results:
        assert next(results).outputs.landmarks.shape == (468, 3)
        assert {"detector", "mesh", "eyes"} <= results.stats.stages.keys()
    assert Monitor(tmp_path / "face.nef")(Frame(driver, "rgb")).face


def test_session_keywords_reach_the_models(face_models):
    with pytest.raises(edgert.DeviceUnavailable, match=r"(?i)cuda"):
        Monitor(face_models, device="cuda")
    with pytest.raises(TypeError, match="no keyword 'thread'"):
        Monitor(face_models, thread=2)


@pytest.mark.parametrize("area", [(9, 9, 5, 20), (0.1, 0.1, 0.9, 0.9), (0, 0, np.nan, 9)])
def test_a_bad_search_area_is_refused(face_models, area):
    with pytest.raises(edgert.InvalidInput, match="in pixels"):
        Monitor(face_models, search_area=area)


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (900, 2), (37, 51)])
def test_the_frame_may_change_size_under_a_tracked_face(face_models, driver, size):
    monitor = Monitor(face_models)
    for index, picture in enumerate([driver, driver, np.full((*size, 3), 99, np.uint8), driver]):
        assert monitor(Frame(picture, "rgb", timestamp=index / 30)).face == (picture is driver)


def eye_classifier(path, scores, gain=0.0):
    """Returns `scores`, plus `gain` times the brightness of the crop's lower right quarter."""
    weights = np.zeros((24, 24, len(scores)), np.float32)
    weights[12:, 12:] = gain / 144
    graph = onnx.parser.parse_graph(
        f"""eye (float[1,1,24,24] crop) => (float[1,{len(scores)}] scores) {{
            flat = Flatten(crop)
            scores = Gemm(flat, weights, bias)
        }}"""
    )
    for name, values in {"weights": weights.reshape(576, -1), "bias": np.float32(scores)}.items():
        graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    opsets = [onnx.helper.make_opsetid("", 17)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    set_manifest(model, Manifest(recipes={"crop": "color=gray scale=1/255"}))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("scores", "openness"),
    [([0.1], 0.1), ([0.9], 0.9), ([0.8, 0.2], 0.2), ([-1, 1], 0.881), ([np.nan], None)],
)
def test_a_users_classifier_judges_the_eyes(face_models, driver, tmp_path, scores, openness):
    classifier = eye_classifier(tmp_path / "eye.onnx", scores)
    state = Monitor(face_models, eye_model=classifier)(Frame(driver, "rgb"))
    assert state.openness == pytest.approx(openness, abs=1e-3)
    assert state.eyes == ("unknown" if openness is None else "open" if openness > 0.5 else "closed")


def test_a_classifier_gets_the_documented_crops(face_models, driver, tmp_path):
    classifier = edgert.Model(eye_classifier(tmp_path / "eye.onnx", [0], gain=1))
    frame = Frame(driver.repeat(4, 0).repeat(4, 1), "rgb")
    state = Monitor(face_models, eye_model=classifier)(frame)
    for side, corners in (("left", [33, 133]), ("right", [362, 263])):
        start, end = state.landmarks[corners, :2].astype(float)
        (cx, cy), (dx, dy) = (start + end) / 2, end - start
        width, angle = 1.8 * max(abs(dx), abs(dy)), np.degrees(np.arctan2(dy, dx))
        region = edgert.Region(cx, cy, width, width, angle=angle, mirror=side == "right")
        expected = classifier(frame, region=region)["scores"].item()
        assert state.signals[f"{side}_eye_open"] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("scores", [[4.2], [0.1, 0.2, 0.7]])
def test_a_classifier_that_breaks_the_contract_is_refused(face_models, driver, tmp_path, scores):
    with pytest.raises(edgert.ModelError, match="probability that the eye is open"):
        Monitor(face_models, eye_model=eye_classifier(tmp_path / "e.onnx", scores))(
            Frame(driver, "rgb")
        )
