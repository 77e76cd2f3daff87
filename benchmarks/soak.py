"""Long runs, to show that nothing grows. Each exits with status 1 if its limit is missed.

python benchmarks/soak.py hour CLIP [MODEL]     108,000 frames, flat out
python benchmarks/soak.py length CLIP [MODEL]   the clip, and the clip ten times over
python benchmarks/soak.py cycles MODEL          1,000 times each: Session, Model, Stream

Without MODEL the task is the driver monitor, which needs `edgert models fetch`. Clips need ffmpeg.
"""

import gc
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import edgert

HOUR = 108_000
WARM_UP = 3_000  # Frames.
CYCLES = 1_000
MOST_GROWTH_MB = 5


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


@dataclass
class Playback:
    frames: int  # That came in order and without an error.
    counts: dict[str, int]
    seconds: float
    resident_mb: list[float]  # After every 50th frame.


def play(clip: Path, model: str | None) -> Playback:
    task = edgert.Model(model) if model else edgert.dms.Monitor()
    frames, resident = 0, []
    start = time.perf_counter()
    with edgert.stream(task, clip) as results:
        for result in results:
            frames += result.index == frames and result.error is None
            if result.index % 50 == 49:
                resident.append(resident_mb())
        counts = results.stats.to_dict()
    del counts["stages"]
    return Playback(frames, counts, time.perf_counter() - start, resident)


def play_looped(clip: str, model: str | None, repeats: int, most: int = HOUR) -> Playback:
    """In a process of its own, so that one run's memory does not hide another's."""
    with tempfile.TemporaryDirectory() as folder:
        looped = Path(folder, "looped.mkv")
        source = ["-stream_loop", str(repeats - 1), "-i", f"file:{clip}"]
        copy = ["-an", "-c", "copy", "-frames:v", str(most), str(looped)]
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *source, *copy], check=True)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(play, (looped, model))


def hour(clip: str, model: str | None = None) -> bool:
    run = play_looped(clip, model, repeats=HOUR)
    warm, *later = run.resident_mb[WARM_UP // 50 :]
    print(f"{run.frames} frames in {run.seconds:.0f} s: {run.counts}")
    print(f"{warm:.1f} MB after warm-up, {max(later):.1f} at most, {later[-1]:.1f} at the end")
    return run.frames == run.counts["submitted"] == HOUR and max(later) - warm < MOST_GROWTH_MB


def length(clip: str, model: str | None = None) -> bool:
    # The short run is over in a moment, so it comes on both sides of the long one.
    runs = [play_looped(clip, model, repeats) for repeats in (1, 10, 1)]
    for run in runs:
        print(f"{run.frames} frames: {run.seconds:.2f} s, {max(run.resident_mb):.1f} MB at most")
    before, long, after = runs
    ratio = 2 * long.seconds / (before.seconds + after.seconds)
    growth = max(long.resident_mb) - max(before.resident_mb)
    print(f"{ratio:.1f} times as long, {growth:+.1f} MB")
    return long.frames == 10 * before.frames and ratio < 12 and growth < MOST_GROWTH_MB


def held() -> tuple[int, int, float]:
    """Threads, descriptors and megabytes."""
    gc.collect()
    time.sleep(0.2)  # A thread that has been joined may still be listed for a moment.
    threads, descriptors = (len(list(Path("/proc/self", x).iterdir())) for x in ("task", "fd"))
    return threads, descriptors, resident_mb()


def cycles(path: str) -> bool:
    frame = edgert.Frame(np.zeros((1080, 1280), np.uint8), "nv12")
    model = edgert.Model(path)
    tensor = model.preprocess(frame)

    def abandoned_stream() -> None:
        live = edgert.Stream(model, workers=edgert.Workers(2), trace=edgert.Trace())
        live.fileno()
        for _ in range(2):
            live.submit(frame, borrow=True)

    uses: dict[str, Callable[[], object]] = {
        "Session": lambda: edgert.Session(path, threads=2).run(tensor),
        "Model": lambda: edgert.Model(path, threads=2)(frame),
        "Stream, read to its end": lambda: list(edgert.stream(model, [frame])),
        "Stream, deleted with frames in flight": abandoned_stream,
    }
    passed = True
    for name, use in uses.items():
        for _ in range(CYCLES):  # Warm-up.
            use()
        before = held()
        for _ in range(CYCLES):
            use()
        threads, descriptors, mb = (now - then for now, then in zip(held(), before, strict=True))
        print(f"{name}: {threads:+} threads, {descriptors:+} descriptors, {mb:+.2f} MB")
        passed &= threads == descriptors == 0 and mb < 2  # It swings by about 1 MB, both ways.
    return passed


if __name__ == "__main__":
    soaks: dict[str, Callable[..., bool]] = {"hour": hour, "length": length, "cycles": cycles}
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in soaks:
        raise SystemExit(__doc__)
    raise SystemExit(0 if soaks[sys.argv[1]](*sys.argv[2:]) else "the limit was missed")
