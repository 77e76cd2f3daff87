"""The steps of quantizing an ONNX file: calibrate, write, judge the result, and repair it."""

from dataclasses import dataclass, field
from pathlib import Path

import onnx

from edgert._core import Manifest, Session
from edgert._errors import ModelError
from edgert.toolkit.attaching.fitting import store_recipes
from edgert.toolkit.attaching.heads import store_activation, store_head
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.measuring.comparing import open_reference
from edgert.toolkit.measuring.probing import count_kernels
from edgert.toolkit.measuring.reports import carried
from edgert.toolkit.measuring.timing import time_pair
from edgert.toolkit.quantizing import sources
from edgert.toolkit.quantizing.evidence import Evidence, Outcome
from edgert.toolkit.quantizing.half import to_half
from edgert.toolkit.quantizing.repair import repair
from edgert.toolkit.quantizing.report import QuantizeReport
from edgert.toolkit.quantizing.request import QuantizeRequest
from edgert.toolkit.quantizing.trials import Trials

_ADVICE = {
    "fp16": ". Name the layers that overflow FP16 in keep_float",
    "mixed": ", even with every layer in FP16",
    "int8": ". Give calibration data, so that it can be repaired, or use keep_float",
}


@dataclass
class _Changes:
    """What sets the result apart from a model that is all INT8."""

    precisions: dict[str, str]
    sensitivity_db: dict[str, float] = field(default_factory=dict)
    repairs: list[str] = field(default_factory=list)
    was_searched: bool = False


def quantize_file(
    float_file: Path, draft: Path, scratch: Path, request: QuantizeRequest
) -> QuantizeReport:
    """Writes the result to `draft`. The data is kept in the folder `scratch`."""
    model = onnx_files.load_source(float_file)
    reference = open_reference(float_file)
    store_recipes(model, reference, request.preprocess)
    store_head(model, request.head, float_file)
    store_activation(model, float_file, stays_in_sight=True)
    evidence = Evidence(reference, onnx_files.manifest_of(model), scratch, request)
    model = sources.prepare(model, request.keep_float)
    is_half = request.precision == "fp16"
    trials = None if is_half else Trials(model, request.mode, request.keep_float)
    evidence.read(trials)

    def write(result: onnx.ModelProto) -> tuple[Session, Outcome]:
        onnx_files.write_checked(result, draft)
        written = Session(draft)
        return written, evidence.judge(written)

    changes = _Changes(dict.fromkeys(request.keep_float, "fp32"))
    if trials is not None and request.precision == "mixed":
        changes.sensitivity_db, changes.was_searched = trials.rank(evidence.for_tuning), True
        kept = trials.spare_fewest(changes.sensitivity_db, lambda s: not evidence.judge(s).missed)
        changes.precisions |= dict.fromkeys(kept, "fp16")
    written, outcome = write(trials.build() if trials else to_half(model, request.keep_float))
    if outcome.missed and trials is not None and request.precision == "int8" and evidence.is_real:
        repairs = repair(trials, evidence, outcome.missed)
        changes.repairs, changes.was_searched = repairs.made, True
        changes.precisions |= dict.fromkeys(repairs.lifted, "fp32")
        written, outcome = write(trials.build())
    return _report(written, outcome, trials, evidence, changes, request)


def _report(
    written: Session,
    outcome: Outcome,
    trials: Trials | None,
    evidence: Evidence,
    changes: _Changes,
    request: QuantizeRequest,
) -> QuantizeReport:
    """Raises if the result misses the goal."""
    if outcome.missed or outcome.reported is None:
        raise ModelError("; ".join(outcome.missed) + _ADVICE[request.precision])
    notes, sample = list(evidence.notes), evidence.reported.inputs[0]
    if changes.was_searched:
        notes.append("it was tuned until it passed on this data, so compare it on other data too")
    # Users will get the float model on edgert's own engine, where that is the faster.
    time = time_pair((Session(evidence.reference.path), sample), (written, sample))
    if time.ratio > 1:
        label = "FP16" if trials is None else "INT8"
        notes.append(f"{label} is slower than FP32 on this CPU ({time.ratio:.2f}x)")
    before, after = (onnx_files.file_bytes(each.path) for each in (evidence.reference, written))
    manifest, accuracy = Manifest.of(written), outcome.accuracy or {}
    return QuantizeReport(
        path=str(request.path),
        precision=request.precision,
        mode=trials.mode if trials else "none",
        bytes_before=before,
        bytes_after=after,
        size_ratio=before / after,
        time=time,
        kernels=count_kernels(written),
        int8_share=trials.int8_share(sample) if trials else 0.0,
        calibration_batches=evidence.calibration_batches,
        validation_batches=len(evidence.reported),
        held_out=bool(evidence.held_out),
        skipped=request.skipped,
        outputs=outcome.reported.outputs,
        answers=outcome.reported.answers,
        metric=outcome.metric,
        accuracy={name: (was, accuracy[name]) for name, was in evidence.float_accuracy.items()},
        repairs=changes.repairs,
        higher_precision=changes.precisions,
        sensitivity_db=changes.sensitivity_db,
        session_options=manifest.session_options,
        **carried(manifest),
        notes=notes,
    )
