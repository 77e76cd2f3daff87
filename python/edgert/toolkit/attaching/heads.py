"""Storing a head and labels, once they are known to fit the model's outputs."""

import base64
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx

from edgert._core import Frame, Manifest, Pipeline, Session, _Head, last_operators
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike
from edgert._outputs.labels import to_labels
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import Outline, infer_values, outlines, real_inputs

if TYPE_CHECKING:
    from edgert._stubs.manifest import _StoredModel

# The names in order, the names by number, or a file of them.
Labels = Sequence[str] | Mapping[int, str] | PathLike


@dataclass(frozen=True)
class SettledHead:
    kind: str
    output: str  # The one that it reads; for a detector, the one that it names or else the first.
    activation: str | None
    line: str


@dataclass(frozen=True)
class Boundary:
    """A model's inputs and outputs, which is all that a head must fit."""

    inputs: list[Outline]
    outputs: list[Outline]

    @classmethod
    def of(cls, model: onnx.ModelProto) -> "Boundary":
        known = infer_values(model)
        outputs = (known[value.name] for value in model.graph.output)
        return cls(outlines(real_inputs(model.graph)), outlines(outputs))

    @classmethod
    def of_stored(cls, stored: "_StoredModel") -> "Boundary":
        """A sidecar has shapes alone, and every device hands its outputs over as floats."""
        inputs, outputs = (
            [(name, "float32", tuple(shape)) for name, shape in side]
            for side in (stored["inputs"], stored["outputs"])
        )
        if tail := stored["manifest"].tail:
            outputs = outlines(onnx.load_from_string(base64.b64decode(f"{tail}==")).graph.output)
        return cls(inputs, outputs)

    def settle(self, manifest: Manifest, graph: Path | None = None) -> SettledHead:
        """Raises InvalidInput if the head or labels do not fit. `graph` is an ONNX file."""
        image = self._image(manifest)
        if image is None or not self.outputs:
            raise InvalidInput("a head and labels are for a model from pictures to numbers")
        recipe = manifest.recipes.get(image[0])
        size = (recipe.width or 0, recipe.height or 0) if recipe else (0, 0)
        head = _Head(
            manifest.head,
            image=image,
            outputs=self.outputs,
            labels=manifest.labels,
            size=size,
            last_operators=last_operators(graph) if graph else {},
        )
        return SettledHead(head.kind, head.output or self.outputs[0][0], head.activation, head.text)

    def settle_or_none(self, manifest: Manifest, graph: Path | None = None) -> SettledHead | None:
        try:
            return self.settle(manifest, graph)
        except InvalidInput:
            return None

    def _image(self, manifest: Manifest) -> Outline | None:
        likely = [each for each in self.inputs if each[0] in manifest.recipes]
        likely += [each for each in self.inputs if len(each[2]) in (3, 4)]
        return next(iter(likely), None)

    def require_fit(self, manifest: Manifest, given: Manifest, graph: Path | None = None) -> None:
        """`manifest` is what the model would carry, once it has gained `given`."""
        if is_given(given) and self.settle(manifest, graph).kind == "raw" and given.labels:
            raise InvalidInput(
                "labels need the head topk, boxes or mask, but the head is raw; give one as --head"
            )


def given_head(head: str | None, labels: Labels | None) -> Manifest:
    """Checks the line and reads the labels, so that a mistake shows before any work is done."""
    if not isinstance(head, str | None):
        raise InvalidInput(f"head is {type(head).__name__}, but a line such as 'topk' is needed")
    names = [] if labels is None else to_labels(labels)
    if labels is not None and not any(names):
        raise InvalidInput("the labels hold no name")
    return Manifest(head=head or "", labels=names)


def label_file(labels: Labels | None) -> Path | None:
    """For `check_outputs`."""
    return Path(labels) if isinstance(labels, (str, os.PathLike)) else None


def is_given(manifest: Manifest) -> bool:
    return bool(manifest.head or manifest.labels)


def store_head(model: onnx.ModelProto, given: Manifest, graph: Path) -> None:
    """The words of `given` go over those that `model` carries. The file `graph` has its outputs."""
    if is_given(given):
        Boundary.of(model).require_fit(onnx_files.manifest_of(model).updated(given), given, graph)
        onnx_files.update_manifest(model, given)


def store_activation(model: onnx.ModelProto, graph: Path, *, stays_in_sight: bool) -> None:
    """Adds to the head what only the graph in the file `graph` shows.

    While the graph `stays_in_sight`, logits alone do not make a model leave format 1: they may be
    an embedding or a measure as well as classes.
    """
    manifest, boundary = onnx_files.manifest_of(model), Boundary.of(model)
    seen = boundary.settle_or_none(manifest, graph)
    if seen is None:
        return  # Whoever needs a head is told why when the model opens.
    if stays_in_sight and not is_given(manifest) and seen.activation != "none":
        return
    if seen != boundary.settle_or_none(manifest):
        onnx_files.update_manifest(model, Manifest(head=seen.line))


def try_head(session: Session) -> None:
    """Free dimensions, and values that disprove a head, show only in a run."""
    if len(session.inputs) == 1 and Manifest.of(session).recipes:
        noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
        try:
            Pipeline(session, self_test=False)(Frame(noise, "rgb"))
        except ModelError as error:
            raise InvalidInput(f"the head does not fit what the model gives: {error}") from error
