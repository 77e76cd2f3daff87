"""Results, events and the other values pickle whole, as named fields."""

import copy
import pickle
import pickletools
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import edgert
import tiny_models
from edgert import _core
from edgert.dms import EventDetector, Monitor
from stream_tasks import number_of, numbered

NOT_VALUES = {
    *("Frame", "Preprocess", "Session", "Request", "Model", "Stream", "Task", "Trace", "Workers"),
    *("Monitor", "EventDetector", "Pipeline", "Tracker"),
}
ANSWERS = {"Classes", "Detections", "Mask"}  # Pickled in test_answers.py.


def contents(value):
    """All that can be read from it, as plain values."""
    if isinstance(value, (list, tuple)):
        return [contents(each) for each in value]
    if isinstance(value, dict):
        return [(key, contents(each)) for key, each in value.items()]
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    if isinstance(value, Exception):
        return type(value), value.args
    if type(value).__module__ != "edgert._core":
        return value
    names = [name for name in dir(value) if isinstance(getattr(type(value), name), property)]
    if getattr(value, "error", None):
        names.remove("outputs")
    return type(value), {name: contents(getattr(value, name)) for name in names}


def third_fails(frame):
    return 1 / (number_of(frame) - 2)


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    model = edgert.Model(tiny_models.classifier(tmp_path_factory.mktemp("m") / "m.onnx", "n"))
    frames = [numbered(number, timestamp=number / 7) for number in range(3)]
    results = [*(stream := edgert.stream(model, frames)), *edgert.stream(third_fails, frames)]
    output = np.array([[[9.5, 20], [8.25, 20], [6, 5], [4, 3], [0, 0.7], [0.9, 0]]], np.float32)
    found = edgert.boxes(output, results[0].transform, format="yolov8")
    detector = EventDetector()
    dark = [detector.update(tick / 3, face=False, brightness=0, contrast=0) for tick in range(30)]
    lit = [
        detector.update(tick / 3, brightness=99, contrast=40, speed_kmh=80)
        for tick in range(30, 45)
    ]
    lit.append(detector.update_silence(99))
    assert len(found) == 2 and dark[-1].active[0].cause == "dark" and any(a.ended for a in lit)
    return [
        *(*results, results[0].transform, stream.stats, stream.stats.stages["latency"], *found),
        *(*dark, *lit, *dark[-1].active, model.input, edgert.Region(1, 2, 3, 4, 5, mirror=True)),
        edgert.devices()[0],
    ]


@pytest.fixture(scope="module")
def states(face_models, footage):
    clip = footage / "video/blinks_then_sleep.mp4"
    every = [result.outputs for result in edgert.stream(Monitor(face_models), clip)]
    chosen = [state for state in every if state.events or state.ended]
    assert any(state.active for state in chosen) and chosen[0].left_eye
    return [*chosen, every[-1], chosen[0].left_eye, Monitor(face_models)(numbered(0))]


def test_they_come_back_whole_from_a_process_pool(values, states):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        again = pool.submit(copy.deepcopy, values + states).result()
    assert contents(again) == contents(values + states)


def test_no_public_value_is_left_out(values, states):
    public = {name for module in (edgert, edgert.dms) for name in module.__all__}
    classes = {name for name in public if isinstance(getattr(_core, name, None), type)}
    assert classes - NOT_VALUES - ANSWERS == {type(value).__name__ for value in values + states}


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_in_every_protocol(values, protocol):
    assert contents(pickle.loads(pickle.dumps(values, protocol))) == contents(values)


def test_a_state_names_nothing_but_its_class(states):
    opcodes = pickletools.genops(pickle.dumps(states[0], 2))
    assert [text for code, text, _ in opcodes if code.name == "GLOBAL"] == ["edgert._core State"]


def test_a_stored_pickle_opens_with_fields_missing_and_unknown():
    stored = (
        b"ccopy_reg\n__newobj__\n(cedgert._core\nState\ntR"
        b"(Vface\nI01\nVeyes\nVclosed\nVhead_yaw\nF1.5\nVof_a_later_release\nI1\n"
        b"Vactive_events\n((Vkind\nVsleep\nVstart\nF2.0\nVraised\nF5.0\ndldb."
    )
    state = pickle.loads(stored)
    assert (state.face, state.eyes, state.openness, state.events) == (True, "closed", None, [])
    assert (state.signals["head_yaw"], state.landmarks.shape) == (1.5, (0, 3))
    assert [event.to_dict() for event in state.active] == [
        {"kind": "sleep", "start": 2.0, "raised": 5.0, "end": None}
    ]


def test_a_result_does_not_lose_its_frame_silently():
    [result] = edgert.stream(number_of, numbered(0), keep_frames=True)
    with pytest.raises(TypeError, match=r"cannot pickle .*Frame"):
        pickle.dumps(result)
