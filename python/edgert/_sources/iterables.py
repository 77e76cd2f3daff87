"""The caller's own frames or Pillow images."""

from collections.abc import Generator, Iterable, Sequence, Sized

import numpy as np

from edgert._core import Frame
from edgert._errors import InvalidInput
from edgert._native.pillow import frame_from_pillow
from edgert._sources.options import SourceOptions
from edgert._sources.source import Source, stamped


def open_iterable(source: object, options: SourceOptions) -> Source:
    """A lone frame or image counts as a list of one."""
    if isinstance(source, Frame) or hasattr(source, "getbands"):
        items: Iterable[object] = [source]
    elif isinstance(source, Iterable) and not isinstance(source, (np.ndarray, bytes)):
        items = source
    else:
        raise InvalidInput(
            f"the source is {type(source).__name__}, but a path, a URL or an iterable of "
            'edgert.Frame is needed; a camera is a path such as "/dev/video0"'
        )
    count = len(items) if isinstance(items, Sized) else None
    frames = stamped(_frames_of(items), options.fps)
    # A generator may be a camera's, whose frames are rightly stamped as they come.
    are_images = isinstance(items, Sequence) and len(items) > 1 and hasattr(items[0], "getbands")
    return Source(
        "frames",
        frames,
        count=count,
        fps=options.fps,
        reuses_buffers=True,
        lacks_times=are_images and not options.fps,
        from_caller=True,
    )


def _frames_of(items: Iterable[object]) -> Generator[Frame, None, None]:
    iterator = iter(items)
    try:
        yield from map(_as_frame, iterator)
    finally:
        if isinstance(iterator, Generator):  # Its own `finally` is what releases a camera.
            iterator.close()


def _as_frame(item: object) -> Frame:
    if isinstance(item, Frame):
        return item
    from PIL.Image import Image

    if isinstance(item, Image):
        return frame_from_pillow(item)
    hint = '; wrap it, as in edgert.Frame(array, "bgr")' if isinstance(item, np.ndarray) else ""
    raise InvalidInput(
        f"the source gave {type(item).__name__}, "
        f"but an edgert.Frame or a Pillow image is needed{hint}"
    )
