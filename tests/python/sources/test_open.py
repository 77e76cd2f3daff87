"""Which kind a source is taken for, where more than one could claim it."""

from pathlib import Path

import pytest
from PIL import Image

from edgert import FileNotFound, InvalidInput, open_source

RAW = {"size": (2, 2), "format": "gray"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("album.png").mkdir()
    for name in ("album.png/1.png", "album.png/2.png", "photo.png"):
        Image.new("L", (4, 4)).save(name)
    for name in ("clip.yuv", "clip.mp4", "-"):
        Path(name).write_bytes(bytes(12))


@pytest.mark.parametrize(
    ("source", "options", "widths"),
    [
        ("album.png", {}, [4, 4]),
        ("photo.png", {}, [4]),
        ("clip.yuv", RAW, [2, 2, 2]),
        (Path("-"), RAW, [2, 2, 2]),  # Only the text stands for standard input.
        (Image.new("L", (5, 5)), {}, [5]),
    ],
)
def test_the_kind_that_opens_it(source, options, widths):
    assert [frame.width for frame in open_source(source, **options)] == widths


@pytest.mark.parametrize(
    ("source", "options", "kind", "cause"),
    [
        ("", {}, InvalidInput, "an empty path"),
        ("-", {}, InvalidInput, "standard input is read as raw frames"),
        ("absent.png", {}, FileNotFound, "the image absent.png"),
        ("absent", {}, FileNotFound, "the video absent"),
        ("clip.yuv", {"size": (2, 2)}, InvalidInput, "together for raw frames"),
        *[
            (each, RAW, InvalidInput, "other sources have their own")
            for each in ("album.png", "photo.png", "clip.mp4", [])
        ],
        (0, {}, InvalidInput, "a camera is a path"),
    ],
)
def test_the_kind_that_refuses_it(source, options, kind, cause):
    with pytest.raises(kind, match=cause):
        open_source(source, **options)
