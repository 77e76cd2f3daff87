"""A live picture that rests on a loss is counted, and never handed on."""

import io

import av
import numpy as np
import pytest

from cameras.scripted import http_camera, rtp_packets, rtsp_camera
from edgert import InvalidInput, open_source
from edgert._sources.live.h264 import FrameNumbers
from processes import TIMEOUT
from recorded_packets import LAST, recording

PATIENT = {"open_timeout": TIMEOUT, "read_timeout": TIMEOUT, "reconnect": 0}


def missing_from(camera, numbers, **options):
    """Fails at a picture that is not exactly one of those sent, or a loss that is not counted."""
    seen = []
    with camera as url, open_source(url, **PATIENT, **options) as source:
        for frame in source:
            seen.append(numbers.get(np.asarray(frame.planes[0]).tobytes(), "wrong"))
            assert "wrong" not in seen
            if seen[-1] >= LAST:
                break
    missing = sorted(set(range(seen[-1])) - set(seen))
    assert seen == sorted(seen) and source.health.lost_frames == len(missing)
    return missing


@pytest.mark.parametrize(
    ("codec", "settings", "transport", "frame", "packets", "missing"),
    [
        ("h264", "", "udp", 13, slice(0), []),
        ("h264", ":bframes=2:b-adapt=0", "tcp", 13, slice(0), []),
        ("h264", "", "udp", 10, slice(6, 9), range(10, 20)),
        ("h264", "", "tcp", 10, slice(-1, None), range(10, 20)),
        # The frame before a whole one that is lost may have lost its own end.
        ("h264", "", "udp", 10, slice(None), range(9, 20)),
        ("h264", "", "udp", 14, slice(None), range(13, 20)),
        ("h264", ":slices=4", "udp", 20, slice(0, 6), range(19, 30)),
        ("h264", ":bframes=2:b-adapt=0", "udp", 15, slice(None), [14, 15, 16, 17, 18, 19]),
        ("hevc", "", "udp", 10, slice(8, 9), range(10, 20)),
        ("hevc", "", "tcp", 10, slice(None), range(9, 20)),
    ],
)
def test_lost_rtp_packets(codec, settings, transport, frame, packets, missing):
    _, frames, numbers = recording(codec, settings, "mpegts")
    sent = rtp_packets(codec, frames)
    del sent[frame][packets]
    assert missing_from(rtsp_camera(codec, sent), numbers, transport=transport) == list(missing)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("dropped", [10, 14])
def test_a_frame_that_the_camera_drops_before_it_numbers_the_packets(codec, dropped):
    _, frames, numbers = recording(codec, "", "mpegts")
    sent = rtp_packets(codec, frames[:dropped] + frames[dropped + 1 :])
    assert missing_from(rtsp_camera(codec, sent), numbers) == list(range(dropped, 20))


def test_a_camera_without_key_frames_is_back_once_it_has_refreshed_its_picture():
    _, frames, numbers = recording("h264", ":intra-refresh=1:ref=1", "mpegts")
    sent = rtp_packets("h264", frames)
    del sent[14]
    missing = missing_from(rtsp_camera("h264", sent), numbers)
    assert missing == list(range(13, missing[-1] + 1)) and missing[-1] < 32


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_hole_in_mpeg_ts(codec):
    data, _, numbers = recording(codec, "", "mpegts")
    with av.open(io.BytesIO(data)) as container:
        hole = list(container.demux())[20].pos + 5 * 188
    camera = http_camera([data[:hole], data[hole + 188 :]], "Content-Type: video/mp2t", stay=True)
    assert missing_from(camera, numbers) == list(range(19, 30))


@pytest.mark.parametrize("format", ["mpegts", "flv"])
def test_an_http_stream_without_a_length_is_no_file(format):
    data, _, numbers = recording("h264", "", format)
    if format == "flv":  # A live one states no duration.
        data = data.replace(b"duration", b"whatever")
    assert missing_from(http_camera([data], "Server: camera", stay=True), numbers) == []


@pytest.mark.parametrize("format", ["mpegts", "mp4"])
def test_one_with_a_length_is(format):
    data = recording("h264", "", format)[0]
    camera = http_camera([data[:1000]], f"Content-Length: {len(data)}", stay=True)
    with camera as url, pytest.raises(InvalidInput, match="is a file"):
        open_source(url, **PATIENT)


@pytest.mark.parametrize(
    ("settings", "format"),
    [(":bframes=3:b-adapt=0:b-pyramid=normal", "flv"), (":cqm=jvt:interlaced=1", "mpegts")],
)
def test_frame_numbers_skip_only_after_a_loss(settings, format):
    data, frames, _ = recording("h264", settings, format)
    with av.open(io.BytesIO(data)) as container:
        extradata = container.streams.video[0].codec_context.extradata

    def skips(frames):
        numbers = FrameNumbers(extradata)
        return [place for place, (_, packet) in enumerate(frames) if numbers.skips(packet)]

    assert skips(frames) == [] and skips(frames[:10] + frames[11:]) == [10]
