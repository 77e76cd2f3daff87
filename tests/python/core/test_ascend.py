"""What is Ascend's own, against the stand-in. tests/cpp/backends has the shared contract."""

import ctypes
import shutil

import numpy as np
import pytest

import edgert
from compiled_models import echo_om, write_om, write_sidecar
from processes import run_python

RECIPE = "color=bgr scale=1/255 mean=0.5"


def noise(*shape, dtype="float32"):
    return np.random.default_rng(0).uniform(-100, 100, shape).astype(dtype)


def picture(seed=0):
    return edgert.Frame(np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8), "bgr")


def echo(session, *inputs):
    return next(iter(session.run(list(inputs)).values()))


def test_a_device_is_chosen_by_number(acl, tmp_path):
    acl.reset("devices=2")
    path = echo_om(tmp_path / "m.om")
    assert edgert.Session(path).device == "ascend:0"
    assert edgert.Session(path, device="ascend:5,ascend:1").device == "ascend:1"
    listed = {d.name: d.detail for d in edgert.devices() if d.name.startswith("ascend")}
    assert list(listed) == ["ascend:0", "ascend:1"] and "Ascend310P3" in listed["ascend:1"]
    with pytest.raises(edgert.DeviceUnavailable, match="the highest is ascend:1"):
        edgert.Session(path, device="ascend:2")
    with pytest.raises(edgert.DeviceUnavailable, match="only on the device 'ascend'"):
        edgert.Session(path, device="cpu")
    with pytest.raises(edgert.InvalidInput, match="needs a number"):
        edgert.Session(path, device="ascend:x")


@pytest.mark.parametrize(
    ("settings", "cause"), [("stub", "100039.*only a stub"), ("devices=0", "no Ascend device")]
)
def test_a_library_without_a_device_says_so(acl, tmp_path, settings, cause):
    acl.reset(settings)
    with pytest.raises(edgert.DeviceUnavailable, match=cause):
        edgert.Session(echo_om(tmp_path / "m.om"))


def test_the_library_is_found_under_canns_variable(acl, tmp_path, monkeypatch):
    shutil.copytree(acl.path.parent, tmp_path / "lib64")
    monkeypatch.delenv("EDGERT_ACL_LIBRARY")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path))
    script = "print(*[d.detail for d in edgert.devices() if d.name == 'ascend:0'])"
    assert str(tmp_path / "lib64") in run_python(script).stdout


def test_another_library_is_not_taken_for_acl(plus, tmp_path):
    with pytest.raises(edgert.DeviceUnavailable, match="is not AscendCL: it has no aclInit"):
        edgert.Session(echo_om(tmp_path / "m.om"), acl_library=plus.path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-9], "promises .* bytes.*145006"),
        (lambda data: data[:100], "cut off within its header"),
        (lambda data: b"XXXX" + data[4:], "begins with IMOD"),
        (lambda data: data.replace(b"310P3", b"310B1"), "exactly this chip, Ascend310P3.*310B1"),
    ],
)
def test_a_file_that_does_not_load_is_explained(acl, tmp_path, damage, cause):
    path = echo_om(tmp_path / "m.om")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(edgert.ModelError, match=cause):
        edgert.Session(path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("input name=text type=13 dims=1", "'text' has ACL's data type 13"),
        ("input name=ascend_dynamic_aipp_data type=4 dims=9", "dynamic AIPP"),
    ],
)
def test_what_cannot_be_driven_is_refused(acl, tmp_path, line, cause):
    path = write_om(tmp_path / "m.om", f"input name=x dims=1\n{line}\noutput name=y")
    with pytest.raises(edgert.ModelError, match=cause):
        edgert.Session(path)


@pytest.mark.parametrize("blocking", [False, True])
def test_an_error_has_the_call_the_code_and_only_its_own_text(acl, tmp_path, blocking):
    session = edgert.Session(echo_om(tmp_path / "m.om"), blocking=blocking)
    call = "aclmdlExecute" if blocking else "aclrtSynchronizeStreamWithTimeout"
    acl.set(f"fail={call}")
    with pytest.raises(
        edgert.ModelError, match=rf"^{call} failed with (\d+): E\1: injected failure$"
    ):
        echo(session, noise(1, 3, 8, 13))
    assert np.array_equal(echo(session, noise(1, 3, 8, 13)), noise(1, 3, 8, 13))
    assert acl.count("aclmdlExecuteAsync") == (0 if blocking else 2)


def test_a_device_that_hangs_is_lost_and_its_buffers_stay(acl, tmp_path):
    session = edgert.Session(echo_om(tmp_path / "m.om"), timeout=0.05)
    acl.set("hang=1")
    for _ in range(2):
        with pytest.raises(edgert.DeviceError, match=r"no answer within 0\.05 s"):
            echo(session, noise(1, 3, 8, 13))
    acl.set("hang=0")


@pytest.mark.parametrize(("settings", "copies"), [("", 3), ("on_board", 0)])
@pytest.mark.parametrize("gears", ["", "batch"])
def test_a_frame_allocates_nothing_and_a_board_copies_nothing(
    acl, tmp_path, settings, copies, gears
):
    acl.reset(settings)
    model = edgert.Model(echo_om(tmp_path / "m.om", gears=gears), preprocess=RECIPE)
    model(picture())
    calls = (
        "aclrtMemcpy",
        "aclrtMalloc",
        "aclrtMallocHost",
        "aclCreateDataBuffer",
        "aclrtSetDevice",
    )
    before = np.array([acl.count(call) for call in calls])
    for seed in range(10):
        outputs = model(picture(seed))
        assert np.array_equal(outputs["Identity_0:0:echo"], model.preprocess(picture(seed)))
    assert list([acl.count(call) for call in calls] - before) == [10 * copies, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("gears", "shapes", "shown"),
    [
        ("batch", [(2, 3, 8, 13), (4, 3, 8, 13), (1, 3, 8, 13)], (None, 3, 8, 13)),
        ("size", [(1, 3, 4, 4), (1, 3, 16, 20), (1, 3, 8, 13)], (1, 3, None, None)),
        ("dims", [(1, 3, 8, 13), (2, 3, 8, 20)], (None, 3, 8, None)),
    ],
)
def test_each_gear_gives_its_true_shape(acl, tmp_path, gears, shapes, shown):
    session = edgert.Session(echo_om(tmp_path / "m.om", gears=gears))
    assert [i.name for i in session.inputs] == ["input"]
    assert session.inputs[0].shape == session.outputs[0].shape == shown
    for shape in shapes:
        same, mean = session.run(noise(*shape)).values()
        assert np.array_equal(same, noise(*shape))
        np.testing.assert_allclose(mean, noise(*shape).mean(axis=(2, 3)), atol=1e-4)
    with pytest.raises(edgert.InvalidInput, match="compiled only for"):
        echo(session, noise(*[side or 7 for side in shown]))


def test_dims_gears_join_all_inputs_around_the_hidden_one(acl, tmp_path):
    text = """
        input name=image dims=1,3,-1,-1
        gears=dims list=1,3,4,6,1,9;1,3,2,2,1,5
        input name=tokens type=9 dims=1,-1
        output name=y from=1 type=9"""
    session = edgert.Session(write_om(tmp_path / "m.om", text))
    tokens = noise(1, 5, dtype="int64")
    assert np.array_equal(echo(session, noise(1, 3, 2, 2), tokens), tokens)
    with pytest.raises(edgert.InvalidInput, match=r"\(1, 3, 4, 6\) with \(1, 9\)"):
        echo(session, noise(1, 3, 4, 6), tokens)


@pytest.mark.parametrize("count", [1, 3, 4, 7])
def test_frames_are_padded_to_a_batch_gear_and_trimmed(acl, tmp_path, count):
    model = edgert.Model(echo_om(tmp_path / "m.om", gears="batch"), preprocess=RECIPE)
    frames = [picture(seed) for seed in range(count)]
    assert np.array_equal(model(frames)["Identity_0:0:echo"], model.preprocess(frames))


def test_a_range_is_kept_to(acl, tmp_path):
    path = echo_om(tmp_path / "m.om", "-1,3,-1,13", "least=1,3,2,13 most=4,3,32,13")
    session = edgert.Session(path)
    for shape in [(4, 3, 32, 13), (1, 3, 2, 13)]:
        assert np.array_equal(echo(session, noise(*shape)), noise(*shape))
    with pytest.raises(edgert.InvalidInput, match=r"\(1, 3, 2, 13\) to \(4, 3, 32, 13\)"):
        echo(session, noise(1, 3, 1, 13))
    acl.use("acl_old")
    with pytest.raises(edgert.ModelError, match="this release of CANN cannot run"):
        edgert.Session(path)


@pytest.mark.parametrize("settings", ["", "never_allocates", "on_board"])
def test_an_output_whose_size_depends_on_the_data(acl, tmp_path, settings):
    acl.reset(settings)
    text = "input name=x dims=50\noutput name=kept op=positive"
    session = edgert.Session(write_om(tmp_path / "m.om", text))
    for values in (noise(50), -np.abs(noise(50)), np.abs(noise(50))):
        assert np.array_equal(echo(session, values), values[values > 0])


@pytest.mark.parametrize(
    ("dims", "words", "recipe", "dtype"),
    [("1,3,8,13", "type=1", RECIPE, "float16"), ("1,8,13,3", "type=4", "color=rgb", "uint8")],
)
def test_frames_reach_float16_and_aipp_inputs(acl, tmp_path, dims, words, recipe, dtype):
    model = edgert.Model(echo_om(tmp_path / "m.om", dims, words), preprocess=recipe)
    expected = model.preprocess(picture())
    assert expected.dtype == dtype
    assert np.array_equal(model(picture())["Identity_0:0:echo"], expected)


def test_an_nv12_aipp_input_has_its_stored_shape(acl, tmp_path):
    path = echo_om(tmp_path / "m.om", "1,8,12,3", "type=4 storage=1,12,12,1")
    assert edgert.Session(path).inputs[0].shape == (1, 12, 12, 1)
    echo_om(path, words="dims=-1,8,12,3 type=4 storage=-1,12,12,1", gears="batch")
    pixels = noise(2, 12, 12, 1).astype("int8").view("uint8")
    assert np.array_equal(echo(edgert.Session(path), pixels), pixels)
    echo_om(path, words="dims=1,-1,-1,3 type=4 storage=1,-1,-1,1", gears="size")
    with pytest.raises(edgert.ModelError, match="YUV input with gears of image size"):
        edgert.Session(path)


def test_the_sidecar_gives_back_names_order_and_recipe(acl, tmp_path):
    long = "n" * 200
    text = f"""
        input name=input dims=1,3,8,13
        output name=ReduceMean_1:0:{long} op=mean
        output name=Identity_0:0:head:0 op=echo"""
    path = write_om(tmp_path / "m.om", text)
    assert edgert.Session(path).outputs[0].name == f"ReduceMean_1:0:{long}"
    write_sidecar(
        path,
        f'model only\noutput "head:0" 1,3,8,13\noutput "{long}" 1,3\npreprocess "input" {RECIPE}',
    )
    model = edgert.Model(path)
    outputs = model(picture())
    assert list(outputs) == ["head:0", long]
    assert np.array_equal(
        outputs["head:0"], edgert.Preprocess.parse(f"width=13 height=8 {RECIPE}")(picture())
    )


def test_another_user_of_acl_keeps_its_context(acl, tmp_path):
    acl.reset("shared")
    theirs, current = ctypes.c_void_p(), ctypes.c_void_p()
    acl.library.aclrtSetDevice(0)
    acl.library.aclrtCreateContext(ctypes.byref(theirs), 0)

    def is_theirs_current():
        acl.library.aclrtGetCurrentContext(ctypes.byref(current))
        return current.value == theirs.value

    session = edgert.Session(echo_om(tmp_path / "m.om"))
    assert is_theirs_current()
    assert echo(session, noise(1, 3, 8, 13)).any() and is_theirs_current()
    current.value = None
    del session
    assert is_theirs_current()
    assert acl.library.aclrtDestroyContext(theirs) == acl.library.aclrtResetDevice(0) == 0


@pytest.mark.parametrize(("settings", "finalised"), [("", 1), ("shared", 0)])
def test_exit_closes_what_is_open_and_finalises_only_its_own_start(
    acl, tmp_path, settings, finalised
):
    acl.reset(settings)
    script = """
        import atexit, ctypes, os, sys, threading
        acl = ctypes.CDLL(os.environ["EDGERT_ACL_LIBRARY"])
        acl.stand_in_command.restype = ctypes.c_char_p
        model = edgert.Model(sys.argv[1], preprocess="color=rgb")
        frame = edgert.Frame(np.zeros((9, 9), np.uint8), "gray")
        request = model.session.request()
        buffer = request.input("input")
        request.start()
        stream = edgert.Stream(model)
        stream.submit(frame)
        def keep_running():
            try:
                while True:
                    model(frame)
            except edgert.DeviceError:
                pass
        threading.Thread(target=keep_running, daemon=True).start()
        atexit._run_exitfuncs()
        ask = acl.stand_in_command
        print(int(ask(b"count", b"aclFinalize")), ask(b"report", b""))
    """
    assert run_python(script, echo_om(tmp_path / "m.om")).stdout == f"{finalised} b''\n"
