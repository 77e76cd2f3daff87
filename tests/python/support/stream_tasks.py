"""Frames and tasks for the stream tests."""

import threading

import numpy as np

from edgert import Frame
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
