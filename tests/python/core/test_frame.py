import gc
import mmap
import weakref

import av
import numpy as np
import pytest

import edgert
from edgert import Frame, InvalidInput, Preprocess
from references import FORMATS, noise, random_frame

RNG = np.random.default_rng(0)
PRE = Preprocess(21, 13)


def test_a_frame_is_a_view_that_keeps_its_array_alive():
    array = np.zeros((40, 60, 3), np.uint8)
    frame, watcher = Frame(array[5:30, 7:50], "bgr"), weakref.ref(array)
    array[:] = (1, 2, 3)
    del array
    gc.collect()
    assert frame.to_array()[0, 0].tolist() == [3, 2, 1]
    del frame
    assert watcher() is None


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[3:40, 5:50],
        lambda a: a[::2, ::3],
        lambda a: a[::-1],
        lambda a: a[:, ::-1],
        lambda a: a[..., ::-1],
        lambda a: a.transpose(1, 0, 2),
        lambda a: np.asfortranarray(a),
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: a[4:5],
        lambda a: a[:, 4:5],
    ],
)
def test_any_numpy_view_equals_its_contiguous_copy(view):
    array = view(noise(RNG, 48, 64, 3))
    array.flags.writeable = False
    np.testing.assert_array_equal(PRE(Frame(array, "bgr")), PRE(Frame(array.copy(), "bgr")))


@pytest.mark.parametrize(
    ("format", "lines"), [("nv12", 36), ("i420", 36), ("i422", 48), ("i444", 72)]
)
def test_stacked_planes_with_a_stride(format, lines):
    array = noise(RNG, lines, 50)[:, 3:43]
    packed = Frame.from_buffer(array.tobytes(), format, 40, 24)
    np.testing.assert_array_equal(PRE(Frame(array, format)), PRE(packed))


def test_padded_nv12_equals_the_packed_frame():
    packed = noise(RNG, 51, 50)
    padded = np.full((48 + 17, 64), 255, np.uint8)
    padded[:34, :50], padded[48:, :50] = packed[:34], packed[34:]
    for strides in ([64], [64, 64]):
        frame = Frame.from_buffer(padded, "nv12", 50, 34, strides=strides, offsets=[0, 48 * 64])
        np.testing.assert_array_equal(PRE(frame), PRE(Frame(packed, "nv12")))
    with pytest.raises(InvalidInput, match=r"stride of plane 0 is 49 bytes.*at least 50"):
        Frame.from_buffer(padded, "nv12", 50, 34, strides=[49])


def test_one_stride_serves_i420_as_in_v4l2():
    frame = Frame.from_buffer(bytes(64 * 36), "i420", 40, 24, strides=[64])
    assert [plane.strides[0] for plane in frame.planes] == [64, 32, 32]


def test_odd_i420_needs_exactly_867_bytes():
    assert Frame.from_buffer(bytes(867), "i420", 33, 17).planes[2].shape == (9, 17)
    with pytest.raises(InvalidInput, match="866 bytes, but 33x17 i420 needs 867"):
        Frame.from_buffer(bytes(866), "i420", 33, 17)


def test_a_buffer_cannot_go_away_under_a_frame():
    growing, mapped = bytearray(12), mmap.mmap(-1, 12)
    frames = [Frame.from_buffer(buffer, "gray", 4, 3) for buffer in (growing, mapped)]
    with pytest.raises(BufferError):
        growing.clear()
    with pytest.raises(BufferError):
        mapped.close()
    frames.clear()
    mapped.close()


def test_pyav_planes_are_not_copied():
    decoded = av.VideoFrame.from_ndarray(noise(RNG, 36, 50), "yuv420p").reformat(format="nv12")
    frame = Frame.from_planes(decoded.planes, "nv12")
    assert [plane.ctypes.data for plane in frame.planes] == [p.buffer_ptr for p in decoded.planes]
    np.testing.assert_array_equal(PRE(frame), PRE(Frame(decoded.to_ndarray(), "nv12")))


@pytest.mark.parametrize("format", FORMATS)
def test_a_copy_has_its_own_pixels_and_the_same_tags(format):
    frame, _ = random_frame(RNG, format, 37, 21, rotation=90, timestamp=1.5, matrix="bt709")
    copy = frame.copy()
    assert not np.shares_memory(copy.planes[0], frame.planes[0])
    assert (copy.timestamp, copy.width, copy.bits) == (1.5, 21, frame.bits)
    np.testing.assert_array_equal(PRE(copy), PRE(frame))
    assert not copy.planes[0].flags.writeable


def test_limited_range_grey_is_expanded():
    frame = Frame(np.tile(np.uint8([16, 235]), (2, 20)), "gray").with_tags(range="limited")
    assert frame.to_array("gray")[0, :2].tolist() == [0, 255]


def zeros(*shape, dtype=np.uint8):
    return np.broadcast_to(np.zeros((), dtype), shape)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Frame(zeros(4, 4, 3), "BGR24"), "unknown pixel format 'BGR24'.*rgb, bgr"),
        (lambda: Frame(zeros(4, 4, 3, dtype=np.float32), "rgb"), "float32.*needs a uint8"),
        (lambda: Frame(None, "bgr"), "got NoneType"),
        (lambda: Frame(b"1234", "gray"), "from_buffer"),
        (lambda: Frame(zeros(4, 6), "rgb"), r"\(4, 6\).*\(height, width, 3\)"),
        (lambda: Frame(zeros(4, 4, 4), "rgb"), r"\(height, width, 3\)"),
        (lambda: Frame(zeros(3, 40, 40), "rgb"), r"\(3, 40, 40\)"),
        (lambda: Frame(zeros(4, 4, 3), "gray"), r"gray needs \(height, width\)"),
        (lambda: Frame(zeros(0, 4, 3), "rgb"), "1 to 16384"),
        (lambda: Frame(zeros(2, 16385), "gray"), "16385x2.*1 to 16384"),
        (lambda: Frame(zeros(10**6, 10**6, 3), "rgb"), "1 to 16384"),
        (lambda: Frame(zeros(7, 4), "nv12"), r"height \* 1.5"),
        (lambda: Frame(zeros(4, 4, dtype=np.uint16), "gray16"), "needs bits"),
        (lambda: Frame(zeros(4, 4, dtype=">u2"), "gray16", bits=10), ">u2"),
        (lambda: Frame(zeros(4, 4, dtype=np.uint16), "gray16", bits=17), "8 to 16"),
        (lambda: Frame(zeros(4, 4), "gray", bits=10), "gray16 only"),
        (lambda: Frame(zeros(4, 4), "gray", rotation=45), "0, 90, 180 or 270"),
        (lambda: Frame(zeros(4, 4), "gray", timestamp=float("nan")), "timestamp is nan"),
        (lambda: Frame.from_planes([zeros(4, 4)], "i420"), "got 1 plane.*has 3"),
        (lambda: Frame.from_planes([zeros(4, 4), zeros(2, 2)], "nv12"), "plane 1 has 2 rows of 2"),
        (lambda: Frame.from_buffer(bytes(9), "gray", 10**12, 1), "out of range"),
        (lambda: Frame.from_buffer(bytes(9), "gray", 3, 3, offsets=[-1]), "outside the buffer"),
        (lambda: Frame.from_buffer(bytes(9), "gray", 3, 3, strides=[-3]), "outside the buffer"),
        (lambda: Frame.from_buffer(bytes(9), "gray", 3, 3, strides=[2**62]), "limit"),
        (lambda: Frame.from_buffer(bytes(99), "i420", 2, 2, strides=[2, 2]), "has 3 plane"),
        (lambda: Frame.from_buffer(np.zeros(99, np.uint8)[::2], "gray", 3, 3), "not contiguous"),
        (lambda: PRE(zeros(4, 4, 3)), r'bare array.*edgert.Frame\(array, "bgr"\)'),
        (lambda: PRE("photo.jpg"), "read_image"),
    ],
)
def test_bad_frames_are_refused_with_the_cause(make, message):
    with pytest.raises(InvalidInput, match=message) as raised:
        make()
    assert isinstance(raised.value, ValueError) and isinstance(raised.value, edgert.Error)
