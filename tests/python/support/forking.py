"""Forks beside three busy threads, and counts what becomes of the children.

It runs as a script, since a fork of the tests' own process would copy other tests' threads.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress

import numpy as np

import edgert
from processes import TIMEOUT

AT_ONCE = 8
WORKED, RAISED, WRONG = 10, 11, 12
OUTCOMES = {WORKED: "worked", RAISED: "raised", WRONG: "wrong", -signal.SIGALRM: "hung"}
FRAME = edgert.Frame(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8), "rgb")
IMAGE = np.ones((1, 3, 32, 32), np.float32)


# Each of these returns a call that all threads share, and that always gives the same answer.
def model(path):
    shared = edgert.Model(path)
    return lambda: shared(FRAME)["logits"].tolist()


def pipeline(path):
    import tiny_models  # Here, since the others have no need to load onnx.

    boxes = np.float32([[[4, 14, 20, 30, 0.9, 0], [30, 30, 60, 50, 0.8, 0]]])
    first = tiny_models.constant(f"{path}.first.onnx", boxes)
    shared = edgert.Pipeline(first, head="boxes format=corners", track=True, then=path)
    shared([FRAME] * 5)  # Which confirms the tracks.
    return lambda: [(one.track, list(one.then)) for one in shared(FRAME)]


def monitor(models, clip):
    shared = edgert.dms.Monitor(models, full=True)
    with edgert.open_source(clip) as source:
        face = edgert.Frame(next(iter(source)).to_array(), "rgb")
    assert shared(face).face
    return lambda: shared(face).landmarks.shape


def session(path):
    shared = [edgert.Session(path, engine=engine) for engine in ("edgert", "onnxruntime")]
    return lambda: [each.run(IMAGE)["logits"].tolist() for each in shared]


def request(path):
    shared = edgert.Session(path).request()

    def call():
        for step in (lambda: shared.start(IMAGE), shared.wait):
            with suppress(edgert.InvalidInput):  # Another thread has taken that step.
                step()
        return shared.input("input").shape

    return call


def preprocess(_):
    shared = edgert.Preprocess(300, 300, threads=2)
    return lambda: float(shared(FRAME).sum())


def opening(path):
    """A list of devices makes each load write to the log."""
    options = {"device": "cuda,cpu"}, {"engine": "edgert"}
    return lambda: [edgert.Model(path, **each)(FRAME)["logits"].tolist() for each in options]


def streams(path):
    shared, trace = edgert.Model(path), edgert.Trace(50)

    def call():
        tasks = shared, lambda frame: shared(frame)
        results = [each for task in tasks for each in edgert.stream(task, [FRAME] * 3, trace=trace)]
        assert json.loads(trace.to_json())["traceEvents"]
        return [each.outputs["logits"].tolist() for each in results]

    return call


OF_ONE_FILE = model, pipeline, session, request, preprocess, opening, streams


def _end_child(call, expected):
    """By the whole of an ordinary exit, which must not hang either."""
    signal.alarm(TIMEOUT // 4)
    try:
        sys.exit(WORKED if call() == expected else WRONG)
    except edgert.DeviceError as error:
        sys.exit(RAISED if "fork()" in str(error) else WRONG)


def main(kind, forks, *paths):
    call = globals()[kind](*paths)
    expected, outcomes, stop = call(), Counter(), threading.Event()

    def keep_busy():
        while not stop.is_set():
            assert call() == expected

    threads = [threading.Thread(target=keep_busy) for _ in range(3)]
    for thread in threads:
        thread.start()
    while outcomes.total() < int(forks) and not outcomes["hung"]:
        at_once = min(AT_ONCE, int(forks) - outcomes.total())
        for _ in range(at_once):
            time.sleep(0.001)  # Hands the interpreter to the busy threads.
            if os.fork() == 0:
                _end_child(call, expected)
        for _ in range(at_once):
            status = os.waitstatus_to_exitcode(os.wait()[1])
            outcomes[OUTCOMES.get(status, f"status {status}")] += 1
    stayed_busy = all(thread.is_alive() for thread in threads)
    stop.set()
    assert stayed_busy
    print(json.dumps(+outcomes))


def check_forks(kind, forks, *paths, timeout=TIMEOUT):
    """Returns the count of each outcome. A child may raise only if a run took seconds."""
    command = [sys.executable, __file__, kind.__name__, str(forks), *paths]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stderr
    outcomes = Counter(json.loads(done.stdout))
    assert outcomes["worked"] + outcomes["raised"] == forks, (outcomes, done.stderr)
    assert outcomes["worked"] > outcomes["raised"]
    return outcomes


if __name__ == "__main__":
    main(*sys.argv[1:])
