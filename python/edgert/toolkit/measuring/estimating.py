"""`edgert.estimate`: what a model's operation count implies for a Qualcomm chip."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import onnx.inliner

from edgert._core import Session, recipes_from_metadata
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.compiled_files import is_compiled
from edgert.toolkit.graph.shapes import GivenShapes, check_shapes, random_inputs
from edgert.toolkit.measuring.chips import CHIPS, Chip, find_chip
from edgert.toolkit.measuring.counting import count
from edgert.toolkit.measuring.reports import Report, Row

USUAL_UTILIZATION = (0.3, 0.6)
_OPERATIONS_PER_MAC = 2


@dataclass(frozen=True, kw_only=True)
class ChipEstimate:
    target: str
    tops: float
    latency_ms: float  # For one batch.
    fps: float
    latency_range_ms: tuple[float, float]  # Over USUAL_UTILIZATION, least first.
    fps_range: tuple[float, float]
    meets_30_fps: bool
    meets_15_fps: bool
    memory_gb: int
    memory_kind: str
    fits_memory: bool
    watts: tuple[int, int]

    def cells(self) -> list[str]:
        def spread(value: float, ends: tuple[float, float]) -> str:
            return f"{_rough(value)} ({_rough(ends[0])} to {_rough(ends[1])})"

        return [
            f"{self.tops:g}",
            spread(self.latency_ms, self.latency_range_ms),
            spread(self.fps, self.fps_range),
            *("met" if met else "missed" for met in (self.meets_30_fps, self.meets_15_fps)),
            f"{self.memory_gb} GB {self.memory_kind}{'' if self.fits_memory else ', too little'}",
            f"{self.watts[0]}-{self.watts[1]} W",
        ]


@dataclass(frozen=True, kw_only=True)
class EstimateReport(Report):
    """Bytes are at 8 bits a value, as the chips' nominal rates are."""

    model: str
    shapes: dict[str, tuple[int, ...]]
    batch: int
    macs: int
    macs_by_operator: dict[str, int]
    uncounted: list[str]
    file_bytes: int
    weight_bytes: int
    activation_bytes: int
    peak_activation_bytes: int
    utilization: float
    chips: list[ChipEstimate]

    def rows(self) -> Iterable[Row]:
        shares = (f"{name} {_scaled(n, 'MAC')}" for name, n in self.macs_by_operator.items())
        yield "model", f"{self.model} ({_scaled(self.file_bytes, 'B')})"
        yield from (("input", f"{name} {shape}") for name, shape in self.shapes.items())
        yield "work", f"{_scaled(self.macs, 'MAC')} ({', '.join(shares)})"
        yield "weights", f"{_scaled(self.weight_bytes, 'B')} at 8 bits"
        total, peak = (_scaled(n, "B") for n in (self.activation_bytes, self.peak_activation_bytes))
        yield "activations", f"{total} at 8 bits, of which {peak} at once"
        heading = ["TOPS", "latency_ms", "fps", "30 fps", "15 fps", "memory", "power"]
        table = {"estimate": heading} | {chip.target: chip.cells() for chip in self.chips}
        widths = [max(map(len, column)) for column in zip(*table.values(), strict=True)]
        for label, cells in table.items():
            yield label, "  ".join(map(str.ljust, cells, widths)).rstrip()


def estimate(
    model: PathLike,
    *,
    target: str | None = None,
    utilization: float = 0.4,
    shapes: GivenShapes | None = None,
) -> EstimateReport:
    """Counts an ONNX model's work, and divides it by a chip's nominal rate. Nothing is measured.

    Without a `target`, each known chip is listed. `shapes` gives free dimensions by input name.
    Otherwise a free batch is 1, and the recipe gives an image's size.
    """
    if not 0 < utilization <= 1:
        raise InvalidInput(f"utilization is {utilization}, but it is a share: above 0, up to 1")
    chips = CHIPS if target is None else (find_chip(target),)
    graph = _load(Path(model))
    session = Session(model, optimization="off")
    given = check_shapes(shapes, session.inputs)
    inputs = random_inputs(session, given, recipes_from_metadata(session.metadata))
    request = session.request()
    for name, shape in given.items():
        request.input(name, shape)  # Refuses a shape that the model does not take.
    del session, request

    counts = count(graph, inputs)
    macs = sum(counts.macs.values())
    if macs == 0:
        hidden = f" outside {', '.join(counts.uncounted)}" if counts.uncounted else ""
        raise ModelError(
            f"{model} has no convolution or matrix product{hidden}, so there is nothing to "
            "estimate from; time it with `edgert bench`"
        )
    first = next(iter(inputs.values())).shape
    batch = first[0] if len(first) >= 4 else 1  # Other inputs are not known to hold frames.
    memory = counts.weights + counts.peak_activations
    low, high = USUAL_UTILIZATION
    notes = [
        "this is an estimate from operation counts, not a measurement; the chips' TOPS, memory and "
        "power are nominal",
        f"it assumes 8-bit arithmetic wholly on the NPU at {utilization:.0%} of the nominal rate "
        f"({low:.0%} to {high:.0%} in brackets), and two operations for each MAC",
        "it leaves out memory traffic, other operators, preprocessing and the cost of a call, "
        "which dominate small models; `edgert bench` on the board gives the real time",
    ]
    if counts.uncounted:
        notes.append(f"the work inside {', '.join(counts.uncounted)} is not counted")
    return EstimateReport(
        model=str(model),
        shapes={name: values.shape for name, values in inputs.items()},
        batch=batch,
        macs=macs,
        macs_by_operator=counts.macs,
        uncounted=counts.uncounted,
        file_bytes=onnx_files.file_bytes(Path(model)),
        weight_bytes=counts.weights,
        activation_bytes=counts.activations,
        peak_activation_bytes=counts.peak_activations,
        utilization=utilization,
        chips=[_on_chip(chip, macs, batch, memory, utilization) for chip in chips],
        notes=notes,
    )


def _load(path: Path) -> onnx.ModelProto:
    if not is_compiled(path):
        model = onnx_files.load(path)
        if all(node.op_type != "EPContext" for node in model.graph.node):
            return onnx.inliner.inline_local_functions(model) if model.functions else model
    raise ModelError(f"{path} is compiled, which hides its graph; give the ONNX model it came from")


def _on_chip(chip: Chip, macs: int, batch: int, memory: int, utilization: float) -> ChipEstimate:
    def latency_ms(share: float) -> float:
        return _OPERATIONS_PER_MAC * macs / (chip.tops * 1e12 * share) * 1e3

    def fps(share: float) -> float:
        return batch * 1e3 / latency_ms(share)

    low, high = USUAL_UTILIZATION
    return ChipEstimate(
        target=chip.name,
        tops=chip.tops,
        latency_ms=latency_ms(utilization),
        fps=fps(utilization),
        latency_range_ms=(latency_ms(high), latency_ms(low)),
        fps_range=(fps(low), fps(high)),
        meets_30_fps=fps(utilization) >= 30,
        meets_15_fps=fps(utilization) >= 15,
        memory_gb=chip.memory_gb,
        memory_kind=chip.memory_kind,
        fits_memory=memory <= chip.memory_gb * 2**30,
        watts=chip.watts,
    )


def _rough(value: float) -> str:
    """Three figures, without an exponent."""
    return f"{float(f'{value:.3g}'):,.12f}".rstrip("0").rstrip(".")


def _scaled(value: float, unit: str) -> str:
    prefixes = ("", "k", "M", "G", "T")
    power = min((len(str(int(value))) - 1) // 3, len(prefixes) - 1)
    return f"{_rough(value / 1000**power)} {prefixes[power]}{unit}"
