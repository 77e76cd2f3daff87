"""One bad frame fails alone, and a run of them ends the stream."""

import asyncio
import json

import numpy as np
import pytest

import edgert
import tiny_models
from processes import run_edgert
from stream_tasks import counts, number_of, numbered
from tiny_models import tensor


@pytest.fixture
def fails_unless_black(tmp_path):
    """It looks its brightest value up in a table of one, which ONNX Runtime refuses as it runs."""
    nodes = [
        ("ReduceMax", ["input"], ["most"], {"keepdims": 0}),
        ("Cast", ["most"], ["index"], {"to": 7}),
        ("Gather", ["table", "index"], ["output"]),
    ]
    ends = [tensor("input", (1, 3, 8, 8))], [tensor("output", (1, 2))]
    table = {"table": np.ones((1, 1, 2), np.float32)}
    return tiny_models.build(tmp_path / "m.onnx", nodes, *ends, table, recipe="color=rgb")


def test_thirty_in_a_row_end_it_with_the_cause(fails_unless_black):
    numbers = [*[9] * 29, 0, *[9] * 200]
    results = edgert.stream(edgert.Model(fails_unless_black), map(numbered, numbers), name="rear")
    seen = []
    with pytest.raises(edgert.Error, match=r"^rear .* 30 frames in a row failed.*data bounds"):
        seen.extend(results)
    assert len(seen) == 60 and list(results) == []
    _, processed, _, failed, in_flight = counts(results)
    assert (processed, failed, in_flight) == (1, 59, 0)


def test_it_ends_under_latest_and_for_asyncio_and_submit_too():
    async def read():
        frames = iter(lambda: numbered(0), None)
        async for _ in edgert.stream(lambda frame: 1 // number_of(frame), frames, policy="latest"):
            pass

    with pytest.raises(edgert.Error, match=r"30 frames in a row failed.*by zero"):
        asyncio.run(read())
    with edgert.Stream(lambda frame: 1 // 0, max_failures=1) as live:
        live.submit(numbered(0))
        assert isinstance(next(live).error, ZeroDivisionError)
        with pytest.raises(edgert.Error, match="in a row failed"):
            live.submit(numbered(0))


def test_the_limit_can_be_lifted():
    frames = map(numbered, range(100))
    assert len(list(edgert.stream(lambda frame: 1 // 0, frames, max_failures=None))) == 100
    with pytest.raises(edgert.InvalidInput, match="max_failures is 0"):
        edgert.Stream(repr, max_failures=0)


def test_the_command_stops(fails_unless_black, tmp_path):
    (raw := tmp_path / "frames.raw").write_bytes(bytes(64) + b"\x09" * 64 * 200)
    flags = "--size", "8x8", "--pixel-format", "gray", "--json"
    report = json.loads(run_edgert("run", fails_unless_black, raw, *flags, status=1).stdout)
    assert report["failed"] == 30 and "30 frames in a row failed" in report["error"]
