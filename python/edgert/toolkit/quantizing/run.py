"""The steps of quantizing an ONNX file: calibrate, spare layers, write, and judge the result."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from edgert._core import Manifest, Session
from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.attaching.fitting import store_recipes
from edgert.toolkit.attaching.heads import store_activation
from edgert.toolkit.data.datasets import Dataset, Feeder, progress
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import FREE_SIDE, Tensors, check_shapes, random_inputs
from edgert.toolkit.measuring.fidelity import Fidelity
from edgert.toolkit.measuring.probing import count_kernels, open_session
from edgert.toolkit.measuring.reports import carried
from edgert.toolkit.measuring.timing import time_pair
from edgert.toolkit.quantizing import sources
from edgert.toolkit.quantizing.half import to_half
from edgert.toolkit.quantizing.report import QuantizeReport
from edgert.toolkit.quantizing.request import QuantizeRequest
from edgert.toolkit.quantizing.trials import Samples, Trials, split


@dataclass
class _Evidence:
    """The float model's answers, on data that calibration saw and on data that it did not."""

    reference: Session
    seen: Samples
    held_out: Samples
    calibration_batches: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def for_tuning(self) -> Samples:
        return self.seen or self.held_out

    @property
    def for_judging(self) -> Samples:
        return self.held_out or self.seen


@dataclass
class _Spared:
    """The layers that stay out of INT8."""

    precisions: dict[str, str]
    sensitivity_db: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def quantize_file(
    float_file: Path, draft: Path, scratch: Path, request: QuantizeRequest
) -> QuantizeReport:
    """Writes the result to `draft`. The data is kept in the folder `scratch`."""
    model = onnx_files.load_source(float_file)
    reference = Session(float_file, engine="onnxruntime")
    manifest = store_recipes(model, reference, request.preprocess)
    store_activation(model, float_file, stays_in_sight=True)
    model = sources.prepare(model, request.keep_float)
    is_half = request.precision == "fp16"
    trials = None if is_half else Trials(model, request.mode, request.keep_float)

    evidence = _calibrate(trials, reference, manifest, scratch, request)
    spared = _spare_layers(trials, evidence, request)
    result = trials.build() if trials else to_half(model, request.keep_float)
    onnx_files.write_checked(result, draft)
    return _judge(Session(draft, engine="onnxruntime"), trials, evidence, spared, request)


def _calibrate(
    trials: Trials | None,
    reference: Session,
    manifest: Manifest,
    scratch: Path,
    request: QuantizeRequest,
) -> _Evidence:
    """Reads the data once: it gives static layers their ranges, and some is kept to measure on."""
    feeder = Feeder.for_recipes(reference, manifest.recipes)
    seen, held_out = Samples(reference, scratch), Samples(reference, scratch)
    evidence = _Evidence(reference, seen, held_out)

    def batches(dataset: Dataset, doing: str) -> Iterable[Tensors]:
        return progress(feeder.batches(dataset), doing)

    unseen = request.validation or request.calibration
    if trials is not None and "static" in trials.mode:
        if request.calibration is None:
            raise InvalidInput(
                "static INT8 needs calibration data: a folder of images, a video or arrays"
            )
        unseen = request.validation
        used = split(
            batches(request.calibration, "calibrating"), seen, None if unseen else held_out
        )
        evidence.calibration_batches = trials.calibrate(used, request.method)
    if unseen:
        for batch in batches(unseen, "running the float model"):
            held_out.append(batch)

    if not held_out and not seen:
        fixed = check_shapes(request.shapes, reference.inputs)
        seen.append(random_inputs(reference, fixed, manifest.recipes, free_side=FREE_SIDE))
        evidence.notes.append(
            "with no data, accuracy is measured on one random input, which says little"
        )
    elif not held_out:
        evidence.notes.append(
            "one batch leaves none to hold out, so accuracy is measured on that batch"
        )
    return evidence


def _spare_layers(trials: Trials | None, evidence: _Evidence, request: QuantizeRequest) -> _Spared:
    """Takes layers out of `trials`' plan: to meet the goal, or so that no output collapses."""
    spared = _Spared(dict.fromkeys(request.keep_float, "fp32"))

    def suffices(candidate: Session) -> bool:
        _, _, missed = request.goal.judge(candidate, evidence.for_judging)
        return not missed

    if trials is not None and request.precision == "mixed":
        spared.sensitivity_db = trials.rank(evidence.for_tuning)
        kept = trials.spare_fewest(spared.sensitivity_db, suffices)
        spared.precisions |= dict.fromkeys(kept, "fp16")
        spared.notes.append("the layers were chosen to meet the limit on the data that is reported")
    elif trials is not None and evidence.calibration_batches:
        # One layer may give coordinates and scores together, which no single scale can hold.
        outputs = evidence.for_tuning.measure(open_session(trials.build()))
        for name in trials.spare_last_layers(output.name for output in outputs if output.collapse):
            spared.precisions[name] = "fp32"
            spared.notes.append(f"node {name!r} stays float: with it in INT8, an output collapsed")
    return spared


def _judge(
    written: Session,
    trials: Trials | None,
    evidence: _Evidence,
    spared: _Spared,
    request: QuantizeRequest,
) -> QuantizeReport:
    """Raises if the result misses the goal."""
    judged, notes = evidence.for_judging, evidence.notes + spared.notes
    outputs, score, missed = request.goal.judge(written, judged)
    if missed:
        raise ModelError("; ".join(missed) + _advice(request.precision, trials, judged, outputs))
    sample = next(iter(judged.inputs))
    # Users will get the float model on edgert's own engine, where that is the faster.
    time = time_pair((Session(evidence.reference.path), sample), (written, sample))
    if time.ratio > 1:
        label = "FP16" if trials is None else "INT8"
        notes.append(f"{label} is slower than FP32 on this CPU ({time.ratio:.2f}x)")
    before, after = (onnx_files.file_bytes(each.path) for each in (evidence.reference, written))
    manifest = Manifest.of(written)
    return QuantizeReport(
        path=str(request.path),
        precision=request.precision,
        mode=trials.mode if trials else "none",
        bytes_before=before,
        bytes_after=after,
        size_ratio=before / after,
        time=time,
        kernels=count_kernels(written),
        calibration_batches=evidence.calibration_batches,
        validation_batches=len(judged),
        held_out=bool(evidence.held_out),
        skipped=request.skipped,
        outputs=outputs,
        metric=score,
        higher_precision=spared.precisions,
        sensitivity_db=spared.sensitivity_db,
        session_options=manifest.session_options,
        **carried(manifest),
        notes=notes,
    )


def _advice(
    precision: str, trials: Trials | None, samples: Samples, outputs: list[Fidelity]
) -> str:
    if trials is None:
        return ". Name the layers that overflow FP16 in keep_float"
    if precision == "mixed":
        return ", even with every layer in FP16"
    remedy = 'Use precision "mixed" with a limit, or keep_float'
    if not any(output.collapse for output in outputs):
        return f". {remedy}"
    return f". The node that loses most is {next(iter(trials.rank(samples)))!r}. {remedy}"
