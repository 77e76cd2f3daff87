"""`edgert.VideoWriter`. Unlike the module that does its work, this one loads without PyAV."""

from __future__ import annotations

import math
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgert._core import Frame
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files.outputs import check_outputs
from edgert._outputs.pictures import as_shown

if TYPE_CHECKING:
    from PIL.Image import Image
    from typing_extensions import Self

    from edgert._outputs.video import AnnotatedVideo


class VideoWriter:
    """Writes pictures as an H.264 video, in a `with` block. The file appears if that succeeds.

    The name ends in .mp4, .mov or .mkv. Sides are rounded up to even numbers. A picture without a
    time follows the one before at `fps`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, fps: float | None = None, overwrite: bool = False
    ) -> None:
        """`path` ends in .mp4, .mov or .mkv. `fps` is for pictures without a time; None is 30.

        Without `overwrite`, it replaces only a video that edgert wrote. Raises InvalidInput for a
        path that cannot be written, and MissingExtra without PyAV.
        """
        if fps is not None and not 0.001 <= fps <= 10000:
            raise InvalidInput(f"fps is {fps}, but it must be from 0.001 to 10000")
        require("av", "video")
        from edgert._outputs.video import annotated_video, video_output

        check_outputs([video_output(Path(path))], [], overwrite=overwrite)
        self._stack = ExitStack()
        self._video: AnnotatedVideo | None = self._stack.enter_context(
            annotated_video(Path(path), fps)
        )

    def write(self, picture: Frame | Image, timestamp: float | None = None) -> None:
        """Adds a picture at its time in seconds, so that dropped frames do not speed the video up.

        The first one settles the video's size and its time 0. Others are fitted into that size.
        """
        if self._video is None:
            raise InvalidInput("the video is closed")
        if timestamp is not None and not math.isfinite(timestamp):
            raise InvalidInput(f"the timestamp is {timestamp}, but it must be finite, or None")
        self._video.add_picture(as_shown(picture), timestamp)

    def close(self) -> None:
        """Finishes the file. Raises InvalidInput if no picture was written."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:  # noqa: PYI036
        self._video = None
        self._stack.__exit__(*exception)


VideoWriter.__module__ = "edgert"  # Where users import it from.
