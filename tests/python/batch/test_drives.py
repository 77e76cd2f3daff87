"""The driver monitor as a fleet's work: what is tried again, and which folders resume."""

import itertools
import json
import os
import subprocess
import sys

import av
import numpy as np
import pytest
from click.testing import CliRunner

import edgert
from edgert._batch.fleet.drives import DriveWork
from edgert._outputs.video import annotated_video
from edgert._sources.damage import Damage
from edgert._streams.feed import Feed
from edgert.cli import commands
from edgert.dms import Monitor
from failing_feeds import failing_at_the_third_frame
from processes import TIMEOUT


@pytest.fixture
def words(face_models, tmp_path):
    """The command for a folder with one recording of one frame."""
    with annotated_video(tmp_path / "in/a.mp4", 30) as video:
        video.add(edgert.Frame(np.zeros((48, 64), np.uint8), "gray"), 0, lambda _: None)
    folders = (tmp_path / "in", "--out", tmp_path / "out", "--models", face_models)
    return ["dms", *map(str, folders)]


@pytest.mark.parametrize("kind", [edgert.DeviceError, edgert.ModelError])
def test_a_fault_of_the_device_is_worth_a_retry(
    face_models, demo_clip, tmp_path, monkeypatch, kind
):
    failing_at_the_third_frame(monkeypatch, kind("it broke"))
    summary = DriveWork(Monitor(models=face_models), Feed())(demo_clip, tmp_path)
    assert summary["retry"] and "it broke" in summary["error"]


@pytest.mark.parametrize(
    ("kind", "retry"), [(av.error.OSError, True), (av.error.InvalidDataError, False)]
)
def test_a_failed_read_is_worth_a_retry_but_damage_is_not(
    face_models, demo_clip, tmp_path, monkeypatch, kind, retry
):
    def follow(*_, **__):
        if next(count) == 5:
            raise kind(5, "it broke")

    count = itertools.count()
    monkeypatch.setattr(Damage, "follow", follow)
    summary = DriveWork(Monitor(models=face_models), Feed())(demo_clip, tmp_path)
    assert "5 frames were read" in summary["error"] and summary.get("retry", False) == retry


def test_the_settings_hold_all_that_changes_results(face_models, tmp_path):
    def settings(*flags):
        words = ["--models", str(tmp_path), *flags]
        given = commands.commands["dms"].make_context("dms", words).params
        return work.settings({name: given[name] for name in ("models", "eye_model", *names)}, {})

    work = DriveWork(Monitor(face_models), Feed())
    names = ("model_id", "provider_options", "config", "optimization", "threads", "ort_library")
    (tmp_path / "all.nef").write_text("model")
    plain = settings().values
    assert settings("--threads=2", "--ort-library=other.so").values == plain
    for flag in ("model-id=1", "provider-option=a=1", "session-config=a=1", "optimization=off"):
        assert settings(f"--{flag}").changes_since(plain)
    (tmp_path / "all.nef.edgert").write_text("recipe")
    assert settings().changes_since(plain)


def test_a_setting_that_a_summary_lacks_is_taken_at_its_default(words, tmp_path):
    def run(*flags):
        return CliRunner().invoke(commands, [*words, *flags], catch_exceptions=False).output

    assert "1 done, 0 done before" in run()
    summary = json.loads((path := tmp_path / "out/a.mp4/summary.json").read_text())
    settings = summary["settings"]
    del settings["thresholds"]["sleep_seconds"]
    summary["settings"] = {name: settings[name] for name in ("models", "thresholds")}
    path.write_text(json.dumps(summary))
    assert "0 done, 1 done before" in run()
    for flag, change in {
        "--set=sleep_seconds=2": "thresholds.sleep_seconds was 3.0 and is now 2.0",
        "--full": "full was false and is now true",
        "--landmarks": "landmarks was false and is now true",
        "--optimization=off": 'optimization was "all" and is now "off"',
        "--session-config=a=1": 'config.a was null and is now "1"',
        "--fps=10": "fps was null and is now 10.0",
        "--video-track=1": "video_track was null and is now 1",
        "--color-matrix=bt709": 'color_matrix was null and is now "bt709"',
        "--color-range=full": 'color_range was null and is now "full"',
    }.items():
        assert f"made with other settings ({change})" in run(flag)


def test_each_recording_is_read_at_the_chosen_track(words):
    done = CliRunner().invoke(commands, [*words, "--video-track=1"])
    assert done.exit_code == 1 and "it has no video track 1, only 0" in done.output


def test_a_worker_loads_nothing_of_the_command_line(words, tmp_path):
    """Neither by unpickling its work, nor by way of the script that pip installs."""
    script = tmp_path / "edgert"
    script.write_text('from edgert.cli import main\nif __name__ == "__main__":\n    main()\n')
    done = subprocess.run(
        [sys.executable, script, *words],
        env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert "1 done, 0 done before" in done.stdout, done.stderr
    # Each process lists each module that it imports, once.
    imported = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    assert imported.count("edgert.dms._recorder") == 2
    assert [imported.count(name) for name in ("edgert.cli", "click", "tqdm")] == [1, 1, 1]
