"""What is Kneron's own, against the stand-in. tests/cpp/backends has the shared contract."""

import numpy as np
import pytest

import edgert
from compiled_models import echo_model, echo_nef, write_firmware, write_nef, write_sidecar

RECIPE = "color=bgr scale=1/256 mean=0.5"


def picture(seed=0, **keywords):
    pixels = np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8)
    return edgert.Frame(pixels, "bgr", **keywords)


def noise(*shape):
    return np.random.default_rng(0).uniform(-0.7, 0.7, shape).astype(np.float32)


def quantized(values, factor, bits=8):
    levels = np.rint(values * np.float32(factor))
    if bits == 8:
        return np.clip(levels, -128, 127) / factor
    return np.clip(levels, -32768, 32766) // 2 * 2 / factor


def one_input(path, chip, dims, words):
    shape = ",".join(map(str, dims))
    text = f"model id=1\ninput name=x dims={shape} {words}\noutput name=echo dims={shape}"
    return write_nef(path, chip, text)


def test_a_free_dongle_of_the_nefs_chip_is_chosen(plus, tmp_path):
    plus.reset("dongles=KL720:flash,KL630:denied,KL630:flash,KL630:flash")
    path = echo_nef(tmp_path / "m.nef")
    assert edgert.Session(path).device == "kneron:13"
    assert edgert.Session(path, device="kneron:14").device == "kneron:14"
    listed = {d.name: d.available for d in edgert.devices() if d.name.startswith("kneron")}
    assert listed == {"kneron:11": True, "kneron:12": False, "kneron:13": True, "kneron:14": True}
    with pytest.raises(edgert.DeviceUnavailable, match=r"at kneron:11.*it is a KL720"):
        edgert.Session(path, device="kneron:11")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("unplugged=1", "finds no Kneron dongle"),
        ("dongles=KL730:denied", "udev rule"),
        ("dongles=KL730:held", "another process"),
        ("dongles=KL730:kdp", "DFUT"),
        ("dongles=KL830:flash", "chip that edgert does not know"),
        ("dongles=KL730:flash version=3.0.0", r"needs PLUS 3\.1"),
        ("version=2.2.0", r"neither a 2\.x nor a 3\.x"),
        ("version=4.0.0", r"neither a 2\.x nor a 3\.x"),
        (
            "dongles=KL730:loader fail=kp_load_firmware_from_file code=10",
            "failed with 10: the vendor",
        ),
        ("dongles=KL730:flash fail=kp_load_model code=10", "kp_load_model failed with 10"),
    ],
)
def test_a_dongle_that_cannot_be_used_is_explained(plus, tmp_path, settings, cause):
    plus.reset(settings)
    with pytest.raises(edgert.DeviceUnavailable, match=cause):
        edgert.Session(echo_nef(tmp_path / "m.nef", "KL730"))


@pytest.mark.parametrize("chip", ["KL520", "KL630", "KL730"])
@pytest.mark.parametrize(("state", "loads"), [("loader", 1), ("stale", 1), ("flash", 0)])
def test_firmware_is_loaded_when_the_state_needs_it(plus, tmp_path, chip, state, loads):
    plus.reset(f"dongles={chip}:{state}")
    edgert.Session(echo_nef(tmp_path / "m.nef", chip))
    assert plus.count("kp_load_firmware_from_file") == loads


def test_the_kl720s_firmware_is_handled_with_care(plus, tmp_path):
    path, firmware = echo_nef(tmp_path / "m.nef", "KL720"), write_firmware(tmp_path / "firmware")

    def refused(settings, cause, folder=firmware):
        plus.reset(settings)
        with pytest.raises(edgert.DeviceUnavailable, match=cause):
            edgert.Session(path, firmware=folder)
        assert plus.report() == ""

    refused("dongles=KL720:stale", "plug it in again")
    refused("dongles=KL720:loader fail=kp_load_firmware_from_file code=-7", "failed with -7")
    refused("dongles=KL720:loader", r"whole fw_scpu\.bin for that chip", firmware / "KL520")
    assert edgert.Session(path, firmware=firmware / "KL720").device == "kneron:11"
    (firmware / "KL720" / "fw_ncpu.bin").write_text("KL720 ncpu")
    refused("dongles=KL720:loader", r"whole fw_ncpu\.bin")


def test_missing_firmware_is_named(plus, tmp_path, monkeypatch):
    monkeypatch.delenv("EDGERT_KNERON_FIRMWARE")
    path = echo_nef(tmp_path / "m.nef", "KL520")
    for state, cause in [("stale", "failed with 40"), ("loader", "waiting for firmware")]:
        plus.reset(f"dongles=KL520:{state}")
        with pytest.raises(edgert.DeviceUnavailable, match=f"{cause}.*EDGERT_KNERON_FIRMWARE"):
            edgert.Session(path)
    (tmp_path / "fw_scpu.bin").write_text("KL520 scpu")
    with pytest.raises(edgert.DeviceUnavailable, match=r"whole fw_ncpu\.bin"):
        edgert.Session(path, firmware=tmp_path)
    (tmp_path / "fw_ncpu.bin").write_text("KL520 ncpu")
    assert edgert.Session(path, firmware=tmp_path).device == "kneron:11"


@pytest.mark.parametrize("chip", ["KL520", "KL720"])
def test_an_old_nef_counts_its_targets_from_zero(plus, tmp_path, chip):
    plus.reset(f"dongles={chip}:flash")
    path = write_nef(tmp_path / "m.nef", chip, echo_model(), schema=(0, 9, 1))
    assert edgert.Session(path).device == "kneron:11"


def test_a_kl720_on_a_slow_link_warns(plus, tmp_path):
    plus.reset("dongles=KL720:flash slow_link")
    with pytest.warns(UserWarning, match="needs USB 3"):
        edgert.Session(echo_nef(tmp_path / "m.nef", "KL720"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-9], "checksum"),
        (lambda data: data[:3], "checksum"),
        (lambda data: bytes(4), "points outside the file"),
    ],
)
def test_a_damaged_nef_never_reaches_the_library(plus, tmp_path, damage, cause):
    path = echo_nef(tmp_path / "m.nef")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(edgert.ModelError, match=f"cannot load .*m.nef.*{cause}"):
        edgert.Session(path)
    assert plus.count("kp_connect_devices") == 0


def test_quantization_rounds_ties_to_even_and_saturates(plus, tmp_path):
    session = edgert.Session(one_input(tmp_path / "m.nef", "KL630", (1, 1, 1, 8), "radix=8"))
    values = np.float32([0.25, -0.5, 0.1, 2.5 / 256, 0.6, np.nan, np.inf, -np.inf])
    levels = session.run(values.reshape(1, 1, 1, 8))["echo"].ravel() * 256
    assert list(levels) == [64, -128, 26, 2, 127, 0, 127, -128]


@pytest.mark.parametrize("release", ["plus2", "plus3"])
@pytest.mark.parametrize("chip", ["KL520", "KL630"])
@pytest.mark.parametrize("layout", [1, 2, 3])
def test_tensors_of_any_depth_are_laid_out(plus, tmp_path, release, chip, layout):
    plus.use(release, f"dongles={chip}:flash")
    for dims in [(1, 3, 2, 5), (1, 21, 3, 17)]:
        path = one_input(tmp_path / "m.nef", chip, dims, f"layout={layout} radix=-1 scale=301.5")
        got = edgert.Session(path).run(noise(*dims))["echo"]
        np.testing.assert_allclose(got, quantized(noise(*dims), 150.75), atol=1e-6)


@pytest.mark.parametrize(
    ("layout", "bits", "strides"),
    [
        (2, 8, "96,1,48,16"),
        (6, 16, "96,1,48,16"),
        (3, 8, "640,32,16,1"),
        (7, 16, "640,32,16,1"),
        (11, 8, "192,1,96,32"),
        (12, 16, "192,1,96,32"),
        (4, 16, "320,16,8,1"),
        (8, 8, "120,6,3,1"),
        (9, 16, "120,6,3,1"),
    ],
)
def test_the_kl730s_strides_and_words(plus, tmp_path, layout, bits, strides):
    plus.reset("dongles=KL730:flash")
    words = f"layout={layout} radix={bits} double strides={strides}"
    values = noise(1, 20, 2, 3)
    got = edgert.Session(one_input(tmp_path / "m.nef", "KL730", values.shape, words)).run(values)
    assert np.array_equal(got["echo"], quantized(values, 2**bits, bits))


@pytest.mark.parametrize(
    ("chip", "dims", "words", "factor", "bits"),
    [
        ("KL520", (1, 3, 9, 21), "radix=8", 256, 8),
        ("KL630", (1, 3, 9, 21), "radix=7 scale=1.5", 192, 8),
        ("KL630", (1, 3, 9, 5), "radix=9", 512, 8),
        ("KL630", (1, 3, 9, 21), "layout=2 radix=8,6,7", np.reshape([256, 64, 128], (3, 1, 1)), 8),
        ("KL720", (1, 3, 9, 21), "layout=3 radix=8", 256, 8),
        ("KL720", (1, 1, 9, 21), "layout=3 radix=8", 256, 8),
        ("KL720", (1, 1, 9, 21), "radix=8", 256, 8),
        ("KL730", (1, 9, 21, 3), "layout=8 radix=8 strides=567,63,3,1", 256, 8),
        ("KL730", (1, 3, 9, 21), "layout=5 radix=14 strides=864,1,96,4", 2**14, 16),
        ("KL730", (1, 3, 9, 21), "layout=4 radix=14 strides=648,216,24,1", 2**14, 16),
        ("KL730", (2, 3, 9, 21), "layout=8 radix=8 strides=567,189,21,1", 256, 8),
    ],
)
def test_a_frame_goes_straight_into_the_npus_layout(
    plus, tmp_path, isa, chip, dims, words, factor, bits
):
    plus.reset(f"dongles={chip}:flash")
    color = "gray" if dims[1] == 1 else "bgr"
    recipe = f"color={color} fit=letterbox pad=114 scale=1/255 mean=0.45"
    path = one_input(tmp_path / "m.nef", chip, dims, words)
    model = edgert.Model(path, preprocess=edgert.Preprocess.parse(recipe, isa=isa))
    tilted = edgert.Region(cx=30, cy=10, width=40, height=12, angle=20)
    for frame, region in [(picture(), None), (picture(1, rotation=90), None), (picture(2), tilted)]:
        expected = quantized(model.preprocess(frame, region=region), factor, bits)
        levels_off = np.abs(model(frame, region=region)["echo"] - expected) * factor
        assert levels_off.max() <= bits / 8 + 1e-3 and levels_off.mean() < 0.02


@pytest.mark.parametrize(
    ("chip", "dims", "words", "recipe"),
    [
        ("KL520", (1, 3, 8, 13), "radix=8", RECIPE),
        ("KL630", (1, 3, 8, 13), "radix=7", "color=rgb scale=1/128 mean=1"),
        ("KL720", (1, 1, 8, 14), "layout=3 radix=7", "color=gray scale=1/256"),
        ("KL730", (1, 3, 8, 13), "layout=14 radix=8", RECIPE),
        ("KL730", (1, 1, 8, 12), "layout=1 strides=384,1,48,4 radix=7", "color=gray scale=1/256"),
        ("KL730", (1, 1, 8, 12), "layout=15 radix=7", "color=gray scale=1/256"),
        ("KL520", (1, 3, 32, 8), "radix=8", f"{RECIPE} fit=letterbox align=top-left pad=114"),
    ],
)
def test_the_dongle_preprocesses_where_it_equals_the_recipe(
    plus, tmp_path, chip, dims, words, recipe
):
    plus.reset(f"dongles={chip}:flash")
    model = edgert.Model(
        one_input(tmp_path / "m.nef", chip, dims, words), preprocess=recipe, on_device=True
    )
    step = 2.0 ** -int(words[-1])
    assert np.abs(model(picture())["echo"] - model.preprocess(picture())).max() <= 0.76 * step
    assert plus.count("kp_generic_image_inference_send") == 1


@pytest.mark.parametrize(
    ("words", "recipe", "cause"),
    [
        ("radix=8", "color=bgr scale=1/255 mean=0.5", "computes only"),
        ("radix=7", RECIPE, "steps of 1/128"),
        ("radix=8 scale=0.9", RECIPE, "computes only"),
        ("radix=8 layout=2", RECIPE, "cannot make this input's NPU layout"),
    ],
)
def test_the_dongle_does_not_preprocess_where_it_would_differ(plus, tmp_path, words, recipe, cause):
    with pytest.raises(edgert.InvalidInput, match=cause):
        edgert.Model(echo_nef(tmp_path / "m.nef", words=words), preprocess=recipe, on_device=True)


@pytest.mark.parametrize(
    ("settings", "words", "cause"),
    [
        ("", "layout=4", "'input': its NPU layout is number 4"),
        ("", "layout=10", "number 10"),
        ("", "layout=14", "only the dongle can make"),
        ("", "permutation=0,3,1,2", "another order"),
        ("", "onnx=1,8,13,3", "another order"),
        ("", "radix=1,2", "2 scales cannot quantize"),
        ("", "scale=0", "cannot quantize"),
        ("buffer_bytes=600", "", "takes 512 bytes, but the dongle has room for 460"),
    ],
)
def test_an_input_that_cannot_be_sent_for_certain_is_refused(
    plus, tmp_path, settings, words, cause
):
    plus.reset(settings)
    with pytest.raises(edgert.ModelError, match=cause):
        edgert.Model(echo_nef(tmp_path / "m.nef", words=words), preprocess=RECIPE)


def test_nameless_outputs_get_their_onnx_names_order_and_shapes(plus, tmp_path):
    text = """
        model id=7
        input dims=1,3,8,13 radix=8
        output op=mean dims=1,3,1,1
        output op=echo dims=1,3,8,13"""
    path = write_nef(tmp_path / "m.nef", "KL630", text)
    assert [o.name for o in edgert.Session(path).outputs] == ["output_0", "output_1"]
    write_sidecar(path, 'model 7\ninput "image" 1,3,8,13\noutput "map" 1,8,13,3\noutput "mean" 1,3')
    values = quantized(noise(1, 3, 8, 13), 256)
    outputs = edgert.Session(path).run({"image": values})
    assert list(outputs) == ["map", "mean"]
    assert np.array_equal(outputs["map"], values.transpose(0, 2, 3, 1))
    np.testing.assert_allclose(outputs["mean"], values.mean(axis=(2, 3)), atol=1e-6)


@pytest.mark.parametrize(
    ("chip", "words", "cause"),
    [
        ("KL630", "onnx=1,8,8,3", "no telling"),
        ("KL630", "radix=1,2,3", "3 scale"),
        ("KL630", "layout=6", "layout 6"),
        ("KL630", "layout=0", "layout 0"),
        ("KL730", "layout=0", "layout 0"),
        ("KL630", "dims=2,3,8,4", "a batch of 1"),
        ("KL730", "radix=1,2,3,4,5,6,7,8 axis=2", r"upgrade to PLUS 3\.2"),
        ("KL730", "layout=10", r"upgrade to PLUS 3\.2"),
    ],
)
def test_an_output_that_would_come_out_wrong_is_refused(plus, tmp_path, chip, words, cause):
    plus.reset(f"dongles={chip}:flash")
    text = f"{echo_model((1, 3, 8, 8))}\noutput name=y dims=1,3,8,8 {words}"
    with pytest.raises(edgert.ModelError, match=f"output 'y': .*{cause}"):
        edgert.Session(write_nef(tmp_path / "m.nef", chip, text))


def test_the_models_of_one_nef_share_a_handle(plus, tmp_path):
    second = """
        model id=2
        input name=a dims=1,1,1,4
        input name=b dims=1,2,1,4 radix=8
        output name=b_again dims=1,2,1,4 from=1"""
    path = write_nef(tmp_path / "m.nef", "KL630", echo_model(model_id=1) + second)
    with pytest.raises(edgert.InvalidInput, match="set model_id to one of 1, 2"):
        edgert.Session(path)
    plus.reset()
    image = edgert.Model(path, preprocess=RECIPE, model_id=1, on_device=True)
    pair = edgert.Session(path, model_id=2).request()
    pair.start({"b": noise(1, 2, 1, 4), "a": noise(1, 1, 1, 4)})
    np.testing.assert_allclose(image(picture())["echo"], image.preprocess(picture()), atol=0.002)
    assert np.array_equal(pair.wait()["b_again"], quantized(noise(1, 2, 1, 4), 256))
    assert plus.count("kp_connect_devices") == plus.count("kp_load_model") == 1
    with pytest.raises(edgert.DeviceUnavailable, match="compile the models into one NEF"):
        edgert.Session(echo_nef(tmp_path / "other.nef"))


def test_a_stream_sends_while_it_receives(plus, tmp_path):
    plus.reset("delay=20")
    model = edgert.Model(echo_nef(tmp_path / "m.nef"), preprocess=RECIPE)
    results = list(edgert.stream(model, [picture(seed) for seed in range(30)]))
    assert plus.count("sent while receiving") > 0
    plus.set("delay=0")
    for seed, result in enumerate(results):
        assert np.array_equal(result.outputs["echo"], model(picture(seed))["echo"])
    assert len(results) == 30


def test_unplugging_ends_a_stream_and_reopening_works(plus, tmp_path):
    plus.reset("dongles=KL630:loader")
    path = echo_nef(tmp_path / "m.nef")
    model = edgert.Model(path, preprocess=RECIPE)
    expected = model(picture())["echo"]
    with pytest.raises(edgert.DeviceError, match="kneron:11 was unplugged"):
        for result in edgert.stream(model, [picture()] * 1000):
            plus.set(f"unplugged={int(result.index >= 3)}")
    with pytest.raises(edgert.DeviceUnavailable, match="finds no Kneron dongle"):
        edgert.Session(path)
    plus.set("unplugged=0")
    assert np.array_equal(edgert.Model(path, preprocess=RECIPE)(picture())["echo"], expected)
    with pytest.raises(edgert.DeviceError, match="open the model again"):
        model(picture())


def test_a_silent_dongle_times_out_and_its_late_result_is_dropped(plus, tmp_path):
    path = echo_nef(tmp_path / "m.nef")
    silent = edgert.Session(path, timeout=0.05)
    plus.set("hang=1")
    with pytest.raises(edgert.DeviceError, match=r"no answer within 0\.05 s.*-7: USB time-out"):
        silent.run(noise(1, 3, 8, 13))
    plus.set("hang=0 late")
    got = edgert.Session(path).run(noise(1, 3, 8, 13))["echo"]
    assert np.array_equal(got, quantized(noise(1, 3, 8, 13), 256))


def test_a_firmware_error_fails_one_run_only(plus, tmp_path):
    session = edgert.Session(echo_nef(tmp_path / "m.nef"))
    plus.set("fail=kp_generic_data_inference_receive code=103")
    with pytest.raises(edgert.ModelError, match="receive failed with 103"):
        session.run(noise(1, 3, 8, 13))
    assert session.run(noise(1, 3, 8, 13))["echo"].any()


def test_a_sidecar_for_another_model_id_is_pointed_out(plus, tmp_path):
    path = echo_nef(tmp_path / "m.nef")
    write_sidecar(path, f'model 20008\npreprocess "" {RECIPE}')
    with pytest.warns(UserWarning, match="model 32768, but its sidecar has recipes only for 20008"):
        edgert.Session(path)
