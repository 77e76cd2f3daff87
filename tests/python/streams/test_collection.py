"""A stream that refers back to its owner is collected and closed when the owner is dropped."""

import gc
import itertools
import threading
import weakref

import pytest

import edgert
from processes import run_python
from stream_tasks import number_of, numbered, worked_on
from waiting import wait_until


class Owner:
    def __init__(self):
        self.released = threading.Event()

    def answer(self, frame):
        return number_of(frame)

    def fail(self, frame):
        raise ValueError("its traceback holds the owner")

    def give_itself(self, frame):
        return self

    def frames(self):
        try:
            yield from itertools.repeat(numbered(3))
        finally:
            self.released.set()


METHODS = ["answer", "fail", "give_itself"]


def feeders():
    return {thread for thread in threading.enumerate() if thread.name == "edgert-source"}


def wait_until_collected(alive):
    wait_until(lambda: gc.collect() >= 0 and alive() is None)


@pytest.mark.parametrize("own_source", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_results_with_some_unread(method, own_source):
    before = feeders()
    owner = Owner()
    camera = owner if own_source else Owner()
    owner.results = edgert.stream(getattr(owner, method), camera.frames())
    owner.first = next(owner.results)
    wait_until(lambda: worked_on(owner.results) > 8)  # noqa: F821
    alive, released = weakref.ref(owner), camera.released
    del owner, camera
    wait_until_collected(alive)
    wait_until(lambda: released.is_set() and feeders() <= before)


@pytest.mark.parametrize("method", METHODS)
def test_a_stream_with_an_unread_result(method):
    owner = Owner()
    owner.live = edgert.Stream(getattr(owner, method))
    owner.live.submit(numbered(0))
    wait_until(lambda: worked_on(owner.live) == 1)  # noqa: F821
    alive = weakref.ref(owner)
    del owner
    wait_until_collected(alive)


def test_what_is_still_held_is_left_alone():
    """Only the stream holds the owner, and then only a result does."""
    results = edgert.stream(Owner().give_itself, map(numbered, range(40)))
    kept = []
    for result in results:
        kept.append(result)
        if result.index % 10 == 0:
            gc.collect(1)
    del results
    gc.collect()
    assert [result.outputs.released.is_set() for result in kept] == [False] * 40


def test_ten_that_are_never_idle_leave_no_thread():
    script = """
        import os, time
        frame = edgert.Frame(np.ones((8, 8), np.uint8), "gray")
        def camera():
            while True:
                time.sleep(0.001)
                yield frame
        class Owner:
            def __init__(self):
                self.results = edgert.stream(self.work, camera(), policy="latest")
                next(self.results)
            def work(self, frame):
                time.sleep(0.005)
        before = len(os.listdir("/proc/self/task"))
        for _ in range(10):
            Owner()
        while len(os.listdir("/proc/self/task")) > before:
            time.sleep(0.01)
    """
    assert run_python(script).stderr == ""
