"""`edgert.quantize`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgert._core import Session, recipes_from_metadata
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike
from edgert.toolkit.attaching.run import Recipes, fitting_recipes
from edgert.toolkit.data.datasets import Data, Dataset, Feeder, progress
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import FREE_SIDE, GivenShapes, Tensors, check_shapes, random_inputs
from edgert.toolkit.measuring.fidelity import Fidelity, Limits
from edgert.toolkit.measuring.probing import count_kernels, open_session
from edgert.toolkit.measuring.timing import time_pair
from edgert.toolkit.quantizing import sources
from edgert.toolkit.quantizing.calibration import Method
from edgert.toolkit.quantizing.half import to_half
from edgert.toolkit.quantizing.report import QuantizeReport
from edgert.toolkit.quantizing.trials import Samples, Trials, split

if TYPE_CHECKING:
    import torch

PRECISIONS = ("int8", "fp16", "mixed")


@dataclass(frozen=True)
class _Goal:
    limits: Limits
    metric: Callable[[Session], float] | None
    min_metric: float | None

    def judge(
        self, candidate: Session, samples: Samples
    ) -> tuple[list[Fidelity], float | None, list[str]]:
        """The outputs' fidelity, the user's metric, and each limit that is missed."""
        outputs = samples.measure(candidate)
        missed = self.limits.missed_by(outputs)
        score = None if self.metric is None else float(self.metric(candidate))
        if score is not None and self.min_metric is not None and not score >= self.min_metric:
            missed.append(f"the metric is {score:g}, below {self.min_metric:g}")
        return outputs, score, missed


def quantize(
    source: PathLike | torch.nn.Module,
    path: PathLike,
    *,
    calibration: Data | None = None,
    validation: Data | None = None,
    precision: str = "int8",
    mode: str = "auto",
    method: str = "minmax",
    percentile: float = 99.999,
    max_batches: int | None = None,
    keep_float: Sequence[str] = (),
    min_agreement: float | None = None,
    min_sqnr: float | None = None,
    metric: Callable[[Session], float] | None = None,
    min_metric: float | None = None,
    preprocess: Recipes | None = None,
    shapes: GivenShapes | None = None,
    example: Any = None,
) -> QuantizeReport:
    """Writes an INT8, FP16 or mixed model, and measures it against the float one.

    It is measured on `validation`, or else on a fifth of `calibration` that is held out. An output
    that collapses or misses a limit is an error, and nothing is written. With precision="mixed",
    the fewest layers that meet the limits run in FP16. `metric` takes a Session on a candidate and
    returns a score, higher for better. `example` is for a module, as in `export`; `shapes` is for
    the random input that stands in when there is no data.
    """
    goal = _Goal(Limits(min_agreement, min_sqnr), metric, min_metric)
    calibrator = Method(method, percentile)
    _check_request(precision, goal, has_data=calibration is not None or validation is not None)
    keep_float = [keep_float] if isinstance(keep_float, str) else list(keep_float)
    datasets = [None if d is None else Dataset(d, max_batches) for d in (calibration, validation)]
    notes: list[str] = []

    with onnx_files.staged(path) as draft, tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, (str, os.PathLike)):
            float_file = Path(source)
            if float_file.resolve() == Path(path).resolve():
                raise InvalidInput(f"{path} is the float model; choose another name for the result")
        else:
            float_file = Path(scratch, "float.onnx")
            sources.export_module(source, example, datasets[0], preprocess, float_file)
        model = onnx_files.load_source(float_file)
        reference = Session(float_file)
        if preprocess is not None:
            onnx_files.set_recipes(model, fitting_recipes(reference, preprocess))
        recipes = recipes_from_metadata(onnx_files.metadata(model))
        feeder = Feeder.for_recipes(reference, recipes)
        model = sources.prepare(model, keep_float)
        trials = None if precision == "fp16" else Trials(model, mode, keep_float)

        def batches(dataset: Dataset, doing: str) -> Iterable[Tensors]:
            return progress(feeder.batches(dataset), doing)

        seen, held_out = Samples(reference, Path(scratch)), Samples(reference, Path(scratch))
        calibrated = 0
        if trials is not None and "static" in trials.mode:
            if datasets[0] is None:
                raise InvalidInput(
                    "static INT8 needs calibration data: a folder of images, a video or arrays"
                )
            used = split(
                batches(datasets[0], "calibrating"), seen, None if datasets[1] else held_out
            )
            calibrated = trials.calibrate(used, calibrator)
        if unseen := datasets[1] or (None if calibrated else datasets[0]):
            for batch in batches(unseen, "running the float model"):
                held_out.append(batch)
        if not held_out and not seen:
            fixed = check_shapes(shapes, reference.inputs)
            seen.append(random_inputs(reference, fixed, recipes, free_side=FREE_SIDE))
            notes.append(
                "with no data, accuracy is measured on one random input, which says little"
            )
        elif not held_out:
            notes.append("one batch leaves none to hold out, so accuracy is measured on that batch")
        judged, tuning = held_out or seen, seen or held_out

        spared = dict.fromkeys(keep_float, "fp32")
        sensitivity: dict[str, float] = {}
        if trials is not None and precision == "mixed":
            sensitivity = trials.rank(tuning)
            kept = trials.spare_fewest(sensitivity, lambda each: not goal.judge(each, judged)[2])
            spared |= dict.fromkeys(kept, "fp16")
            notes.append("the layers were chosen to meet the limit on the data that is reported")
        elif trials is not None and calibrated:
            for name in _repair_heads(trials, tuning):
                spared[name] = "fp32"
                notes.append(f"node {name!r} stays float: with it in INT8, an output collapsed")

        onnx_files.write_checked(trials.build() if trials else to_half(model, keep_float), draft)
        written = Session(draft)
        outputs, score, missed = goal.judge(written, judged)
        if missed:
            raise ModelError("; ".join(missed) + _advice(precision, trials, judged, outputs))
        sample = next(iter(judged.inputs))
        time = time_pair((reference, sample), (written, sample))
        if time.ratio > 1:
            label = "FP16" if trials is None else "INT8"
            notes.append(f"{label} is slower than FP32 on this CPU ({time.ratio:.2f}x)")
        before, after = onnx_files.file_bytes(float_file), onnx_files.file_bytes(draft)
        return QuantizeReport(
            path=str(Path(path)),
            precision=precision,
            mode=trials.mode if trials else "none",
            bytes_before=before,
            bytes_after=after,
            size_ratio=before / after,
            time=time,
            kernels=count_kernels(written),
            calibration_batches=calibrated,
            validation_batches=len(judged),
            held_out=bool(held_out),
            skipped=[reason for each in datasets if each for reason in each.skipped],
            outputs=outputs,
            metric=score,
            higher_precision=spared,
            sensitivity_db=sensitivity,
            session_options=onnx_files.session_options(written.metadata),
            recipes=onnx_files.recipe_texts(model),
            notes=notes,
        )


def _check_request(precision: str, goal: _Goal, has_data: bool) -> None:
    if precision not in PRECISIONS:
        raise InvalidInput(
            f"the precision is {precision!r}, but it must be one of: {', '.join(PRECISIONS)}"
        )
    if goal.min_metric is not None and goal.metric is None:
        raise InvalidInput("min_metric needs a metric")
    if precision == "mixed" and goal.limits == Limits() and goal.min_metric is None:
        raise InvalidInput("mixed precision needs a limit: min_agreement, min_sqnr or min_metric")
    if not has_data and (precision == "mixed" or goal.limits != Limits()):
        raise InvalidInput("a limit needs calibration or validation data to be measured on")


def _repair_heads(trials: Trials, samples: Samples) -> list[str]:
    """One layer may give coordinates and scores together, which no single scale can hold."""
    outputs = samples.measure(open_session(trials.build()))
    return trials.spare_last_layers(output.name for output in outputs if output.collapse)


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
