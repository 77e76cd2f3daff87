"""The folder runner, in processes of its own and on Ray."""

import glob
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from cameras import Port
from processes import (
    TIMEOUT,
    children_of,
    descendants,
    edgert_command,
    only_on_loopback,
    python_command,
    run_edgert,
)
from waiting import is_running, wait_until

SUPPORT = Path(__file__).parents[1] / "support"
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(SUPPORT)}


class Fleet:
    def __init__(self, root):
        self.folder, self.out = root / "in", root / "out"

    def add(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def command(self, *flags):
        script = SUPPORT / "fleet_command.py"
        return [sys.executable, script, "copy", self.folder, "--out", self.out, *flags]

    def run(self, *flags, status=0, under=()):
        done = subprocess.run(
            [*under, *self.command(*flags)],
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            env=ENVIRONMENT,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr

    @contextmanager
    def held_at_the_gate(self, *flags):
        with subprocess.Popen(self.command(*flags), env=ENVIRONMENT) as process:
            try:
                wait_until((self.folder / ".entered").exists)
                yield process, int((self.folder / ".entered").read_text())
            finally:
                process.kill()

    def copies(self):
        found = (path for path in self.out.rglob("copy.txt") if ".edgert" not in path.parts)
        return {str(path.parent.relative_to(self.out)): path.read_text() for path in found}

    def summary(self, name):
        return json.loads((self.out / name / "summary.json").read_text())


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def counts(report):
    return report["done"], report["skipped"], report["failed"]


def test_nested_folders_and_clashing_stems_stay_apart(fleet):
    names = ["a.mp4", "a.MKV", "x/a.mp4", "x_a.mp4", "x/y/é $(id) %d.ts", "caf\udce9.avi"]
    files = {name: str(number) for number, name in enumerate(names)}
    fleet.add({**files, "notes.txt": "", ".hidden.mp4": "", ".git/a.mp4": ""})
    fleet.out = fleet.folder / "results"
    report = fleet.run("--jobs", "2")
    assert (counts(report), report["ignored"], fleet.copies()) == ((6, 0, 0), 1, files)
    assert len({fleet.summary(name)["results"]["pid"] for name in names}) == 2
    report = fleet.run()
    assert (counts(report), report["ignored"]) == ((0, 6, 0), 1)


def test_it_carries_on_past_bad_files_and_dead_workers(fleet):
    fleet.add({"a.mp4": "bad", "b.mp4": "crash", "c.mp4": "cut", "d.mp4": "fine"})
    (fleet.folder / "e.mp4").symlink_to("nowhere")
    errors = fleet.run("--jobs", "1", status=1)["errors"]
    assert "No such file" in errors.pop("e.mp4")
    assert errors == {
        "a.mp4": "it is no video",
        "b.mp4": "its worker died (Killed)",
        "c.mp4": "it is cut off",
    }
    assert fleet.copies() == {"c.mp4": "cut", "d.mp4": "fine"}
    fleet.add({"a.mp4": "mended", "b.mp4": "mended"})
    assert counts(fleet.run("--jobs", "1", status=1)) == (2, 1, 2)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_it_resumes_after_a_kill(fleet, ending):
    fleet.add(files := {"a.mp4": "first", "b.mp4": "gated", "c.mp4": "last"})
    with fleet.held_at_the_gate("--jobs", "1") as (process, worker):
        assert "another run is writing" in fleet.run(status=1)
        process.send_signal(ending)
        process.wait(TIMEOUT)
        wait_until(lambda: not is_running(worker))
    assert fleet.copies() == {"a.mp4": "first"}
    before = fleet.summary("a.mp4")
    fleet.add({".opened": ""})
    assert counts(fleet.run("--jobs", "1")) == (2, 1, 0)
    assert fleet.copies() == files and fleet.summary("a.mp4") == before
    assert [path.name for path in (fleet.out / ".edgert").iterdir()] == ["lock"]


def test_changed_recordings_and_damaged_results_are_done_again(fleet):
    fleet.add({f"{name}.mp4": "old" for name in "abcde"})
    fleet.run("--jobs", "1")
    fleet.add({"a.mp4": "new", "b.mp4": "bad"})
    for path in (notes := [fleet.out / f"{name}.mp4/notes.txt" for name in "abcd"]):
        path.write_text("mine")
    (fleet.out / "c.mp4/copy.txt").unlink()
    (fleet.out / "d.mp4/summary.json").write_text('{"format": 1, "rec')
    assert counts(fleet.run("--jobs", "1", status=1)) == (3, 1, 1)
    assert fleet.copies() == {"a.mp4": "new", **{f"{name}.mp4": "old" for name in "bcde"}}
    assert [path.read_text() for path in notes] == ["mine"] * 4
    assert counts(fleet.run("--jobs", "1", status=1)) == (0, 4, 1)


def test_a_passing_failure_is_tried_again(fleet):
    fleet.add({"a.mp4": "unplugged"})
    assert fleet.run(status=1)["errors"] == {"a.mp4": "the device is lost"}
    assert (fleet.out / "a.mp4/so_far.txt").exists()
    fleet.add({".plugged": ""})
    assert counts(fleet.run()) == (1, 0, 0)
    assert {path.name for path in (fleet.out / "a.mp4").iterdir()} == {"copy.txt", "summary.json"}


def test_runs_are_never_mixed(fleet):
    fleet.add({"a.mp4": "one"})
    fleet.run()
    assert "limits.level was 1 and is now 2" in fleet.run("--level", "2", status=1)
    fleet.folder = fleet.folder.rename(fleet.folder.with_name("moved"))
    assert counts(fleet.run()) == (0, 1, 0)
    fleet.add({"a.mp4": "another vehicle's"})
    assert "holds the results of" in fleet.run(status=1)
    assert fleet.copies() == {"a.mp4": "one"}


def test_the_stored_format(fleet):
    fleet.add({"a.mp4": "one"})
    os.utime(fleet.folder / "a.mp4", ns=(0, 1_700_000_000_000_000_000))
    stored = """{"format": 1, "edgert": "0.1.0", "settings": {"limits": {"level": 1}, "fps": null},
        "recording": {"path": "/in/a.mp4", "size": 3, "modified_ns": 1700000000000000000},
        "files": {}, "results": {}}"""
    (fleet.out / "a.mp4").mkdir(parents=True)
    (fleet.out / "a.mp4/summary.json").write_text(stored)
    assert counts(fleet.run()) == (0, 1, 0)
    (fleet.out / "a.mp4/summary.json").write_text(stored.replace('"format": 1', '"format": 2'))
    assert "has format 2, but this edgert reads format 1" in fleet.run(status=1)


def test_the_users_own_files_are_left_alone(fleet):
    fleet.add({"a.mp4": "one"})
    (fleet.out / "a.mp4").mkdir(parents=True)
    (fleet.out / "a.mp4/copy.txt").write_text("mine")
    assert "is in the way" in fleet.run(status=1)["errors"]["a.mp4"]
    assert fleet.copies() == {"a.mp4": "mine"}
    fleet.out = fleet.folder
    assert "holds the recordings" in fleet.run(status=1)


@pytest.mark.needs("strace")
def test_a_local_ray_cluster_does_the_same_job_and_stays_on_loopback(fleet, tmp_path):
    fleet.add({"a.mp4": "bad", "b.mp4": "crash", "c.mp4": "cut", "x/c.mp4": "fine"})
    with only_on_loopback(tmp_path) as strace:
        report = fleet.run("--jobs", "1", "--ray", status=1, under=strace)
    assert counts(report) == (1, 0, 3) and "worker died" in report["errors"]["b.mp4"]
    assert fleet.copies() == {"c.mp4": "cut", "x/c.mp4": "fine"}
    assert counts(fleet.run(status=1)) == (0, 1, 3)


def test_a_killed_run_takes_its_ray_cluster_with_it(fleet):
    fleet.add(files := {"a.mp4": "first", "b.mp4": "gated"})
    with fleet.held_at_the_gate("--jobs", "1", "--ray") as (process, worker):
        cluster, everything = {worker, *children_of(process.pid)}, descendants(process.pid)
        process.kill()
        wait_until(lambda: not any(map(is_running, cluster)))
    for agent in filter(is_running, everything):  # Two of Ray's wait a minute for the rest.
        with suppress(ProcessLookupError):
            os.kill(agent, signal.SIGKILL)
    fleet.add({".opened": ""})
    assert len(cluster) > 2 and counts(fleet.run()) == (1, 1, 0) and fleet.copies() == files


def test_a_ray_address_that_is_wrong(fleet):
    fleet.add({"a.mp4": "one"})
    assert "must be HOST:PORT" in fleet.run("--ray", "127.0.0.1", status=1)
    with closing(Port()) as port:
        assert "refused" in fleet.run("--ray", f"127.0.0.1:{port.number}", status=1)


@pytest.mark.needs("strace")
def test_the_monitor_resumes_with_the_results_of_an_unbroken_run(fleet, face_models, demo_clip):
    """The kill falls in the middle of a recording, and a Ray cluster by address does the rest."""
    fleet.add({"b.mp4": "no video"})
    for name in ("a.mp4", "c.mp4", "d.mp4"):
        shutil.copy(demo_clip, fleet.folder / name)
    arguments = ["dms", fleet.folder, "--out", fleet.out, "--models", face_models, "--jobs", 1]

    def is_in_the_second():
        done = (fleet.out / "a.mp4").exists()
        return done and glob.glob(".edgert/partial/*/frames.jsonl", root_dir=fleet.out)  # noqa: PTH207

    with subprocess.Popen(edgert_command(*arguments), start_new_session=True) as process:
        try:
            wait_until(is_in_the_second)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert not (fleet.out / "d.mp4").exists()
    head = """
        from edgert._batch.fleet.ray_workers import start_local_cluster
        print(start_local_cluster(1).address_info["gcs_address"], flush=True)
        input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(python_command(head), **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        with only_on_loopback(fleet.out.parent) as strace:
            command = [*strace, *edgert_command(*arguments, "--json", "--ray", address)]
            report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        cluster.communicate("\n", TIMEOUT)
    assert report["done"] + report["skipped"] == 3 and list(report["errors"]) == ["b.mp4"]
    for name in ("frames.jsonl", "events.jsonl"):
        assert len({(fleet.out / f"{clip}.mp4" / name).read_text() for clip in "acd"}) == 1
    lines = (fleet.out / "c.mp4/frames.jsonl").read_text().splitlines()
    assert [json.loads(line)["index"] for line in lines] == list(range(120))
    assert fleet.summary("c.mp4")["results"]["faces"] > 100
    assert "leave out --realtime" in run_edgert(*arguments, "--realtime", status=2).stderr
    assert "full was false" in run_edgert(*arguments, "--full", status=1).stderr
