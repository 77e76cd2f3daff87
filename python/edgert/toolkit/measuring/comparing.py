"""`edgert.compare`: two models, or one on two devices, on the same data."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgert._core import Frame, Manifest, Preprocess, Session, TensorInfo, sidecar_path
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike
from edgert._files.outputs import check_outputs
from edgert._files.whole import write_whole
from edgert.toolkit.data.datasets import Data, Dataset, progress
from edgert.toolkit.graph.shapes import GivenShapes, check_shapes, random_inputs
from edgert.toolkit.measuring import side_by_side
from edgert.toolkit.measuring.agreement import Agreement
from edgert.toolkit.measuring.fidelity import Fidelity, Limits
from edgert.toolkit.measuring.pairing import Pair
from edgert.toolkit.measuring.reports import Report, Row
from edgert.toolkit.measuring.timing import Timing


@dataclass(frozen=True, kw_only=True)
class CompareReport(Report):
    reference: str
    candidate: str
    devices: tuple[str, str]
    emulated: tuple[bool, bool]
    batches: int
    skipped: list[str]
    outputs: list[Fidelity]
    answers: Agreement | None  # None if the outputs have neither a head nor strong responses.
    time: Timing | None  # None if a device is emulated.
    limits: Limits
    default_min_sqnr: dict[str, float]  # By output, if no limit was given.
    failures: list[str]
    passed: bool

    def rows(self) -> Iterable[Row]:
        for index, label in enumerate(("reference", "candidate")):
            emulated = ", emulated" if self.emulated[index] else ""
            yield label, f"{getattr(self, label)} on {self.devices[index]}{emulated}"
        yield "data", f"{self.batches} batches, {len(self.skipped)} files skipped"
        yield from (output.row() for output in self.outputs)
        yield from self.answers.rows() if self.answers else ()
        yield self.time.row() if self.time else ("time", "not measured on an emulator")
        limits = (f"{name} {n:g}" for name, n in vars(self.limits).items() if n is not None)
        defaults = (f"{name} {n:g} dB by default" for name, n in self.default_min_sqnr.items())
        if given := ", ".join((*limits, *defaults)):
            yield "limits", given
        yield "result", "passed" if self.passed else "failed"


def open_reference(path: PathLike, **options: Any) -> Session:
    """A session whose 8-bit sums cannot saturate, as they do on x86 processors without VNNI."""
    is_onnx = Path(path).suffix.lower() == ".onnx"
    if is_onnx and not options.get("device") and "engine" not in options:
        # A float model keeps the engine that users will get, so that the times are fair.
        session = Session(path, **options)
        if session.engine == "edgert":
            return session
    return Session(path, config={"session.x64quantprecision": "1"} if is_onnx else {}, **options)


def compare(
    reference: PathLike | Session,
    candidate: PathLike | Session,
    data: Data | None = None,
    *,
    preprocess: Preprocess | str | None = None,
    head: str | None = None,
    shapes: GivenShapes | None = None,
    max_batches: int | None = None,
    min_agreement: float | None = None,
    min_sqnr: float | None = None,
    max_error: float | None = None,
    min_kept: float | None = None,
    report: PathLike | None = None,
    overwrite: bool = False,
) -> CompareReport:
    """Runs both models on `data`, each through its own recipe and head, and matches the answers.

    Pass Sessions to choose devices. `preprocess` serves a model that carries no recipe, and the
    words of `head` go over both models' own. Without `data`, the input is random: a picture, or
    tensors in `shapes`. The report has `passed` false if under `min_kept` of the clear answers are
    kept (0.96), or if an output has collapsed or misses a limit. Data in which the reference finds
    nothing raises InvalidInput. `report` names an HTML page to write, with the worst pictures.

    A box is too weak to count if its score is under a third of the way from the threshold to 1. A
    class is, if each model gives the other's choice half of its best score. A mask's class is, if
    the areas differ by under 0.5% of the picture; class 0 is background. The candidate also fails
    if a third of all answers are weak ones that vanish or appear, or a fifth on balance, or if the
    mean IoU is under 0.85.

    Tensors are paired by name, or else by position, and axes of 1 that a compiler added are
    ignored. Agreement is the share of equal top-1 choices: along axis 1 of a 4-D output, or else
    the last axis. Scores that stand beside coordinates can collapse by themselves. Three quarters
    of the strongest responses must remain, where a response is a channel's peak above an even
    background. The rows that follow an NMS in the graph match in any order.

    Without data the input is random, which proves little. On the CPU the reference runs with
    `session.x64quantprecision=1`, so that its own 8-bit sums cannot saturate.
    """
    limits = Limits(min_agreement, min_sqnr, max_error, min_kept)
    if data is not None and shapes:
        raise InvalidInput("the data sets the shapes, so those that were given would be ignored")
    first = reference if isinstance(reference, Session) else open_reference(reference)
    second = candidate if isinstance(candidate, Session) else Session(candidate)
    if report is not None:
        models = [[m.path, sidecar_path(m.path), f"{m.path}.data"] for m in (first, second)]
        check_outputs([(Path(report), side_by_side.PAGE)], [models, data], overwrite=overwrite)
    pair = Pair(first, second, preprocess)
    is_real = data is not None
    notes = []
    if data is None:
        if pair.takes_pictures() and not shapes:
            data = _random_picture()
            notes.append("the input is one random picture, which proves little; give real data")
        else:
            recipes = Manifest.of(first).recipes
            noise = random_inputs(first, check_shapes(shapes, first.inputs), recipes)
            _require_fit(list(noise.values()), second)
            data = [noise]
            notes.append("the input is random, so the recipes are not compared; give real data")
    dataset = Dataset(data, max_batches)
    judge = pair.new_judge(head)
    for item in progress(dataset, "comparing"):
        for batch in pair.run(item):
            judge.add(*batch)
    judgement = judge.result(limits)
    if is_real:
        judgement.require_evidence(pair.recipe)
    emulated = (first.emulated, second.emulated)
    failures = judgement.failures + pair.label_failures()
    result = CompareReport(
        reference=str(first.path),
        candidate=str(second.path),
        devices=(first.device, second.device),
        emulated=emulated,
        batches=judge.batches,
        skipped=dataset.skipped,
        outputs=judgement.outputs,
        answers=judgement.answers,
        time=None if any(emulated) else pair.time(dataset.first),
        limits=limits,
        default_min_sqnr=judgement.default_min_sqnr,
        failures=failures,
        passed=not failures,
        notes=notes + pair.recipe_notes(),
    )
    if report is not None:
        rows = [*result.rows(), *(("failure", each) for each in result.failures)]
        rows += [("note", note) for note in result.notes]
        write_whole(Path(report), side_by_side.page(rows, judgement.examples, passed=result.passed))
    return result


def _require_fit(noise: list[NDArray[Any]], candidate: Session) -> None:
    def fits(values: NDArray[Any], info: TensorInfo) -> bool:
        sides = zip(values.shape[1:], info.shape[1:], strict=False)
        return (values.ndim, values.dtype.kind) == (len(info.shape), info.dtype.kind) and all(
            side == needed or not isinstance(needed, int) for side, needed in sides
        )

    if len(noise) != len(candidate.inputs) or not all(map(fits, noise, candidate.inputs)):
        given = ", ".join(f"{values.dtype} {values.shape}" for values in noise)
        needed = ", ".join(f"{info.dtype} {info.shape}" for info in candidate.inputs)
        raise ModelError(
            f"the reference takes {given}, but {candidate.path} takes {needed}; models with "
            "different inputs can be compared on pictures, if each has a recipe"
        )


def _random_picture() -> Frame:
    """Large blocks, which survive resizing where noise would turn grey."""
    blocks = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    return Frame(blocks.repeat(80, 0).repeat(80, 1), "rgb")
