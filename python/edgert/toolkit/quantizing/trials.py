"""Trying plans on a float model: building each one, and measuring it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

import onnx

from edgert._core import Session
from edgert._errors import ModelError
from edgert.toolkit.data.datasets import Spool
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.fidelity import Fidelity, measure
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.quantizing import search
from edgert.toolkit.quantizing.calibration import Calibration, Method, calibrate
from edgert.toolkit.quantizing.choices import MODES, Mode, check_choice
from edgert.toolkit.quantizing.layers import Layer, find_layers, find_tables, is_transformer
from edgert.toolkit.quantizing.placement import place
from edgert.toolkit.quantizing.writer import Plan, Treatment, write_plan

_RANKING_BATCHES = 8
# Below this share of a transformer's weights, its convolutions only embed patches.
_PATCH_EMBEDDING_SHARE = 0.05


class Samples:
    """Batches, with the float model's outputs for them, kept on disk."""

    def __init__(self, reference: Session, folder: Path) -> None:
        self._reference = reference
        self.inputs, self._outputs = Spool(folder), Spool(folder)

    def append(self, batch: Tensors) -> None:
        self.inputs.append(batch)
        self._outputs.append(self._reference.run(batch))

    def __len__(self) -> int:
        return len(self.inputs)

    def measure(self, candidate: Session, batches: int | None = None) -> list[Fidelity]:
        return self.judge(islice(map(candidate.run, self.inputs), batches))

    def judge(self, results: Iterable[Tensors]) -> list[Fidelity]:
        """`results` are for the first batches, or for all."""
        return measure(zip(self._outputs, results, strict=False))


class Trials:
    """`plan` starts with every layer that may be INT8, and `spare` takes layers out of it."""

    def __init__(self, model: onnx.ModelProto, mode: Mode, keep_float: Collection[str]) -> None:
        self._model = model
        self._calibration = Calibration({}, {}, 0)
        # A projection that is tied to an embedding reads a state with huge outliers, which 8 bits
        # cannot hold: GPT-2's perplexity rises by a third.
        tables = find_tables(model.graph).values()
        self._layers = [
            layer
            for layer in find_layers(model.graph)
            if layer.name not in keep_float and not any(map(layer.is_tied_to, tables))
        ]
        self.plan = _first_plan(self._layers, mode, transformer=is_transformer(model.graph))
        self._tables = "dynamic" in self.plan.values()
        if not self.plan:
            kinds = "Gemm or MatMul" if mode == "dynamic" else "Conv, Gemm or MatMul"
            raise ModelError(f"there is nothing to quantize: no {kinds} with float32 weights")

    @property
    def mode(self) -> str:
        return "+".join(how for how in ("static", "dynamic") if how in self.plan.values()) or "none"

    def calibrate(self, batches: Iterable[Tensors], method: Method) -> int:
        static = [layer for layer in self._layers if self.plan.get(layer.name) == "static"]
        tensors = place(self._model.graph, {layer.name for layer in static}).ranges
        axes = {layer.node.input[0]: 1 for layer in static if layer.node.op_type != "MatMul"}
        self._calibration = calibrate(self._model, batches, tensors, method, axes)
        return self._calibration.batches

    def build(self, plan: Plan | None = None) -> onnx.ModelProto:
        chosen = self.plan if plan is None else plan
        return write_plan(self._model, chosen, self._calibration, tables=self._tables)

    def rank(self, samples: Samples) -> dict[str, float]:
        def alone(name: str) -> list[Fidelity]:
            model = write_plan(self._model, {name: self.plan[name]}, self._calibration)
            return samples.measure(open_session(model), _RANKING_BATCHES)

        return search.rank(self.plan, alone)

    def spare_fewest(self, ranked: Iterable[str], suffices: Callable[[Session], bool]) -> list[str]:
        """Moves to FP16 the fewest layers that suffice."""

        def with_half(names: Iterable[str]) -> dict[str, Treatment]:
            return self.plan | dict.fromkeys(names, "fp16")

        kept = search.fewest(ranked, lambda n: suffices(open_session(self.build(with_half(n)))))
        self.plan = with_half(kept)
        return kept

    def spare_last_layers(self, outputs: Iterable[str]) -> list[str]:
        """Leaves in float32 the static layers from which `outputs` come most directly."""
        needed, last = set(outputs), []
        for node in reversed(self._model.graph.node):
            if needed.isdisjoint(node.output):
                continue
            if self.plan.get(node.name) == "static":
                last.append(node.name)
            elif node.name not in self.plan:
                needed.update(node.input)
        if len(last) == len(self.plan):
            return []  # A float model under an INT8 name would be no repair.
        self.plan = {name: how for name, how in self.plan.items() if name not in last}
        return last[::-1]


def _first_plan(layers: list[Layer], mode: Mode, *, transformer: bool) -> dict[str, Treatment]:
    """A transformer's activations have outliers that no fixed range can serve."""
    check_choice("mode", mode, MODES)
    if mode == "static" or (mode == "auto" and not transformer):
        return {layer.name: "static" for layer in layers}
    conv_size = sum(layer.size for layer in layers if layer.is_conv)
    convs = mode == "auto" and conv_size > _PATCH_EMBEDDING_SHARE * sum(e.size for e in layers)
    return {e.name: "static" if e.is_conv else "dynamic" for e in layers if convs or not e.is_conv}


def split(
    batches: Iterable[Tensors], seen: Samples, held_out: Samples | None, enough: int = 100
) -> Iterator[Tensors]:
    """Yields the batches to calibrate on, the first few of which `seen` keeps.

    `held_out` takes one batch in five instead, until it has `enough`.
    """
    for index, batch in enumerate(batches):
        if held_out is not None and index % 5 == 1 and len(held_out) < enough:
            held_out.append(batch)
            continue
        if len(seen) < 2 * _RANKING_BATCHES:
            seen.append(batch)
        yield batch
