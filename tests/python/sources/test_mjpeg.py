"""MJPEG over HTTP, as small cameras bend it, and pictures that are cut short."""

import io

import pytest
from PIL import Image

from cameras import number_of, picture
from cameras.scripted import http_camera, part
from edgert import open_source
from edgert._sources.live.decoder import Decoder
from edgert._sources.live.jpeg_stream import JpegStream
from processes import TIMEOUT

MULTIPART = "Content-Type: multipart/x-mixed-replace;boundary=b"
KIND = b"Content-Type: image/jpeg\r\n"


def jpeg(index, **options):
    timeless = picture.draw(index)[: picture.WIDTH * picture.HEIGHT // 2] * 2
    image = Image.frombytes("L", (picture.WIDTH, picture.HEIGHT), timeless)
    image.convert("RGB").save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def boundary_last(data):
    return KIND + b"Content-Length: %d\r\n\r\n%b\r\n--b\r\n" % (len(data), data)


BENDS = {
    "boundary after the picture": boundary_last,
    "another boundary, bare line feeds": lambda data: b"x\nContent-type: image/jpg\n\n" + data,
    "no headers": lambda data: b"\r\n--b\r\n\r\n" + data,
    "no blank line": lambda data: b"--b\r\n" + KIND + data,
    "a wrong length": lambda data: b"--b\r\n" + KIND + b"Content-Length: 99\r\n\r\n" + data,
    "padding": lambda data: part(data + bytes(300)),
    "parts of text": lambda data: b"--b\r\nContent-Type: text/plain\r\n\r\n21 C\r\n" + part(data),
    "no multipart": lambda data: data,
}


def received(camera, last):
    """Nothing follows the last picture, so one that was held back would never come."""
    numbers = []
    with camera as url, open_source(url, open_timeout=TIMEOUT, read_timeout=TIMEOUT) as source:
        for frame in source:
            numbers.append(number_of(frame))
            if numbers[-1] == last:
                break
    return numbers, source.health.lost_frames


@pytest.mark.parametrize("bend", BENDS)
def test_every_picture_comes_at_once(bend):
    camera = http_camera([BENDS[bend](jpeg(index)) for index in range(4)], stay=True)
    assert received(camera, 3) == ([0, 1, 2, 3], 0)


def test_chunks_and_a_picture_that_is_cut_short():
    pictures = [jpeg(0), jpeg(1), jpeg(2)[:-200], jpeg(3)]
    pieces = [chunk(boundary_last(data)) for data in pictures]
    camera = http_camera(pieces, f"{MULTIPART}\r\nTransfer-Encoding: chunked", stay=True)
    assert received(camera, 3) == ([0, 1, 3], 1)


def decoded(data, piece_size):
    lost, pictures = [], JpegStream()
    decoder = Decoder("mjpeg", lost.append)
    for at in range(0, len(data), piece_size):
        for found in pictures.add(data[at : at + piece_size]):
            decoder.decode(found, None, 0)
    return [number_of(capture.frame) for capture in decoder.ready], sum(lost)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_cut_anywhere_costs_that_picture_alone(options):
    before, cut, after = (jpeg(index, **options) for index in range(3))
    for length in [*range(0, len(cut), 23), *range(len(cut) - 4, len(cut))]:
        # A cut within a segment's length shows only once that many bytes have followed.
        data = part(before) + part(cut[:length]) + part(after) + bytes(1 << 16)
        assert decoded(data, 500) == ([0, 2], 1), length


def test_a_thumbnail_is_no_frame_however_the_bytes_arrive():
    data = b"".join(part(jpeg(index, comment=jpeg(99))) for index in range(3))
    assert decoded(data, 1) == decoded(data, len(data)) == ([0, 1, 2], 0)


def test_a_camera_that_never_marks_the_end_of_a_picture():
    pictures = [jpeg(0)[:-2], jpeg(1)[:-300], jpeg(2)[:-2], jpeg(3)]
    assert decoded(b"".join(map(part, pictures)), 500) == ([0, 2, 3], 1)
