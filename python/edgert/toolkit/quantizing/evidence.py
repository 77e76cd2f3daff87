"""The data of one run of `quantize`, and whether a candidate meets the goal on it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from edgert._core import Manifest, Model, Pipeline, Session, _Agreement
from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.data.datasets import Batch, Dataset, Feeder, progress
from edgert.toolkit.evaluating.run import Benchmark
from edgert.toolkit.graph.shapes import FREE_SIDE, check_shapes, random_inputs
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.measuring.judging import Judge, Judgement
from edgert.toolkit.measuring.meaning import Meaning
from edgert.toolkit.quantizing.request import QuantizeRequest
from edgert.toolkit.quantizing.samples import Samples
from edgert.toolkit.quantizing.trials import Trials, split

_MOST_KEPT = 128  # Of the calibration batches. The rest are read again when they are needed.


@dataclass
class Outcome:
    """Once a goal is missed, the costlier figures are not measured."""

    missed: list[str]
    reported: Judgement | None = None
    metric: float | None = None
    accuracy: dict[str, float] | None = None


class Evidence:
    def __init__(
        self, reference: Session, manifest: Manifest, scratch: Path, request: QuantizeRequest
    ) -> None:
        self.reference, self._manifest, self._request = reference, manifest, request
        self._meaning = Meaning.of(reference, manifest)
        self._feeder = Feeder.for_recipes(reference, manifest.recipes)
        self._calibration = Samples(reference, scratch, self._meaning, _MOST_KEPT)
        self.held_out = Samples(reference, scratch, self._meaning)
        self._is_split = self._is_random = False
        self.calibration_batches = 0
        self.notes: list[str] = []
        self._evaluate = self._open_truth()
        self.float_accuracy = self._evaluate(reference) if self._evaluate else {}

    @property
    def for_tuning(self) -> Samples:
        return self._calibration or self.held_out

    @property
    def reported(self) -> Samples:
        return self.held_out or self._calibration

    @property
    def is_real(self) -> bool:
        return not self._is_random

    def read(self, trials: Trials | None) -> None:
        """The data gives static layers their ranges, and is kept to measure on."""
        request = self._request
        unseen = request.validation or request.calibration
        if trials is not None and "static" in trials.mode:
            if request.calibration is None:
                raise InvalidInput(
                    "static INT8 needs calibration data: a folder of images, a video or arrays"
                )
            unseen, self._is_split = request.validation, request.validation is None
            batches = self._calibration.keeping(self._batches(request.calibration, "calibrating"))
            used = split(batches, None, self.held_out if self._is_split else None)
            self.calibration_batches = trials.calibrate(used, request.method)
        elif request.validation and request.calibration:
            for batch in self._batches(request.calibration, "running the float model"):
                self._calibration.append(batch)
        for batch in self._batches(unseen, "running the float model") if unseen else ():
            self.held_out.append(batch)

        if not self.reported:
            self._is_random = True
            shapes = check_shapes(request.shapes, self.reference.inputs)
            recipes = self._manifest.recipes
            self._calibration.append(
                random_inputs(self.reference, shapes, recipes, free_side=FREE_SIDE)
            )
            self.notes.append(
                "with no data, accuracy is measured on one random input, which says little"
            )
        elif not self.held_out:
            self.notes.append(
                "one batch leaves none to hold out, so accuracy is measured on that batch"
            )
        dataset = request.calibration
        if self._calibration.offered > _MOST_KEPT and dataset and not dataset.can_repeat:
            self.notes.append(
                f"the calibration data can be read only once, so the result is checked on "
                f"{_MOST_KEPT} of its {self._calibration.offered} batches"
            )

    def judge(self, candidate: Session, *, with_margin: bool = False) -> Outcome:
        """As `compare` would on each of the given sets of data, and by the user's own measures.

        A search stops at the first candidate that passes, perhaps by luck. `with_margin` halves
        the answers that may be lost, so that the choice also holds on other data.
        """
        goal = self._request.goal
        limits = goal.limits
        if with_margin and self._meaning.reader:
            least = _Agreement.LEAST_KEPT if limits.min_kept is None else limits.min_kept
            limits = replace(limits, min_kept=(1 + least) / 2)
        reported = None
        for judge, is_reported, is_whole in self._judges(candidate):
            judgement = judge.result(limits)
            reported = judgement if is_reported else reported
            if judgement.found_nothing and self._request.validation and not is_reported:
                continue  # It gave the ranges, and the validation data gives the proof.
            if self._is_random:
                missed = Limits().missed_by(judgement.outputs)
            elif is_whole:
                judgement.require_evidence(next(iter(self._manifest.recipes.values()), None))
                missed = judgement.failures
            else:
                missed = limits.missed_by(judgement.outputs) if limits.on_tensors else []
            if missed:
                return Outcome(missed)
        if self._manifest.self_test:
            try:
                Model(candidate)
            except ModelError as error:
                return Outcome([str(error).replace(str(candidate.path), "the result")])
        outcome = Outcome([], reported)
        if goal.metric is not None:
            outcome.metric = float(goal.metric(candidate))
            if goal.min_metric is not None and not outcome.metric >= goal.min_metric:
                outcome.missed.append(
                    f"the metric is {outcome.metric:g}, below {goal.min_metric:g}"
                )
        if self._evaluate and not outcome.missed:
            outcome.accuracy = self._evaluate(candidate)
            outcome.missed += [
                f"{name} falls from {before:.4f} to {after:.4f}, by more than {goal.allowed_drop:g}"
                for name, before in self.float_accuracy.items()
                if before - (after := outcome.accuracy[name]) > goal.allowed_drop + 1e-9
            ]
        return outcome

    def _judges(self, candidate: Session) -> Iterator[tuple[Judge, bool, bool]]:
        """Cheapest first, each with whether the report shows it and whether it is a whole set."""
        dataset, kept = self._request.calibration, self._calibration
        is_part = kept.offered > len(kept) and dataset is not None and dataset.can_repeat
        if kept:
            judge = kept.run(candidate)
            # A few rare findings may all lie in the batches that were not kept.
            is_whole = not (is_part and judge.result(Limits()).found_nothing)
            yield judge, not self.held_out, is_whole
        if self.held_out:
            yield self.held_out.run(candidate), True, not self._is_split
        if is_part and dataset is not None:
            judge = Judge(self._meaning)
            for batch in progress(self._feeder.batches(dataset.again()), "checking"):
                judge.add(self.reference.run(batch), candidate.run(batch), batch.origin)
            yield judge, False, True

    def _batches(self, dataset: Dataset, doing: str) -> Iterable[Batch]:
        return progress(self._feeder.batches(dataset), doing)

    def _open_truth(self) -> Callable[[Session], dict[str, float]] | None:
        request, manifest = self._request, self._manifest
        dataset = request.validation or request.calibration
        if request.goal.truth is None or dataset is None:
            return None

        def pipeline(session: Session) -> Pipeline:
            recipe = next(iter(manifest.recipes.values()), None)
            model = Model(session, preprocess=recipe, self_test=False)
            return Pipeline(model, head=manifest.head, labels=manifest.labels)

        # Class folders are their own truth.
        folder, truth = dataset.folder(), Path(request.goal.truth)
        given = None if truth.resolve() == folder.resolve() else truth
        benchmark = Benchmark(pipeline(self.reference), folder, given, dataset.most)
        return lambda session: benchmark.run([pipeline(session)]).metrics
