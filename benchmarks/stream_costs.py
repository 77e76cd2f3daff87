"""What a stream costs beyond its task: for each frame, when idle, when overloaded and at import.

python benchmarks/stream_costs.py      needs the toolkit extra
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx.parser

import edgert
from timing import conditions

FRAME = edgert.Frame(np.zeros((8, 8), np.uint8), "gray")
FRAMES = 2000
ROUNDS = 9
FPS = 30


def least_model() -> edgert.Model:
    text = """
        <ir_version: 8, opset_import: ["" : 17]>
        least (float[1, 1, 8, 8] image) => (float[1, 1, 8, 8] same) { same = Identity(image) }
    """
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(onnx.parser.parse_model(text), path := Path(folder, "least.onnx"))
        return edgert.Model(path, preprocess="color=gray")


def called(model: edgert.Model) -> None:
    for _ in range(FRAMES):
        model(FRAME)


def one_at_a_time(task: edgert.Model | Callable[[edgert.Frame], object]) -> None:
    """As with a camera: the worker and the reader each sleep and wake for every frame."""
    with edgert.Stream(task) as live:
        for _ in range(FRAMES):
            live.submit(FRAME)
            _ = next(live).outputs


def from_a_source(model: edgert.Model) -> None:
    for result in edgert.stream(model, itertools.repeat(FRAME, FRAMES)):
        _ = result.outputs


def loop_costs(model: edgert.Model) -> None:
    loops = {
        "model(frame), no stream": partial(called, model),
        "submit and wait, Model": partial(one_at_a_time, model),
        "submit and wait, Python function": partial(one_at_a_time, lambda frame: None),
        "edgert.stream, Model": partial(from_a_source, model),
    }
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in loops}
    for _, (name, loop) in itertools.product(range(ROUNDS), loops.items()):
        wall, cpu = time.perf_counter(), time.process_time()
        loop()
        samples[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    for name, times in samples.items():
        wall, cpu = 1e6 * np.median(times, axis=0) / FRAMES
        print(f"{name}: {wall:.1f} us a frame, {cpu:.1f} us of CPU")


def play_camera(live: edgert.Stream, seconds: int) -> None:
    start = time.monotonic()
    for tick in range(1, FPS * seconds + 1):
        live.submit(FRAME)
        while (left := start + tick / FPS - time.monotonic()) > 0:
            live.poll(left)


def core_percent(work: Callable[[], object]) -> float:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return 100 * (time.process_time() - cpu) / (time.perf_counter() - wall)


def one_millisecond(_: edgert.Frame) -> None:
    end = time.thread_time() + 0.001
    while time.thread_time() < end:
        pass


def light_then_idle() -> None:
    with edgert.Stream(one_millisecond) as live:
        busy = core_percent(lambda: play_camera(live, 5))
        idle = core_percent(lambda: live.poll(5))
    print(f"a 1 ms task at {FPS} fps: {busy:.2f}% of a core; idle, reader waiting: {idle:.2f}%")


def overloaded() -> None:
    with edgert.Stream(lambda frame: time.sleep(0.2)) as live:
        play_camera(live, 10)
        live.finish()
        list(live)
        stats = live.stats
    latency = stats.stages["latency"]
    print(
        f"a 200 ms task at {FPS} fps: {stats.submitted} submitted, {stats.processed} processed, "
        f"{stats.dropped} dropped; latency p50 {latency.p50_ms:.0f} ms, max {latency.max_ms:.0f} ms"
    )


def import_cost() -> None:
    script = "import numpy, time; t = time.time(); import edgert; print(time.time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(15)]
    print(f"import edgert, after NumPy: {1e3 * statistics.median(times):.0f} ms")


if __name__ == "__main__":
    print(conditions())
    loop_costs(least_model())
    light_then_idle()
    overloaded()
    import_cost()
