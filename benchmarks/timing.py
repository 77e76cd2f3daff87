"""Interleaved timing, so that a change in the machine's speed touches every contender alike."""

import platform
import random
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import edgert

# Takes the number of a frame, and returns its output.
Contender = Callable[[int], object]


def nanoseconds(
    contenders: Mapping[str, Contender], frames: int, rounds: int, clock: Callable[[], int]
) -> dict[str, list[int]]:
    """In each round every contender takes every frame in turn. One more round warms them up."""
    order = list(contenders)
    shuffler = random.Random(0)
    samples: dict[str, list[int]] = {name: [] for name in order}
    for _ in range(rounds + 1):
        shuffler.shuffle(order)
        for name in order:
            run = contenders[name]
            for frame in range(frames):
                start = clock()
                run(frame)
                samples[name].append(clock() - start)
    return {name: times[frames:] for name, times in samples.items()}


def median_microseconds(
    contenders: Mapping[str, Contender], frames: int, rounds: int
) -> dict[str, float]:
    samples = nanoseconds(contenders, frames, rounds, time.perf_counter_ns)
    return {name: statistics.median(times) / 1e3 for name, times in samples.items()}


def cpu_time_by_round(
    contenders: Mapping[str, Contender], frames: int, rounds: int
) -> dict[str, list[float]]:
    """The median of each round, in seconds on all the threads of the process."""
    samples = nanoseconds(contenders, frames, rounds, time.process_time_ns)
    return {
        name: [
            statistics.median(times[at : at + frames]) / 1e9 for at in range(0, len(times), frames)
        ]
        for name, times in samples.items()
    }


def conditions() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {edgert.active_isa()}, one thread"
