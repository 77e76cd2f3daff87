"""Runs the driver monitor for aarch64 on a short clip, and holds its events to this machine's.

Usage: monitor.py FOLDER COMMAND..., where COMMAND starts edgert-run under an emulator, and FOLDER
keeps the downloads. The models run on edgert's own engine, with no ONNX Runtime.
"""

import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import edgert
from edgert.dms._assets import fetch_demo_clip, has_models

FRAMES = 60
# Short enough that this clip of a talking man raises events of the eyes, the mouth and the head.
THRESHOLDS = ("yawn_above=0.1", "yawn_seconds=0.1", "away_degrees=4", "distraction_seconds=0.2")


def main(folder, *runner):
    models = Path(folder)
    if not has_models(models):
        edgert.dms.fetch_models(models)
    clip = list(islice(edgert.open_source(fetch_demo_clip(models)), FRAMES))
    frames = b"".join(frame.to_array().tobytes() for frame in clip)
    flags = ["dms", "-", "--size", f"{clip[0].width}x{clip[0].height}", "--fps", "30"]
    flags += ["--pixel-format", "rgb", "--models", models, "--engine", "edgert"]
    flags += ["--jsonl", "-", *(f"--set={each}" for each in THRESHOLDS)]

    def lines_of(*program):
        done = subprocess.run([*program, *flags], input=frames, capture_output=True, timeout=900)
        assert done.returncode == 0, done.stderr.decode()
        return [json.loads(line) for line in done.stdout.splitlines()]

    expected, emulated = lines_of(sys.executable, "-m", "edgert"), lines_of(*runner)
    for ours, theirs in zip(emulated, expected, strict=True):
        for name in ("face", "eyes", "events", "active", "alert"):
            assert ours[name] == theirs[name], (ours, theirs)
        assert abs(ours["head_yaw"] - theirs["head_yaw"]) < 0.5, (ours, theirs)
    kinds = [event["kind"] for line in emulated for event in line["events"]]
    assert len(emulated) == FRAMES and kinds
    print(f"aarch64 gives the same events in {FRAMES} frames: {' '.join(kinds)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
