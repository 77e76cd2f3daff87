"""`edgert.estimate`: what a model's operation count implies for a Qualcomm chip."""

from pathlib import Path

import onnx.inliner

from edgert._core import Manifest, Session, backend_for
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import GivenShapes, check_shapes, random_inputs
from edgert.toolkit.measuring.chips import CHIPS, Chip, find_chip
from edgert.toolkit.measuring.counting import count
from edgert.toolkit.measuring.estimate_report import ChipEstimate, EstimateReport

USUAL_UTILIZATION = (0.3, 0.6)
_OPERATIONS_PER_MAC = 2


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

    The latency is 2 x MACs / (TOPS x 10^12 x utilization), and the range beside it is for a
    utilization of 0.3 to 0.6. The rate is the batch over the latency. The batch is the first axis
    of a first input with four or more axes, and otherwise 1. Shapes come from ONNX's shape
    inference; where that gives up, the model runs once on random input. The report counts:

    - `macs`: multiply-accumulates in convolutions of every kind, Gemm, MatMul, Einsum, Attention,
      LSTM, GRU and RNN, and in their integer and fused forms. Biases and what follows from
      constants are left out.
    - `weight_bytes`: the constants that nodes read, at one byte a value.
    - `activation_bytes`: the inputs and all that nodes write, at one byte a value and with no
      fusion. Reshapes and quantization nodes write nothing.
    - `peak_activation_bytes`: the most of those that are alive at once. With the weights, it is
      what `fits_memory` judges.
    - `uncounted`: operators that may hide work: those of other domains, Fourier transforms, and If,
      Loop and Scan around a counted one.

    The tests hold the counts to PyTorch's own counter, and to the published ones of ResNet-18 and
    MobileNetV2.
    """
    if not 0 < utilization <= 1:
        raise InvalidInput(f"utilization is {utilization}, but it is a share: above 0, up to 1")
    chips = CHIPS if target is None else (find_chip(target),)
    graph = _load(Path(model))
    session = Session(model, optimization="off")
    given = check_shapes(shapes, session.inputs)
    inputs = random_inputs(session, given, Manifest.of(session).recipes)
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
    if not backend_for(path).compiled:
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
