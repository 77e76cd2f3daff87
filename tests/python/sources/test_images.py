import numpy as np
import pytest
from PIL import Image

import edgert
from edgert import InvalidInput, read_image

CORNERS = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]])
UPRIGHT = CORNERS.repeat(16, 0).repeat(24, 1)
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.transpose(1, 0, 2),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(UPRIGHT, -1),
}


def assert_shows_corners(frame):
    assert (frame.width, frame.height) == (48, 32)
    assert np.abs(frame.to_array()[8::16, 12::24].astype(int) - CORNERS).max() <= 4


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["photo.jpg", "photo.png", "photo.tif"])
def test_every_exif_orientation_is_upright(tmp_path, orientation, name):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation]).save(tmp_path / name, exif=exif)
    assert_shows_corners(read_image(tmp_path / name))
    assert_shows_corners(next(iter(edgert.open_source(tmp_path))))


@pytest.mark.parametrize(
    ("mode", "name"),
    [("P", "a.png"), ("CMYK", "a.jpg"), ("RGBA", "a.png"), ("YCbCr", "a.jpg"), ("RGB", "a.bmp")],
)
def test_colour_modes_show_their_colours(tmp_path, mode, name):
    image = Image.fromarray(UPRIGHT).convert(mode)
    image.save(tmp_path / name)
    assert_shows_corners(read_image(tmp_path / name))
    np.testing.assert_allclose(edgert.Preprocess(2, 2, layout="nhwc")(image)[0], CORNERS, atol=3)


@pytest.mark.parametrize("name", ["deep.png", "deep.tif", "deep.pgm"])
def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path, name):
    Image.fromarray(np.uint16([[0, 257, 32896, 65535]])).save(tmp_path / name)
    assert read_image(tmp_path / name).to_array("gray").tolist() == [[0, 1, 128, 255]]


def test_transparency_shows_the_background(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(np.uint8([[(200, 0, 0, 0), (200, 0, 0, 255)]])).save(path)
    assert read_image(path).to_array().tolist() == [[[255, 255, 255], [200, 0, 0]]]
    assert read_image(path, background=(0, 0, 9)).to_array()[0, 0].tolist() == [0, 0, 9]
    assert read_image(path, background=None).to_array()[0, 0].tolist() == [200, 0, 0]
    Image.new("P", (1, 1), (200, 0, 0)).save(path, transparency=0)
    assert read_image(path).to_array().tolist() == [[[255, 255, 255]]]


def test_bad_images_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "a.jpg"
    with pytest.raises(FileNotFoundError, match=r"a\.jpg does not exist"):
        read_image(path)
    Image.effect_noise((200, 200), 50).save(path)
    whole = path.read_bytes()
    for content, message in [
        (b"", "empty"),
        (b"<html>", "no known format"),
        (whole[:3000], "truncated"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InvalidInput, match=rf"a\.jpg.*{message}"):
            read_image(path)
    Image.new("1", (16385, 1)).save(tmp_path / "wide.png")
    with pytest.raises(InvalidInput, match=r"16385x1.*16384"):
        read_image(tmp_path / "wide.png")
