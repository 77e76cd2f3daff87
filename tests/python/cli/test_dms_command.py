"""`edgert dms`: its files, replay, the status line, and folders of recordings."""

import fcntl
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import termios
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import edgert
from edgert.cli import commands
from edgert.dms import EventDetector
from edgert.dms._report import Report
from failing_feeds import failing_at_the_third_frame
from processes import TIMEOUT, edgert_command, run_edgert
from waiting import wait_until

NAME = "<b>R&D's drive.mp4"


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def drive(face_models, footage, tmp_path_factory):
    """A folder with the outputs for the blink clip, and what was printed."""
    folder = tmp_path_factory.mktemp("drive")
    shutil.copy(footage / "video" / "blinks_then_sleep.mp4", folder / NAME)
    files = ("--jsonl", "frames.jsonl", "--events", "events.jsonl", "--report", "report.html")
    done = run_edgert("dms", NAME, "--models", face_models, *files, cwd=folder)
    (folder / "stdout").write_text(done.stdout)
    return folder


def test_frames_and_events_are_written_as_documented(drive):
    frames, events = lines_of(drive / "frames.jsonl"), lines_of(drive / "events.jsonl")
    assert [event["kind"] for event in events] == ["blink"] * 3 + ["microsleep", "sleep"]
    assert events[-1] == pytest.approx({"kind": "sleep", "start": 4.4, "raised": 7.4, "end": 8.9})
    named = "index timestamp face eyes openness yaw pitch roll perclos perclos_valid events"
    assert all(frame.keys() >= set(named.split()) for frame in frames)
    assert frames[148]["events"] == [{**events[-1], "end": None}]
    assert frames[149]["events"] == [] and frames[149]["active"] == ["microsleep", "sleep"]
    printed = (drive / "stdout").read_text()
    assert "7.40 s  sleep, since 4.40 s" in printed and "3 blink, 1 microsleep, 1 sleep" in printed


def test_the_report_is_self_contained_and_keeps_a_name_as_text(drive):
    page = Page((drive / "report.html").read_text())
    assert not page.tags & {"script", "link", "img", "b"} and not page.attributes & {"src", "href"}
    assert {NAME, "Eyes", "Head pose", "PERCLOS", "Latency", "Dropped"} <= set(page.texts)
    assert "sleep|0:04.40|0:07.40|0:08.90|4.50 s" in "|".join(page.texts)


def test_a_long_drive_whose_clock_jumps_gives_a_small_report():
    detector = EventDetector()
    report = Report("long", detector.thresholds)
    for timestamp in [*range(1000, 11000), *range(10000)]:
        ratio = 0.05 if timestamp % 10000 in (9996, 9997, 9998, 9999) else 0.3
        report.add(timestamp, detector.update(timestamp, left_eye_ratio=ratio), 0.01, 0)
    counts = {"faces": 1, "eyes": {"unknown": 0}, "events": {}, "processed": 1, "dropped": 0}
    html = report.html(counts)
    text = "|".join(Page(html).texts)
    assert len(html) < 300_000
    assert "sleep|2:29:56.00|2:29:59.00|2:30:00.00|4.00 s" in text
    assert "sleep|5:33:15.00|5:33:18.00|not ended" in text


def test_replay_gives_the_same_files_and_takes_new_thresholds(drive, tmp_path):
    log, again, events = drive / "frames.jsonl", tmp_path / "again.jsonl", tmp_path / "events.jsonl"
    run_edgert("dms", "--replay", log, "--jsonl", again, "--events", events)
    assert events.read_bytes() == (drive / "events.jsonl").read_bytes()
    assert lines_of(again) == [{k: v for k, v in f.items() if k != "box"} for f in lines_of(log)]

    limits = tmp_path / "limits.toml"
    limits.write_text(run_edgert("dms", "--show-thresholds", "--set", "sleep_seconds=2").stdout)
    flags = ("--thresholds", limits, "--set", "unresponsive_seconds=4", "--events", "-")
    printed = run_edgert("dms", "--replay", log, *flags).stdout
    raised = {e["kind"]: round(e["raised"], 2) for e in map(json.loads, printed.splitlines())}
    assert (raised["sleep"], raised["unresponsive"]) == (6.4, 8.4)


def test_a_log_that_is_cut_off_gives_what_it_holds(drive, tmp_path):
    log, events, page = tmp_path / "cut.jsonl", tmp_path / "events.jsonl", tmp_path / "r.html"
    log.write_text("\n".join((drive / "frames.jsonl").read_text().splitlines()[:160])[:-20])
    failed = run_edgert("dms", "--replay", log, "--events", events, "--report", page, status=1)
    assert "line 160" in failed.stderr and "Incomplete" in page.read_text()
    assert [(e["kind"], e["end"]) for e in lines_of(events)[3:]] == [
        ("microsleep", None),
        ("sleep", None),
    ]


def test_a_drive_without_events_empties_the_events_file(tmp_path):
    (log := tmp_path / "log.jsonl").write_text('{"timestamp": 0, "face": true}\n')
    (events := tmp_path / "events.jsonl").write_text(
        '{"kind": "blink", "start": 1, "raised": 2, "end": 2}\n'
    )
    run_edgert("dms", "--replay", log, "--events", events)
    assert events.read_text() == ""


def test_a_terminal_gets_a_status_line(drive):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 120, 0, 0))
    command = edgert_command("dms", "--replay", drive / "frames.jsonl")
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, timeout=TIMEOUT, check=True)
    shown = os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(terminal)
    assert re.search(r"eyes open \(openness \d+%\) \| yaw .* \| PERCLOS", shown)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "either a SOURCE or --replay"),
        ("--replay frames.jsonl --video out.mp4", 2, "drop --video"),
        ("--replay frames.jsonl --events frames.jsonl", 1, "already an input"),
        ("--replay events.jsonl --jsonl frames.jsonl", 1, "not from --events"),
        ("--replay frames.jsonl --set sleep=2", 1, "unknown threshold 'sleep'"),
        ("--replay frames.jsonl --set sleep_seconds", 2, "the form NAME=NUMBER"),
        ("--replay frames.jsonl --set sleep_seconds=2 --set sleep_seconds=3", 2, "given twice"),
        ("--replay frames.jsonl --events - --json", 2, "can have stdout"),
        ("drive.mp4 --search-area 1,2,3", 2, "X1,Y1,X2,Y2"),
        (". --out results --report r.html", 2, "--out names the files"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(drive, arguments, status, message):
    before = {path: path.stat().st_mtime_ns for path in drive.iterdir()}
    assert message in run_edgert("dms", *arguments.split(), status=status, cwd=drive).stderr
    assert {path: path.stat().st_mtime_ns for path in drive.iterdir()} == before


def test_images_are_timed_by_a_rate_and_not_by_the_processor(face_models, demo_clip, tmp_path):
    from PIL import Image

    for index, frame in zip(range(3), edgert.open_source(demo_clip), strict=False):
        Image.fromarray(frame.to_array()).save(tmp_path / f"{index}.png")
    command = ("dms", tmp_path, "--models", face_models, "--jsonl", "-")
    assert "give its frame rate (--fps" in run_edgert(*command, status=1).stderr
    lines = run_edgert(*command, "--fps", 30).stdout.splitlines()
    assert [json.loads(line)["timestamp"] for line in lines] == [0, 1 / 30, 2 / 30]


def test_a_live_source_that_is_stopped_still_gets_its_files(face_models, tmp_path):
    log, page, video = (tmp_path / name for name in ("f.jsonl", "r.html", "v.mp4"))
    files = ("--jsonl", log, "--report", page, "--video", video)
    raw = ("-", "--live", "--size", "64x48", "--pixel-format", "gray", "--models", face_models)
    with subprocess.Popen(edgert_command("dms", *raw, *files), stdin=subprocess.PIPE) as process:
        process.stdin.write(bytes(64 * 48))
        process.stdin.flush()
        wait_until(lambda: log.exists() and log.stat().st_size)
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == 0
    assert "Frames judged|1|" in "|".join(Page(page.read_text()).texts)
    assert len(list(edgert.open_source(video))) == 1


def test_a_folder_of_recordings_gives_what_each_does_alone(drive, face_models, demo_clip, tmp_path):
    folder, out = tmp_path / "recordings", tmp_path / "out"
    folder.mkdir()
    shutil.copy(demo_clip, folder / "a.mp4")
    shutil.copy(drive / NAME, folder / "b.mp4")
    (folder / "bad.mp4").write_text("no video")
    command = ("dms", folder, "--out", out, "--jobs", 1, "--models", face_models, "--json")
    report = json.loads(run_edgert(*command, status=1).stdout)
    assert (report["done"], list(report["errors"])) == (2, ["bad.mp4"])
    for name in ("frames.jsonl", "events.jsonl"):
        assert (out / "b.mp4" / name).read_bytes() == (drive / name).read_bytes()
    assert (out / "a.mp4" / "report.html").is_file()
    assert json.loads(run_edgert(*command, status=1).stdout)["skipped"] == 2
    changed = run_edgert(*command, "--set", "sleep_seconds=2", status=1)
    assert "thresholds.sleep_seconds was 3.0" in changed.stderr


def test_a_lost_device_leaves_the_drives_files(face_models, demo_clip, tmp_path, monkeypatch):
    failing_at_the_third_frame(monkeypatch, edgert.DeviceError("it was unplugged"))
    page, video = tmp_path / "r.html", tmp_path / "v.mp4"
    words = ("dms", demo_clip, "--models", face_models, "--report", page, "--video", video)
    done = CliRunner().invoke(commands, list(map(str, words)))
    assert done.exit_code == 1 and "Error: it was unplugged" in done.output
    assert "Incomplete: it was unplugged" in page.read_text()
    assert len(list(edgert.open_source(video))) == 2


def test_a_recording_without_times_is_refused_and_not_judged_by_the_clock(face_models, tmp_path):
    (tmp_path / "drive.yuv").write_bytes(bytes(16 * 16 * 3))
    raw = ("dms", tmp_path / "drive.yuv", "--size", "16x16", "--pixel-format", "gray")
    assert "--fps" in run_edgert(*raw, "--models", face_models, status=1).stderr
    run_edgert(*raw, "--models", face_models, "--fps", 20)
    (tmp_path / "drive.mp4").touch()
    assert "--out" in run_edgert("dms", tmp_path, "--models", face_models, status=2).stderr
    (tmp_path / "frame.png").touch()
    with pytest.raises(edgert.InvalidInput, match="no capture times"):
        edgert.stream(edgert.dms.Monitor(face_models), tmp_path)
    with pytest.raises(edgert.InvalidInput, match="is a file, but the folder"):
        edgert.dms.Monitor(tmp_path / "frame.png")
