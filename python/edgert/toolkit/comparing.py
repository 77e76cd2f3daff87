"""`edgert.compare`: two models, or one on two devices, on the same data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from edgert._core import Preprocess, Session, recipes_from_metadata
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike
from edgert.toolkit.datasets import Data, Dataset, Feeder, fixed_batch
from edgert.toolkit.fidelity import Fidelity, Limits, Tensors, measure
from edgert.toolkit.reports import Report, Row
from edgert.toolkit.shapes import check_shapes, random_inputs
from edgert.toolkit.timing import Timing, time_pair


@dataclass(frozen=True, kw_only=True)
class CompareReport(Report):
    reference: str
    candidate: str
    devices: tuple[str, str]
    batches: int
    skipped: list[str]
    outputs: list[Fidelity]
    time: Timing
    failures: list[str]
    passed: bool

    def rows(self) -> Iterable[Row]:
        yield "reference", f"{self.reference} on {self.devices[0]}"
        yield "candidate", f"{self.candidate} on {self.devices[1]}"
        yield "data", f"{self.batches} batches, {len(self.skipped)} files skipped"
        yield from (output.row() for output in self.outputs)
        yield self.time.row()
        yield "result", "passed" if self.passed else "failed"


def compare(
    reference: PathLike | Session,
    candidate: PathLike | Session,
    data: Data | None = None,
    *,
    preprocess: Preprocess | str | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    max_batches: int | None = None,
    min_agreement: float | None = None,
    min_sqnr: float | None = None,
    max_error: float | None = None,
) -> CompareReport:
    """Runs both models on `data`, each through its own recipe. Pass Sessions to choose devices.

    `preprocess` serves a model that carries no recipe. Without `data`, the input is random, in
    `shapes`. The report has `passed` false if an output has collapsed or misses a limit.
    """
    limits = Limits(min_agreement, min_sqnr, max_error)
    first, second = (m if isinstance(m, Session) else Session(m) for m in (reference, candidate))
    partners = _pair_outputs(first, second)
    batch = _common_batch(first, second)
    feeders = [
        Feeder(each, None if recipes_from_metadata(each.metadata) else preprocess, batch)
        for each in (first, second)
    ]
    notes = []
    if preprocess is not None and all(recipes_from_metadata(s.metadata) for s in (first, second)):
        raise InvalidInput("both models carry a recipe, so preprocess would be ignored")
    if data is None:
        recipes = recipes_from_metadata(first.metadata)
        noise = random_inputs(first, check_shapes(shapes, first.inputs), recipes)
        data = [list(noise.values())]
        notes.append("the input is random, so the recipes are not compared; give real data")
    dataset = Dataset(data, max_batches)
    last: list[Tensors] = []
    batches = 0

    def run_both() -> Iterator[tuple[Tensors, Tensors]]:
        nonlocal batches
        for item in dataset:
            for last[:] in zip(*(feeder.feed(item) for feeder in feeders), strict=True):
                batches += 1
                expected, actual = first.run(last[0]), second.run(last[1])
                yield expected, {name: actual[partner] for name, partner in partners.items()}

    outputs = measure(run_both())
    failures = limits.missed_by(outputs)
    return CompareReport(
        reference=str(first.path),
        candidate=str(second.path),
        devices=(first.device, second.device),
        batches=batches,
        skipped=dataset.skipped,
        outputs=outputs,
        time=time_pair((first, last[0]), (second, last[1])),
        failures=failures,
        passed=not failures,
        notes=notes,
    )


def _pair_outputs(first: Session, second: Session) -> dict[str, str]:
    """By name; or by position, since compilers rename them."""
    ours, theirs = ([info.name for info in each.outputs] for each in (first, second))
    if set(ours) <= set(theirs):
        return {name: name for name in ours}
    if len(ours) != len(theirs):
        raise ModelError(
            f"the outputs cannot be paired: {first.path} gives {', '.join(ours)}, "
            f"and {second.path} gives {', '.join(theirs)}"
        )
    return dict(zip(ours, theirs, strict=True))


def _common_batch(first: Session, second: Session) -> int | None:
    ours, theirs = fixed_batch(first), fixed_batch(second)
    if ours and theirs and ours != theirs:
        raise ModelError(f"the models have fixed batches of {ours} and {theirs}, which must match")
    return ours or theirs
