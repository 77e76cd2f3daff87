"""The file beside a compiled model, and what both NPU backends have in common."""

import ctypes
import pickle

import numpy as np
import pytest

import edgert
import tiny_models
from compiled_models import echo_nef, echo_om, write_sidecar
from processes import run_python

RECIPE = "width=13 height=8 color=bgr scale=0.00390625 mean=0.5"
ENTRY = f"""model only
input "bild ä" 1,3,8,13
output "echo" 1,3,8,13
output "mean" 1,3
preprocess "bild ä" {RECIPE}"""
FRAME = edgert.Frame(np.random.default_rng(0).integers(0, 256, (8, 13, 3), np.uint8), "bgr")


@pytest.fixture(params=["m.om", "m.nef"])
def compiled(request, tmp_path, stand_in_folder):
    library, write = ("acl", echo_om) if request.param == "m.om" else ("plus", echo_nef)
    request.getfixturevalue(library)
    return write(tmp_path / request.param)


def assert_works(model):
    assert model.input.name == "bild ä"
    assert np.array_equal(model(FRAME)["echo"], edgert.Preprocess.parse(RECIPE)(FRAME))


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b"\r", 3),
        lambda data: b"# note\n\n" + data.replace(b"\n", b" \t\n\n").rstrip(),
    ],
)
def test_format_1_opens_however_it_was_saved(compiled, resave):
    sidecar = write_sidecar(compiled, ENTRY)
    sidecar.write_bytes(resave(sidecar.read_bytes()))
    assert_works(edgert.Model(compiled))


def test_a_link_finds_it_and_a_model_pickles(compiled):
    write_sidecar(compiled, ENTRY)
    link = compiled.with_stem("current")
    link.symlink_to(compiled)
    assert_works(pickle.loads(pickle.dumps(edgert.Model(link))))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace("format 1", "format 3"), "upgrade edgert"),
        (lambda text: text.replace("sha256 ", "sha256 0"), "written for another file"),
        (lambda text: text[:-14], "line 7|cut off"),
        (lambda text: text[:-4], "cut off"),
        (lambda text: text.replace("model only", "colour red"), "line 3: the key 'colour'"),
        (lambda text: text.replace("1,3\n", "1,x\n"), "line 6: '1,x' is not a shape"),
        (lambda text: text.replace('preprocess "bild', 'preprocess "x'), "but its inputs are"),
        (lambda text: text + "#" * 300_000, "256 KiB"),
    ],
)
def test_a_wrong_one_is_refused(compiled, damage, cause):
    sidecar = write_sidecar(compiled, ENTRY)
    sidecar.write_text(damage(sidecar.read_text()))
    with pytest.raises(edgert.ModelError, match=cause):
        edgert.Session(compiled)


def test_without_one_the_recipe_must_be_given(compiled):
    with pytest.raises(edgert.ModelError, match="carries no recipe"):
        edgert.Model(compiled)


def test_a_forked_child_gets_an_error_and_the_parent_goes_on(compiled):
    script = """
        import os, sys
        session = edgert.Session(sys.argv[1])
        values = np.zeros((1, 3, 8, 13), np.float32)
        request = session.request()
        request.start(values)
        if os.fork() == 0:
            reopen = lambda: edgert.Session(sys.argv[1])
            for attempt in (request.wait, lambda: session.run(values), reopen):
                try:
                    attempt()
                except (edgert.DeviceError, edgert.DeviceUnavailable) as error:
                    print(error, file=sys.stderr)
            sys.exit()
        assert os.wait()[1] == 0 and len(request.wait()) == 2
    """
    assert run_python(script, compiled).stderr.count("use the spawn start method") == 3


@pytest.mark.parametrize(
    ("name", "device", "cause"),
    [
        ("m.om", None, r"libascendcl\.so.*set_env\.sh"),
        ("m.NEF", None, r"libkplus\.so.*KneronPLUS"),
        ("m.onnx", "ascend", r"edgert compile.*libascendcl\.so"),
        ("m.onnx", "kneron", r"edgert compile.*libkplus\.so"),
    ],
)
def test_a_missing_sdk_is_named_and_nothing_runs_on_the_cpu(tmp_path, name, device, cause):
    with pytest.raises(edgert.DeviceUnavailable, match=cause):
        edgert.Session(tiny_models.identity(tmp_path / name), device=device)


@pytest.mark.parametrize("keywords", [{"on_device": True}, {"model_id": 1}, {"timeout": 0}])
def test_a_keyword_that_cannot_apply_is_refused(tmp_path, keywords):
    with pytest.raises(edgert.InvalidInput, match=next(iter(keywords))):
        edgert.Model(tiny_models.identity(tmp_path / "m.onnx", recipe="color=rgb"), **keywords)


def test_the_stand_ins_notice_broken_rules_and_leaks(acl, plus):
    address = ctypes.c_void_p()
    acl.reset("shared")
    acl.library.aclrtSetDevice(0)
    acl.library.aclrtMalloc(ctypes.byref(address), ctypes.c_size_t(8), 0)
    acl.library.aclrtFreeHost(address)
    assert acl.report().splitlines() == [
        "aclrtFreeHost was given memory that is not its to free",
        "left: 1 devices",
        "left: 1 memory",
    ]
    acl.reset()
    plus.library.kp_connect_devices(
        1, ctypes.byref(ctypes.c_int(11)), ctypes.byref(ctypes.c_int(0))
    )
    assert plus.report() == "left: a handle\n"
    plus.reset()
