"""Makes a Source of each kind of driver."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edgert._extras import require
from edgert._sources.address import Address
from edgert._sources.live.driver import Driver, Waiter
from edgert._sources.live.link import Link, Patience
from edgert._sources.source import Source, stamped


def open_network(address: Address, transport: str, patience: Patience, wait: bool) -> Source:
    require("av", "video")
    from edgert._sources.live.network import NetworkCamera

    with _parts() as (waiter, parts):
        camera = NetworkCamera(address, transport, waiter)
        return _live(str(address), camera, waiter, parts, patience, wait)


def open_camera(
    path: Path,
    size: tuple[int, int] | None,
    fps: float | None,
    format: str | None,
    patience: Patience,
    wait: bool,
) -> Source:
    from edgert._sources.live.camera import Camera
    from edgert._sources.live.camera_modes import Wish

    with _parts() as (waiter, parts):
        camera = Camera(path, Wish(size, fps, format), waiter)
        return _live(str(path), camera, waiter, parts, patience, wait)


def open_raw(
    path: Path | None, size: tuple[int, int], fps: float | None, format: str, patience: Patience
) -> Source:
    from edgert._sources.live.raw import RawFrames

    with _parts() as (waiter, parts):
        raw = RawFrames(path, size, format, waiter)
        if not fps and not raw.is_file:
            # A pipe cannot be opened again, but its writer can be waited for just as long.
            extra = patience.reconnect
            patience = Patience(patience.open_timeout + extra, patience.read_timeout + extra, 0)
            return _live(raw.name, raw, waiter, parts, patience, wait=True)
        parts.callback(raw.close)
        return Source(
            raw.name,
            stamped(raw.frames(), fps),
            count=raw.count,
            fps=fps,
            lacks_times=not fps,
            interrupt=waiter.interrupt,
            release=parts.pop_all().close,
        )


@contextmanager
def _parts() -> Iterator[tuple[Waiter, ExitStack]]:
    """What is on the stack is closed, unless a Source has taken it over."""
    with ExitStack() as parts:
        waiter = Waiter()
        parts.callback(waiter.close)
        yield waiter, parts


def _live(
    name: str, driver: Driver, waiter: Waiter, parts: ExitStack, patience: Patience, wait: bool
) -> Source:
    parts.callback(driver.close)
    link = Link(name, driver, waiter, patience)
    if not wait:
        link.open()
    return Source(
        name,
        link.frames(),
        record=link.record,
        interrupt=waiter.interrupt,
        release=parts.pop_all().close,
    )
