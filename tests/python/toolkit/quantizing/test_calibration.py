import subprocess
import sys

import av
import numpy as np
import onnx
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

import edgert
from edgert.toolkit.quantizing.calibration import Method, calibrate
from edgert.toolkit.quantizing.choices import METHODS
from toolkit_models import RECIPE, convnet, listing, normal, picture, write_model, write_photos


def quantized_bytes(model, calibration, **options):
    path = model.with_name("int8.onnx")
    edgert.quantize(
        model, path, calibration=calibration, validation=normal(1, 3, 32, 32), **options
    )
    return path.read_bytes()


def test_every_kind_of_data_gives_the_same_model(tmp_path, float_model):
    folder = tmp_path / "photos"
    (folder / "z" / "deep").mkdir(parents=True)
    names = ["a.JPG", "b.jpeg", "c.Png", "z/deep/d.BMP"]
    for seed, name in enumerate(names):
        picture(seed).save(folder / name)
    frames = [edgert.read_image(folder / name) for name in names]
    tensors = edgert.Preprocess.parse(RECIPE)(frames)
    np.save(tmp_path / "t.npy", tensors)
    np.savez(tmp_path / "t.npz", input=tensors)
    loader = DataLoader(TensorDataset(torch.from_numpy(tensors), torch.arange(4)), batch_size=3)

    expected = quantized_bytes(float_model, folder)
    for data in (
        iter(frames),
        tensors,
        list(tensors),
        loader,
        tmp_path / "t.npy",
        tmp_path / "t.npz",
    ):
        assert quantized_bytes(float_model, data) == expected
    assert quantized_bytes(float_model, folder, max_batches=2) != expected
    assert quantized_bytes(float_model, folder, max_batches=2) == quantized_bytes(
        float_model, frames[::2]
    )


def test_regions_calibrate_on_crops(float_model):
    regions = [edgert.Region(10, 10, 8, 8), edgert.Region(30, 20, 12, 12, angle=20)]
    crops = edgert.Preprocess.parse(RECIPE)(picture(0), regions=regions)
    from_regions = quantized_bytes(float_model, [(picture(0), regions)])
    assert from_regions == quantized_bytes(float_model, crops)
    assert from_regions != quantized_bytes(float_model, [picture(0)])


def test_a_video_is_split_into_calibration_and_held_out(tmp_path, float_model):
    with av.open(tmp_path / "clip.mp4", "w") as file:
        stream = file.add_stream("mpeg4", rate=10, width=48, height=48)
        for seed in range(20):
            file.mux(stream.encode(av.VideoFrame.from_image(picture(seed))))
        file.mux(stream.encode())
    report = edgert.quantize(float_model, tmp_path / "q.onnx", calibration=tmp_path / "clip.mp4")
    assert (report.calibration_batches, report.validation_batches, report.held_out) == (16, 4, True)


def test_unreadable_files_are_named_and_none_left_is_an_error(tmp_path, float_model):
    folder = write_photos(tmp_path / "photos", 1)
    (folder / "broken.jpg").write_text("no picture")
    with pytest.warns(UserWarning, match="broken.jpg"):
        report = edgert.quantize(float_model, tmp_path / "q.onnx", calibration=folder)
    assert len(report.skipped) == 1 and not report.held_out
    (folder / "0.png").unlink()
    with (
        pytest.warns(UserWarning),
        pytest.raises(edgert.InvalidInput, match=r"nothing.*broken.jpg"),
    ):
        edgert.quantize(float_model, tmp_path / "q.onnx", calibration=folder)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "needs calibration data"),
        ([], "it is empty"),
        (7, "the data is int"),
        ([np.zeros((3, 32, 32), np.uint8)], "wrap an image"),
        (normal(2, 3, 16, 16), r"takes float32 \(1, 3, 32, 32\)"),
        (np.full((2, 3, 32, 32), np.nan), "NaN"),
        ([{"image": normal(1, 3, 32, 32)}], "nothing for input 'input'"),
    ],
)
def test_bad_data(tmp_path, float_model, data, message):
    with pytest.raises(edgert.InvalidInput, match=message):
        edgert.quantize(float_model, tmp_path / "q.onnx", calibration=data)
    assert listing(tmp_path) == ["float.onnx"]


@pytest.fixture
def range_of(tmp_path):
    model = onnx.load(write_model(tmp_path / "m.onnx", "(float[n] x) => (float[n] y) {y = Neg(x)}"))
    return lambda batches, *method: calibrate(
        model, ({"x": batch} for batch in batches), ["x"], Method(*method)
    ).ranges["x"]


def test_the_streamed_percentile_is_numpys(range_of):
    batches = [normal(20000, seed=size) * size for size in (1, 3, 20, 2)]
    expected = np.percentile(np.abs(batches), 99)
    assert range_of(batches, "percentile", 99) == pytest.approx((-expected, expected), rel=0.01)
    assert range_of(batches, "minmax") == (np.min(batches), np.max(batches))


def test_entropy_clips_outliers_but_not_a_flat_distribution(range_of):
    assert 3 < range_of([normal(200000), np.float32([30])], "entropy")[1] < 10
    assert range_of([np.linspace(0, 1, 200000, dtype=np.float32)], "entropy")[1] > 0.98


PEAK_MEMORY = """
import re, sys, numpy as np, edgert
noise = np.random.default_rng(0)
for method in sys.argv[3:]:
    images = (noise.integers(0, 256, (96, 96, 3), "u1") for _ in range(int(sys.argv[2])))
    frames = (edgert.Frame(image, "rgb") for image in images)
    edgert.quantize(sys.argv[1], sys.argv[1] + ".int8", calibration=frames, method=method)
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def test_memory_does_not_grow_with_the_frames(tmp_path):
    """Keeping the inputs of 1,000 frames would add 110 MB, and their activations over 1 GB."""
    model = convnet(tmp_path / "m.onnx", "scale=1/255", side=96)

    def peaks(frames):
        words = [sys.executable, "-c", PEAK_MEMORY, model, str(frames), *METHODS]
        return np.array(subprocess.check_output(words).split(), float)

    growth = peaks(1000) / peaks(50)
    assert len(growth) == 3 and growth.max() < 1.1
