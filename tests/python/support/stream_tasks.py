"""Frames and tasks for the stream tests."""

import threading
from contextlib import ExitStack, contextmanager

import numpy as np

from edgert import Frame, Stream, Workers
from processes import TIMEOUT


def numbered(number, **tags):
    return Frame(np.full((8, 8), number, np.uint8), "gray", **tags)


def number_of(frame):
    return int(frame.planes[0][0, 0])


def counts(live):
    s = live.stats
    assert s.submitted == s.processed + s.dropped + s.failed + s.in_flight
    return s.submitted, s.processed, s.dropped, s.failed, s.in_flight


def worked_on(live):
    stages = live.stats.stages
    return stages["latency"].count if "latency" in stages else 0


class Gate:
    """A task that holds its first frame until it is opened."""

    def __init__(self):
        self.entered, self.opened = threading.Event(), threading.Event()

    def __call__(self, frame):
        self.entered.set()
        assert self.opened.wait(TIMEOUT)
        return number_of(frame)


@contextmanager
def held_up(workers):
    """Keeps the only worker busy, so that frames can be lined up."""
    with Stream(gate := Gate(), workers=workers) as blocker:
        blocker.submit(numbered(0))
        gate.entered.wait()
        try:
            yield
        finally:
            gate.opened.set()


def run_together(model, frames, batch):
    """One frame from each of several cameras, all waiting at once."""
    workers = Workers(1, batch=batch)
    with ExitStack() as stack:
        cameras = [stack.enter_context(Stream(model, workers=workers)) for _ in frames]
        with held_up(workers):
            for camera, frame in zip(cameras, frames, strict=True):
                camera.submit(frame)
        return [next(camera) for camera in cameras], [camera.stats for camera in cameras]
