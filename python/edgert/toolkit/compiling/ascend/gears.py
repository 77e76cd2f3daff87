"""The input shapes that an Ascend model is compiled for: one, a list of gears, or a range."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import onnx

from edgert._errors import InvalidInput
from edgert.toolkit.compiling.sources import SourceModel
from edgert.toolkit.graph.graphs import real_inputs
from edgert.toolkit.graph.shapes import GivenShapes, Shapes, check_shapes
from edgert.toolkit.rewriting import surgery

_MOST_GEARS = 100


@dataclass(frozen=True)
class Variation:
    kind: str = "static"  # Or "range", or the gear flag of atc.
    choices: list[Shapes] = field(default_factory=list)  # Of a range: the least and the greatest.
    axes: list[tuple[str, int]] = field(default_factory=list)  # Those that vary, in input order.

    def flags(self, inputs: Shapes) -> dict[str, str]:
        sides = {name: list(map(str, shape)) for name, shape in inputs.items()}
        values = [[str(each[name][axis]) for name, axis in self.axes] for each in self.choices]
        if self.kind == "range":
            for (name, axis), least, greatest in zip(self.axes, *values, strict=True):
                sides[name][axis] = f"{least}~{greatest}"
        flags = {
            "input_format": "ND" if self.kind == "dynamic_dims" else "NCHW",
            "input_shape": ";".join(f"{name}:{','.join(each)}" for name, each in sides.items()),
        }
        if self.kind == "dynamic_batch_size":
            flags[self.kind] = ",".join(gear[0] for gear in values)
        elif self.kind.startswith("dynamic"):
            flags[self.kind] = ";".join(",".join(gear) for gear in values)
        return flags

    def allows(self, name: str, sample: Sequence[int]) -> bool:
        """Whether input `name` can take samples of this shape, at some batch size."""
        offered = [choice[name][1:] for choice in self.choices]
        if self.kind == "range":
            return all(a <= side <= b for side, a, b in zip(sample, *offered, strict=True))
        return not offered or tuple(sample) in offered


def vary(
    source: SourceModel, gears: Sequence[GivenShapes], bounds: Sequence[GivenShapes]
) -> Variation:
    """Works out what varies, and fixes in the model each free dimension that does not."""
    if gears and bounds:
        raise InvalidInput("give gears or a shape range, not both")
    if not gears and not bounds:
        return Variation()
    choices = [_completed(source, given) for given in gears or bounds]
    distinct = {tuple(choice.values()) for choice in choices}
    most = _MOST_GEARS if gears else 2
    if len(distinct) != len(choices) or not 2 <= len(choices) <= most:
        raise InvalidInput(
            f"give 2 to {most} gears that all differ; for one shape, use --shape"
            if gears
            else "a shape range is two shapes that differ, the least and the greatest"
        )
    axes = [
        (name, axis)
        for name, shape in choices[0].items()
        for axis, side in enumerate(shape)
        if any(choice[name][axis] != side for choice in choices)
    ]
    if bounds and any(choices[0][name][axis] > choices[1][name][axis] for name, axis in axes):
        raise InvalidInput("a shape range gives the least shape first, then the greatest")
    kind, axes = ("range", axes) if bounds else _gear_kind(source.inputs, choices, axes)
    for value in real_inputs(source.model.graph):
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if (value.name, axis) not in axes:
                dim.dim_value = choices[0][value.name][axis]
    return Variation(kind, choices, axes)


def _completed(source: SourceModel, given: GivenShapes) -> Shapes:
    inputs = real_inputs(source.model.graph)
    outline = onnx.helper.make_model(onnx.helper.make_graph([], "inputs", inputs, []))
    surgery.fix_shapes(outline, check_shapes(given, inputs))
    shapes = SourceModel(source.path, outline).inputs
    for name, shape in shapes.items():
        if -1 in shape:
            raise InvalidInput(f"each gear or bound needs a shape for input {name!r} too")
    return shapes


def _gear_kind(
    inputs: Shapes, choices: list[Shapes], axes: list[tuple[str, int]]
) -> tuple[str, list[tuple[str, int]]]:
    """The two special kinds are preferred, because only they can go with AIPP."""
    one_batch = all(len({choice[name][0] for name, _ in axes}) == 1 for choice in choices)
    if one_batch and all(axis == 0 for _, axis in axes):
        return "dynamic_batch_size", axes
    name = axes[0][0]
    plane = [(name, 2), (name, 3)]
    if inputs[name][2:] == (-1, -1) and set(axes) <= set(plane):
        return "dynamic_image_size", plane
    return "dynamic_dims", axes
