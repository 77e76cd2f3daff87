"""Qualcomm's compiler and emulator for the Hexagon tensor processor (HTP), through Session."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx

from edgert._core import Session, devices
from edgert._errors import DeviceUnavailable, InvalidInput, ModelError
from edgert.toolkit.compiling.hexagon.family import HexagonRequest
from edgert.toolkit.compiling.sources import SourceModel, check_option_names, describe
from edgert.toolkit.compiling.tails import Cut
from edgert.toolkit.data.datasets import progress
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.chips import CHIPS, Chip, find_chip
from edgert.toolkit.measuring.judging import Judge
from edgert.toolkit.quantizing.samples import Samples

_ARCHITECTURES = (68, 69, 73, 75, 79, 81)
_OWN_OPTIONS = ("soc_model", "htp_arch", "backend_type", "backend_path")


@dataclass(frozen=True)
class Measurement:
    where: str
    judge: Judge
    emulator_ms: float | None = None
    device_ms: float | None = None


@dataclass(frozen=True)
class Htp:
    name: str
    chip: Chip | None
    options: dict[str, str]

    @classmethod
    def for_request(cls, request: HexagonRequest) -> "Htp":
        """QNN accepts numbers that do not go together, and the emulator runs the result."""
        check_option_names(request.options, _OWN_OPTIONS)
        chip = find_chip(request.target) if request.target else None
        model, architecture = request.settings.soc_model, request.settings.htp_arch
        if chip is not None:
            if (model, architecture) != (None, None):
                raise InvalidInput("give a target, or else soc_model and htp_arch")
            model, architecture = chip.soc_model, chip.htp_arch
        if type(model) is not int or not 0 < model < 2**31 or architecture not in _ARCHITECTURES:
            raise InvalidInput(
                f"soc_model is {model!r} and htp_arch is {architecture!r}, but both are needed: "
                f"QNN's number for the chip, and one of {', '.join(map(str, _ARCHITECTURES))}"
            )
        for known in CHIPS:
            if known.soc_model == model and known.htp_arch != architecture:
                raise InvalidInput(
                    f"soc_model {model} has htp_arch {known.htp_arch}, not {architecture}"
                )
        return cls(
            chip.name if chip else f"soc_model {model}, htp_arch {architecture}",
            chip,
            {"soc_model": str(model), "htp_arch": str(architecture)} | request.option_texts(),
        )

    def require_compiler(self) -> None:
        """Calibration takes a while, so this is asked first."""
        found = next(device for device in devices() if device.name == "qnn")
        if not found.available:
            raise DeviceUnavailable(f"cannot compile for {self.name}: {found.detail}")

    def compile(
        self, source: SourceModel, quantized: onnx.ModelProto, path: Path, cut: Cut | None = None
    ) -> None:
        """With a `cut`, `quantized` is its front."""
        with tempfile.TemporaryDirectory() as folder:
            given, made = Path(folder, "quantized.onnx"), Path(folder, "context.onnx")
            onnx_files.write(quantized, given)
            config = {"enable": "1", "embed_mode": "1", "file_path": str(made)}
            try:
                Session(
                    given,
                    device="qnn",
                    strict=True,
                    provider_options=self.options,
                    config={f"ep.context_{key}": value for key, value in config.items()},
                )
            except (DeviceUnavailable, ModelError) as error:
                why = str(error).removeprefix(f"{given}: ").replace(str(given), str(source.path))
                problems = [*_refusals(quantized, why), why]
                raise source.refusal(self.name, problems, "") from error
            compiled = onnx_files.load(made)
        if cut:
            cut.append_to(compiled)
            entries = onnx_files.metadata(compiled) | onnx_files.metadata(source.model)
            onnx.helper.set_model_props(compiled, entries)
        # The newest ONNX Runtime stamps a version that the releases on boards refuse.
        compiled.ir_version = quantized.ir_version
        onnx_files.sign(compiled)
        onnx_files.write(compiled, path)

    def measure(self, path: Path, samples: Samples) -> Measurement:
        """Opens the file as a user would."""
        session, seconds = Session(path), []

        def results() -> Iterator[Tensors]:
            for batch in progress(samples.inputs, "running the compiled model"):
                start = time.perf_counter()
                outputs = session.run(batch)
                seconds.append(time.perf_counter() - start)
                yield outputs

        judge = samples.match(results())
        milliseconds = 1000 * statistics.median(seconds)
        if not session.emulated:
            return Measurement("NPU", judge, device_ms=milliseconds)
        return Measurement("emulator", judge, emulator_ms=milliseconds)


def _refusals(model: onnx.ModelProto, message: str) -> Iterator[str]:
    """Session's message also lists the nodes that quantize around each one that is refused."""
    if "INVALID_CONFIG" in message:
        yield "this release of QNN does not know the soc_model, or refuses an option"
    for node in model.graph.node:
        if f"'{node.name}'" in message and not node.op_type.lower().endswith("quantizelinear"):
            yield f"the HTP refuses {describe(node)}"
