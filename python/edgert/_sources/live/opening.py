"""Makes a Source of each kind of driver. They load on use, to keep `import edgert` light."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._sources.address import Address
from edgert._sources.options import SourceOptions
from edgert._sources.source import Source, recolored, stamped

if TYPE_CHECKING:
    from edgert._sources.live.driver import Driver, Waiter


def open_network(address: Address, options: SourceOptions) -> Source:
    address.check()
    if options.fps:
        raise InvalidInput(f"{address} has its own rate and clock; leave out fps")
    require("av", "video")
    from edgert._sources.live.network import NetworkCamera

    with _parts() as (waiter, parts):
        camera = NetworkCamera(address, options.transport or "tcp", waiter)
        return _live(str(address), camera, waiter, parts, options)


def open_camera(path: Path, options: SourceOptions) -> Source:
    from edgert._sources.live.camera import Camera
    from edgert._sources.live.camera_modes import WantedMode

    with _parts() as (waiter, parts):
        camera = Camera(path, WantedMode(options.size, options.fps, options.format), waiter)
        return _live(str(path), camera, waiter, parts, options)


def open_raw(path: Path | None, options: SourceOptions) -> Source:
    """`path` is None for standard input."""
    from edgert._sources.live.raw import RawFrames

    if not options.size or not options.format:
        raise InvalidInput(
            f"{path or 'standard input'} is read as raw frames, so it needs their "
            "size and pixel format (--size 1280x720 --pixel-format i420, or size= and format=)"
        )
    with _parts() as (waiter, parts):
        raw = RawFrames(path, options.size, options.format, waiter)
        if options.live and raw.is_file:
            raw.close()
            raise InvalidInput(f"{raw.name} is a file, which cannot be live; give its frame rate")
        if not (options.live or options.fps or raw.is_file):
            raw.close()
            raise InvalidInput(
                f"raw frames from {raw.name} have no times: give a recording's rate (--fps, or "
                "fps=), or say that a camera sends them as it captures them (--live, or live=True)"
            )
        if options.live:
            raw.fps = options.fps
            # A pipe cannot be opened again, but its writer can be waited for just as long.
            for_pipe = replace(
                options,
                open_timeout=options.open_timeout + options.reconnect,
                read_timeout=options.read_timeout + options.reconnect,
                reconnect=0,
                wait=True,
            )
            return _live(raw.name, raw, waiter, parts, for_pipe)
        parts.callback(raw.close)
        return Source(
            raw.name,
            stamped(recolored(raw.frames(), options), options.fps),
            count=raw.count,
            fps=options.fps,
            lacks_times=not options.fps,
            interrupt=waiter.interrupt,
            release=parts.pop_all().close,
        )


@contextmanager
def _parts() -> Iterator[tuple[Waiter, ExitStack]]:
    """What is on the stack is closed, unless a Source has taken it over."""
    from edgert._sources.live.driver import Waiter

    with ExitStack() as parts:
        waiter = Waiter()
        parts.callback(waiter.close)
        yield waiter, parts


def _live(
    name: str, driver: Driver, waiter: Waiter, parts: ExitStack, options: SourceOptions
) -> Source:
    from edgert._sources.live.link import Link

    parts.callback(driver.close)
    link = Link(name, driver, waiter, options)
    if not options.wait:
        link.open()
    return Source(
        name,
        recolored(link.frames(), options),
        record=link.record,
        interrupt=waiter.interrupt,
        release=parts.pop_all().close,
    )
