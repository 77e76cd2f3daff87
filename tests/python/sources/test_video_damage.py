"""A whole video is never called cut off, and a cut one is wherever its format can tell."""

import av
import pytest

import edgert
from recordings import CODECS, CONTAINERS, cuts_that_pass

pytestmark = pytest.mark.needs("libx264", "libx265")


def write(ffmpeg, path, container, codec, *more):
    arguments = f"-f lavfi -i testsrc2=s=96x64:r=10:d=3 -c:v {CODECS.get(codec, codec)} -g 10"
    arguments = [*arguments.split(), *more, "-f", *CONTAINERS.get(container, container).split()]
    if container.endswith("pipe"):
        path.write_bytes(ffmpeg(*arguments, "-"))
    else:
        ffmpeg(*arguments, path)
    return path.read_bytes()


def count(path):
    return sum(1 for _ in edgert.open_source(path))


# The HEVC decoder takes half a frame without a word, so only the container can tell.
@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *((name, "hevc") for name in ("fragments", "mkv-pipe", "ts", "m2ts", "nut")),
        *((name, "h264") for name in ("avi-pipe", "flv-pipe", "asf", "asf-pipe")),
        *((name, "mjpeg") for name in ("mjpeg", "mpjpeg")),
        ("vob", "mpeg2"),
        ("ogg", "theora"),
        ("y4m", "raw"),
        ("gif", "gif"),
    ],
)
def test_whole_with_or_without_a_tail_of_zeros_and_cut_off_when_cut(
    ffmpeg, tmp_path, container, codec
):
    data = write(ffmpeg, path := tmp_path / f"v.{container}", container, codec)
    assert count(path) == 30
    packet = {"ts": 188, "m2ts": 192, "vob": 2048}.get(container, len(data))
    assert [size for size in cuts_that_pass(path, tmp_path) if size % packet] == []
    path.write_bytes(data + bytes(200_000))
    assert count(path) == 30


@pytest.mark.parametrize("zeros", [1, 188, 200_000])
def test_zeros_after_packets_that_state_their_length(ffmpeg, tmp_path, zeros):
    data = write(ffmpeg, path := tmp_path / "v.ts", "ts", "h264", "-omit_video_pes_length", 0)
    path.write_bytes(data + bytes(zeros))
    assert count(path) == 30


@pytest.mark.parametrize(("container", "codec"), [("avi-pipe", "mpeg4"), ("ivf-pipe", "vp8")])
def test_a_count_that_a_pipe_left_unset_promises_nothing(ffmpeg, tmp_path, container, codec):
    write(ffmpeg, path := tmp_path / "video", container, codec)
    assert (edgert.open_source(path).count, count(path)) == (None, 30)


@pytest.mark.parametrize("box", [b"moof", b"mdat"])
@pytest.mark.parametrize("into", [0, 4, 20])
def test_a_fragment_cut_in_its_headers(ffmpeg, tmp_path, box, into):
    data = write(ffmpeg, path := tmp_path / "v.mp4", "fragments", "h264")
    path.write_bytes(data[: data.rindex(box) + into])
    with pytest.raises(edgert.InvalidInput, match=r"cut off.*; 20 frames were read"):
        count(path)


@pytest.mark.parametrize("container", ["mp4", "fragments", "mkv", "avi", "flv", "ts"])
def test_a_cameras_own_trailer_is_no_cut(ffmpeg, tmp_path, container):
    data = write(ffmpeg, path := tmp_path / "video", container, "h264")
    path.write_bytes(
        data + b"$GPRMC,081836,A,3751.65,S,14507.36,E\n"[: 10 if container == "flv" else None]
    )
    assert count(path) == 30


@pytest.mark.parametrize("filler", [b"", bytes(100_000)], ids=["gone", "zeros"])
def test_frames_lost_from_a_transport_stream_are_reported(ffmpeg, tmp_path, filler):
    data = write(ffmpeg, path := tmp_path / "v.ts", "ts", "h264", "-bf", 0)
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux()]
    path.write_bytes(data[: starts[13]] + filler + data[starts[16] :])
    seen = []
    with pytest.raises(edgert.InvalidInput, match=r"damaged.*; 27 frames were read"):
        seen.extend(frame.timestamp for frame in edgert.open_source(path))
    assert seen[-1] == 2.9
