"""Order and counts are made certain with gates, never with sleeps."""

import contextlib
import gc
import itertools
import re
import signal
import subprocess
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest

import edgert
import tiny_models
from edgert import Frame, Stream
from processes import TIMEOUT, python_command, run_python
from stream_tasks import Gate, counts, number_of, numbered, worked_on
from waiting import wait_until


@pytest.fixture
def model(tmp_path):
    return edgert.Model(tiny_models.identity(tmp_path / "m.onnx", recipe="color=rgb"))


def test_all_loses_nothing_and_keeps_order(model):
    results = edgert.stream(model, (numbered(i, timestamp=i / 8) for i in range(200)))
    for i, result in enumerate(results):
        assert (result.index, result.timestamp, result.dropped, result.error) == (i, i / 8, 0, None)
        assert (result.outputs["output"] == i).all() and result.transform.frame_size == (8, 8)
    assert counts(results) == (200, 200, 0, 0, 0)
    stages = results.stats.to_dict()["stages"]
    assert {name: stage["count"] for name, stage in stages.items()} == dict.fromkeys(
        ("decode", "preprocess", "inference", "queue", "latency"), 200
    )


def test_latest_drops_the_oldest_waiting_frame():
    with Stream(gate := Gate()) as live:
        live.submit(numbered(0))
        gate.entered.wait()
        assert [live.submit(numbered(i)) for i in range(1, 6)] == [1, 2, 3, 4, 5]
        assert counts(live) == (6, 0, 4, 0, 2) and live.poll() is None
        gate.opened.set()
        live.finish()
        assert [(r.index, r.outputs, r.dropped) for r in live] == [(0, 0, 0), (5, 5, 4)]
        assert live.done and counts(live) == (6, 2, 4, 0, 0)


def test_latest_drops_the_oldest_unread_result():
    with Stream(number_of, max_results=2, max_waiting=10) as live:
        for i in range(7):
            live.submit(numbered(i))
        live.finish()
        wait_until(lambda: worked_on(live) == 7)
        assert not live.done
        assert [(r.outputs, r.dropped) for r in live] == [(5, 5), (6, 0)]


def test_all_waits_for_room_until_its_timeout():
    with Stream(gate := Gate(), policy="all", max_waiting=1) as live:
        live.submit(numbered(0))
        live.submit(numbered(1))
        with pytest.raises(TimeoutError, match="no room"):
            live.submit(numbered(2), timeout=0.01)
        gate.opened.set()
        assert live.submit(numbered(2)) == 2


def test_a_thread_that_never_reads_is_told_so_and_does_not_hang():
    with Stream(number_of, policy="all", max_waiting=1, max_results=1) as live:
        with pytest.raises(edgert.Timeout, match="no other thread reads"):
            for i in range(3):
                live.submit(numbered(i))
        assert counts(live) == (2, 0, 0, 0, 2)


def test_close_counts_what_it_discards():
    live = Stream(gate := Gate(), policy="all")
    for i in range(4):
        live.submit(numbered(i))
    gate.entered.wait()
    closing = threading.Thread(target=live.close)
    closing.start()
    wait_until(lambda: live.stats.dropped == 3)
    gate.opened.set()
    closing.join()
    assert counts(live) == (4, 0, 4, 0, 0) and live.done and list(live) == []
    with pytest.raises(edgert.Error, match="after finish"):
        live.submit(numbered(0))


@pytest.mark.parametrize("keep_frames", [False, True])
@pytest.mark.parametrize("kind", ["model", "function"])
def test_a_reused_buffer_is_safe(model, kind, keep_frames):
    buffer = np.zeros((8, 8), np.uint8)
    with Stream(
        model if kind == "model" else number_of, policy="all", keep_frames=keep_frames
    ) as live:
        for i in range(50):
            buffer[:] = i
            live.submit(Frame(buffer, "gray"))
            buffer[:] = 255
        live.finish()
        results = list(live)
    assert [r.outputs["output"].max() if kind == "model" else r.outputs for r in results] == [
        *range(50)
    ]
    assert [r.frame and number_of(r.frame) for r in results] == (
        [*range(50)] if keep_frames else [None] * 50
    )


def test_a_borrowed_buffer_is_held_and_then_released(model):
    array = np.zeros((8, 8), np.uint8)
    watcher, address = weakref.ref(array), array.ctypes.data
    with Stream(lambda frame: frame.planes[0].ctypes.data) as live:
        live.submit(Frame(array, "gray"), borrow=True)
        assert next(live).outputs == address
    with Stream(model) as live:
        live.submit(Frame(array, "gray"), borrow=True)
        del array
        assert next(live).error is None
        assert watcher() is None


def test_times_come_from_the_callers_clocks():
    with Stream(lambda frame: frame.timestamp, policy="all") as live:
        before = time.monotonic()
        live.submit(numbered(0))
        live.submit(numbered(0, timestamp=1.25), captured=before - 100)
        first, second = next(live), next(live)
    assert before <= first.timestamp == first.outputs <= time.monotonic()
    assert second.timestamp == 1.25 and 100 <= second.latency <= time.monotonic() - before + 100


def test_percentiles_are_within_one_percent():
    seconds = np.random.default_rng(0).lognormal(-5, 1, 5000)
    with Stream(number_of) as live:
        for each in seconds:
            live.add_time("mine", each)
        stage = live.stats.stages["mine"]
    expected = [
        seconds.mean(),
        *np.percentile(seconds, (50, 95, 99), method="inverted_cdf"),
        seconds.max(),
    ]
    got = [stage.mean_ms, stage.p50_ms, stage.p95_ms, stage.p99_ms, stage.max_ms]
    np.testing.assert_allclose(got, np.array(expected) * 1e3, rtol=0.01)


def test_a_failed_frame_is_reported_and_the_stream_goes_on():
    results = edgert.stream(lambda frame: 6 // number_of(frame), [numbered(i) for i in (1, 0, 2)])
    first, failed, last = results
    assert (first.outputs, last.outputs, counts(results)) == (6, 3, (3, 2, 0, 1, 0))
    assert isinstance(failed.error, ZeroDivisionError)
    with pytest.raises(ZeroDivisionError):
        _ = failed.outputs


def test_a_failed_result_is_collected_after_its_error_was_raised():
    class Failure(Exception):
        pass

    def fail(frame):
        raise Failure

    def read(result):
        with contextlib.suppress(Failure):
            _ = result.outputs
        return weakref.ref(result.error)

    errors = [read(result) for result in edgert.stream(fail, map(numbered, range(5)))]
    wait_until(lambda: gc.collect() >= 0 and not any(error() for error in errors))


def test_a_cpp_failure_is_reported_as_its_own_type(tmp_path):
    path = tiny_models.sum_and_product(tmp_path / "m.onnx", (1, 3, 8, 8), recipe="color=rgb")
    (result,) = edgert.stream(edgert.Model(path), numbered(0))
    assert isinstance(result.error, edgert.InvalidInput) and "'b' is missing" in str(result.error)


def test_a_lost_device_ends_the_stream_after_the_earlier_results():
    def task(frame):
        if number_of(frame) == 2:
            raise edgert.DeviceError("unplugged")

    results = edgert.stream(task, map(numbered, range(200)))
    assert [next(results).index, next(results).index] == [0, 1]
    with pytest.raises(edgert.DeviceError, match="unplugged"):
        next(results)
    assert list(results) == [] and counts(results)[3:] == (1, 0)


def test_a_sources_error_comes_after_its_frames():
    def frames():
        yield numbered(4)
        raise OSError("camera gone")

    results = edgert.stream(number_of, frames())
    assert next(results).outputs == 4
    with pytest.raises(OSError, match="camera gone"):
        next(results)
    with pytest.raises(edgert.InvalidInput, match="wrap it"):
        list(edgert.stream(number_of, [np.zeros((4, 4, 3), np.uint8)]))


def test_decoding_overlaps_the_task_but_runs_only_a_little_ahead():
    gate, taken = Gate(), []
    results = edgert.stream(gate, (taken.append(i) or numbered(0) for i in itertools.count()))
    reader = threading.Thread(target=next, args=(results,))
    reader.start()
    wait_until(lambda: len(taken) == 6)  # One being worked on, four waiting and one in hand.
    assert counts(results) == (5, 0, 0, 0, 5)
    gate.opened.set()
    reader.join()
    results.close()


def test_realtime_delivers_no_frame_before_its_time():
    start = time.monotonic()
    frames = [numbered(0, timestamp=7 + i / 20) for i in range(5)]
    for result in edgert.stream(lambda frame: time.monotonic(), frames, realtime=True):
        assert result.outputs - start >= result.index / 20 - 1e-3


def test_leaving_the_loop_early_ends_its_threads():
    for _ in edgert.stream(number_of, itertools.repeat(numbered(0))):
        break
    gc.collect()
    wait_until(lambda: "edgert-source" not in [thread.name for thread in threading.enumerate()])


def test_closing_releases_a_camera_generator():
    released = threading.Event()

    def camera():
        try:
            yield from itertools.repeat(numbered(0))
        finally:
            released.set()

    with edgert.stream(number_of, frames := camera()) as results:
        next(results)
    assert released.wait(TIMEOUT) and next(frames, None) is None


def test_realtime_does_not_wait_out_a_jump_of_the_clock():
    frames = [numbered(0, timestamp=time) for time in (0, 1e12, 3)]
    assert len(list(edgert.stream(number_of, frames, realtime=True, policy="all"))) == 3


def test_a_task_may_close_its_own_stream():
    live = Stream(lambda frame: live.close())
    live.submit(numbered(0))
    assert list(live) == [] and counts(live) == (1, 0, 1, 0, 0)


BUSY = """
    import itertools, sys, threading, time
    frame = edgert.Frame(np.zeros((64, 64), np.uint8), "gray")
    model = edgert.Model(sys.argv[1])
    streams = [edgert.Stream(task, policy="all") for task in (model, lambda f: time.sleep(0.05))]
    for live in streams * 4:
        live.submit(frame, borrow=True)
    endless = edgert.stream(model, itertools.repeat(frame))
    next(endless)
    forever = (model(frame) for _ in itertools.count())
    threading.Thread(target=all, args=(forever,), daemon=True).start()
    threading.Thread(target=next, args=(edgert.Stream(model),), daemon=True).start()
"""


@pytest.mark.parametrize(
    ("ending", "status"), [("del streams, live, endless", 0), ("1 / 0", 1), ("sys.exit(3)", 3)]
)
def test_the_process_ends_with_frames_in_flight(tmp_path, ending, status):
    done = run_python(
        f"{BUSY}    {ending}", tiny_models.classifier(tmp_path / "m.onnx"), status=status
    )
    assert "terminate" not in done.stderr and "Fatal" not in done.stderr


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("del live", 0),
        ("with live: 1 / 0", 1),
        ("sys.exit(3)", 3),
        ("with live: signal.default_int_handler(signal.SIGINT, None)", -signal.SIGINT),
    ],
)
def test_a_task_that_never_returns_does_not_keep_the_process(ending, status):
    script = f"""
        import signal, sys, threading
        entered = threading.Event()
        live = edgert.Stream(lambda frame: entered.set() or threading.Event().wait())
        live.submit(edgert.Frame(np.zeros((2, 2), np.uint8), "gray"))
        entered.wait()
        {ending}
    """
    assert "Fatal" not in run_python(script, status=status).stderr


def test_an_idle_worker_never_wakes():
    def switches_while_asleep():
        status = Path(f"/proc/self/task/{worker}/status").read_text()
        return "(sleeping)" in status and re.findall(r"ctxt_switches:\s*(\d+)", status)

    def stays_asleep():
        before = switches_while_asleep()
        return before and live.poll(0.5) is None and switches_while_asleep() == before

    with Stream(lambda frame: threading.get_native_id()) as live:
        live.submit(numbered(0))
        worker = next(live).outputs
        wait_until(stays_asleep)


@pytest.mark.parametrize(
    "blocked_in",
    ["next(edgert.Stream(model))", "[streams[0].submit(frame, timeout=999) for _ in range(999)]"],
)
def test_ctrl_c_interrupts_a_wait(tmp_path, blocked_in):
    script = f"{BUSY}    print(flush=True)\n    {blocked_in}"
    command = python_command(script, tiny_models.classifier(tmp_path / "m.onnx"))
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        process.stdout.readline()
        time.sleep(0.3)  # Too short a pause would only test less.
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=TIMEOUT)[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Stream("model.onnx"), "the task is str"),
        (lambda: Stream(len, policy="newest"), "latest, all"),
        (lambda: Stream(len, max_waiting=0), "max_waiting is 0"),
        (lambda: Stream(len).poll(float("nan")), "timeout is nan"),
        (lambda: edgert.stream(len, 0), "the source is int"),
        (lambda: Stream(len).close(-1), "timeout is -1"),
        (lambda: edgert.Workers(0), "threads is 0"),
        (lambda: edgert.Workers(1, batch=0), "batch is 0"),
        (lambda: edgert.Trace(0), "max_events is 0"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(call, message):
    with pytest.raises(edgert.InvalidInput, match=message):
        call()
