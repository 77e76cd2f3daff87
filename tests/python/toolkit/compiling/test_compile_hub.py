"""`edgert compile --hub`, held to the real client's signatures. Nothing reaches a network."""

import json
import shlex
import zipfile
from unittest.mock import create_autospec

import numpy as np
import onnx
import pytest
import qai_hub
from onnx import helper
from qai_hub import client as api

import edgert
from edgert.toolkit.graph import onnx_files
from toolkit_models import RECIPE, listing, normal, write_model

BINARY = b"a context binary"


class Service:
    """Answers with the float model's own outputs. The job named by `failing` fails."""

    def __init__(self):
        self.failing = None
        self.client = create_autospec(api.Client, instance=True)
        self.client.submit_quantize_job.side_effect = self._quantize
        self.client.submit_compile_and_link_jobs.side_effect = self._compile
        self.client.submit_inference_job.side_effect = self._run

    def _job(self, kind, name):
        print("Scheduled a job, says the client on stdout.")
        job = create_autospec(kind, instance=True, url=f"jobs/{name}")
        state = api.JobStatus.State["FAILED" if name == self.failing else "SUCCESS"]
        job.wait.return_value = api.JobStatus(state, f"{name} says no")
        if hasattr(job, "get_target_model"):
            job.get_target_model.return_value = create_autospec(api.Model, instance=True)
            job.get_target_model.return_value.download.side_effect = self._download
        return job

    def _quantize(self, model, calibration_data, **_):
        self.source, self.session = onnx.load(model), edgert.Session(model)
        self.data = calibration_data
        return self._job(api.QuantizeJob, "quantize")

    def _compile(self, *_, compile_options, embed_in_onnx, **__):
        self.words = shlex.split(compile_options)
        assert embed_in_onnx
        kinds = {"compile": api.CompileJob, "link": api.LinkJob, "wrap": api.CompileJob}
        jobs = [None] * 3
        for index, (name, kind) in enumerate(kinds.items()):
            jobs[index] = self._job(kind, name)
            if name == self.failing:
                break
        return [jobs[0]], *jobs[1:]

    def _download(self, filename):
        graph = self.source.graph
        names = self.words[self.words.index("--output_names") + 1].split(",")
        node = helper.make_node(
            *("EPContext", [value.name for value in graph.input], names),
            **{"domain": "com.microsoft", "embed_mode": 0, "ep_cache_context": "./model.bin"},
        )
        outputs = [onnx.ValueInfoProto(name=name) for name in names]
        model = helper.make_model(helper.make_graph([node], "wrapper", graph.input, outputs))
        with zipfile.ZipFile(f"{filename}.onnx.zip", "w") as archive:
            archive.writestr("job.onnx/model.onnx", model.SerializeToString())
            if self.failing != "download":
                archive.writestr("job.onnx/model.bin", BINARY)
        return archive.filename

    def _run(self, model, device, inputs, **_):
        job = self._job(api.InferenceJob, "run")
        results = [self.session.run(list(arrays)) for arrays in zip(*inputs.values(), strict=True)]
        job.download_output_data.return_value = {
            name: [result[name] * 1.01 for result in results] for name in results[0]
        }
        job.download_profile.return_value = {
            "execution_summary": {"estimated_inference_time": 1250},
            "execution_detail": [{"compute_unit": "NPU"}, {"compute_unit": "CPU"}],
        }
        return job


@pytest.fixture(autouse=True)
def no_token(monkeypatch, tmp_path):
    monkeypatch.setenv("QAIHUB_CLIENT_INI", str(tmp_path / "absent.ini"))


@pytest.fixture
def service(monkeypatch):
    made = Service()
    monkeypatch.setattr(qai_hub, "Client", create_autospec(api.Client, return_value=made.client))
    return made


@pytest.fixture
def words(float_model, pictures, tmp_path):
    chip = ("--target", "qcs8295", "--calibration", pictures)
    return ("compile", float_model, "-o", tmp_path / "m.qnn.onnx", *chip)


def test_quantizes_compiles_and_profiles_there(service, command, words, float_model, pictures):
    flags = ("--hub", "--json", "--activation-bits", 16, "--option", "qnn_options=a=1 --b")
    report = json.loads(command(*words, *flags).stdout)
    assert (report["device_ms"], report["emulator_ms"]) == (1.25, None)
    assert report["measured_on"] == "hosted SA8295P ADP" and "on the CPU" in report["notes"][-1]
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(40, abs=0.01)
    assert service.words == ["--output_names", "output", "--qnn_options", "a=1 --b"]
    asked = service.client.submit_quantize_job.call_args.kwargs
    assert asked["activations_dtype"] == qai_hub.QuantizeDtype.INT16
    assert service.client.submit_inference_job.call_args.args[1] == qai_hub.Device("SA8295P ADP")
    first = edgert.Model(float_model).preprocess(edgert.read_image(pictures / "0.png"))
    assert len(service.data["input"]) == 24 and np.array_equal(service.data["input"][0], first)

    compiled = onnx.load(report["path"])
    fields = {each.name: each for each in compiled.graph.node[0].attribute}
    assert (fields["embed_mode"].i, fields["ep_cache_context"].s) == (1, BINARY)
    assert onnx_files.manifest_of(compiled).recipes == {"input": edgert.Preprocess.parse(RECIPE)}


def test_names_become_plain_and_keep_their_recipe(service, pictures, tmp_path):
    text = '(float[1,3,32,32] "input.1") => (float[1,2,32,32] "495") { "495" = Conv("input.1", w) }'
    source = write_model(tmp_path / "m.onnx", text, RECIPE, w=normal(2, 3, 1, 1))
    path = tmp_path / "m.qnn.onnx"
    report = edgert.compile(source, path, target="qcs8255", calibration=pictures, hub=True)
    assert [output.name for output in report.outputs] == ["_495"]
    assert list(onnx_files.manifest_of(onnx.load(path)).recipes) == ["input_1"]


@pytest.mark.parametrize("step", ["quantize", "compile", "link", "wrap", "run", "download"])
def test_a_failed_job_is_named_and_nothing_is_written(service, command, words, tmp_path, step):
    service.failing = step
    said = command(*words, "--hub", status=1).stderr
    assert ("incomplete" if step == "download" else f"{step} says no (jobs/{step})") in said
    assert listing(tmp_path) == ["float.onnx"]


@pytest.mark.parametrize("error", [api.UserError("no quota"), ConnectionError("no quota")])
def test_the_clients_errors_are_ours(service, command, words, error):
    service.client.submit_quantize_job.side_effect = error
    assert "AI Hub failed: no quota" in command(*words, "--hub", status=1).stderr


def test_uploads_only_when_asked(service, command, words):
    assert "upload the" in command(*words, "--hub", "--dry-run").stdout
    assert "upload the" not in command(*words, "--dry-run").stdout
    assert "does not apply" in command(*words, "--hub", "--method", "entropy", status=1).stderr
    qai_hub.Client.assert_not_called()


def test_the_real_client_without_a_token(command, words):
    assert "qai-hub configure" in command(*words, "--hub", status=1).stderr
