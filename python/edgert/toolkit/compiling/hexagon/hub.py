"""Quantizing, compiling and profiling on Qualcomm AI Hub. Nothing else here uses the network."""

import re
import shlex
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from edgert._errors import DeviceError, DeviceUnavailable, InvalidInput, ModelError
from edgert._extras import require
from edgert.toolkit.compiling.hexagon.family import HexagonRequest
from edgert.toolkit.compiling.hexagon.htp import Htp, Measurement
from edgert.toolkit.compiling.sources import SourceModel, check_option_names
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import real_inputs
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.quantizing.samples import Samples
from edgert.toolkit.rewriting import surgery

_MOST_DATA_BYTES = 2 << 30  # The client takes a data set whole, in memory.
_OWN_OPTIONS = ("target_runtime", "output_names", "quantize_io")
_HOW_TO_SIGN_IN = (
    "Get a token from aihub.qualcomm.com, and run `qai-hub configure --api_token TOKEN`"
)


def plan(request: HexagonRequest, htp: Htp) -> list[str]:
    board = _board(htp)
    return [
        "upload the model and the data to Qualcomm AI Hub",
        f"quantize there: 8-bit weights, {request.settings.activation_bits or 8}-bit activations",
        f"compile and link for the {board} {shlex.join(_flags(request))}".strip(),
        f"run and profile it on a hosted {board}, and compare it with the source",
    ]


def use_plain_names(source: SourceModel) -> None:
    """AI Hub's converter changes any name that is not a C identifier, and loses its recipe."""
    graph = source.model.graph
    taken = {name for node in graph.node for name in (*node.input, *node.output)}
    names = {}
    for value in (*real_inputs(graph), *graph.output):
        plain = re.sub(r"\W|^(?=\d)", "_", value.name, flags=re.ASCII)
        if plain != value.name:
            while plain in taken:
                plain += "_"
            taken.add(plain)
            names[value.name] = plain
            source.notes.append(f"AI Hub needs plain names, so {value.name!r} becomes {plain!r}")
    manifest = source.manifest.with_inputs({name: names.get(name, name) for name in source.inputs})
    manifest = manifest.with_outputs({v.name: names.get(v.name, v.name) for v in graph.output})
    surgery.rename_tensors(source.model, names)
    onnx_files.set_manifest(source.model, manifest)


class Jobs:
    def __init__(self, request: HexagonRequest, htp: Htp, folder: Path, notes: list[str]) -> None:
        self._hub = require("qai_hub", "hub")
        self._flags, self._board = _flags(request), _board(htp)
        self._name, self._folder, self._notes = request.path.name, folder, notes
        self._device = self._hub.Device(self._board)
        self._compiled: Any = None
        try:
            self._client = self._hub.Client()
            self._client.config  # noqa: B018  Reads the token, so that its lack shows at once.
        except self._hub.client.Error as error:
            raise DeviceUnavailable(f"AI Hub has no usable token. {_HOW_TO_SIGN_IN}") from error

    def compile(
        self, model: onnx.ModelProto, calibration: Iterable[Tensors], bits: int, path: Path
    ) -> None:
        given = self._folder / "float.onnx"
        onnx_files.write(model, given)
        data = _entries(calibration)
        kinds = self._hub.QuantizeDtype
        names = ",".join(value.name for value in model.graph.output)
        with self._service():
            job = self._client.submit_quantize_job(
                str(given),
                data,
                weights_dtype=kinds.INT8,
                activations_dtype=kinds.INT8 if bits == 8 else kinds.INT16,
                name=self._name,
            )
            compiling, linking, wrapping = self._client.submit_compile_and_link_jobs(
                self._finished(job, "quantize").get_target_model(),
                self._device,
                name=self._name,
                compile_options=shlex.join(["--output_names", names, *self._flags]),
                embed_in_onnx=True,
            )
            # A job is None only if the one before it has failed.
            for job, step in ((compiling[0], "compile"), (linking, "link"), (wrapping, "wrap")):
                self._finished(job, step)
            self._compiled = wrapping.get_target_model()
            downloaded = self._compiled.download(str(self._folder / "compiled"))
        compiled = _as_one_file(Path(downloaded))
        if _boundary(compiled) != _boundary(model):
            raise ModelError(
                f"AI Hub's model has the tensors {_boundary(compiled)}, not {_boundary(model)}"
            )
        onnx.helper.set_model_props(
            compiled, onnx_files.metadata(model) | onnx_files.metadata(compiled)
        )
        onnx_files.sign(compiled)
        onnx_files.write(compiled, path)

    def measure(self, samples: Samples) -> Measurement:
        inputs = _entries(samples.inputs)
        with self._service():
            job = self._client.submit_inference_job(
                self._compiled, self._device, inputs=inputs, name=self._name, profile=True
            )
            outputs = self._finished(job, "run").download_output_data()
            profile = job.download_profile()
        units = {layer.get("compute_unit", "NPU") for layer in profile.get("execution_detail", ())}
        if elsewhere := sorted(units - {"NPU"}):
            self._notes.append(f"a part of the model ran on the {' and '.join(elsewhere)}")
        try:
            judge = samples.match(
                {name: np.asarray(arrays[index]) for name, arrays in outputs.items()}
                for index in range(len(samples))
            )
            microseconds = profile["execution_summary"]["estimated_inference_time"]
        except LookupError as error:
            raise DeviceError(f"AI Hub's results are incomplete ({error!r}): {job.url}") from error
        return Measurement(f"hosted {self._board}", judge, device_ms=microseconds / 1000)

    def _finished(self, job: Any, step: str) -> Any:
        status = job.wait()
        if not status.success:
            raise ModelError(f"AI Hub failed to {step} the model: {status.message} ({job.url})")
        self._notes.append(f"AI Hub's job to {step} it: {job.url}")
        return job

    @contextmanager
    def _service(self) -> Iterator[None]:
        """The client prints its progress to stdout, where the report goes."""
        failures = (self._hub.client.Error, self._hub.public_rest_api.APIException, OSError)
        try:
            with redirect_stdout(sys.stderr):
                yield
        except failures as error:
            raise DeviceError(f"AI Hub failed: {error}") from error


def _board(htp: Htp) -> str:
    if htp.chip is None:
        raise InvalidInput("AI Hub hosts boards by name, so give a target in place of soc_model")
    return htp.chip.hub_device


def _flags(request: HexagonRequest) -> list[str]:
    check_option_names(request.options, _OWN_OPTIONS)
    return [word for key, text in request.option_texts().items() for word in (f"--{key}", text)]


def _entries(batches: Iterable[Tensors]) -> dict[str, list[Any]]:
    entries: dict[str, list[Any]] = {}
    size = 0
    for count, batch in enumerate(batches):
        size += sum(array.nbytes for array in batch.values())
        if size > _MOST_DATA_BYTES:
            raise InvalidInput(
                f"the data is past the limit of {_MOST_DATA_BYTES >> 30} GiB for AI Hub; "
                f"give --max-batches {count} or less"
            )
        for name, array in batch.items():
            entries.setdefault(name, []).append(array)
    return entries


def _boundary(model: onnx.ModelProto) -> list[str]:
    return sorted(value.name for value in (*real_inputs(model.graph), *model.graph.output))


def _as_one_file(downloaded: Path) -> onnx.ModelProto:
    """AI Hub gives a ZIP of an ONNX file and the context binary that it names."""
    if not zipfile.is_zipfile(downloaded):
        return onnx_files.load(downloaded)
    with zipfile.ZipFile(downloaded) as archive:
        members = {Path(name).name: name for name in archive.namelist()}
        try:
            (graph,) = (name for name in members if name.endswith(".onnx"))
            model = onnx.load_from_string(archive.read(members[graph]))
            for node in model.graph.node:
                fields = {attribute.name: attribute for attribute in node.attribute}
                if "embed_mode" in fields and fields["embed_mode"].i == 0:
                    binary = fields["ep_cache_context"]
                    binary.s = archive.read(members[Path(binary.s.decode()).name])
                    fields["embed_mode"].i = 1
        except (KeyError, ValueError, DecodeError, zipfile.BadZipFile) as error:
            raise ModelError(
                f"AI Hub's download is damaged or incomplete; it holds: {', '.join(members)}"
            ) from error
    return model
