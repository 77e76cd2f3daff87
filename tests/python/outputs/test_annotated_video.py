import numpy as np
import pytest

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
