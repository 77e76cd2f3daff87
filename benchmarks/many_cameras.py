"""Several 1280x720, 30 fps cameras, each with a driver monitor, on two shared workers.

python benchmarks/many_cameras.py CLIP CAMERAS...      needs ffmpeg, and `edgert models fetch`
"""

import os
import subprocess
import sys
import time

import numpy as np
from numpy.typing import NDArray

import edgert

WIDTH, HEIGHT, FPS = 1280, 720, 30
SECONDS = 30
CORES = 2


def decode(clip: str) -> list[NDArray[np.uint8]]:
    """NV12 pictures, forwards and then backwards, so that they loop without a cut."""
    # Padded, since no face is found in a stretched picture.
    fit = f"scale=-2:{HEIGHT},pad={WIDTH}:{HEIGHT}:(ow-iw)/2:0"
    raw = ["-frames:v", "300", "-pix_fmt", "nv12", "-f", "rawvideo", "-"]
    data = subprocess.check_output(
        ["ffmpeg", "-v", "error", "-nostdin", "-i", f"file:{clip}", "-vf", fit, *raw]
    )
    pictures = list(np.frombuffer(data, np.uint8).reshape(-1, HEIGHT * 3 // 2, WIDTH))
    return pictures + pictures[-2:0:-1]


def measure(pictures: list[NDArray[np.uint8]], cameras: int) -> None:
    workers, first = edgert.Workers(CORES), edgert.dms.Monitor()
    monitors = [first, *(edgert.dms.Monitor(first) for _ in range(cameras - 1))]
    streams = [edgert.Stream(monitor, workers=workers) for monitor in monitors]
    faces = 0
    start, cpu = time.monotonic(), time.process_time()
    for tick in range(FPS * SECONDS):
        # All fire at once, which is the worst case, and each is at another place in the clip.
        captured = start + tick / FPS
        time.sleep(max(captured - time.monotonic(), 0))
        for number, live in enumerate(streams):
            picture = pictures[(tick + number * len(pictures) // cameras) % len(pictures)]
            live.submit(edgert.Frame(picture, "nv12"), borrow=True, captured=captured)
            faces += sum(result.outputs.face for result in iter(live.poll, None))
    for live in streams:
        live.finish()
        faces += sum(result.outputs.face for result in live)
    cores = (time.process_time() - cpu) / (time.monotonic() - start)

    stats = [live.stats for live in streams]
    submitted, dropped = sum(s.submitted for s in stats), sum(s.dropped for s in stats)
    rates = [s.processed / SECONDS for s in stats]
    p50, p99, longest = np.max(
        [[(t := s.stages["latency"]).p50_ms, t.p99_ms, t.max_ms] for s in stats], axis=0
    )
    print(
        f"{cameras} cameras on {cores:.2f} cores: {dropped} of {submitted} frames dropped "
        f"({dropped / submitted:.2%}), a face in {faces} of the {submitted - dropped} others\n"
        f"  each got {min(rates):.1f} to {max(rates):.1f} fps; the worst camera's latency: "
        f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, max {longest:.0f} ms"
    )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    clip_pictures = decode(sys.argv[1])
    for count in sys.argv[2:]:
        measure(clip_pictures, int(count))
