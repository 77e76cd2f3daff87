"""What a model still carries once its graph has been cut."""

from pathlib import Path
from urllib.parse import quote

import onnx

from edgert._core import Manifest, _self_test_pictures
from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.attaching.heads import Boundary, SettledHead, is_given
from edgert.toolkit.attaching.self_tests import store_self_test
from edgert.toolkit.graph import onnx_files


class CarriedThroughCut:
    """Made before the cut, from `model` and the file that it came from."""

    def __init__(self, model: onnx.ModelProto, file: Path) -> None:
        self._manifest = onnx_files.manifest_of(model)
        self._outputs = [value.name for value in model.graph.output]
        self._head = Boundary.of(model).settle_or_none(self._manifest, file)
        self._activations = {
            node.output[0]: (node.input[0], node.op_type.lower())
            for node in model.graph.node
            if node.op_type in ("Softmax", "Sigmoid")
        }

    def store_in(self, cut: onnx.ModelProto) -> list[str]:
        """Returns a note for each thing that is lost."""
        inputs = {value.name: value.name for value in cut.graph.input}
        outputs = [value.name for value in cut.graph.output]
        kept = self._manifest
        notes = [
            f"input {n!r} is cut off, with its recipe" for n in kept.recipes if n not in inputs
        ]
        if outputs != self._outputs and is_given(kept):
            moved = self._head and self._moved(self._head, outputs)
            if moved and Boundary.of(cut).settle_or_none(moved):
                kept = moved
            else:
                kept = kept.with_outputs({})
                notes.append("the head and labels are dropped, since their outputs are cut off")
        onnx_files.set_manifest(cut, kept.with_inputs(inputs).without_self_test())
        try:
            # A cut changes no value, so the cut model may stand for the original.
            store_self_test(cut, _self_test_pictures(self._manifest))
        except (InvalidInput, ModelError) as error:
            notes.append(f"the self-test is dropped: {error}")
        return notes

    def _moved(self, head: SettledHead, outputs: list[str]) -> Manifest | None:
        """With the line as it was settled, so that nothing is inferred anew from other outputs."""
        settled, before = self._manifest.updated(Manifest(head=head.line)), self._outputs
        if head.kind in ("boxes", "raw"):
            are_fewer = outputs[0] == before[0] and set(outputs) <= set(before)
            return settled if are_fewer or outputs[: len(before)] == before else None
        name, words = head.output, ""
        if name not in outputs and head.activation == "none" and name in self._activations:
            name, activation = self._activations[name]
            words = f"activation={activation}"
        if name not in outputs:
            return None
        if len(outputs) > 1:
            words += f" output={quote(name, safe='')}"
        return settled.with_outputs({head.output: name}).updated(Manifest(head=words))
