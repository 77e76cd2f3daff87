"""A sample of tests/sweeps/test_recordings.py."""

import pytest

import edgert
from recordings import Recording, shown_by_ffmpeg, watch


@pytest.mark.needs("libx264")
@pytest.mark.parametrize(
    "recording",
    [Recording("h264", "h264", 10, aspect=2), Recording("vob", "h264", 10, tracks="road cabin")],
    ids=str,
)
def test_the_one_sleep_is_found(ffmpeg, footage, face_models, request, recording):
    clip = footage / "video" / "blinks_then_sleep.mp4"
    path = recording.make(ffmpeg, clip, request.config.cache.mkdir("recordings"))
    times, sleeps = watch(edgert.dms.Monitor(face_models), path)
    assert len(times) == len(shown_by_ffmpeg(ffmpeg, path))
    assert sleeps == [pytest.approx((4.4, 8.85), abs=0.15)]
