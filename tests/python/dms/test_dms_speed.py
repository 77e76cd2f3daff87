"""The speed as a monitor's property and as a file, and what the command makes of it."""

import json
import logging
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import edgert
from edgert.dms import Monitor, replay
from made_up_drives import OPEN, SHUT, frames
from processes import run_edgert

DARK = edgert.Frame(np.zeros((48, 64), np.uint8), "gray")


@pytest.fixture
def speeds_from(tmp_path):
    """The speeds that a file gives at 0, 1, 2 and 9 s."""
    log, file = tmp_path / "log.jsonl", tmp_path / "speed.csv"
    log.write_text("\n".join(json.dumps({"timestamp": t, "face": True}) for t in (0, 1, 2, 9)))

    def read(text):
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return [each.assessment.speed_kmh for each in replay(log, speed=file)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0.5,10\n2,80.5",
        "\ufefftime,speed_kmh\r\n0.5,10\r\n\r\n1,\r\n2,80.5\r\n,\r\n",
        "Trip 7\rZeit;Tempo\r0,5;10\r2;80,5\r",
        'Speed (km/h)\tTime [s]\n"10"\t"0.5"\n 80.5 \t 2e0\n',
        'lat,timestamp,note,vehicleSpeed\n1,0.5,"a, b",10\n# stop\n1,2,,80.5\n',
    ],
)
def test_a_speed_file_is_read_as_people_save_it(speeds_from, text):
    assert speeds_from(text) == [None, 10, 80.5, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of seconds and km/h"),
        ("time,speed_mph\n0,10", "line 1: the column 'speed_mph' must be in seconds or km/h"),
        ("time,speed (m/s)\n0,10", "must be in seconds or km/h"),
        ("time_ms,speed\n0,10", "'time_ms' must be in seconds"),
        ("time,gps_speed,wheel_speed\n0,1,2", "several columns"),
        ("0,5,10,2", "line 1: it has 4 columns"),
        ("0,10\n00:01,10", "line 2: '00:01' is not a plain number of seconds"),
        ("0,10\n1,fast", "'fast' is not a plain number of km/h"),
        ("0,10\n#N/A,10", "line 2: '#N/A' is not"),
        ("0,nan", "not a plain number"),
        ("0,6553", "over 500"),
        ("2,10\n1,10", "line 2: its time is earlier"),
        ('0.5,10\n"1,000",10', "another decimal mark"),
        ("1767139200,10", "count them from the start of the recording"),
        (b"PK\3\4\0\0", "not plain text"),
    ],
)
def test_a_bad_speed_file_is_refused_by_its_line(speeds_from, text, message):
    with pytest.raises(edgert.InvalidInput, match=rf"speed\.csv.*{message}"):
        speeds_from(text)


def test_a_monitors_speed_is_set_from_any_thread_and_grows_old(face_models):
    monitor = Monitor(face_models)
    assert monitor.speed_kmh is None
    with ThreadPoolExecutor(1) as other:
        other.submit(setattr, monitor, "speed_kmh", 5).result()
    states = [monitor(DARK.with_tags(timestamp=100 + second)) for second in range(5)]
    assert [(s.speed_kmh, s.alert) for s in states] == [(5, 0)] * 4 + [(None, 1)]
    assert (states[-1].signals["speed_age"], monitor.speed_kmh) == (4, 5)
    with pytest.raises(edgert.InvalidInput, match="not a finite number"):
        monitor.speed_kmh = float("nan")


def test_a_monitor_keeps_its_speed_file_in_a_pickle(face_models, tmp_path):
    (tmp_path / "speed.csv").write_text("0,42")
    monitor = pickle.loads(pickle.dumps(Monitor(face_models, speed=tmp_path / "speed.csv")))
    assert monitor(DARK.with_tags(timestamp=1)).speed_kmh == 42
    with pytest.raises(edgert.InvalidInput, match="has a speed file"):
        monitor.speed_kmh = 5
    with pytest.raises(FileNotFoundError):
        Monitor(face_models, speed=tmp_path / "other.csv")


def test_frames_without_timestamps_are_not_timed_silently(face_models, caplog):
    monitor = Monitor(face_models)
    with caplog.at_level(logging.WARNING):
        for _ in range(300):
            monitor(DARK)  # One picture, repeated.
        assert "live camera" not in caplog.text
        for level in (5, 10, 15):
            monitor(edgert.Frame(np.full((48, 64), level, np.uint8), "gray"))
    assert caplog.text.count("right only for a live camera") == 1


def test_the_command_logs_speed_and_alert_and_a_replay_gives_the_same(face_models, tmp_path):
    (tmp_path / "dark.raw").write_bytes(bytes(64 * 48 * 30))
    (tmp_path / "speed.csv").write_text("time,kmh\n0,0\n2,10\n4,60\n")
    log, again, page = (tmp_path / name for name in ("a.jsonl", "b.jsonl", "a.html"))
    raw = "--size", "64x48", "--pixel-format", "gray", "--fps", "5", "--rotate", "90"
    flags = "--speed", tmp_path / "speed.csv", "--jsonl", log, "--report", page, "--json"
    done = run_edgert("dms", tmp_path / "dark.raw", *raw, "--models", face_models, *flags)
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [line["alert"] for line in lines] == [0] * 20 + [1] * 10
    assert (lines[-1]["speed_kmh"], lines[-1]["speed_age"]) == (60, 1.8)
    assert json.loads(done.stdout)["highest_alert"] == 1
    assert "<h2>Speed" in page.read_text() and "<dd>advisory</dd>" in page.read_text()
    run_edgert("dms", "--replay", log, "--jsonl", again)
    for first, line in zip(lines, again.read_text().splitlines(), strict=True):
        assert json.loads(line).items() <= first.items()


def test_a_replay_takes_speeds_that_were_not_logged(tmp_path):
    (log := tmp_path / "log.jsonl").write_text(
        "\n".join(map(json.dumps, frames((1, OPEN), (4, SHUT))))
    )
    (tmp_path / "parked.csv").write_text("0,0\n2,0\n4,0")
    assert max(each.assessment.alert for each in replay(log)) == 3
    done = run_edgert("dms", "--replay", log, "--speed", tmp_path / "parked.csv")
    assert "1 sleep" in done.stdout and "Highest alert: none" in done.stdout


def test_rotate_adds_to_a_frames_own_rotation():
    [frame] = edgert.open_source([DARK.with_tags(rotation=180)], rotate=270)
    assert (frame.rotation, frame.width, frame.height) == (90, 48, 64)
    with pytest.raises(edgert.InvalidInput, match="must be 0, 90, 180 or 270"):
        edgert.open_source([DARK], rotate=45)
