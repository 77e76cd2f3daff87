import av
import numpy as np
import pytest
from PIL import Image

import edgert
from edgert._outputs.video import annotated_video


def test_it_shows_the_drawing_and_keeps_the_times_of_a_source_without_a_rate(tmp_path):
    frame, times = edgert.Frame(np.zeros((48, 64), np.uint8), "gray"), [0, 0.2, 0.4, 1.5]
    with annotated_video(tmp_path / "v.mp4", None) as video:
        for time in times:
            video.add(frame, time, lambda image: image.paste("white", (0, 0, 256, 384)))
    written = list(edgert.open_source(tmp_path / "v.mp4"))
    assert [each.timestamp for each in written] == pytest.approx(times)
    pixels = written[-1].to_array()
    assert pixels.shape[:2] == (384, 512)
    assert pixels[:, :240].min() > 240 and pixels[:, 272:].max() < 15


def test_each_frame_keeps_the_shape_that_a_player_shows(tmp_path):
    white = edgert.Frame(np.full((240, 240), 255, np.uint8), "gray")
    with annotated_video(tmp_path / "v.mp4", 10) as video:
        video.add(white.with_tags(pixel_aspect=2), 0, lambda image: None)
        video.add(white, 0.1, lambda image: None)
    wide, square = (each.to_array("gray") for each in edgert.open_source(tmp_path / "v.mp4"))
    assert wide.shape == square.shape == (240, 480) and wide.min() > 240
    assert np.flatnonzero(square[120] > 128).tolist() == list(range(120, 360))


def test_a_large_video_states_its_colours(tmp_path):
    orange = np.full((720, 1280, 3), (220, 86, 44), np.uint8)
    with annotated_video(tmp_path / "v.mp4", 10) as video:
        video.add(edgert.Frame(orange, "rgb"), 0, lambda image: None)
    with av.open(tmp_path / "v.mp4") as container:
        assert next(container.decode()).colorspace == 6  # SMPTE 170M, which is BT.601.
    [written] = edgert.open_source(tmp_path / "v.mp4")
    assert written.to_array()[360, 640] == pytest.approx((220, 86, 44), abs=3)


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_the_writer_keeps_the_size_and_the_times(tmp_path, suffix):
    with edgert.VideoWriter(tmp_path / f"v.{suffix}", fps=10) as video:
        for time, size in ((7, (63, 47)), (7.5, (63, 47)), (None, (640, 240)), (2, (63, 47))):
            video.write(Image.new("L", size, 255), time)
    written = list(edgert.open_source(tmp_path / f"v.{suffix}"))
    assert [each.timestamp for each in written] == pytest.approx([0, 0.5, 0.6, 0.7])
    first, _, wide, _ = (each.to_array("gray") > 128 for each in written)
    assert first.shape == (48, 64) and first[:47, :63].all()
    assert np.flatnonzero(wide[:, 32]).tolist() == list(range(12, 36))
    with pytest.raises(edgert.InvalidInput, match="closed"):
        video.write(written[0])


def test_the_writer_replaces_only_its_own_and_only_when_it_succeeds(tmp_path):
    path, picture = tmp_path / "v.mp4", Image.new("RGB", (16, 16))
    path.write_text("a recording")
    with pytest.raises(edgert.InvalidInput, match="overwrite"):
        edgert.VideoWriter(path)
    with pytest.raises(edgert.InvalidInput, match="no frame"):
        edgert.VideoWriter(path, overwrite=True).close()
    video = edgert.VideoWriter(path, overwrite=True)
    with pytest.raises(edgert.InvalidInput, match="timestamp is nan"), video:
        video.write(picture, 0)
        video.write(picture, float("nan"))
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "a recording"
    for keywords in ({"overwrite": True}, {}):
        with edgert.VideoWriter(path, **keywords) as video:
            video.write(picture)
    assert len(list(edgert.open_source(path))) == 1
