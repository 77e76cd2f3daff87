"""edgert-run keeps the rules of docs/files.md."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from printed import lines_of
from waiting import wait_until
from writing import invoke, snapshot

pytestmark = pytest.mark.usefixtures("inputs")
FRAME = bytes(64)
PIPE = "run m.onnx - --size 8x8 --pixel-format gray"
RECORDED, LIVE = f"{PIPE} --fps 10", f"{PIPE} --live --policy all"


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--jsonl clip.mp4", 1, "give --overwrite"),
        ("--jsonl log.jsonl", 1, "is not known as a log of answers"),
        ("--jsonl link.onnx --overwrite", 1, "already an input"),
        ("--labels labels.txt --trace ./labels.txt --overwrite", 1, "already an input"),
        ("--jsonl new --trace photos/../new", 1, "already an input or output"),
        ("--jsonl photos", 1, "not a regular file"),
        ("--jsonl clip.mp4/a/b", 1, "is not a folder"),
        ("--trace /dev/stdout", 1, "not a regular file"),
        ("--trace -", 2, "name of a file"),
        ("--jsonl= --json", 2, "empty path"),
        ("--jsonl - --json", 2, "both need stdout"),
        ("--jsonl new --duration 1", 2, "for a live source"),
        ("--jsonl new --size 99x99", 1, "it ends 64 bytes into a frame of 9801"),
        ("--jsonl new --size 0x8", 1, "16384"),
        ("--jsonl new --size 8", 2, "form 1280x720"),
        ("--jsonl new --fps nan", 2, "not a number"),
        ("--jsonl new --threads many", 2, "--threads"),
        ("--jsonl new --policy", 2, "needs a value"),
        ("--jsonl new more", 2, "extra argument"),
        ("--jsonl new --video-track 1", 1, "only in a video file"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(runner, flags, status, message):
    os.link("m.onnx", "link.onnx")
    before = snapshot()
    assert message in runner(f"{RECORDED} {flags}", status, FRAME).stderr
    assert snapshot() == before


def test_either_program_replaces_the_others_output_and_the_mode_stays(runner):
    flags = "--jsonl a/b/f --trace t"
    runner(f"{RECORDED} {flags}", frames=FRAME)
    Path("a/b/f").chmod(0o600)
    invoke(f"run m.onnx clip.mp4 {flags}")
    runner(f"{RECORDED} {flags}", frames=2 * FRAME)
    assert [line["timestamp"] for line in lines_of("a/b/f")] == [0, 0.1]
    assert Path("a/b/f").stat().st_mode & 0o777 == 0o600 and not list(Path().rglob(".partial*"))
    assert json.loads(Path("t").read_text())["traceEvents"]
    Path("to").symlink_to("clip.mp4")
    runner(f"{LIVE} --jsonl to --overwrite", frames=FRAME)
    assert Path("to").is_symlink() and len(lines_of("clip.mp4")) == 1


@pytest.mark.parametrize(
    ("rest", "kept"),
    [(b'{"index": 9, "a": [{"b": "}"}', []), (bytes(99), []), (b'{"index": 9}', [9])],
)
def test_a_live_log_grows_past_what_a_power_cut_left(runner, rest, kept):
    runner(f"{LIVE} --jsonl f", frames=2 * FRAME)
    with Path("f").open("ab") as log:
        log.write(rest)
    runner(f"{LIVE} --jsonl f --overwrite", frames=FRAME)
    assert [line["index"] for line in lines_of("f")] == [0, 1, *kept, 0]


def test_stdout_by_its_name_is_added_to(runner):
    Path("f").write_text("earlier\n")
    with Path("f").open("a") as log:
        runner(f"{RECORDED} --jsonl /dev/stdout", frames=FRAME, stdout=log)
    assert Path("f").read_text().startswith('earlier\n{"index": 0')


def test_a_full_disk_leaves_the_old_file_or_whole_lines(runner):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    runner(f"{RECORDED} --jsonl old", frames=FRAME)
    before = snapshot()
    done = runner(f"{RECORDED} --jsonl old", 1, 20 * FRAME, preexec_fn=limit)
    assert "cannot write old: File too large" in done.stderr and snapshot() == before
    runner(f"{RECORDED} --jsonl new", 1, 20 * FRAME, preexec_fn=limit)
    assert Path("new").read_text().endswith("}\n") and lines_of("new")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_a_recording_and_leaves_the_old_file(runner, number):
    runner(f"{RECORDED} --jsonl f", frames=2 * FRAME)
    before = snapshot()
    with runner.start(f"{RECORDED} --jsonl f") as process:
        os.write(process.stdin.fileno(), FRAME)
        wait_until(lambda: list(Path().glob(".partial*")))
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert snapshot() == before and not list(Path().glob(".partial*"))


def test_closed_streams_cost_no_file_and_a_lost_reader_ends_it(runner):
    Path("frames").write_bytes(3 * FRAME)
    words = runner.words(RECORDED.replace(" - ", " frames "))
    closed = ["sh", "-c", '"$@" --jsonl f <&- >&- 2>&-', "sh", *words]
    subprocess.run(closed, env=runner.environment, check=True)
    assert len(lines_of("f")) == 3
    with runner.start(LIVE) as process:
        process.stdout.close()
        os.write(process.stdin.fileno(), FRAME)
        assert (process.wait(), process.stderr.read()) == (128 + signal.SIGPIPE, b"")
