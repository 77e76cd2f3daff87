"""QNN here is Qualcomm's real plugin and emulator. The providers that need hardware are played by
tests/stand_ins/ort_providers.c, which shows only what edgert asks of ONNX Runtime."""

import json
import logging
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import edgert
import tiny_models
from edgert import DeviceUnavailable, InvalidInput, ModelError, Session
from edgert._native import libraries
from processes import run_edgert, run_python
from system import fixture_needs
from tiny_models import build, tensor

pytest.importorskip("onnxruntime_qnn", reason="needs the qnn extra, and so Python 3.11")

IMAGE = np.random.default_rng(0).random((1, 3, 32, 32), np.float32)
ABSENT = {
    "cuda": "onnxruntime-gpu",
    "cuda:1": "onnxruntime-gpu",
    "tensorrt": "TensorRT",
    "coreml": "macOS",
    "nnapi": "Android",
    "directml": "onnxruntime-directml",
    "xnnpack": "--use_xnnpack",
    "openvino": "onnxruntime-openvino",
    "cann:0": "onnxruntime-cann",
    "nvidia_jetson": "'tensorrt'.*'cuda'",
    "apple": "coreml",
    "android": "nnapi",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_models.classifier(tmp_path_factory.mktemp("whole") / "m.onnx")


@pytest.fixture(scope="module")
def partial(tmp_path_factory):
    """The Hexagon has no determinant."""
    nodes = [
        ("Conv", ["input", "filters"], ["maps"]),
        ("Det", ["maps"], ["volumes"], {"name": "odd_one"}),
        ("Sigmoid", ["volumes"], ["output"]),
    ]
    ends = [tensor("input", (1, 3, 4, 4))], [tensor("output", (1, 4))]
    path = tmp_path_factory.mktemp("partial") / "partial.onnx"
    return build(path, nodes, *ends, {"filters": np.ones((4, 3, 3, 3), np.float32)})


def writing_context(path):
    return {
        "ep.context_enable": "1",
        "ep.context_embed_mode": "1",
        "ep.context_file_path": str(path),
    }


@pytest.fixture(scope="module")
def compiled(model):
    path, chip = model.with_name("m.qnn.onnx"), {"soc_model": "52", "htp_arch": "73"}
    Session(model, device="qnn", strict=True, provider_options=chip, config=writing_context(path))
    return path


@pytest.mark.parametrize(("device", "remedy"), ABSENT.items())
def test_an_absent_provider_is_an_error_that_says_what_to_install(model, device, remedy):
    with pytest.raises(DeviceUnavailable, match=f"(?=.*is not available).*{remedy}"):
        Session(model, device=device)


def test_qnn_without_its_wheel(model, compiled, monkeypatch):
    monkeypatch.setattr(libraries, "installed_plugins", dict)
    for path, device in [(model, "qnn"), (model, "qualcomm"), (compiled, None)]:
        with pytest.raises(DeviceUnavailable, match="`qnn` extra"):
            Session(path, device=device)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"device": "cdua,cpu"}, DeviceUnavailable, "no device 'cdua'.*cuda, tensorrt"),
        ({"device": "cuda,"}, DeviceUnavailable, "no device ''"),
        ({"device": "cuda:x"}, InvalidInput, "needs a number"),
        ({"device": "cuda:-1"}, InvalidInput, "needs a number"),
        ({"device": "qnn:0"}, InvalidInput, "takes no number"),
        ({"provider_options": {"a": "1"}}, InvalidInput, "'cpu' has no provider options"),
        ({"device": "qnn", "provider_options": {"cuda.a": "1"}}, InvalidInput, "not asked for"),
        ({"device": "qnn", "provider_options": {"soc_model": "SA8295"}}, InvalidInput, "as 0"),
        (
            {"device": "qnn", "provider_options": {"device_type": "GPU"}},
            DeviceUnavailable,
            "finds 0",
        ),
        ({"device": "npu", "plugins": {"npu": "absent.so"}}, DeviceUnavailable, r"absent\.so: No"),
        ({"device": "npu", "plugins": {"npu": __file__}}, DeviceUnavailable, "load the plugin"),
    ],
)
def test_bad_choices(model, keywords, error, message):
    with pytest.raises(error, match=message):
        Session(model, **keywords)


def test_the_cpu_has_a_placement_too(model):
    session = Session(model, optimization="off", strict=True)
    operators = dict.fromkeys(["Conv", "Relu", "GlobalAveragePool", "Flatten", "MatMul"], 1)
    assert (session.placement, session.emulated) == ({"cpu": operators}, False)


@pytest.mark.parametrize("device", ["qnn", "qualcomm", ["cuda", "qnn", "cpu"]])
def test_qnn_runs_the_whole_graph(model, device):
    session = Session(model, device=device)
    assert (session.device, list(session.placement), session.emulated) == ("qnn", ["qnn"], True)
    expected = Session(model).run(IMAGE)["logits"]
    np.testing.assert_allclose(session.run(IMAGE)["logits"], expected, atol=0.05)


def test_a_compiled_model_chooses_its_device_and_keeps_its_recipe(model, compiled):
    ours, frame = edgert.Model(compiled), edgert.Frame(np.full((9, 9), 99, np.uint8), "gray")
    assert ours.session.placement == {"qnn": {"EPContext": 1}}
    np.testing.assert_allclose(
        ours(frame)["logits"], edgert.Model(model)(frame)["logits"], atol=0.1
    )
    with pytest.raises(DeviceUnavailable, match="compiled for the device 'qnn'"):
        Session(compiled, device="cpu")


def test_a_damaged_context_is_the_models_fault(compiled, tmp_path):
    damaged = onnx.load(compiled)
    (binary,) = (a for a in damaged.graph.node[0].attribute if a.name == "ep_cache_context")
    binary.s = bytes(len(binary.s))
    onnx.save(damaged, tmp_path / "m.onnx")
    with pytest.raises(ModelError, match="cannot load"):
        Session(tmp_path / "m.onnx")


def test_a_bad_model_is_not_blamed_on_the_device(tmp_path):
    ends = [tensor("x", (1,))], [tensor("y", (1,))]
    with pytest.raises(ModelError, match="Nonsense"):
        Session(build(tmp_path / "m.onnx", [("Nonsense", ["x"], ["y"])], *ends), device="qnn,cpu")


def test_a_shared_graph_warns_and_strict_mode_refuses(partial, tmp_path):
    with pytest.warns(UserWarning, match=r"leaves 1 of \d nodes to the CPU: Det \('odd_one'\)"):
        session = Session(partial, device="qnn")
    assert session.placement["cpu"] == {"Det": 1} and session.placement["qnn"]["Conv"] == 1
    with pytest.raises(DeviceUnavailable, match=r"Det \('odd_one'\), which strict mode refuses"):
        Session(partial, device="qnn", strict=True, config=writing_context(tmp_path / "out.onnx"))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("strict", [False, True])
def test_a_device_that_takes_no_node_is_an_error_with_the_cause(model, tmp_path, strict):
    free = tiny_models.classifier(tmp_path / "free.onnx", batch="n")
    for path, options, cause in [
        (free, {}, r"takes no node.*fixed shapes.*\(n, 3, 32, 32\)"),
        (model, {"backend_path": "/absent/libQnnHtp.so"}, "/absent/libQnnHtp.so: cannot open"),
        (model, {"soc_model": "9999"}, "QNN_DEVICE_ERROR_INVALID_CONFIG"),
    ]:
        with pytest.raises(DeviceUnavailable, match=cause):
            Session(path, device="qnn", provider_options=options, strict=strict)


def test_a_list_goes_on_to_the_next_device_and_logs_why(partial, caplog):
    with caplog.at_level(logging.WARNING, "edgert"):
        assert Session(partial, device="cuda, qnn, cpu", strict=True).device == "cpu"
    assert re.search("runs on 'cpu', because the device 'cuda'.*Det", caplog.text)


def test_a_device_session_does_not_survive_fork(compiled):
    script = """
        import os, sys
        session = edgert.Session(sys.argv[1])
        if os.fork() == 0:
            image = np.ones((1, 3, 32, 32), np.float32)
            for call in (lambda: session.run(image), lambda: edgert.Session(sys.argv[1])):
                try:
                    call()
                except edgert.Error as error:
                    print("spawn" in str(error), file=sys.stderr)
            del session
            os._exit(7)
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(script, compiled, status=7).stderr.endswith("True\nTrue\n")


def test_a_forked_child_that_inherits_a_device_session_exits_cleanly(compiled):
    script = """
        import atexit, ctypes, os, sys
        inherited = edgert.Session(sys.argv[1])
        inherited.run(np.ones((1, 3, 32, 32), np.float32))
        if os.fork() == 0:
            atexit.register(print, "at exit")
            print("from Python")
            ctypes.CDLL(None).printf(b"from C")
            sys.exit(7)
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    printed = run_python(script, compiled, status=7, env=buffered).stdout
    assert "from Python\nat exit\n" in printed and "from C" in printed


def test_emulated_sessions_do_not_disturb_each_other(model, compiled):
    sessions = [Session(compiled), Session(model, device="qnn")]
    edgert.devices()
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda session: session.run(IMAGE)["logits"], sessions * 3))
    np.testing.assert_array_equal(results, results[:1] * 6)


def test_devices_lists_what_works_and_why_the_rest_does_not():
    found = {
        each["name"]: each for each in json.loads(run_edgert("devices", "--json").stdout)["devices"]
    }
    assert [name for name, each in found.items() if each["available"]] == ["cpu", "qnn"]
    assert "emulated" in found["qnn"]["detail"] and "onnxruntime-gpu" in found["cuda"]["detail"]


def test_bench_labels_the_emulator_and_each_warning_shows_once(partial):
    done = run_edgert("bench", partial, "--device", "qnn", "--runs", 1, "--warmup", 0)
    assert "1 node(s) on cpu: 1 Det" in done.stdout and "Emulator time" in done.stdout
    assert done.stderr.count("odd_one") == done.stderr.count("emulator") == 1


@pytest.fixture(scope="module")
@fixture_needs("cc")
def stand_in(tmp_path_factory):
    """Runs the edgert command on it. Its lines go to the C library's stdout."""
    library = tmp_path_factory.mktemp("ort") / "libstand_in.so"
    source = Path(__file__).parents[2] / "stand_ins" / "ort_providers.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", library], check=True
    )
    usual = {
        "ORT": libraries.choose_library("ort_library"),
        "QNN": libraries.installed_plugins()["qnn"],
    }

    def run(*words, status=0, **settings):
        settings = usual | {"VERSION": "1.24.0"} | {k.upper(): v for k, v in settings.items()}
        variables = {f"STAND_IN_{name}": str(value) for name, value in settings.items()}
        variables |= {"EDGERT_ORT_LIBRARY": str(library), "XDG_CACHE_HOME": str(library.parent)}
        return run_edgert(*words, status=status, env=os.environ | variables)

    return run


@pytest.mark.parametrize(
    ("flags", "device", "calls"),
    [
        ("cuda:1 --provider-option use_tf32=0", "cuda:1", ["CUDA device_id=1 use_tf32=0"]),
        ("cann:2", "cann:2", ["CANN device_id=2"]),
        ("apple", "coreml", ["CoreML"]),
        ("android --provider-option use_fp16=1", "nnapi", ["no memory patterns", "NNAPI flags=5"]),
        ("xnnpack --threads 2", "xnnpack", ["XNNPACK intra_op_num_threads=2"]),
        ("directml", "directml", ["DML"]),
        ("openvino --provider-option device_type=NPU", "openvino", ["OpenVINO device_type=NPU"]),
    ],
)
def test_what_each_provider_is_given(stand_in, model, flags, device, calls):
    done = stand_in("inspect", model, "--json", "--device", *flags.split())
    report = json.loads(done.stdout)
    assert (report["device"], list(report["placement"])) == (device, [device.split(":")[0]])
    assert done.stderr.splitlines() == calls


def test_tensorrt_caches_an_engine_for_each_set_of_weights(stand_in, tmp_path):
    saving = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    path = tiny_models.classifier(tmp_path / "m.onnx", **saving)

    def cache(*flags):
        tensorrt, cuda = stand_in(
            "inspect", path, "--device=tensorrt:1", *flags
        ).stderr.splitlines()
        assert "device_id=1 trt_engine_cache_enable=1" in tensorrt and cuda == "CUDA device_id=1"
        return Path(re.search(r"trt_engine_cache_path=(\S+)", tensorrt)[1])

    first, moved = cache(), cache("--cache-dir", tmp_path / "engines")
    assert first.is_dir() and first.parts[-3:-1] == ("edgert", "tensorrt")
    assert moved == tmp_path / "engines" / first.name
    (tmp_path / "weights").write_bytes(bytes((tmp_path / "weights").stat().st_size))
    assert cache() != first


@pytest.mark.parametrize("fault", ["broken", "idle"])
def test_jetson_goes_on_to_cuda_but_tensorrt_alone_does_not(stand_in, model, fault):
    fault = {fault: "TensorRT"}
    flags = ("--provider-option", "trt_fp16_enable=1", "--provider-option", "cuda.use_tf32=0")
    done = stand_in("inspect", model, "--device", "nvidia_jetson", *flags, **fault)
    assert "on cuda" in done.stdout and "CUDA use_tf32=0\n" in done.stderr
    assert "runs on 'cuda', because the device 'tensorrt'" in done.stderr
    stand_in("inspect", model, "--device", "tensorrt", status=1, **fault)
    stand_in("inspect", model, "--device", "tensorrt", "--strict", status=1, **fault)


def test_a_bad_option_does_not_pass_for_a_missing_device(stand_in, model):
    flags = ("--device", "cuda,cpu", "--provider-option", "bogus=1")
    assert 'option: "bogus"' in stand_in("inspect", model, *flags, status=1).stderr


def test_an_old_release_relies_on_strict_mode(stand_in, model, partial):
    def inspect(path, *flags, status=0):
        return stand_in("inspect", path, "--device=qnn", *flags, status=status, version="1.21.0")

    whole = inspect(model)
    assert "cannot tell" in whole.stdout and "to the CPU" not in whole.stderr
    assert "1.21.0 cannot tell which" in inspect(partial).stderr
    assert re.search("strict mode refuses.*odd_one", inspect(partial, "--strict", status=1).stderr)
    missing = inspect(model, "--provider-option=backend_path=/absent.so", status=1)
    assert "/absent.so: cannot open" in missing.stderr


def test_a_path_that_names_stdout_gets_results_and_no_chatter(stand_in, model, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    done = stand_in("run", model, tmp_path / "a.png", "--device=cuda", "--jsonl=/dev/stdout")
    assert json.loads(done.stdout.splitlines()[0])["index"] == 0 and "CUDA" not in done.stdout
