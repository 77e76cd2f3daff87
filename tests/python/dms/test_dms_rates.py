"""Frames too far apart for any timer are refused, and a camera's occasional gap is not."""

import json

import numpy as np
import pytest
from PIL import Image

import edgert
from edgert.dms import EventDetector, Monitor
from processes import run_edgert

SHUT = {"left_eye_ratio": 0.05, "right_eye_ratio": 0.05}


def kinds_at(times, detector):
    return [event.kind for time in times for event in detector.update(time, **SHUT).events]


@pytest.mark.parametrize("lead", [[], np.arange(-60, 0) / 30], ids=["from the start", "later"])
@pytest.mark.parametrize(
    "times",
    [np.arange(0, 20, 2), np.cumsum([0.1, 2] * 10), np.cumsum([1, 2] * 7)],
    ids=["steady", "in pairs", "uneven"],
)
def test_a_slow_rate_is_named(lead, times):
    with pytest.raises(edgert.InvalidInput, match=r"rate is 0\.5 fps.*max_gap_seconds"):
        kinds_at([*lead, *times], EventDetector())


def test_a_longer_gap_lets_a_slow_rate_be_judged():
    assert "sleep" in kinds_at(np.arange(0, 20, 2), EventDetector(max_gap_seconds=2.5))


def test_occasional_gaps_are_not_refused():
    steps = [5, 5, *[0.1] * 10] * 6 + [0.1] * 25
    assert kinds_at(np.cumsum(steps), EventDetector()).count("sleep") == 1


def test_a_source_is_judged_again_once_it_recovers(face_models):
    dark = edgert.Frame(np.zeros((48, 64), np.uint8), "gray")
    frames = [dark.with_tags(timestamp=time) for time in (0, 2, 4, 6, 8, 8.1, 8.2)]
    failed = [bool(result.error) for result in edgert.stream(Monitor(face_models), frames)]
    assert failed == [False, False, False, True, True, False, False]


def test_a_list_of_images_needs_a_rate(face_models):
    images = [Image.new("L", (64, 48))] * 2
    with pytest.raises(edgert.InvalidInput, match="give its frame rate"):
        edgert.stream(Monitor(face_models), images)
    assert [r.timestamp for r in edgert.stream(Monitor(face_models), images, fps=4)] == [0, 0.25]


def test_a_replay_in_milliseconds_is_refused(tmp_path):
    lines = (json.dumps({"timestamp": 40 * index, **SHUT}) for index in range(500))
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    done = run_edgert("dms", "--replay", tmp_path / "log.jsonl", status=1)
    assert "0.025 fps" in done.stderr and "milliseconds" in done.stderr
