"""The time of two models, measured in turns so that a busy machine slows both alike."""

import statistics
import time
from dataclasses import dataclass

from edgert._core import Session
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.reports import Row

_FEWEST_ROUNDS = 5
_MOST_ROUNDS = 200
_ENOUGH_SECONDS = 1.0


@dataclass(frozen=True)
class Timing:
    """Medians for one batch. On one CPU thread this is CPU time; elsewhere, wall time."""

    before_ms: float
    after_ms: float
    ratio: float  # After over before.

    def row(self) -> Row:
        return "time", f"{self.before_ms:.3f} ms -> {self.after_ms:.3f} ms ({self.ratio:.2f}x)"


def time_pair(before: tuple[Session, Tensors], after: tuple[Session, Tensors]) -> Timing:
    on_cpu = all(
        each.device == "cpu" and each.options["threads"] == each.options["inter_threads"] == 1
        for each in (before[0], after[0])
    )
    clock = time.thread_time_ns if on_cpu else time.perf_counter_ns

    def run(session: Session, inputs: Tensors) -> float:
        start = clock()
        session.run(inputs)
        return max(clock() - start, 1) / 1e6

    run(*before), run(*after)  # A first run plans memory.
    rounds: list[tuple[float, float]] = []
    deadline = time.monotonic() + _ENOUGH_SECONDS
    while len(rounds) < (_MOST_ROUNDS if time.monotonic() < deadline else _FEWEST_ROUNDS):
        rounds.append((run(*before), run(*after)))
    before_ms, after_ms = map(statistics.median, zip(*rounds, strict=True))
    return Timing(before_ms, after_ms, statistics.median(new / old for old, new in rounds))
