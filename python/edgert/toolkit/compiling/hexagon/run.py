"""Compiling for Qualcomm's Hexagon NPU: a context binary inside an ONNX file, run and measured."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edgert._errors import InvalidInput, ModelError
from edgert._extras import require
from edgert.toolkit.compiling.hexagon import hub
from edgert.toolkit.compiling.hexagon.family import HexagonRequest
from edgert.toolkit.compiling.hexagon.htp import Htp, Measurement
from edgert.toolkit.compiling.report import CompiledModel, CompileReport
from edgert.toolkit.compiling.sources import SourceModel
from edgert.toolkit.data.datasets import Dataset, Feeder, progress
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.measuring.reports import carried
from edgert.toolkit.quantizing.calibration import Method
from edgert.toolkit.quantizing.samples import Samples
from edgert.toolkit.quantizing.sources import prepare
from edgert.toolkit.quantizing.trials import split
from edgert.toolkit.rewriting import surgery

_MOST_HELD_OUT = 20  # The emulator takes seconds for each.


def compile_hexagon(request: HexagonRequest) -> CompileReport:
    settings = request.settings
    if settings.percentile is not None and settings.method != "percentile":
        raise InvalidInput('percentile needs the method "percentile"')
    htp = Htp.for_request(request)
    limits = Limits(settings.min_agreement, settings.min_sqnr)
    method = Method(
        "minmax" if settings.method is None else settings.method,
        Method.percentile if settings.percentile is None else settings.percentile,
    )
    source = _load(request, htp)
    data = _Data(request, source)
    report = CompileReport(
        path=str(request.path),
        target=htp.name,
        models=[_described(source)],
        plan=hub.plan(request, htp) if settings.hub else _plan(request, source, htp, method),
        notes=source.notes,
    )
    if request.dry_run:
        return report
    if not settings.hub:
        htp.require_compiler()

    with onnx_files.staged(request.path) as draft, tempfile.TemporaryDirectory() as scratch:
        data.keep_in(Path(scratch))
        bits = settings.activation_bits
        if settings.hub:
            bits = bits or 8
            jobs = hub.Jobs(request, htp, Path(scratch), source.notes)
            jobs.compile(source.model, data.calibration(), bits, draft)
            result = jobs.measure(data.judged())
        elif source.is_quantized:
            htp.compile(source, source.model, draft)
            result = htp.measure(draft, data.judged())
        else:
            bits, result = _quantize_and_compile(source, htp, data, method, bits, draft)
        if missed := limits.missed_by(result.outputs):
            raise ModelError(f"on the {result.where}, {'; '.join(missed)}{_advice(bits)}")
        return replace(
            report,
            files=request.files_beside(draft),
            bytes=onnx_files.file_bytes(draft),
            activation_bits=bits,
            calibration_batches=data.calibrated,
            skipped=data.skipped,
            measured_on=result.where,
            validation_batches=len(data.judged()),
            outputs=result.outputs,
            emulator_ms=result.emulator_ms,
            device_ms=result.device_ms,
        )


def _advice(bits: int | None) -> str:
    first = "Use --activation-bits 16" if bits == 8 else "Calibrate on more data"
    return f". {first}, or narrow an output's range with --clamp NAME=LOW,HIGH" if bits else ""


def _load(request: HexagonRequest, htp: Htp) -> SourceModel:
    settings = request.settings
    source = SourceModel.load(request.sources[0], request.shapes)
    source.settle_recipes(request.preprocess)
    source.settle_head(request.head, request.self_test)
    source.fix_implied_shapes()
    source.refuse(htp.name, source.free_dimensions())
    tuning = ("method", "percentile", "clamp", "activation_bits", "hub")
    given = [name for name in tuning if getattr(settings, name) not in (None, False)]
    if source.is_quantized and given:
        raise InvalidInput(f"{source.path} is already quantized, so {given[0]} does not apply")
    if settings.hub and given[0] in ("method", "percentile"):
        raise InvalidInput(f"AI Hub finds the ranges itself, so {given[0]} does not apply")
    if not source.is_quantized:
        source.model = prepare(source.model, ())
        surgery.clamp_outputs(source.model, settings.clamp or {})
    if settings.hub:
        hub.use_plain_names(source)
    return source


def _described(source: SourceModel) -> CompiledModel:
    return CompiledModel(
        source=str(source.path),
        inputs=source.inputs,
        outputs=source.outputs,
        **carried(source.manifest),
    )


def _plan(request: HexagonRequest, source: SourceModel, htp: Htp, method: Method) -> list[str]:
    width = request.settings.activation_bits
    bits = f"{width}-bit" if width else "8-bit (or else 16-bit)"
    options = " ".join(f"{key}={value}" for key, value in htp.options.items())
    return [
        "keep the model's own quantization"
        if source.is_quantized
        else f"quantize: 8-bit weights by channel, {bits} activations by {method.name}",
        f"compile for the HTP alone, with {options}",
        "run the result, and compare it with the source",
    ]


class _Data:
    """Calibration is read once, as it is used, and a part of it is held out to measure on."""

    def __init__(self, request: HexagonRequest, source: SourceModel) -> None:
        settings = request.settings
        self._source = source
        self._calibration, self._validation = (
            None if given is None else Dataset(given, settings.max_batches)
            for given in (settings.calibration, settings.validation)
        )
        if source.is_quantized:
            self._calibration, self._validation = None, self._validation or self._calibration
        if (
            not request.dry_run
            and (self._validation if source.is_quantized else self._calibration) is None
        ):
            needed = "validation" if source.is_quantized else "calibration"
            raise InvalidInput(
                f"Hexagon needs {needed} data: a folder of images, a video or arrays"
            )
        self._feeder = Feeder.for_recipes(source.open_inputs(), source.manifest.recipes)
        for dataset in filter(None, (self._calibration, self._validation)):
            self._feeder.feed(dataset.first)  # So that a dry run finds data that does not fit.
        self.calibrated = 0

    @property
    def skipped(self) -> list[str]:
        datasets = filter(None, (self._calibration, self._validation))
        return [reason for dataset in datasets for reason in dataset.skipped]

    def keep_in(self, folder: Path) -> None:
        # Fused integer kernels can saturate on x86, and a reference must not.
        source = self._source
        reference = open_session(source.model, optimization="off" if source.is_quantized else "all")
        self._seen, self._held_out = Samples(reference, folder), Samples(reference, folder)
        for batch in progress(self._feeder.batches(self._validation or ()), "running the source"):
            self._held_out.append(batch)

    def calibration(self) -> Iterator[Tensors]:
        batches = progress(self._feeder.batches(self._calibration or ()), "calibrating")
        held_out = None if self._validation else self._held_out
        for batch in split(batches, self._seen, held_out, _MOST_HELD_OUT):
            self.calibrated += 1
            yield batch
        if not self._held_out:
            self._source.notes.append(
                "one batch leaves none to hold out, so accuracy is measured on that batch"
            )

    def judged(self) -> Samples:
        return self._held_out or self._seen


def _quantize_and_compile(
    source: SourceModel, htp: Htp, data: _Data, method: Method, bits: int | None, draft: Path
) -> tuple[int, Measurement]:
    """Without `bits`, 8 are tried, and 16 are taken if an output collapses."""
    module = require("edgert.toolkit.compiling.hexagon.quantizer", "qnn")
    quantizer = module.HtpQuantizer(source.model)
    quantizer.calibrate(data.calibration(), method)
    source.notes += [
        f"output {name!r} was never above 0 on the calibration data, so it never will be"
        for name, (low, high) in quantizer.output_ranges.items()
        if low < 0 == high
    ]

    def attempt(width: int) -> tuple[int, Measurement]:
        htp.compile(source, quantizer.write(width), draft)
        return width, htp.measure(draft, data.judged())

    if bits == 16:
        return attempt(16)
    # The held-out data may show nothing to find, so the ranges are asked first.
    collapsed = [
        f"output {name!r} runs from {low:.5g} to {high:.3g}, so its positive values get no steps"
        for name, (low, high) in quantizer.output_ranges.items()
        if 1 <= high < 2 * (high - low) / 255
    ]
    if not collapsed:
        _, result = attempt(8)
        collapsed = Limits().missed_by(result.outputs)
        if not collapsed:
            return 8, result
    if bits == 8:
        raise ModelError(f"with 8-bit activations, {'; '.join(collapsed)}{_advice(8)}")
    source.notes.append(f"activations have 16 bits, because with 8, {collapsed[0]}")
    return attempt(16)
