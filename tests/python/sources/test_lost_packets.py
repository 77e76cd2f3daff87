"""A live picture that rests on a loss is counted, and never handed on."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np
import pytest

from cameras.scripted import FPS, http_camera, rtp_packets, rtsp_camera
from edgert import InvalidInput, open_source
from edgert._sources.live.h264 import FrameNumbers
from processes import TIMEOUT

COUNT, LAST = 50, 44  # Frames that are sent, and the one that a test waits for.
PATIENT = {"open_timeout": TIMEOUT, "read_timeout": TIMEOUT, "reconnect": 0}


def add_encoder(container, codec, settings):
    library = {"h264": "x264", "hevc": "x265"}[codec]
    words = f"keyint=10:min-keyint=10:scenecut=0:bframes=0:open-gop=0:repeat-headers=1{settings}"
    words += ":log-level=none:pools=none" if codec == "hevc" else ":threads=1"
    stream = container.add_stream(f"lib{library}", FPS, {f"{library}-params": words, "crf": "18"})
    stream.width, stream.height = 128, 128
    return stream


@cache
def recording(codec, settings="", format="nut"):
    """Its bytes; each frame's number and packet, as sent; each picture's number, by its pixels."""
    random = np.random.default_rng(0)
    scene = random.integers(0, 256, (32, 32 + COUNT), np.uint8).repeat(4, 0).repeat(4, 1)
    with av.open(file := io.BytesIO(), "w", format) as container:
        stream = add_encoder(container, codec, settings)
        for number in range(COUNT):
            picture = av.VideoFrame.from_ndarray(scene[:, 4 * number :][:, :128].copy(), "gray")
            picture.pts, picture.time_base = number, Fraction(1, FPS)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    with av.open(io.BytesIO(file.getvalue())) as container:
        packets = list(container.demux())
        pictures = [picture for packet in packets for picture in packet.decode()]
        frames = [(round(p.pts * p.time_base * FPS), bytes(p)) for p in packets if p.size]
    numbers = {picture.to_ndarray()[:128].tobytes(): n for n, picture in enumerate(pictures)}
    return file.getvalue(), frames, numbers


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
