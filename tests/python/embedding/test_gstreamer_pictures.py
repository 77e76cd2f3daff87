"""edgertinfer sees the picture that a player shows."""

import numpy as np
import pytest

import tiny_models
from edgert import Frame
from gstreamer_bus import check_pictures, raw_file

CAPS = "video/x-raw,format=NV12,width=160,height=90"


def test_properties_replace_the_colours_of_the_caps(launch, pictures, mirror, tmp_path):
    buffers = pictures("nv12")
    source = (
        f"{raw_file(tmp_path, buffers, 'nv12')} ! capssetter caps=video/x-raw,colorimetry=bt709"
    )
    bus = launch(source, f"model={mirror} color-matrix=bt2020 color-range=full")
    tags = {"matrix": "bt2020", "range": "full"}
    check_pictures(bus, mirror, [Frame(each.reshape(-1, 160), "nv12", **tags) for each in buffers])


def test_a_mask_has_the_size_that_the_pixel_aspect_gives(launch, tmp_path):
    scores = np.zeros((1, 3, 64, 64), np.float32)
    scores[0, 2, :, 16:] = scores[0, 0, :, :16] = 1
    path = tiny_models.constant(tmp_path / "m.onnx", scores)
    source = "videotestsrc num-buffers=1 ! video/x-raw,width=32,height=48,pixel-aspect-ratio=2/1"
    [result] = launch(source, f"model={path} head=mask").results
    assert (result["width"], result["height"]) == (64, 48)
    assert bytes.fromhex(result["mask"]) == bytes([0] * 16 + [2] * 48) * 48


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("kind", ["rotate", "flip-rotate"])
def test_every_orientation_is_videoflips(launch, pictures, tmp_path, kind, degrees):
    width, height = (16, 24) if degrees % 180 else (24, 16)
    model = tiny_models.identity(tmp_path / "m.onnx", (1, 3, height, width), recipe="color=rgb")
    source = raw_file(tmp_path, pictures("yuv420p", 24, 16), "i420", "", 24, 16)
    source += f" ! taginject tags=image-orientation={kind}-{degrees}"
    sink = f"videoflip video-direction=auto ! filesink location={tmp_path}/upright"
    bus = launch(source, f"model={model}", sink)
    upright = np.fromfile(tmp_path / "upright", np.uint8).reshape(3, -1, width)
    seen = [np.frombuffer(bytes.fromhex(r["tensors"][0]), np.float32) for r in bus.results]
    expected = [Frame(each, "i420").to_array().transpose(2, 0, 1).ravel() for each in upright]
    np.testing.assert_allclose(seen, expected, atol=1)


@pytest.mark.parametrize("block", [4096, 21600, 50000])
def test_raw_bytes_need_no_parser(launch, pictures, mirror, tmp_path, block):
    buffers = pictures("nv12")
    buffers.tofile(tmp_path / "raw")
    source = f"filesrc location={tmp_path}/raw blocksize={block} ! {CAPS},framerate=8/1"
    bus = launch(source, f"model={mirror}", f"filesink location={tmp_path}/passed")
    check_pictures(bus, mirror, [Frame(each.reshape(-1, 160), "nv12") for each in buffers])
    assert [result["timestamp"] for result in bus.results] == [0, 1 / 8, 2 / 8]
    assert (tmp_path / "passed").read_bytes() == buffers.tobytes()


def test_raw_bytes_that_end_within_a_frame_are_reported(launch, mirror, tmp_path):
    (tmp_path / "raw").write_bytes(bytes(21600 + 100))
    bus = launch(f"filesrc location={tmp_path}/raw ! {CAPS},framerate=8/1", f"model={mirror}")
    assert [bus.stats[key] for key in ("submitted", "processed", "failed")] == [2, 1, 1]
    assert "100 bytes cannot be mapped" in bus.text


def test_the_monitor_asks_for_the_rate_of_raw_bytes(launch, face_models, tmp_path):
    (tmp_path / "raw").write_bytes(bytes(21600))
    source = f"filesrc location={tmp_path}/raw ! {CAPS},framerate=0/1"
    assert "framerate=30/1" in launch(source, f"task=dms model={face_models}", fails=True).text


def test_buffers_without_times_follow_the_rate_in_the_caps(launch, mirror, face_models, tmp_path):
    for i in range(3):
        (tmp_path / f"{i}.raw").write_bytes(bytes(21600))
    source = f"multifilesrc location={tmp_path}/%d.raw caps={CAPS}"
    bus = launch(f"{source},framerate=8/1", f"model={mirror}")
    assert [result["timestamp"] for result in bus.results] == [0, 0.125, 0.25]
    refused = launch(source, f"task=dms model={face_models}", fails=True)
    assert "framerate=30/1" in refused.text
