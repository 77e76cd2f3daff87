"""The float model's outputs on the data, against which each candidate is judged."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from edgert._core import Session
from edgert.toolkit.data.datasets import Batch, Origin, Spool
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.fidelity import Fidelity, Limits, measure
from edgert.toolkit.measuring.judging import Judge
from edgert.toolkit.measuring.meaning import Meaning


class Samples:
    """Batches, with the float model's outputs for them, kept on disk."""

    def __init__(
        self,
        reference: Session,
        folder: Path,
        meaning: Meaning | None = None,
        most: int | None = None,
    ) -> None:
        """Of more than `most` batches, each is as likely to be kept as any other."""
        self._reference, self._meaning, self._most = reference, meaning or Meaning(), most
        self.inputs, self._outputs = Spool(folder), Spool(folder)
        self._origins: dict[int, Origin] = {}
        self._random = random.Random(0)
        self.offered = 0

    def append(self, batch: Tensors) -> None:
        self.offered += 1
        index = len(self) if len(self) != self._most else self._random.randrange(self.offered)
        if self._most is None or index < self._most:
            self.inputs[index], self._outputs[index] = batch, self._reference.run(batch)
            origin = batch.origin if isinstance(batch, Batch) else Origin.of(batch)
            self._origins[index] = replace(origin, frame=None)

    def keeping(self, batches: Iterable[Tensors]) -> Iterator[Tensors]:
        for batch in batches:
            self.append(batch)
            yield batch

    def __len__(self) -> int:
        return len(self.inputs)

    def judge(self, results: Iterable[Tensors]) -> list[Fidelity]:
        """As tensors alone. `results` are for the first batches, or for all."""
        return measure(zip(self._outputs, results, strict=False))

    def match(self, results: Iterable[Tensors], indices: Sequence[int] | None = None) -> Judge:
        """By their answers too. `results` are for the batches at `indices`, or for all."""
        judge = Judge(self._meaning)
        for index, result in zip(indices or range(len(self)), results, strict=True):
            judge.add(self._outputs[index], result, self._origins[index])
        return judge

    def run(self, candidate: Session, indices: Sequence[int] | None = None) -> Judge:
        chosen = indices or range(len(self))
        return self.match((candidate.run(self.inputs[index]) for index in chosen), chosen)

    def richest(self, count: int) -> list[int]:
        """The batches in which the float model finds most."""

        def found(index: int) -> int:
            answers = self.match([self._outputs[index]], [index]).result(Limits()).answers
            return answers.kept + answers.clear if answers else 0

        return sorted(range(len(self)), key=found, reverse=True)[:count]
