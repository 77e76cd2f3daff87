"""Trying plans on a float model: building each one, and measuring it."""

from collections.abc import Callable, Collection, Iterable, Iterator

import onnx

from edgert._core import Session
from edgert._errors import ModelError
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.quantizing import balancing, search
from edgert.toolkit.quantizing.calibration import Calibration, Method, calibrate
from edgert.toolkit.quantizing.choices import MODES, Mode, check_choice
from edgert.toolkit.quantizing.layers import Layer, find_layers, find_tables, is_transformer
from edgert.toolkit.quantizing.placement import place
from edgert.toolkit.quantizing.samples import Samples
from edgert.toolkit.quantizing.writer import Plan, Treatment, write_plan

RANKING_BATCHES = 8
# Below this share of a transformer's weights, its convolutions only embed patches.
_PATCH_EMBEDDING_SHARE = 0.05

_Calibrated = tuple[onnx.ModelProto, Calibration]


class Trials:
    """`plan` starts with every layer that may be INT8, and a search takes layers out of it."""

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

    def open_only(self, layers: Iterable[str]) -> Session:
        """With just these in INT8."""
        plan = {name: self.plan[name] for name in layers}
        return open_session(write_plan(self._model, plan, self._calibration))

    def rank(self, samples: Samples) -> dict[str, float]:
        richest = samples.richest(RANKING_BATCHES)
        return search.rank(
            self.plan, lambda name: samples.run(self.open_only([name]), richest).result(Limits())
        )

    def spare_fewest(self, ranked: Iterable[str], suffices: Callable[[Session], bool]) -> list[str]:
        """Moves to FP16 the fewest layers that suffice."""

        def with_half(names: Iterable[str]) -> dict[str, Treatment]:
            return self.plan | dict.fromkeys(names, "fp16")

        kept = search.fewest(ranked, lambda n: suffices(open_session(self.build(with_half(n)))))
        self.plan = with_half(kept)
        return kept

    def cut_flat_ends(self) -> bool:
        """Whether any range has narrowed."""
        earlier = self._calibration
        self._calibration = balancing.without_flat_ends(self._model.graph, earlier)
        return self._calibration.ranges != earlier.ranges

    def rebalancings(self, batches: Iterable[Tensors]) -> Iterator[tuple[str, _Calibrated]]:
        """Each that applies, with its name, on top of whatever the caller has taken up so far."""
        static = [name for name, how in self.plan.items() if how == "static"]
        steps = {"equalized depthwise layers": False, "a scale for each output channel": True}
        for what, last in steps.items():
            if result := balancing.equalized(
                self._model, self._calibration, static, batches, last=last
            ):
                yield what, result

    def adopt(self, model: onnx.ModelProto, calibration: Calibration) -> _Calibrated:
        """Takes up a rebalanced model, and returns the one before."""
        earlier = self._model, self._calibration
        self._model, self._calibration = model, calibration
        return earlier

    def multiply_adds(self, batch: Tensors) -> dict[str, int]:
        """Of every layer with weights, by name."""
        layers = find_layers(self._model.graph)
        values = open_session(self._model, (e.node.output[0] for e in layers)).run(batch)
        return {e.name: values[e.node.output[0]].size * e.size // len(e.bias()) for e in layers}

    def int8_share(self, batch: Tensors) -> float:
        """Of the multiply-adds."""
        names = {name for name, how in self.plan.items() if how != "fp16"}
        if len(names) == len(find_layers(self._model.graph)):
            return 1.0
        costs = self.multiply_adds(batch)
        return sum(costs[name] for name in names) / max(sum(costs.values()), 1)


def _first_plan(layers: list[Layer], mode: Mode, *, transformer: bool) -> dict[str, Treatment]:
    """A transformer's activations have outliers that no fixed range can serve."""
    check_choice("mode", mode, MODES)
    if mode == "static" or (mode == "auto" and not transformer):
        return {layer.name: "static" for layer in layers}
    conv_size = sum(layer.size for layer in layers if layer.is_conv)
    convs = mode == "auto" and conv_size > _PATCH_EMBEDDING_SHARE * sum(e.size for e in layers)
    return {e.name: "static" if e.is_conv else "dynamic" for e in layers if convs or not e.is_conv}


def split(
    batches: Iterable[Tensors], seen: Samples | None, held_out: Samples | None, enough: int = 100
) -> Iterator[Tensors]:
    """Yields the batches to calibrate on, the first few of which `seen` keeps.

    `held_out` takes one batch in five instead, until it has `enough`.
    """
    for index, batch in enumerate(batches):
        if held_out is not None and index % 5 == 1 and len(held_out) < enough:
            held_out.append(batch)
            continue
        if seen is not None and len(seen) < 2 * RANKING_BATCHES:
            seen.append(batch)
        yield batch
