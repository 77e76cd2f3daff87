"""Sources under faults and over many lives, against the servers that the tests start on loopback.

python benchmarks/sources.py kills | cycles | latency
"""

import ctypes
import gc
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import click

import edgert

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "python" / "support"))
from cameras import Port, Server, children, holdings, number_of, picture

SCHEMES = ("rtsp", "http")
PATIENCE = 300.0  # Seconds.


@click.group()
def main() -> None:
    os.environ.pop("http_proxy", None)


def _spread(seconds: list[float]) -> str:
    return f"median {statistics.median(seconds) * 1e3:.0f} ms, most {max(seconds) * 1e3:.0f} ms"


def _megabytes(process: int | str, measure: str = "Rss") -> float:
    rollup = Path(f"/proc/{process}/smaps_rollup").read_text()
    return int(rollup.partition(f"\n{measure}:")[2].split()[0]) / 1e3


class _HeapInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def _allocated_megabytes() -> float:
    """What malloc has handed out. Unlike resident memory, it does not grow with fragmentation."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _HeapInfo
    counts = mallinfo().counts
    mapped, on_the_heap = counts[4], counts[7]
    return int(mapped + on_the_heap) / 1e6


@main.command()
@click.option("--count", default=20)
def kills(count: int) -> None:
    """Kills the server in mid-stream and starts it again."""
    for scheme in SCHEMES:
        with Server(scheme) as server:
            before, waits = holdings(), []
            source = edgert.open_source(server.url(), reconnect=PATIENCE)
            with edgert.stream(number_of, source) as results:
                for _ in range(count):
                    numbers = [result.outputs for result in islice(results, 5)]
                    assert numbers == sorted(set(numbers))
                    server.kill()
                    server.start()
                    listening = time.monotonic()
                    next(_ for _ in results if any(g.reason != "it paused" for g in results.gaps))
                    waits.append(time.monotonic() - listening)
                server.freeze()
                asked = time.monotonic()
            closing_ms = (time.monotonic() - asked) * 1e3
            stats = results.stats
            assert stats.submitted == stats.processed + stats.dropped and holdings() == before
        print(
            f"{scheme}: {count} kills, {len(waits)} recoveries, {len(source.gaps)} gaps reported; "
            f"from listening to a result: {_spread(waits)}; closing in a stall: {closing_ms:.0f} ms"
        )


@main.command()
@click.option("--count", default=1000)
def cycles(count: int) -> None:
    """Opens each kind of source in turn, takes a result if one comes, and closes it."""

    def use(source: str | Path, seconds: float = PATIENCE, **options: Any) -> None:
        opened = edgert.open_source(source, open_timeout=PATIENCE, **options)
        with edgert.stream(edgert.Preprocess(32, 32), opened) as results:
            assert results.poll(seconds) or seconds < PATIENCE

    def state() -> dict[str, float]:
        gc.collect()
        memory = {"resident MB": _megabytes("self"), "allocated MB": _allocated_megabytes()}
        return {**holdings(), "objects": len(gc.get_objects()), **memory}

    with (
        TemporaryDirectory() as folder,
        Server("rtsp") as rtsp,
        Server("http") as http,
        closing(Port()) as dead,
    ):
        clip, pipe = Path(folder, "clip.mp4"), Path(folder, "pipe")
        command = "ffmpeg -v error -f lavfi -i testsrc=s=320x240:d=2 -pix_fmt yuv420p"
        subprocess.run([*command.split(), clip], check=True)
        os.mkfifo(pipe)
        kinds: list[Callable[[], None]] = [
            lambda: use(clip),
            lambda: use(rtsp.url(), wait=True),
            lambda: use(http.url()),
            lambda: use(f"rtsp://127.0.0.1:{dead.number}/", 0.02, wait=True),
            lambda: use(pipe, 0.002, size=(64, 48), format="nv12", live=True),
        ]
        for cycle in range(50):
            kinds[cycle % len(kinds)]()
        before = state()
        for cycle in range(count):
            kinds[cycle % len(kinds)]()
        after = state()
    for name, value in before.items():
        print(f"{name}: {value:g} after warm-up, {after[name]:g} after {count} more cycles")
    assert all(after[name] == before[name] for name in holdings())


def _with_edgert(url: str) -> Iterator[Any]:
    return (frame.to_array("gray") for frame in edgert.open_source(url))


def _with_pyav(url: str) -> Iterator[Any]:
    with av.open(url, options={"rtsp_transport": "tcp"}) as container:
        yield from (frame.to_ndarray(format="gray") for frame in container.decode(video=0))


def _with_opencv(url: str) -> Iterator[Any]:
    import cv2

    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG)
    try:
        while True:
            yield capture.read()[1][..., 0]
    finally:
        capture.release()


@main.command()
@click.option("--rounds", default=3)
def latency(rounds: int) -> None:
    """From the moment that the server draws a picture until the reader has its pixels."""
    import cv2  # noqa: F401  # Its import is no part of opening.

    readers = {"edgert": _with_edgert, "PyAV": _with_pyav, "OpenCV": _with_opencv}
    for scheme in SCHEMES:
        firsts: dict[str, list[float]] = {name: [] for name in readers}
        delays: dict[str, list[float]] = {name: [] for name in readers}
        with Server(scheme) as server:
            for name, reader in list(readers.items()) * rounds:
                asked = time.monotonic()
                for index, gray in enumerate(islice(reader(server.url()), 90)):
                    if index == 0:
                        firsts[name].append(time.monotonic() - asked)
                    elif index >= 60:  # By now each has caught up with what it held while opening.
                        delays[name].append(picture.milliseconds() - picture.read(gray)[1])
            with edgert.open_source(server.url()):
                (receiver,) = children() - {server.process.pid}
                memory = _megabytes(receiver, "Private_Dirty")
        for name in readers:
            first, delay = statistics.median(firsts[name]), statistics.median(delays[name])
            print(f"{scheme} {name:7} first frame {first * 1e3:5.0f} ms, then {delay:3.0f} ms each")
        print(f"{scheme} receiver process: {memory:.0f} MB of its own")


if __name__ == "__main__":
    main()
