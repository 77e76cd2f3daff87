"""edgert-run against `edgert`: the driver monitor's start, and its memory, on raw 720p frames.

Usage: runner.py EDGERT_RUN MODELS CLIP, where MODELS is from `edgert models fetch`, and CLIP shows
a face.
"""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread

import av

from timing import conditions

ROUNDS, FRAMES, PASSES = 15, 100, 10
FLAGS = "dms - --size 1280x720 --pixel-format i420 --fps 30 --jsonl -"


def frames_of(clip: str) -> list[bytes]:
    """Each is fitted into 1280x720 with its shape kept."""
    with av.open(clip) as container:
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=container.streams.video[0]),
            graph.add("scale", "1280:720:force_original_aspect_ratio=decrease"),
            graph.add("pad", "1280:720:-1:-1"),
            graph.add("format", "yuv420p"),
            graph.add("buffersink"),
        ).configure()
        frames = []
        for frame in islice(container.decode(video=0), FRAMES):
            graph.vpush(frame)
            frames.append(graph.vpull().to_ndarray().tobytes())
    return frames


def watch(command: list[str], frames: list[bytes]) -> tuple[float, float, list[bytes]]:
    """The milliseconds to the first line, the peak of resident megabytes, and the lines."""

    def feed() -> None:
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.writelines(frames)
            process.stdin.flush()

    start = time.perf_counter()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        Thread(target=feed, daemon=True).start()
        lines = [process.stdout.readline()]
        first = time.perf_counter() - start
        lines += islice(process.stdout, len(frames) - 1)
        # Not the peak that wait4 gives, which starts from this process's own.
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    assert peak and process.returncode == 0 and json.loads(lines[0])["face"]
    return first * 1e3, int(peak[1]) * 1024 / 1e6, lines


def main(runner: str, models: str, clip: str) -> None:
    frames, flags = frames_of(clip), [*FLAGS.split(), "--models", models]
    commands = {
        "edgert-run": [runner, *flags],
        "edgert": [str(Path(sys.executable).with_name("edgert")), *flags],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    with TemporaryDirectory() as cache:  # So that Python compiles its modules only once.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", cache)
        long = {name: watch(command, frames * PASSES) for name, command in commands.items()}
        for _ in range(ROUNDS):
            for name, command in commands.items():
                times[name].append(watch(command, frames[:1])[0])
    assert long["edgert-run"][2] == long["edgert"][2], "their lines differ"
    print(f"{conditions()}\n\n| Program | To the first answer | Peak resident |\n|---|---|---|")
    for name in commands:
        print(f"| `{name}` | {median(times[name]):.0f} ms | {long[name][1]:.1f} MB |")
    print(
        f"\nRatio of the times: {median(a / b for a, b in zip(*times.values(), strict=True)):.2f}"
    )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
