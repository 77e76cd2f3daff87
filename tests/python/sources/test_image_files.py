"""Files that hold more than plain pixels: tiles, frames, odd tags and unused bits."""

import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from edgert import InvalidInput, MissingExtra, open_source, read_image

SHADES = [0, 100, 200]


def shades(source):
    return [int(frame.to_array("gray")[0, 0]) for frame in source]


@pytest.fixture(scope="module")
def tiled_heic(tmp_path_factory):
    """Six tiles, each of another shade, stored on their side as a phone does."""
    tiles = np.uint8([[0, 50, 100], [150, 200, 250]])
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = Image.fromarray(tiles.repeat(64, 0).repeat(64, 1)).convert("RGB")
    path = tmp_path_factory.mktemp("heic") / "photo"
    pillow_heif.from_pillow(picture).save(path, tile_size=64, exif=exif.tobytes())
    assert b"grid" in path.read_bytes()
    return path.read_bytes(), np.rot90(tiles, -1)


@pytest.mark.parametrize("name", ["a.HEIC", "a.jpg", "a.mov", "a"])
def test_a_heic_is_whole_or_refused_under_any_name(tiled_heic, tmp_path, monkeypatch, name):
    content, tiles = tiled_heic
    (tmp_path / name).write_bytes(content)
    for (frame,) in (open_source(tmp_path / name), open_source(tmp_path)):
        assert (frame.width, frame.height) == (128, 192)
        np.testing.assert_allclose(frame.to_array("gray")[32::64, 32::64], tiles, atol=3)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(MissingExtra, match=f"{name}.*`heic` extra"):
        open_source(tmp_path / name)
    Image.new("L", (2, 2), 9).save(tmp_path / "b.png")
    seen = []
    with pytest.raises(InvalidInput, match=f"1 of 2 images.*{name}.*`heic` extra"):
        seen.extend(open_source(tmp_path))
    assert shades(seen) == [9]


def save_frames(path, **options):
    first, *rest = (Image.new("RGB", (16, 16), (shade,) * 3) for shade in SHADES)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("name", ["a.png", "a.apng", "a.gif", "a.webp", "a.avif"])
def test_an_animation_gives_every_frame_at_its_time(tmp_path, name):
    path = save_frames(tmp_path / name, duration=[40, 200, 40], lossless=True)
    source = open_source(path)
    frames = list(source)
    assert shades(frames) == pytest.approx(SHADES, abs=1)
    assert [frame.timestamp for frame in frames] == pytest.approx([0, 0.04, 0.24])
    assert source.count == 3 and not source.lacks_times
    assert [frame.timestamp for frame in open_source(path, fps=2)] == [0, 0.5, 1]
    assert shades(open_source(tmp_path)) == pytest.approx(SHADES, abs=1)
    assert read_image(path).timestamp is None


def test_pages_are_frames_but_posters_and_previews_are_not(tmp_path):
    pages = open_source(save_frames(tmp_path / "a.tif"))
    assert (shades(pages), pages.count, pages.lacks_times) == (SHADES, 3, True)
    assert pages.files == [tmp_path / "a.tif"] * 3
    assert shades(open_source(save_frames(tmp_path / "a.png", default_image=True))) == SHADES[1:]
    assert shades(open_source(save_frames(tmp_path / "a.mpo"))) == SHADES[:1]
    with pytest.raises(InvalidInput, match="only a preview"):
        open_source(save_frames(tmp_path / "a.dng", format="TIFF", tiffinfo={254: 1}))


@pytest.mark.filterwarnings("ignore:Corrupt EXIF|Truncated")
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_cut_off_file_gives_its_first_frames_and_then_says_so(tmp_path, name):
    whole = save_frames(tmp_path / name).read_bytes()
    for lost in range(50, len(whole) // 2, len(whole) // 20):
        (tmp_path / name).write_bytes(whole[:-lost])
        seen = []
        with pytest.raises(InvalidInput, match=name):
            seen.extend(open_source(tmp_path / name))
        assert shades(seen) in (SHADES[:1], SHADES[:2])


def test_jpegs_one_after_another_are_a_video_under_any_name(tmp_path):
    with (tmp_path / "capture.bin").open("wb") as file:
        for shade in SHADES:
            Image.new("L", (16, 16), shade).save(file, "JPEG")
    assert shades(open_source(tmp_path / "capture.bin", fps=10)) == SHADES


def exif_of(*entries):
    """Each entry is a tag, a type, a count and four bytes."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


TURNED = (274, 3, 1, b"\6")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize(
    "entries",
    [
        [TURNED, (282, 2, 3, b"72")],  # A resolution as text.
        [(271, 11, 1, b"\0\0\x80\x3f"), TURNED],  # A maker as a float.
        [TURNED, (296, 2, 2, b"x"), (34853, 2, 2, b"x")],
        [(274, 4, 1, b"\6")],
        [(274, 1, 1, b"\6")],
        [(274, 2, 2, b"6")],
    ],
)
def test_a_turned_photo_with_tags_of_odd_types_is_upright(tmp_path, name, entries):
    stored = np.uint8([[0, 200]]).repeat(16, 0).repeat(16, 1)
    Image.fromarray(stored).save(tmp_path / name, exif=exif_of(*entries))
    upright = read_image(tmp_path / name).to_array("gray")
    np.testing.assert_allclose(upright[8::16, 8::16], [[0], [200]], atol=3)


def write_png(path, values, significant):
    Image.fromarray(values).save(path)
    chunk = b"sBIT" + bytes([significant])
    whole = path.read_bytes()
    extra = struct.pack(">I", 1) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(whole[:33] + extra + whole[33:])


def write_packed_tiff(path, values):
    """One row of 12-bit samples."""
    row = int("".join(f"{value:012b}" for value in values), 2).to_bytes(len(values) * 3 // 2, "big")
    tags = {256: len(values), 257: 1, 258: 12, 262: 1, 273: 86, 279: len(row)}
    table = exif_of(*((tag, 3, 1, struct.pack("<H", value)) for tag, value in tags.items()))
    path.write_bytes(table[6:] + row)


RAMP = np.uint16([[0, 1024, 2048, 4095]])
RAMP_SHOWN = [[0, 64, 128, 255]]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.png", lambda path: write_png(path, RAMP, 12)),
        ("a.png", lambda path: write_png(path, RAMP >> 2, 10)),
        ("a.png", lambda path: write_png(path, RAMP << 4 | RAMP >> 8, 12)),
        ("a.png", lambda path: write_png(path, np.uint8(RAMP >> 5), 7)),
        ("a.pgm", lambda path: path.write_bytes(b"P5 4 1 4095\n" + RAMP.astype(">u2").tobytes())),
        ("a.tif", lambda path: write_packed_tiff(path, RAMP[0].tolist())),
        ("a.tif", lambda path: Image.fromarray(RAMP).save(path, tiffinfo={281: 4095})),
    ],
)
def test_grey_is_scaled_by_the_depth_that_it_states(tmp_path, name, write):
    write(tmp_path / name)
    (opened,) = open_source(tmp_path)
    for frame in (opened, read_image(tmp_path / name), read_image(tmp_path / name, bits=14)):
        np.testing.assert_allclose(frame.to_array("gray"), RAMP_SHOWN, atol=1)


@pytest.mark.needs("libopenjpeg")
@pytest.mark.parametrize("name", ["a.jp2", "a.j2k"])
def test_jpeg_2000_states_its_depth(ffmpeg, tmp_path, name):
    RAMP.repeat(64, 0).repeat(16, 1).tofile(tmp_path / "raw")
    described = ("-f", "rawvideo", "-pix_fmt", "gray12le", "-s", "64x64", "-i", tmp_path / "raw")
    ffmpeg(*described, "-c:v", "libopenjpeg", "-format", name[2:], tmp_path / name)
    for bits in (None, 10):
        shown = read_image(tmp_path / name, bits=bits).to_array("gray")[:1, 8::16]
        np.testing.assert_allclose(shown, RAMP_SHOWN, atol=1)


@pytest.mark.parametrize("widen", [lambda v: v << 4, lambda v: np.rint(v * (65535 / 4095))])
def test_a_dark_png_that_fills_its_words_stays_dark(tmp_path, widen):
    write_png(tmp_path / "a.png", np.uint16(widen(np.int64([[0, 17, 161, 241]]))), 12)
    assert read_image(tmp_path / "a.png").to_array("gray").tolist() == [[0, 1, 10, 15]]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm", "a.jp2"])
def test_bits_gives_the_depth_where_the_file_states_none(tmp_path, name):
    Image.fromarray(RAMP).save(tmp_path / name)
    assert read_image(tmp_path / name).to_array("gray").max() == 16
    assert read_image(tmp_path / name, bits=12).to_array("gray").tolist() == RAMP_SHOWN
    with pytest.raises(InvalidInput, match="0 to 4095, but 10 bits hold 0 to 1023"):
        read_image(tmp_path / name, bits=10)
    with pytest.raises(InvalidInput, match="must be 8 to 16"):
        read_image(tmp_path / name, bits=17)


def test_a_deep_tiff_whose_zero_is_white(tmp_path):
    Image.fromarray(np.uint16([[0, 65535]])).save(tmp_path / "a.tif", tiffinfo={262: 0})
    assert read_image(tmp_path / "a.tif").to_array("gray").tolist() == [[255, 0]]
