"""Compiling for Qualcomm's Hexagon NPU: a context binary inside an ONNX file, run and judged."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from edgert._errors import InvalidInput, ModelError
from edgert._extras import require
from edgert.toolkit.attaching.self_tests import require_pass
from edgert.toolkit.compiling.hexagon import hub
from edgert.toolkit.compiling.hexagon.data import HexagonData
from edgert.toolkit.compiling.hexagon.family import HexagonRequest
from edgert.toolkit.compiling.hexagon.htp import Htp, Measurement
from edgert.toolkit.compiling.hexagon.source import HexagonSource
from edgert.toolkit.compiling.report import CompiledModel, CompileReport
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.measuring.reports import carried
from edgert.toolkit.quantizing.calibration import Method


@dataclass(frozen=True)
class _Attempt:
    bits: int | None  # None for a source that was compiled as it is.
    result: Measurement
    failures: list[str]


def compile_hexagon(request: HexagonRequest) -> CompileReport:
    settings = request.settings
    if settings.percentile is not None and settings.method != "percentile":
        raise InvalidInput('percentile needs the method "percentile"')
    htp = Htp.for_request(request)
    limits = Limits(settings.min_agreement, settings.min_sqnr, min_kept=settings.min_kept)
    method = Method(
        "minmax" if settings.method is None else settings.method,
        Method.percentile if settings.percentile is None else settings.percentile,
    )
    start = HexagonSource.load(request, htp.name)
    source = start.source
    data = HexagonData(request, source, calibrates=start.to_quantize is not None)
    model = CompiledModel(
        source=str(source.path),
        inputs=source.inputs,
        outputs=source.outputs,
        **carried(source.manifest),
    )
    report = CompileReport(
        path=str(request.path),
        target=htp.name,
        models=[model],
        plan=hub.plan(request, htp) if settings.hub else _plan(request, start, htp, method),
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
            jobs = hub.Jobs(request, htp, Path(scratch), source.notes)
            jobs.compile(source.model, data.calibration(), bits or 8, draft)
            result = jobs.measure(data.judged())
            done = _Attempt(bits or 8, result, result.judge.result(limits).failures)
        else:
            done = _Compiler(start, htp, data, limits, draft).run(method, bits)
        result = done.result
        if done.failures:
            raise ModelError(
                f"on the {result.where}, {'; '.join(done.failures)}{_advice(done.bits)}"
            )
        judgement = result.judge.result(limits)
        return replace(
            report,
            files=request.files_beside(draft),
            bytes=onnx_files.file_bytes(draft),
            activation_bits=done.bits,
            calibration_batches=data.calibrated,
            skipped=data.skipped,
            measured_on=result.where,
            validation_batches=len(data.judged()),
            outputs=judgement.outputs,
            answers=judgement.answers,
            emulator_ms=result.emulator_ms,
            device_ms=result.device_ms,
        )


def _advice(bits: int | None) -> str:
    first = "Use --activation-bits 16" if bits == 8 else "Calibrate on more data"
    return f". {first}, or narrow an output's range with --clamp NAME=LOW,HIGH" if bits else ""


def _plan(request: HexagonRequest, start: HexagonSource, htp: Htp, method: Method) -> list[str]:
    width = request.settings.activation_bits
    bits = f"{width}-bit" if width else "8-bit (or else 16-bit)"
    quantize = f"8-bit weights by channel, {bits} activations by {method.name}"
    if start.to_quantize is None:
        first = "keep the model's own quantization"
    elif start.source.is_quantized:
        first = f"keep the model's own ranges and weights, and give what is float {quantize}"
    else:
        first = f"quantize: {quantize}"
    options = " ".join(f"{key}={value}" for key, value in htp.options.items())
    return [
        *([f"cut off the decoding: {start.cut.describe()}"] if start.cut else []),
        first,
        f"compile for the HTP alone, with {options}",
        "run the result, and compare its answers with the source's",
    ]


@dataclass(frozen=True)
class _Compiler:
    start: HexagonSource
    htp: Htp
    data: HexagonData
    limits: Limits
    draft: Path

    def run(self, method: Method, bits: int | None) -> _Attempt:
        """Without `bits`, 8 are tried, and 16 are taken if the answers do not hold."""
        start, source = self.start, self.start.source
        if start.to_quantize is None:
            self.htp.compile(source, source.model, self.draft)
            return self._judged(None)
        module = require("edgert.toolkit.compiling.hexagon.quantizer", "qnn")
        logits = start.cut.logits() if start.cut else ()
        quantizer = module.HtpQuantizer(start.to_quantize, start.own, logits)
        quantizer.calibrate(self.data.calibration(), method)
        self.data.judged()
        source.notes += [
            f"output {name!r} was never above 0 on the calibration data, so it never will be"
            for name, (low, high) in quantizer.output_ranges.items()
            if low < 0 == high
        ]

        def attempt(width: int) -> _Attempt:
            self.htp.compile(source, quantizer.write(width), self.draft, start.cut)
            return self._judged(width)

        if (bits or start.own.bits) == 16:
            return attempt(16)
        # The data may hold few findings, so the ranges are asked first.
        failures = [
            f"output {name!r} runs from {low:.5g} to {high:.3g}, "
            "so its positive values get no steps"
            for name, (low, high) in quantizer.output_ranges.items()
            if 1 <= high < 2 * (high - low) / 255 and name not in start.own.ranges
        ]
        if not failures:
            done = attempt(8)
            if bits or not (failures := done.failures):
                return done
        if bits:
            raise ModelError(f"with 8-bit activations, {'; '.join(failures)}{_advice(8)}")
        source.notes.append(f"activations have 16 bits, because with 8, {failures[0]}")
        return attempt(16)

    def _judged(self, bits: int | None) -> _Attempt:
        result = self.htp.measure(self.draft, self.data.judged())
        failures = result.judge.result(self.limits).failures
        if not failures:
            try:
                require_pass(self.draft, self.start.source.manifest)
            except ModelError as error:
                failures = [str(error).replace(str(self.draft), "the result")]
        return _Attempt(bits, result, failures)
