"""Full disks, signals, closed streams and restarts. tests/sweeps tries every command."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from processes import TIMEOUT, edgert_command, run_edgert
from waiting import wait_until
from writing import LIVE, LIVE_FRAMES, WRITERS, Trial, invoke, sleeping_log, snapshot


def lines_of(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


@pytest.mark.parametrize("name", ["run raw", "infer", "replay"])
def test_a_full_disk_leaves_the_earlier_files(name):
    trial = Trial(WRITERS[name])
    trial.on_a_full_disk(150, must_fail=True)  # A .npy file's header fits, and its values do not.


def test_closed_streams_and_a_kill():
    trial = Trial(WRITERS["run"])
    trial.with_closed((0, 1, 2))
    trial.killed(signal.SIGKILL, 0)


def test_lines_for_stdout_are_added_to_the_file_behind_it():
    Path("log").write_text("earlier\n")
    Path("link").symlink_to("/dev/stdout")
    for flags, status in (("--jsonl /dev/stdout", 0), ("--jsonl link", 0), ("--trace link", 1)):
        with Path("log").open("a") as log:
            command = edgert_command("run", "m.onnx", "photos", *flags.split(), "--json")
            assert subprocess.run(command, stdout=log, timeout=TIMEOUT).returncode == status
    text = Path("log").read_text()
    assert text.startswith('earlier\n{"index": 0') and text.count('{"index": ') == 10


def test_a_full_stdout_is_a_failure():
    with Path("/dev/full").open("w") as full:
        command = edgert_command("run", "m.onnx", "photos", "--jsonl", "-")
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=TIMEOUT)
    assert (done.returncode, done.stderr) == (1, b"Error: [Errno 28] No space left on device\n")


def test_a_live_sources_logs_grow_even_after_a_power_cut(face_models):
    invoke("dms --replay log.jsonl --jsonl f.jsonl --events e.jsonl")
    frames, events = lines_of("f.jsonl"), lines_of("e.jsonl")
    with Path("f.jsonl").open("a") as log:
        log.write('{"index": 60, "time\0\0\0')
    words = f"dms {LIVE} --models {face_models} --jsonl f.jsonl --events e.jsonl".split()
    before = snapshot()
    run_edgert(*words, "--report", "r.html", input="", status=1)
    assert snapshot() == before
    run_edgert(*words, input="a" * 64 * 48)
    assert lines_of("e.jsonl") == events != []
    assert lines_of("f.jsonl")[:-1] == frames and lines_of("f.jsonl")[-1]["index"] == 0
    assert json.loads(invoke("dms --replay f.jsonl --json"))["processed"] == 61


def test_each_run_of_a_grown_log_is_judged_as_it_was_alone():
    runs = [sleeping_log(), sleeping_log().replace('ratio": 0.3}', 'ratio": 0.2}')]
    outputs = []
    for text in (*runs, "".join(runs)):
        Path("log.jsonl").write_text(text)
        invoke("dms --replay log.jsonl --jsonl f.jsonl --events e.jsonl --report r.html")
        outputs.append((lines_of("f.jsonl"), lines_of("e.jsonl")))
    for first, second, both in zip(*outputs, strict=True):
        assert both == first + second
    assert [(e["kind"], e["end"]) for e in both] == [("microsleep", None), ("sleep", None)] * 2
    assert Path("r.html").read_text().count("microsleep</td>") == 2


def start_live(face_models, **keywords):
    files = "--jsonl f.jsonl --report r.html --video v.mp4"
    command = edgert_command(*f"dms {LIVE} --models {face_models} {files}".split())
    process = subprocess.Popen(command, stdin=subprocess.PIPE, **keywords)
    process.stdin.write(LIVE_FRAMES[: 64 * 48])
    process.stdin.flush()
    wait_until(lambda: Path("f.jsonl").exists() and Path("f.jsonl").stat().st_size)
    return process


def test_a_terminal_that_hangs_up_ends_a_drive_with_its_files(face_models):
    ours, terminal = pty.openpty()
    with start_live(face_models, stdout=terminal, stderr=terminal) as process:
        os.close(ours)
        os.close(terminal)
        process.send_signal(signal.SIGHUP)
        assert process.wait(TIMEOUT) == 0
    assert Path("r.html").read_text().endswith("</html>\n") and Path("v.mp4").stat().st_size
    assert not list(Path().glob(".partial*"))


def test_under_nohup_a_drive_goes_on(face_models):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with start_live(face_models, preexec_fn=nohup) as process:
        status = Path(f"/proc/{process.pid}/status").read_text()
        assert int(status.partition("SigIgn:")[2].split()[0], 16) >> (signal.SIGHUP - 1) & 1
