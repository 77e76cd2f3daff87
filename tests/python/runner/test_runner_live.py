"""edgert-run on pipes and RTSP: time, silence, loss and secrets."""

import json
import os
import signal
from contextlib import closing
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import pytest

import edgert
from cameras import Port, Server
from cameras.scripted import rtp_packets, rtsp_camera
from printed import lines_of
from processes import TIMEOUT
from recorded_packets import COUNT, LAST, recording
from system import RTSP_SERVER, RUNNER_FILES
from waiting import wait_until

pytestmark = pytest.mark.usefixtures("inputs")
needs_rtsp = pytest.mark.needs(*RUNNER_FILES, "rtspsrc", "rtph264depay")
FRAME, GRAY = bytes(64 * 64), "- --size 64x64 --pixel-format gray"
PATIENT = f"--open-timeout {TIMEOUT} --read-timeout {TIMEOUT} --policy all"
PASSWORD = "hunter2 @/:%?#+"


def lines_from(process):
    return map(json.loads, process.stdout)


def test_raw_frames_get_no_guessed_time(runner, face_models):
    assert "have no times" in runner(f"run m.onnx {GRAY}", 1, FRAME).stderr
    Path("frames").write_bytes(FRAME)
    command = f"dms --models {face_models} frames{GRAY[1:]}"
    assert "has no capture times" in runner(command, 1).stderr
    assert "cannot be live" in runner(f"{command} --live", 1).stderr


def test_left_over_bytes_are_an_error_after_the_last_frame(runner):
    done = runner(f"run m.onnx {GRAY} --fps 5 --json --jsonl f", 1, 2 * FRAME + b"x")
    assert "it ends 1 bytes into a frame" in json.loads(done.stdout)["error"]
    assert [line["timestamp"] for line in lines_of("f")] == [0, 0.2]


def test_a_silent_camera_is_degraded_and_its_gap_counts(runner, face_models):
    flags = "--live --set degraded_seconds=0.1 --jsonl f --events e --json"
    with runner.start(f"dms {GRAY} --models {face_models} {flags}") as process:
        os.write(process.stdin.fileno(), FRAME)

        def is_long_silent():
            lines = Path("f").read_text() if Path("f").exists() else ""
            return lines.count('{"index": 1, ') > 1

        wait_until(is_long_silent)
        process.send_signal(signal.SIGHUP)
        summary = json.load(process.stdout)
        assert process.wait() == 1
    assert "gave no frame in the last" in summary["error"] and summary["source"]["gaps"] == 1
    assert list(summary["source"]) == ["name", *edgert.Health._fields]
    assert {"kind": "degraded", "cause": "silent", "end": None}.items() <= lines_of("e")[-1].items()


def test_a_source_that_never_sends_is_an_error(runner):
    os.mkfifo("fifo")
    done = runner(f"run m.onnx fifo{GRAY[1:]} --live --duration 0.05 --jsonl f", 1)
    assert "no frame came from fifo" in done.stderr and not Path("f").exists()


@needs_rtsp
@pytest.mark.needs(*RTSP_SERVER)
def test_a_lost_camera_is_taken_up_again_and_its_password_is_kept(runner):
    with Server("rtsp", "digest", PASSWORD) as server:
        wrong = runner(["-vv", "run", "m.onnx", server.url(login="admin:hunter2@"), "--wait"], 1)
        assert "user name or the password" in wrong.stderr and "hunter2" not in wrong.stderr
        Path("camera").write_text(server.url(login=f"admin:{quote(PASSWORD, safe='')}@") + "\n")
        with runner.start(f"-vv run m.onnx @camera {PATIENT} --jsonl - --trace t") as process:
            lines = list(islice(lines_from(process), 3))
            server.kill()
            server.start()
            back = next(line for line in lines_from(process) if "gaps" in line)
            process.send_signal(signal.SIGTERM)
            _, notes = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0 and lines[0]["timestamp"] == 0 < lines[1]["timestamp"]
    assert back["gaps"][0]["end"] == back["timestamp"] > back["gaps"][0]["start"]
    written = notes.decode() + Path("t").read_text()
    assert f"{server.url('')}: gaps " in written
    assert "hunter2" not in written and "/live" not in written


@needs_rtsp
@pytest.mark.parametrize(
    ("transport", "frame", "packets", "missing"),
    [
        ("tcp", 13, slice(0), []),
        ("udp", 10, slice(6, 9), range(10, 20)),
        ("tcp", 10, slice(-1, None), range(10, 20)),
        ("tcp", 14, slice(None), range(14, 20)),
    ],
)
def test_a_picture_that_rests_on_a_lost_packet_is_counted_and_not_judged(
    runner, transport, frame, packets, missing
):
    data, frames, _ = recording("h264", "", "mpegts")
    Path("sent.ts").write_bytes(data)
    pipeline = edgert.Pipeline("m.onnx")
    scores = [round(float(pipeline(each).scores[0]), 6) for each in edgert.open_source("sent.ts")]
    assert len(set(scores)) == COUNT
    sent = rtp_packets("h264", frames)
    del sent[frame][packets]
    flags = f"{PATIENT} --transport {transport} --jsonl -"
    with rtsp_camera("h264", sent) as url, runner.start(f"run m.onnx {url} {flags}") as process:
        seen = []
        while not seen or seen[-1] < LAST:
            seen.append(scores.index(next(lines_from(process))["topk"][0]["score"]))
        process.send_signal(signal.SIGTERM)
        _, notes = process.communicate(timeout=TIMEOUT)
    # The frame before a loss may have lost its own end.
    absent = sorted(set(range(seen[-1])) - set(seen))
    assert absent in (list(missing), [frame - 1, *missing])
    assert f"lost frames {len(absent)}\n" in notes.decode()


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("run m.onnx rtsp://admin:hunter2@HOST/hunter2", marks=needs_rtsp),
        pytest.param("run m.onnx env:CAMERA", marks=needs_rtsp),
        "run m.onnx rtsp://admin:hunter2/x@HOST/",
        "run m.onnx rtsp:/admin:hunter2@HOST/",
        "run m.onnx HOST/hunter2",
        "run m.onnx http://HOST/?token=hunter2",
        "run m.onnx @rtsp://HOST/hunter2",
        "run rtsp://admin:hunter2@HOST/ m.onnx",
        "run m.onnx a --fps=rtsp://HOST/hunter2",
        "run m.onnx a rtsp://HOST/hunter2",
        "rtsp://HOST/hunter2",
    ],
)
def test_no_error_repeats_a_secret(runner, command):
    with closing(Port()) as port:
        host = f"127.0.0.1:{port.number}"
        variables = {"CAMERA": f"rtsp://a:hunter2@{host}/hunter2", "GST_DEBUG": "rtspsrc:7"}
        done = runner(command.replace("HOST", host), None, env=runner.environment | variables)
    assert "Error: " in done.stderr and "hunter2" not in done.stdout + done.stderr
