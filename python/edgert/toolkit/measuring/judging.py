"""The one judgement of a conversion, which every command that makes or checks one shares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from edgert._core import Transform, _Agreement
from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.data.datasets import Origin
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.agreement import Agreement, Example, Findings
from edgert.toolkit.measuring.fidelity import Fidelity, Limits, Tally
from edgert.toolkit.measuring.headless import Responses, match_rows
from edgert.toolkit.measuring.meaning import Meaning, Reader

_FINDINGS = {"boxes": "detections", "topk": "top classes", "mask": "mask areas"}


@dataclass(frozen=True)
class Judgement:
    outputs: list[Fidelity]
    answers: Agreement | None  # By the head; with none, of responses or lists, if there are any.
    default_min_sqnr: dict[str, float]  # For the outputs that are held to one.
    failures: list[str]
    found_nothing: bool  # The reference, so that the data proves nothing.
    harm: float  # 0 for equal models. It ranks candidates for one reference on the same data.
    examples: list[Example]

    def require_evidence(self, recipe: object) -> None:
        if self.found_nothing:
            how = f"its recipe ({recipe})" if recipe else "how the data was preprocessed"
            raise InvalidInput(
                "the reference model finds nothing in this data, which therefore proves nothing; "
                f"check {how}, and use pictures that show what the model looks for"
            )


class Judge:
    """Takes both models' outputs, batch by batch, in memory that does not grow."""

    def __init__(
        self,
        meaning: Meaning,
        partners: Mapping[str, str] | None = None,
        candidates_reader: Reader | None = None,
    ) -> None:
        """`partners` gives the candidate's name for each output, if the names differ.

        With a reader of its own, the candidate's outputs need not pair with the reference's.
        """
        self._meaning, self._partners, self._their_reader = meaning, partners, candidates_reader
        self._head = meaning.head
        self._kind = meaning.reader.head.kind if meaning.reader else "raw"
        self._tallies: dict[str, Tally] = {}
        self._answers = Findings(_FINDINGS.get(self._kind, "rows"))
        self._responses, self._strongest = Responses(meaning.scores), Findings("responses")
        self._unreadable: str | None = None
        self.batches = 0

    def add(self, expected: Tensors, given: Tensors, origin: Origin) -> None:
        self.batches += 1
        origin = replace(origin, name=origin.name or f"batch {self.batches}")
        partners = {name: name for name in expected} if self._partners is None else self._partners
        actual = {name: _shaped_like(given[partners[name]], expected[name]) for name in partners}
        unread = {}
        for name, values in actual.items():
            if name in self._meaning.lists:
                continue
            if values.shape == expected[name].shape:
                self._tallies.setdefault(name, Tally()).add(expected[name], values)
                if not self._is_read(name):
                    unread[name] = expected[name]
            elif not self._is_read(name):
                raise ModelError(
                    f"output {name!r} is {values.shape}, but {expected[name].shape} was expected"
                )
        self._strongest.add(self._responses.add(unread, actual), origin.name, origin.frame)
        if self._meaning.reader:
            theirs = given if self._their_reader else actual
            self._add_answers(self._meaning.reader, expected, theirs, origin)
        elif lists := sorted(self._meaning.lists):
            rows = match_rows([expected[name] for name in lists], [actual[name] for name in lists])
            self._answers.add(rows, origin.name, origin.frame)

    def result(self, limits: Limits) -> Judgement:
        if limits.min_kept is not None and self._meaning.reader is None:
            raise InvalidInput("min_kept needs a head that gives classes, boxes or a mask")
        if limits.on_tensors and not self._tallies:
            raise InvalidInput("these outputs are lists or do not pair, so only min_kept applies")
        judged = {name for name in self._tallies if self._is_judged_whole(name)}
        outputs = [
            tally.result(name, may_be_noisy=name not in judged)
            for name, tally in self._tallies.items()
        ]
        defaults = {
            name: tally.default_min_sqnr(has_responses=self._strongest.total.found > 0)
            for name, tally in self._tallies.items()
            if name in judged and not limits.on_tensors
        }
        failures = [*self._faults(limits)]
        if limits.on_tensors:
            failures += limits.missed_by(outputs)
        for output in () if limits.on_tensors else outputs:
            failures += Limits(min_sqnr=defaults.get(output.name)).missed_by([output])
        has_answers = bool(self._meaning.reader or self._meaning.lists)
        shown = self._answers if has_answers else self._strongest
        looks_for_things = has_answers or self._responses.is_dark
        return Judgement(
            outputs=outputs,
            answers=shown.result() if has_answers or shown.total.found else None,
            default_min_sqnr=defaults,
            failures=failures,
            found_nothing=looks_for_things and not (shown.total.found or self._unreadable),
            harm=self._harm(judged, outputs),
            examples=shown.examples,
        )

    def _is_read(self, name: str) -> bool:
        """Whether the answers stand for this output."""
        reader = self._meaning.reader
        return reader is not None and (self._kind == "boxes" or reader.head.output in (None, name))

    def _is_judged_whole(self, name: str) -> bool:
        """Class scores have no background. A map's noise is harmless where its responses hold."""
        if self._is_read(name):
            return self._kind == "topk" or not self._answers.total.found
        return not (self._strongest.total.found and self._tallies[name].is_quiet_map())

    def _add_answers(
        self, reader: Reader, expected: Tensors, actual: Tensors, origin: Origin
    ) -> None:
        def read(by: Reader, outputs: Tensors, transform: Transform | None) -> list[Any]:
            if transform is None:
                return by.of_batch(outputs, origin.shape)
            return [by.of_picture(outputs, transform)]

        ours = read(reader, expected, origin.transform)
        try:
            transform = origin.candidates_transform or origin.transform
            theirs = read(self._their_reader or reader, actual, transform)
        except (InvalidInput, ModelError) as error:
            self._unreadable = self._unreadable or f"on {origin.name}, {error}"
            return
        for index, both in enumerate(zip(ours, theirs, strict=True)):
            name = origin.name if len(ours) == 1 else f"{origin.name}, item {index}"
            self._answers.add(_Agreement.of_answers(*both, self._head), name, origin.frame, both)

    def _faults(self, limits: Limits) -> Iterator[str]:
        if self._unreadable:
            yield f"the head cannot read the candidate's outputs: {self._unreadable}"
        least = _Agreement.LEAST_KEPT if limits.min_kept is None else limits.min_kept
        if faults := self._answers.total.faults(least):
            yield f"the {self._answers.of} do not hold: {', and '.join(faults)}"
        faults = self._strongest.total.faults(_Agreement.LEAST_KEPT_RESPONSES)
        if faults := faults or list(self._responses.lost_channels())[:1]:
            yield f"the strongest responses do not hold: {', and '.join(faults)}"

    def _harm(self, judged: set[str], outputs: list[Fidelity]) -> float:
        """Roughly the share of what matters that has changed."""
        harm = sum(self._tallies[name].relative_error() for name in judged)
        harm += sum(output.collapse is not None for output in outputs) + bool(self._unreadable)
        for total in (self._answers.total, self._strongest.total):
            changed = total.lost + total.added + (total.faded + total.risen) / 4
            moved = total.kept - total.overlap + total.score_shift
            harm += (changed + moved) / max(total.found, 1)
        return harm


def _shaped_like(actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
    """An NPU pads an output's shape with ones, as in (1, 1000, 1, 1)."""
    same = actual.squeeze().shape == expected.squeeze().shape
    return actual.reshape(expected.shape) if same else actual
