"""edgertinfer chooses its engine as a Session does."""

import pytest

import tiny_models

PATTERN = "videotestsrc num-buffers=2 ! video/x-raw,format=NV12,width=64,height=48"


@pytest.fixture(scope="module")
def environment(environment):
    """One in which ONNX Runtime cannot be found."""
    return {key: value for key, value in environment.items() if key != "EDGERT_ORT_LIBRARY"}


def test_a_small_network_needs_no_onnx_runtime(launch, tmp_path):
    model = tiny_models.classifier(tmp_path / "m.onnx")
    assert len(launch(PATTERN, f"model={model}").results) == 2
    forced = launch(PATTERN, f"model={model} engine=onnxruntime", fails=True)
    assert "ONNX Runtime was not found" in forced.text


def test_the_node_that_decides_is_named(launch, tmp_path):
    model = tiny_models.separable(tmp_path / "m.onnx", last=("Erf", {}), recipe="color=rgb")
    assert "node 'last' (Erf)" in launch(PATTERN, f"model={model} engine=edgert", fails=True).text
