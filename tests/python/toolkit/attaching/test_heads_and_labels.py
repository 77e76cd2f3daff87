"""Storing a head and labels, and that they reach the answer after each step of the toolkit."""

import json

import numpy as np
import onnx
import pytest

import edgert
from edgert._core import Manifest, read_sidecar, sidecar_path, sidecar_text
from edgert.toolkit.graph import onnx_files
from tiny_models import AWKWARD_NAMES, constants, ultralytics_entries
from toolkit_models import RECIPE, listing, normal, picture, set_metadata, write_model

NAMES = ["cat", "dog", "bird"]


def scorer(path, last="Softmax", recipe=RECIPE, gain=1):
    text = f"""(float[1,3,32,32] input) => (float[1,3] output) {{
        maps = Conv(input, filters)
        mean = GlobalAveragePool(maps)
        features = Flatten(mean)
        logits = Gemm(features, dense)
        output = {last}(logits)
    }}"""
    return write_model(path, text, recipe, filters=normal(8, 3, 1, 1), dense=normal(8, 3) * gain)


def carried(path):
    return Manifest.of(edgert.Session(path))


def stored_format(path):
    return edgert.Session(path).metadata["edgert.format"]


def assert_same_classes(path, reference, tolerance=1e-5, **session):
    ours, theirs = (
        edgert.Pipeline(path, **session)(picture(1)),
        edgert.Pipeline(reference)(picture(1)),
    )
    assert dict(zip(ours.labels, ours.scores, strict=True)) == pytest.approx(
        dict(zip(theirs.labels, theirs.scores, strict=True)), abs=tolerance
    )


def test_the_metadata_is_format_2():
    manifest = Manifest(head="topk  k=2", labels=["a", "", '猫 "b"\n'])
    assert manifest.to_metadata() == {
        "edgert.format": "2",
        "edgert.head": "topk k=2",
        "edgert.labels": '["a", "", "猫 \\"b\\"\\n"]',
    }
    top_left = Manifest(recipes={"a": "fit=letterbox align=top-left"})
    assert top_left.to_metadata()["edgert.format"] == "2"


def test_the_sidecar_is_format_2(tmp_path):
    (tmp_path / "m").write_text("test")
    manifests = {1: Manifest(), 2: Manifest(head="mask", labels=["", '猫 "b"\n', "", ""])}
    entries = [{"id": n, "inputs": [], "outputs": [], "manifest": m} for n, m in manifests.items()]
    lines = sidecar_text(tmp_path / "m", entries).splitlines()
    assert lines[1] == "format 2"
    assert lines[3:] == [
        *("model 1", "model 2", "head mask", 'label 1 "猫 \\"b\\"\\n"', 'label 3 ""', "end")
    ]


def beside(model, manifest):
    model.write_text("test")
    text = sidecar_text(model, [{"id": None, "inputs": [], "outputs": [], "manifest": manifest}])
    sidecar_path(model).write_bytes(text.encode())
    return text


@pytest.mark.parametrize(
    "labels", [AWKWARD_NAMES, ["", "a", "", ""], [f"class number {n}" for n in range(22000)]]
)
def test_any_labels_come_back_from_both_homes(tmp_path, labels):
    manifest = Manifest(head="topk", labels=labels)
    assert json.loads(manifest.to_metadata()["edgert.labels"]) == labels
    beside(tmp_path / "m", manifest)
    assert read_sidecar(tmp_path / "m")[0]["manifest"].labels == labels
    path = constants(tmp_path / "m.onnx", {"scores": np.zeros((1, len(labels)), np.float32)})
    edgert.attach(path, path, labels=labels)
    assert carried(path).labels == labels


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"label 1", b"label 0", "line 7: class 0 is named twice"),
        (b"label 1", b"label -1", "not a class's number"),
        (b"label 1", b"label 99999999", "the limit is 1048576"),
        (b'"dog"', b"dog", "a name in quotes"),
        (b'"dog"', b'"dog" "x"', "the end is needed"),
        (b'"dog"', b'"d\xf6g"', "not UTF-8"),
        (b'"dog"', b'"\xed\xa0\x80"', "not UTF-8"),
        (b"head topk", b"head topk\nhead mask", "already has a head"),
        (b"head topk", b"head topk colour=red", "line 5: .*'colour'"),
        (b"end", b"#" * (64 << 20) + b"\nend", "64 MiB"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_damaged_sidecar_is_refused(tmp_path, old, new, cause):
    text = beside(tmp_path / "m", Manifest(head="topk", labels=NAMES))
    sidecar_path(tmp_path / "m").write_bytes(text.encode().replace(old, new))
    with pytest.raises(edgert.ModelError, match=cause):
        read_sidecar(tmp_path / "m")


def test_attach_changes_only_what_is_given(tmp_path, command):
    path, labels = scorer(tmp_path / "m.onnx"), tmp_path / "labels.txt"
    labels.write_bytes("猫\n狗\n鸟\n".encode("gbk"))
    command("attach", path, "-o", path, "--labels", labels, "--encoding", "gbk")
    command("attach", path, "-o", path, "--head", "topk k=1 activation=none")
    assert "which was: topk k=1" in command("attach", path, "-o", path, "--head", "k=2").stdout
    head = "topk k=2 activation=none"
    assert carried(path) == Manifest(recipes={"input": RECIPE}, head=head, labels=list("猫狗鸟"))
    shown = json.loads(command("inspect", path, "--json").stdout)
    assert (shown["head"], shown["labels"]) == (head, list("猫狗鸟"))
    assert head in (text := command("inspect", path).stdout) and '3: "猫", "狗", "鸟"' in text
    assert "--preprocess, --head" in command("attach", path, "-o", path, status=2).stderr
    command(
        "attach",
        path,
        "-o",
        labels,
        "--labels",
        labels,
        "--encoding",
        "gbk",
        "--overwrite",
        status=1,
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"labels": NAMES[:2]}, "2 names, but the model has 3"),
        ({"labels": []}, "no name"),
        ({"labels": NAMES, "head": "raw"}, "the head is raw"),
        ({"head": "boxes format=yunet"}, "yunet"),
        ({"head": "topk output=other"}, "no output 'other'"),
        ({"head": "topk colour=red"}, "colour"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(
    toolchains, tmp_path, given, cause
):
    source, compiled = scorer(tmp_path / "m.onnx"), tmp_path / "m.om"
    edgert.compile(source, compiled, target="ascend310p3")
    before = listing(tmp_path), sidecar_path(compiled).read_bytes()
    for step in (
        lambda: edgert.attach(source, tmp_path / "new.onnx", **given),
        lambda: edgert.attach(compiled, **given),
        lambda: edgert.compile(source, tmp_path / "new.om", target="ascend310p3", **given),
    ):
        with pytest.raises(edgert.InvalidInput, match=cause):
            step()
    assert (listing(tmp_path), sidecar_path(compiled).read_bytes()) == before


def test_a_head_that_the_values_disprove_is_refused(tmp_path):
    path = constants(tmp_path / "m.onnx", {"out": np.full((1, 7, 84), 9, np.float32)})
    with pytest.raises(edgert.InvalidInput, match="score"):
        edgert.attach(path, tmp_path / "new.onnx", preprocess="color=rgb", head="format=yolov8")
    assert listing(tmp_path) == ["m.onnx"]


def test_a_head_alone_does_not_replace_a_sidecar_that_cannot_be_read(toolchains, tmp_path):
    edgert.compile(scorer(tmp_path / "m.onnx"), tmp_path / "m.om", target="ascend310p3")
    sidecar_path(tmp_path / "m.om").write_text("format 3\n")
    with pytest.raises(edgert.ModelError, match="upgrade edgert"):
        edgert.attach(tmp_path / "m.om", labels=NAMES)


@pytest.mark.parametrize(
    ("last", "quantized", "compiled"),
    [
        ("Softmax", "topk activation=none", "topk activation=none"),
        ("Sigmoid", "topk activation=none", "topk activation=none"),
        ("Identity", "", "topk activation=softmax"),
        ("Tanh", "", ""),
    ],
)
def test_the_graphs_activation_is_stored(toolchains, pictures, tmp_path, last, quantized, compiled):
    source, small, om = scorer(tmp_path / "m.onnx", last), tmp_path / "q.onnx", tmp_path / "m.om"
    assert edgert.quantize(source, small, calibration=pictures, max_batches=3).head == quantized
    assert stored_format(small) == ("2" if quantized else "1")
    edgert.compile(source, om, target="ascend310p3")
    assert read_sidecar(om)[0]["manifest"].head == compiled
    assert f"format {2 if compiled else 1}\n" in sidecar_path(om).read_text()


@pytest.mark.parametrize("settings", [{"target": "ascend310p3"}, {"target": "kl730"}])
def test_a_compiled_model_gives_its_sources_answer(
    toolchains, acl, plus, pictures, tmp_path, settings
):
    """The stand-ins give their input back. These values would pass for probabilities."""
    text = "(float[1,3,1,1] input) => (float[1,3,1,1] output) { output = Conv(input, same) }"
    same = np.eye(3, dtype=np.float32)[..., None, None]
    source = write_model(tmp_path / "m.onnx", text, "scale=1/1024", same=same)
    path = tmp_path / ("m.om" if "ascend" in settings["target"] else "m.nef")
    if path.suffix == ".nef":
        plus.reset("dongles=KL730:flash")
        settings = settings | {"calibration": pictures, "toolchain": toolchains.python}
    edgert.compile(source, path, head="topk k=3", labels=NAMES, **settings)
    edgert.attach(source, source, labels=NAMES)
    assert_same_classes(path, source, 0.01)
    edgert.attach(path, labels=list("xyz"))
    assert sorted(edgert.Pipeline(path)(picture(1)).labels) == list("xyz")


@pytest.mark.parametrize(
    ("step", "settings"),
    [("optimize", {}), ("quantize", {"precision": "fp16"}), ("quantize", {"precision": "int8"})],
)
@pytest.mark.parametrize("is_ultralytics", [False, True])
def test_each_step_keeps_them(pictures, tmp_path, step, settings, is_ultralytics):
    source = scorer(tmp_path / "m.onnx", recipe=None if is_ultralytics else RECIPE)
    if is_ultralytics:
        set_metadata(source, ultralytics_entries(task="classify"))
    else:
        edgert.attach(source, source, head="topk activation=none", labels=NAMES)
    data = {"calibration": pictures, "max_batches": 5} if step == "quantize" else {}
    getattr(edgert, step)(source, tmp_path / "new.onnx", **settings, **data)
    assert carried(tmp_path / "new.onnx") == carried(source) and carried(source).labels == NAMES
    assert ("edgert.head" in edgert.Session(tmp_path / "new.onnx").metadata) != is_ultralytics


def test_a_makers_word_goes_into_the_sidecar(toolchains, tmp_path):
    source = scorer(tmp_path / "m.onnx", recipe=None)
    set_metadata(source, ultralytics_entries(task="classify"))
    edgert.compile(source, tmp_path / "m.om", target="ascend310p3")
    assert read_sidecar(tmp_path / "m.om")[0]["manifest"] == carried(source) != Manifest()


@pytest.fixture(params=["own", "makers"])
def labelled(request, tmp_path):
    path = scorer(tmp_path / "m.onnx", gain=0.2)
    if request.param == "own":
        edgert.attach(path, path, head="topk activation=none", labels=NAMES)
    else:
        set_metadata(path, ultralytics_entries(task="classify"))
    return path


@pytest.mark.parametrize(
    "outputs", [["logits"], ["features", "logits"], ["features", "output"], ["output", "maps"]]
)
def test_a_head_follows_its_output_through_a_cut(labelled, tmp_path, outputs):
    edgert.optimize(labelled, tmp_path / "cut.onnx", outputs=outputs)
    assert_same_classes(tmp_path / "cut.onnx", labelled)


def test_a_cut_drops_what_no_longer_holds(labelled, tmp_path):
    cut = tmp_path / "cut.onnx"
    report = edgert.optimize(labelled, cut, outputs=["features"])
    assert "head and labels are dropped" in report.notes[0]
    assert carried(cut) == Manifest(recipes={"input": RECIPE}) and stored_format(cut) == "1"
    edgert.optimize(labelled, cut, inputs=["maps"])
    assert carried(cut) == Manifest(head="topk activation=none", labels=NAMES)


def test_a_detector_keeps_its_head_only_with_its_outputs(tmp_path):
    text = """(float[1,3,32,32] input) => (float[1,7,21] output, float[1,3,1,1] mean) {
        mean = GlobalAveragePool(input)
        level = ReduceMean<keepdims=0>(mean)
        logits = Add(level, table)
        output = Sigmoid(logits)
    }"""
    source, cut = (
        write_model(tmp_path / "m.onnx", text, table=normal(1, 7, 21)),
        tmp_path / "c.onnx",
    )
    set_metadata(source, ultralytics_entries())
    assert edgert.optimize(source, cut, outputs=["output"]).labels == tuple(NAMES)
    edgert.optimize(source, cut, outputs=["logits"])
    assert carried(cut) == Manifest(recipes=carried(source).recipes)
    assert onnx_files.metadata(onnx.load(cut))["author"] == "Ultralytics"


def test_a_head_follows_an_output_that_is_renamed():
    manifest = Manifest(head="topk output=a.1", labels=NAMES)
    assert manifest.with_outputs({"a.1": "a 1"}) == Manifest(head="topk output=a%201", labels=NAMES)
    assert manifest.with_outputs({"b": "b"}) == Manifest()


def test_a_given_recipe_outranks_the_makers_in_compare(tmp_path):
    source = scorer(tmp_path / "m.onnx", recipe=None)
    set_metadata(source, ultralytics_entries(task="classify"))
    plain = scorer(tmp_path / "plain.onnx", recipe="color=bgr")
    assert edgert.compare(source, plain, [picture(1)], preprocess="color=bgr").passed
    assert not edgert.compare(source, plain, [picture(1)]).passed
