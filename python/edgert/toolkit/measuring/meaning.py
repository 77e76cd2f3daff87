"""What is known of a model's outputs: the head that reads them, and which are lists or scores."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from edgert._core import (
    Frame,
    Manifest,
    Model,
    Pipeline,
    Preprocess,
    Session,
    Transform,
    _Head,
    _head_text,
    backend_for,
    last_operators,
)
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert.toolkit.data.datasets import fixed_batch
from edgert.toolkit.graph.shapes import Tensors

if TYPE_CHECKING:
    from edgert._core import _Answer

_RANKS_READ = 5  # To tell a near tie from a changed class.


class Reader:
    """A model's head, for outputs that have already been computed."""

    def __init__(self, session: Session, head: _Head) -> None:
        self.head = head
        self._batch = fixed_batch(session) or 1

    @classmethod
    def open(cls, session: Session, carried: Manifest) -> Reader | None:
        """None if the model has no head that gives classes, boxes or a mask.

        Boxes are also taken from the outputs' shapes, as `Pipeline` takes them. Classes are not,
        since an embedding or a list of landmarks has the same shape.
        """
        is_told = bool(carried.head or carried.labels)
        try:
            head = _settled(session, carried, carried.head)
        except InvalidInput:
            if is_told:
                raise
            return None
        if head is None or head.kind == "raw" or not (is_told or head.kind == "boxes"):
            return None
        if head.kind == "topk":
            head = _settled(session, carried, _head_text(f"k={_RANKS_READ}", head.text)) or head
        return cls(session, head)

    def of_picture(self, outputs: Tensors, transform: Transform) -> _Answer:
        """A fixed batch holds the one picture several times."""
        return self.head(dict(_item(outputs, 0, self._batch)), transform)

    def of_batch(self, outputs: Tensors, shape: tuple[int, ...]) -> list[_Answer]:
        """For a preprocessed input of `shape`, in whose own pixels the answers then are."""
        count, sides = (shape[0], shape[1:]) if len(shape) != 3 else (1, shape)
        if len(sides) == 3:
            sides = sides[1:] if sides[0] in (1, 3) else sides[:2]
        transform = _unscaled(*(sides if len(sides) == 2 else (1, 1)))
        return [self.head(dict(_item(outputs, index, count)), transform) for index in range(count)]


@dataclass(frozen=True)
class Meaning:
    reader: Reader | None = None
    lists: frozenset[str] = frozenset()  # The outputs that follow an NMS in the graph.
    least_listed: float | None = None  # That NMS's own threshold for scores.
    scores: dict[str, str] = field(default_factory=dict)  # "Softmax" or "Sigmoid", by output.

    @classmethod
    def of(cls, session: Session, carried: Manifest | None = None) -> Meaning:
        """`carried` stands in for what the model itself carries."""
        reader = Reader.open(session, carried or Manifest.of(session))
        if backend_for(session.path).compiled:
            return cls(reader)
        last = last_operators(session.path)
        scores = {name: kind for name, kind in last.items() if kind in ("Softmax", "Sigmoid")}
        if _may_hold_lists(session, reader):
            graphs = require("edgert.toolkit.graph.suppression", "toolkit")
            lists, least_listed = graphs.after_suppression(session.path)
            return cls(reader, lists, least_listed, scores)
        return cls(reader, scores=scores)

    @property
    def head(self) -> str:
        """The line by which answers are matched."""
        if self.reader is None:
            return ""
        line = self.reader.head.text
        words = dict(word.partition("=")[::2] for word in line.split())
        if (self.least_listed or 0) > float(words.get("min_score", 0.25)):
            return _head_text(f"min_score={self.least_listed}", line)
        return line


def _may_hold_lists(session: Session, reader: Reader | None) -> bool:
    """Spares reading the graph of a large classifier."""
    has_free_side = any(not isinstance(n, int) for each in session.outputs for n in each.shape)
    return reader.head.kind == "boxes" if reader else has_free_side or len(session.outputs) > 1


def _settled(session: Session, carried: Manifest, line: str) -> _Head | None:
    image, size = next(iter(session.inputs), None), None
    if len(carried.recipes) == 1:
        ((name, recipe),) = carried.recipes.items()
        model = Model(session, preprocess=recipe, input=name or None, self_test=False)
        # A pipeline also knows the steps of outputs that the graph leaves quantized.
        line = Pipeline(model, head=line, labels=carried.labels or None).head
        image, size = model.input, (model.preprocess.width or 0, model.preprocess.height or 0)
    elif image is None or not (line or carried.labels):
        return None
    return _Head(
        line,
        image=image,
        outputs=session.outputs,
        labels=[] if line.startswith("raw") else carried.labels,
        size=size,
        last_operators=last_operators(session.path),
    )


def _item(outputs: Tensors, index: int, count: int) -> Tensors:
    return {
        name: values[index : index + 1] if count > 1 and values.shape[:1] == (count,) else values
        for name, values in outputs.items()
    }


@functools.lru_cache(8)
def _unscaled(height: int, width: int) -> Transform:
    return Preprocess(width, height).transform(Frame(np.zeros((height, width), np.uint8), "gray"))
