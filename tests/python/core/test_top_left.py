"""The letterbox that puts the picture at the top left."""

import pickle

import cv2
import numpy as np
import pytest

import edgert
from edgert import Frame, Preprocess, Region

RECIPE = "color=bgr resize=linear fit=letterbox align=top-left pad=114"


def as_yolox(picture, width, height):
    ratio = min(height / picture.shape[0], width / picture.shape[1])
    columns, rows = int(picture.shape[1] * ratio), int(picture.shape[0] * ratio)
    padded = np.full((height, width, 3), 114, np.uint8)
    padded[:rows, :columns] = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_LINEAR)
    return padded.transpose(2, 0, 1).astype(np.float32), (columns, rows)


def noise(width, height):
    return np.random.default_rng([width, height]).integers(0, 256, (height, width, 3), np.uint8)


def sizes():
    yield from [(416, 416), (416, 100), (100, 416), (1280, 720), (832, 500), (7, 5), (640, 427)]
    yield from np.random.default_rng(0).integers(20, 900, (25, 2)).tolist()
    # Their long side comes out one pixel short, by floating-point rounding.
    yield from [(side, 200) for side in range(417, 900) if int(side * (416 / side)) < 416][:2]


@pytest.mark.parametrize(("width", "height"), [(416, 416), (416, 255)])
def test_it_is_opencvs_resize_at_the_corner(width, height):
    pre = Preprocess.parse(f"width={width} height={height} {RECIPE}")
    for size in sizes():
        frame = Frame(noise(*size), "bgr")
        expected, covered = as_yolox(noise(*size), width, height)
        assert np.abs(pre(frame)[0] - expected).max() <= 1, size
        corners = pre.transform(frame).to_tensor([(0, 0), size])
        np.testing.assert_allclose(corners, [(0, 0), covered], atol=1e-3)


def test_regions_and_turned_frames_sit_there_too():
    pre, picture = Preprocess.parse(f"width=64 height=64 {RECIPE}"), noise(120, 90)
    turned = pre(Frame(picture, "bgr", rotation=90))[0]
    assert np.abs(turned - as_yolox(np.rot90(picture, -1).copy(), 64, 64)[0]).max() <= 1
    region = pre(Frame(picture, "bgr"), region=Region(60, 40, 100, 30))[0]
    assert np.abs(region - as_yolox(picture[25:55, 10:110], 64, 64)[0]).max() <= 1
    flipped = pre(Frame(picture, "bgr"), region=Region(60, 40, 100, 30, 180))[0]
    assert np.abs(flipped - as_yolox(picture[54:24:-1, 109:9:-1].copy(), 64, 64)[0]).max() <= 1.5


def test_a_sliver_keeps_one_row():
    tensor = Preprocess.parse(f"width=8 height=8 {RECIPE}")(Frame(np.zeros((1, 512), "u1"), "gray"))
    assert (tensor[0, :, 0] == 0).all() and (tensor[0, :, 1:] == 114).all()


def test_its_text_and_pickle():
    pre = Preprocess(color="bgr", fit="letterbox", align="top-left", pad=114)
    assert str(pre) == RECIPE and pickle.loads(pickle.dumps(pre)).align == "top-left"
    assert str(Preprocess.parse("fit=letterbox align=centre")) == str(Preprocess(fit="letterbox"))
    with pytest.raises(edgert.InvalidInput, match="must be letterbox to use align"):
        Preprocess(fit="crop", align="top-left")
