"""`async for` over a Stream. Imported on first use, since asyncio is slow to import."""

import asyncio
import os

from edgert._core import Result, Stream


async def next_result(stream: Stream) -> Result:
    """A result leaves the stream only after the last `await`, so cancelling loses none."""
    await asyncio.sleep(0)  # A stream that always has a result must not starve other tasks.
    while (result := stream.poll()) is None:
        if stream.done:
            raise StopAsyncIteration
        await _readable(stream.fileno())
    return result


async def _readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    own = os.dup(descriptor)  # A loop keeps one reader for a descriptor, and several may wait.
    try:
        loop.add_reader(own, ready.set)
        await ready.wait()
    finally:
        loop.remove_reader(own)
        os.close(own)
