"""What a model carries, and that each step which rewrites a model keeps all of it."""

import onnx
import pytest

import edgert
from edgert._core import Manifest, sidecar_text
from edgert.toolkit.graph import onnx_files
from toolkit_models import RECIPE, set_metadata

OPTIONS = {"session.x64quantprecision": "1"}
CARRIED = Manifest(recipes={"input": RECIPE}, session_options=OPTIONS)


def test_the_metadata_is_format_1():
    manifest = Manifest(recipes={"a.b": "color=bgr"}, session_options=OPTIONS)
    stored = {
        "edgert.format": "1",
        "edgert.preprocess.a.b": "color=bgr resize=linear",
        "edgert.session.session.x64quantprecision": "1",
    }
    assert manifest.to_metadata() == stored
    assert Manifest.from_metadata(stored | {"author": "x"}) == manifest != Manifest()
    assert all(map(Manifest.owns_key, stored)) and not Manifest.owns_key("author")


def test_the_sidecar_is_format_1_and_holds_no_session_option(tmp_path):
    (tmp_path / "model").write_text("test")
    manifest = Manifest(recipes={"a": "color=bgr"}, session_options=OPTIONS)
    entry = {"id": 7, "inputs": [("a", (-1, 3))], "outputs": [("b", ())], "manifest": manifest}
    assert sidecar_text(tmp_path / "model", [entry]).splitlines()[1:] == [
        "format 1",
        "sha256 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "model 7",
        'input "a" -1,3',
        'output "b" scalar',
        'preprocess "a" color=bgr resize=linear',
        "end",
    ]


def test_an_update_wins_and_keeps_the_rest():
    before = Manifest(recipes={"a": "color=bgr", "b": "color=gray"}, session_options=OPTIONS)
    after = Manifest(recipes={"a": "scale=2", "b": "color=gray"}, session_options=OPTIONS)
    assert before.updated(Manifest(recipes={"a": "scale=2"})) == after != before


def test_recipes_follow_their_inputs():
    before = Manifest(recipes={"a": "color=bgr", "b": "color=gray"}, session_options=OPTIONS)
    after = Manifest(recipes={"b": "color=bgr"}, session_options=OPTIONS)
    assert before.with_inputs({"a": "b", "other": "c"}) == after


@pytest.fixture
def carrier(float_model):
    set_metadata(float_model, CARRIED.to_metadata() | {"author": "x"})
    return float_model


def carried_by(path):
    return onnx_files.manifest_of(onnx.load(path))


@pytest.mark.parametrize(
    ("step", "settings"),
    [
        ("attach", {"preprocess": RECIPE}),
        ("optimize", {}),
        ("optimize", {"outputs": ["relu1"]}),
        ("quantize", {"precision": "fp16"}),
        ("quantize", {"precision": "int8"}),
    ],
)
def test_each_step_keeps_all_of_it(carrier, pictures, tmp_path, step, settings):
    data = {"calibration": pictures, "max_batches": 5} if step == "quantize" else {}
    getattr(edgert, step)(carrier, tmp_path / "new.onnx", **settings, **data)
    assert carried_by(tmp_path / "new.onnx") == CARRIED
    assert edgert.Session(tmp_path / "new.onnx").metadata["author"] == "x"


def test_a_cut_drops_only_the_recipe_of_the_input_that_is_gone(carrier, tmp_path):
    edgert.optimize(carrier, tmp_path / "new.onnx", inputs=["relu1"])
    assert carried_by(tmp_path / "new.onnx") == Manifest(session_options=OPTIONS)


def test_it_follows_an_input_that_a_vendors_optimizer_renames(toolchains, carrier, pictures):
    path = carrier.with_name("m.nef")
    edgert.compile(carrier, path, target="kl630", calibration=pictures, toolchain=toolchains.python)
    expected = CARRIED.with_inputs({"input": "input_kn"})
    settled = Manifest(head="topk activation=softmax")
    assert carried_by(path.with_name("m.32768.optimized.onnx")) == expected.updated(settled)
