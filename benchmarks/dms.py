"""The driver monitor against MediaPipe's FaceMesh, on clips made 1280x720, decoding included.

Needs ffmpeg and `edgert models fetch`. MediaPipe pins old packages, so it gets its own Python:

    python -m venv build/mediapipe && build/mediapipe/bin/pip install mediapipe==0.10.21
    python benchmarks/dms.py --peer build/mediapipe/bin/python CLIP...
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import edgert
from edgert.dms import Event, Monitor
from timing import conditions

# Padded, since no face is found in a stretched picture.
AS_720P = (
    "scale=1280:720:force_original_aspect_ratio=decrease:force_divisible_by=2,pad=1280:720:-1:-1"
)
CLOSURES = ("blink", "microsleep", "sleep")
NOSE_TIP = 1


@dataclass
class Pass:
    cpu: float  # Seconds, of every thread.
    wall: float
    noses: list[Sequence[float]]  # One for each frame with a face.
    events: list[Event] = field(default_factory=list)


def our_pass(monitor: Monitor, clip: Path) -> Pass:
    monitor.reset()
    noses, events = [], []
    cpu, wall = time.process_time(), time.perf_counter()
    for result in edgert.stream(monitor, clip):
        state = result.outputs
        events += state.events
        if state.face:
            noses.append(state.landmarks[NOSE_TIP, :2].tolist())
    return Pass(time.process_time() - cpu, time.perf_counter() - wall, noses, events)


def peer_pass(peer: "subprocess.Popen[str]", clip: Path, threads: int) -> Pass:
    assert peer.stdin and peer.stdout
    print(json.dumps({"clip": str(clip), "threads": threads}), file=peer.stdin, flush=True)
    answer = peer.stdout.readline()
    if not answer:
        raise SystemExit("MediaPipe failed; run --peer's Python on dms_peer.py to see why")
    return Pass(**json.loads(answer))


def check(default: Pass, full: Pass, peer: Pass, frames: int, fps: float) -> str:
    """Stops unless the three did the same work."""
    if {len(each.noses) for each in (default, full, peer)} != {frames}:
        raise SystemExit("not every contender found a face in every frame")
    kinds = [event.kind for event in default.events]
    if kinds != [event.kind for event in full.events]:
        raise SystemExit(f"the modes raise other events: {default.events} and {full.events}")
    for ours, theirs in zip(default.events, full.events, strict=True):
        if ours.kind in CLOSURES and round(abs(ours.start - theirs.start) * fps) > 1:
            raise SystemExit(f"{ours} starts more than a frame from the full mode's {theirs}")
    default_px, full_px = (
        np.linalg.norm(np.subtract(each.noses, peer.noses), axis=1).mean()
        for each in (default, full)
    )
    return (
        f"events in both modes: {', '.join(kinds) or 'none'}\n"
        f"nose tip from MediaPipe's: {default_px:.1f} px by default, {full_px:.1f} px in full"
    )


def measure(clip: Path, peer: "subprocess.Popen[str]", rounds: int) -> None:
    default = Monitor(zero_yaw=0, away_degrees=25)
    full = Monitor(default, thresholds=default.thresholds, full=True)
    contenders: dict[str, Callable[[], Pass]] = {
        "edgert": lambda: our_pass(default, clip),
        "edgert, full": lambda: our_pass(full, clip),
        "MediaPipe": lambda: peer_pass(peer, clip, 0),
        "MediaPipe, OpenCV on one thread": lambda: peer_pass(peer, clip, 1),
    }
    source = edgert.open_source(clip)
    frames = sum(1 for _ in source)
    warm_up = [run() for run in contenders.values()]
    print(check(warm_up[0], warm_up[1], warm_up[2], frames, source.fps or 30))

    passes: dict[str, list[Pass]] = {name: [] for name in contenders}
    shuffler = random.Random(0)
    for _ in range(rounds):
        for name in shuffler.sample(list(contenders), len(contenders)):
            passes[name].append(contenders[name]())
    for clock in ("cpu", "wall"):
        times = {name: [getattr(p, clock) for p in each] for name, each in passes.items()}
        best = min((times[name] for name in times if "MediaPipe" in name), key=statistics.median)
        for name, seconds in times.items():
            ratios = np.divide(seconds, best)
            print(
                f"{clock:<5}{name:<33}{statistics.median(seconds) / frames * 1e3:6.2f} ms a frame"
                f"  {np.median(ratios):.2f}x ({ratios.min():.2f}-{ratios.max():.2f})"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clips", nargs="+", type=Path, metavar="CLIP")
    parser.add_argument("--peer", required=True, help="A Python that has mediapipe 0.10.21.")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    print(f"{conditions()} for models, {len(os.sched_getaffinity(0))} cores")
    command = [arguments.peer, str(Path(__file__).with_name("dms_peer.py"))]
    pipe, silent = subprocess.PIPE, subprocess.DEVNULL
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=silent, text=True) as peer,
    ):
        for clip in arguments.clips:
            copy = Path(folder, "720p.mp4")
            ffmpeg = ["ffmpeg", "-v", "error", "-nostdin", "-y", "-i", f"file:{clip}"]
            subprocess.run([*ffmpeg, "-vf", AS_720P, "-an", copy], check=True)
            print(f"\n{clip.name}")
            measure(copy, peer, arguments.rounds)


if __name__ == "__main__":
    main()
