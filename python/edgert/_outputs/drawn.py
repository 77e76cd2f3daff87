"""Where `edgert run --video` puts what it draws: a video, a picture or a folder of pictures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL.Image import Image

from edgert._core import Result
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files.outputs import Output
from edgert._files.whole import write_draft, written_whole
from edgert._outputs.drawing.answers import draw
from edgert._outputs.frame_files import FrameFiles, picture_name
from edgert._outputs.pictures import PICTURE, PICTURE_FORMATS, picture_bytes
from edgert._sources.source import Source

_Add = Callable[[Result, Image], None]


class Drawn:
    """The name of `path` says which it is. A folder's has no suffix, unless it exists."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.at_stake: list[Output]
        self.is_folder = path.is_dir() or not path.suffix
        if self.is_folder:
            self._folder = FrameFiles(path, "drawn")
            self.at_stake, self._open = self._folder.at_stake, self._pictures
        elif path.suffix.lower() in PICTURE_FORMATS:
            self.at_stake, self._open = [(path, PICTURE)], self._picture
        else:
            require("av", "video")
            from edgert._outputs.video import video_output

            try:
                self.at_stake, self._open = [video_output(path)], self._video
            except InvalidInput as wrong_suffix:
                raise InvalidInput(f"{wrong_suffix}, or in .png or .jpg for a picture") from None

    @contextmanager
    def drawing(self, source: Source) -> Iterator[Callable[[Result], None]]:
        """Yields what takes each result, which must have kept its frame."""

        def draw_and_add(result: Result) -> None:
            assert result.frame
            add(result, draw(result.frame, result.outputs))

        with self._open(source) as add:
            yield draw_and_add

    @contextmanager
    def _video(self, source: Source) -> Iterator[_Add]:
        from edgert._outputs.video import annotated_video

        with annotated_video(self._path, source.fps) as video:
            yield lambda result, image: video.add_picture(
                image, None if source.lacks_times else result.timestamp
            )

    @contextmanager
    def _pictures(self, source: Source) -> Iterator[_Add]:
        def add(result: Result, image: Image) -> None:
            name = picture_name(result.index, source.files[result.index])
            save({name: picture_bytes(image, Path(name))})

        with self._folder.saving(at_once=False) as save:
            yield add

    @contextmanager
    def _picture(self, source: Source) -> Iterator[_Add]:
        too_many = InvalidInput(
            f"{self._path} can hold one picture, but {source.name} may give more; "
            "name a video such as drawn.mp4, or a folder for a folder of pictures"
        )
        if source.count != 1:
            raise too_many

        def add(result: Result, image: Image) -> None:
            if result.index > 0:
                raise too_many
            write_draft(draft, picture_bytes(image, self._path))

        with written_whole(self._path) as draft:
            yield add
