"""A camera that sends nothing: the event, the open gap, and what the command makes of them."""

import io
import json
import signal
import subprocess
import threading

import pytest
from PIL import Image

import edgert
import tiny_models
from cameras.scripted import http_camera, part
from edgert.dms import EventDetector, Monitor
from edgert.dms._display import readings
from processes import TIMEOUT, edgert_command, run_edgert
from stream_tasks import counts, numbered
from waiting import wait_until

SHUT = {"left_eye_ratio": 0.07, "right_eye_ratio": 0.07}
QUICK = {"degraded_seconds": 0.2, "max_gap_seconds": 0.2}
PATIENT = {"open_timeout": TIMEOUT, "read_timeout": TIMEOUT}


@pytest.fixture(scope="module")
def picture():
    Image.linear_gradient("L").save(file := io.BytesIO(), "JPEG")
    return part(file.getvalue())


def as_tuples(events):
    return [tuple(event.to_dict().values()) for event in events]


def test_silence_is_degraded_after_the_usual_delay_and_ends_what_was_last_seen():
    detector = EventDetector()
    for index in range(16):
        detector.update(index / 10, **SHUT)
    early = detector.update_silence(3.4)
    assert as_tuples(early.ended) == [("microsleep", 0, 1, 1.5)] and not early.events + early.active
    raised, later = detector.update_silence(3.5), detector.update_silence(4.5)
    assert as_tuples(raised.events) == [("degraded", 1.5, 3.5, None, "silent")]
    assert later.silent and not later.events and as_tuples(later.active) == as_tuples(raised.events)
    assert later.eyes == "unknown" and readings(face=False, judged=later) == ["no frames"]
    back = detector.update(5, **SHUT)
    assert as_tuples(back.ended) == [("degraded", 1.5, 3.5, 5, "silent")]
    assert not back.silent and not back.active


def test_frames_that_were_only_held_up_do_not_turn_the_clock_back():
    detector = EventDetector()
    for index in range(11):
        detector.update(index / 10, left_eye_ratio=0.3)
    detector.update_silence(3)
    back = detector.update(1.1, left_eye_ratio=0.3)
    assert as_tuples(back.ended) == [("degraded", 1, 3, 3, "silent")]
    assert back.perclos == 0  # A new start would have no seen time yet.


def test_the_rhythm_of_a_slow_camera_is_no_silence():
    detector = EventDetector(max_gap_seconds=5)
    for timestamp in (0, 3, 6):
        detector.update(timestamp)
        assert not detector.update_silence(timestamp + 2.9).events
    assert detector.update_silence(11).events


def test_a_stream_tells_the_monitor_without_waiting_for_a_frame(face_models, picture):
    def pieces():
        yield picture
        resume.wait(TIMEOUT)
        yield picture

    resume = threading.Event()
    with http_camera(pieces(), stay=True) as url:
        source = edgert.open_source(url, **PATIENT)
        with edgert.stream(Monitor(face_models, **QUICK), source) as results:
            first = next(result for result in results if not result.silent)
            silent = next(results)
            assert counts(results) == (1, 1, 0, 0, 0)
            resume.set()
            back = next(result for result in results if not result.silent)
    assert (first.index, silent.index, back.index, back.dropped) == (0, 1, 1, 0)
    assert silent.silent and silent.outputs.silent and silent.timestamp >= 0.2
    assert as_tuples(silent.outputs.events) == [("degraded", 0, silent.timestamp, None, "silent")]
    assert as_tuples(back.outputs.ended) == [
        ("degraded", 0, silent.timestamp, pytest.approx(back.timestamp, abs=1), "silent")
    ]


def test_only_a_watching_stream_of_a_monitor_gives_silent_results(face_models, tmp_path):
    model = edgert.Model(tiny_models.classifier(tmp_path / "m.onnx"))
    first = Monitor(face_models, **QUICK)
    tasks = model, repr, first, Monitor(first, **QUICK), Monitor(first, **QUICK)
    workers = edgert.Workers(1)
    *others, ignoring, watching = streams = [edgert.Stream(t, workers=workers) for t in tasks]
    for live in (*others[:2], ignoring):
        live.watch_silence()
    ignoring.ignore_silence()
    for live in streams[:-1]:
        live.submit(numbered(0))
        next(live)
    watching.watch_silence()
    assert as_tuples(next(watching).outputs.events) == [("degraded", 0, 0, None, "silent")]
    assert [live.poll() for live in streams[:-1]] == [None] * 4
    watching.close()
    assert counts(watching) == (0, 0, 0, 0, 0)


def test_a_slow_reader_is_no_gap_and_a_source_that_is_given_up_ends_in_one(picture):
    with http_camera([picture] * 2) as url:
        source = edgert.open_source(url, **PATIENT, reconnect=0)
        with pytest.raises(edgert.SourceError):
            list(source)
    assert [gap.reason for gap in source.gaps] == [source.health.fault]
    with http_camera([picture] * 2, stay=True) as url, edgert.open_source(url, **PATIENT) as source:
        next(frames := iter(source))
        threading.Event().wait(1.1)
        next(frames)
    assert source.gaps == () and source.health.fault is None


def test_the_command_calls_such_a_drive_incomplete(face_models, picture, tmp_path):
    log, events, report = (tmp_path / name for name in ("log.jsonl", "events.jsonl", "r.html"))
    limits = [word for pair in QUICK.items() for word in ("--set", "{}={}".format(*pair))]
    flags = ["--jsonl", log, "--events", events, "--report", report, "--json", *limits]
    flags += ["--models", face_models, "--open-timeout", TIMEOUT, "--read-timeout", TIMEOUT]
    with http_camera([picture], stay=True) as url:
        command = edgert_command("dms", url, *flags)
        with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
            try:
                wait_until(lambda: log.exists() and log.read_text().count('"silent": true') >= 2)
                process.send_signal(signal.SIGTERM)
                out, notes = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
    summary = json.loads(out)
    assert process.returncode == 1 and "gave no frame in the last" in summary["error"]
    assert summary["error"] in notes and sum(summary["eyes"].values()) == summary["processed"] == 1
    assert summary["source"]["gaps"] == 1 and summary["source"]["gap_seconds"] > 1
    assert "Incomplete" in report.read_text() and "Without frames" in report.read_text()
    (event,) = map(json.loads, events.read_text().splitlines())
    assert (event["kind"], event["cause"], event["end"]) == ("degraded", "silent", None)
    assert run_edgert("dms", "--replay", log, *limits, "--events", "-").stdout == events.read_text()
