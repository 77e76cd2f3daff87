"""Shared workers, batches, asyncio, traces and the log."""

import asyncio
import json
import logging
import threading
import weakref

import numpy as np
import pytest

import edgert
import tiny_models
from edgert import Frame, Stream, Workers
from processes import run_python
from stream_tasks import Gate, counts, held_up, number_of, numbered, run_together, worked_on
from waiting import wait_until


def test_a_flood_from_one_camera_takes_no_turn_from_another():
    workers, order = Workers(1), []
    flood, calm = (
        Stream(lambda frame: order.append(number_of(frame)), workers=workers, max_waiting=5)
        for _ in range(2)
    )
    with held_up(workers):
        for live, number, frames in (flood, 1, 100), (calm, 2, 3):
            for _ in range(frames):
                live.submit(numbered(number))
            live.finish()
    assert (len(list(flood)), len(list(calm))) == (5, 3)
    assert order == [1, 2, 1, 2, 1, 2, 1, 1]
    assert (counts(flood), counts(calm)) == ((100, 5, 95, 0, 0), (3, 3, 0, 0, 0))


@pytest.mark.parametrize(("model_batch", "batched"), [("n", 4), (3, 5), (1, 0)])
def test_a_batch_gives_each_camera_what_it_gets_alone(tmp_path, model_batch, batched):
    model = edgert.Model(tiny_models.classifier(tmp_path / "m.onnx", model_batch))
    rng = np.random.default_rng(0)
    frames = [Frame(rng.integers(0, 50 * i, (20, 9 * i, 3), np.uint8), "rgb") for i in range(1, 6)]
    results, stats = run_together(model, frames, batch=4)
    for frame, result in zip(frames, results, strict=True):
        np.testing.assert_allclose(result.outputs["logits"], model(frame)["logits"], atol=1e-5)
        assert result.outputs["logits"].shape == (1, 10)
        assert result.transform.frame_size == (frame.width, frame.height)
    assert sum("batch" in each.stages for each in stats) == batched


def test_an_absent_reader_holds_only_the_newest_results():
    values = weakref.WeakSet()

    def task(frame):
        values.add(value := threading.Event())
        return value

    with Stream(task, max_results=3, max_waiting=100) as live:
        for _ in range(100):
            live.submit(numbered(0))
        wait_until(lambda: worked_on(live) == 100)
        assert counts(live) == (100, 0, 97, 0, 3)
        assert len(values) <= 4  # The last one dropped waits for a thread that has the GIL.
    assert len(values) == 0


def test_asyncio_reads_several_streams_and_stays_responsive():
    async def read(live):
        return [result.outputs async for result in live]

    async def main():
        with Stream(gate := Gate(), policy="all") as slow, Stream(number_of, policy="all") as fast:
            for live in slow, fast:
                for i in range(3):
                    live.submit(numbered(i))
                live.finish()
            waiting = asyncio.create_task(read(slow))
            assert await read(fast) == [0, 1, 2] and not waiting.done()
            gate.opened.set()
            assert await waiting == [0, 1, 2]

    asyncio.run(main())


def test_a_cancelled_await_loses_no_result_and_closing_ends_every_waiter():
    async def main():
        with Stream(gate := Gate()) as live:
            live.submit(numbered(7))
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(anext(live), 0.01)
            gate.opened.set()
            assert (await anext(live)).outputs == 7
            waiters = asyncio.gather(anext(live, "ended"), anext(live, "ended"))
            await asyncio.sleep(0.01)
        assert await waiters == ["ended", "ended"]

    asyncio.run(main())


def test_awaiting_raises_a_lost_device():
    def task(frame):
        raise edgert.DeviceError("unplugged")

    async def main():
        with Stream(task) as live:
            live.submit(numbered(0))
            await anext(live)

    with pytest.raises(edgert.DeviceError, match="unplugged"):
        asyncio.run(main())


def test_a_trace_has_every_stage_of_every_frame_under_its_streams_name(tmp_path):
    model, trace = edgert.Model(tiny_models.classifier(tmp_path / "m.onnx")), edgert.Trace()
    totals = {}
    for name in "front", 'r\u00e9ar "2"\n\\':
        with Stream(model, trace=trace, name=name) as live:
            for i in range(3):
                live.submit(numbered(i), borrow=i != 1)
                next(live)
            totals[name] = 3e3 * live.stats.stages["inference"].mean_ms
    events = json.loads(trace.to_json())["traceEvents"]
    processes = {e["args"]["name"]: e["pid"] for e in events if e["ph"] == "M"}
    assert processes.keys() == totals.keys()
    for name, pid in processes.items():
        own = [e for e in events if e["pid"] == pid and e["ph"] in "Xb"]
        assert [(e["args"]["frame"], e["name"]) for e in sorted(own, key=lambda e: e["ts"])] == [
            *((0, stage) for stage in ("queue", "preprocess", "inference")),
            *((1, stage) for stage in ("preprocess", "queue", "inference")),
            *((2, stage) for stage in ("queue", "preprocess", "inference")),
        ]
        traced = sum(e["dur"] for e in own if e["name"] == "inference")
        assert traced == pytest.approx(totals[name], abs=0.01)


def test_a_trace_keeps_only_its_latest_events():
    trace = edgert.Trace(4)
    assert json.loads(trace.to_json()) == {"traceEvents": []}
    with Stream(number_of, trace=trace) as live:
        for i in range(10):
            live.add_time(f"stage {i}", [0.1, np.nan, np.inf, -1][i % 4])
        json.dumps(live.stats.to_dict(), allow_nan=False)
    events = json.loads(trace.to_json(), parse_constant=pytest.fail)["traceEvents"]
    assert [e["name"] for e in events if e["ph"] == "X"] == [f"stage {i}" for i in range(6, 10)]


def test_stage_names_cannot_grow_without_limit():
    with Stream(number_of) as live:
        for i in range(1000):
            live.add_time(str(i), 0.1)
        stages = live.stats.stages
    assert len(stages) == 65 and stages["other"].count == 1000 - 64


def test_a_failure_reaches_logging_although_nobody_reads(caplog):
    with Stream(lambda frame: 1 / 0, name="100% rear") as live:
        live.submit(numbered(0))
        wait_until(lambda: caplog.records)
    [(logger, level, message)] = caplog.record_tuples
    assert (logger, level) == ("edgert", logging.WARNING)
    assert message.startswith("100% rear: frame 0 failed") and "division by zero" in message


def test_the_log_is_silent_until_logging_is_set_up():
    script = """
        import logging, sys
        for name in "quiet", "loud":
            with edgert.Stream(lambda frame: 1 / 0, name=name) as live:
                live.submit(edgert.Frame(np.zeros((2, 2), np.uint8), "gray"))
                next(live)
            logging.basicConfig()
    """
    lines = run_python(script).stderr
    assert lines.startswith("WARNING:edgert:loud: frame 0 failed") and "quiet" not in lines


def test_a_forked_child_is_told_to_make_its_own_workers():
    script = """
        import os
        frame, workers = edgert.Frame(np.zeros((2, 2), np.uint8), "gray"), edgert.Workers(1)
        live = edgert.Stream(str, workers=workers)
        if os.fork():
            raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
        for use in lambda: live.submit(frame), lambda: edgert.Stream(str, workers=workers):
            try:
                use()
            except edgert.Error as error:
                print("fork()" in str(error))
        print(len(list(edgert.stream(str, [frame]))))
    """
    assert run_python(script).stdout.split() == ["True", "True", "1"]


def test_closed_streams_leave_no_thread_or_descriptor(tmp_path):
    script = """
        import os, sys, time
        frame = edgert.Frame(np.zeros((8, 8), np.uint8), "gray")

        def cycle():
            model = edgert.Model(sys.argv[1], threads=2)
            for workers in None, edgert.Workers(2):
                with edgert.Stream(model, workers=workers) as live:
                    live.fileno()
                    live.submit(frame)

        def held():
            return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd")]

        cycle()
        before = held()
        for _ in range(20):
            cycle()
        # A thread that has been joined may still be listed for a moment.
        while any(now > then for now, then in zip(held(), before)):
            time.sleep(0.01)
    """
    run_python(script, tiny_models.classifier(tmp_path / "m.onnx"))
