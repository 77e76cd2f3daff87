"""Describes an ONNX model in the files that the stand-ins for the vendors' libraries load.

Those know two operations, so an output that is no mean of an input is its echo. Tensors are
renamed, reshaped and reordered as the real compilers do it.
"""

import math

from stand_in import inputs_of

from compiled_models import write_nef, write_om

_ACL_FLOAT, _ACL_HALF, _ACL_BYTE = 0, 1, 4
_GEARS = {"dynamic_batch_size": "batch", "dynamic_image_size": "size", "dynamic_dims": "dims"}


def _listed(sides):
    return ",".join(map(str, sides))


def _outputs(model):
    """Each one's node, operation and input index."""
    inputs = list(inputs_of(model))
    for value in model.graph.output:
        node = next(node for node in model.graph.node if value.name in node.output)
        source = inputs.index(node.input[0]) if node.input[0] in inputs else 0
        yield value, node, "mean" if node.op_type == "ReduceMean" else "echo", source


def _with_gear(shapes, gear):
    """All sides of all inputs, which is how the library lists a gear of dims."""
    values = iter(gear)
    return [next(values) if side == -1 else side for shape in shapes.values() for side in shape]


def write_compiled_om(path, model, flags, shapes, kind, gears, aipp):
    lines = []
    for name, shape in shapes.items():
        sides, dtype = shape, _ACL_FLOAT
        if name in aipp:
            sides, dtype = [shape[0], *shape[2:], shape[1]], _ACL_BYTE
        elif name in flags.get("input_fp16_nodes", "").split(";"):
            dtype = _ACL_HALF
        bounds = [side if isinstance(side, tuple) else (side, side) for side in sides]
        dims = [low if low == high else -1 for low, high in bounds]
        lines.append(f"input name={name} type={dtype} dims={_listed(dims)}")
        if kind == "range":
            least, most = map(_listed, zip(*bounds, strict=True))
            lines[-1] += f" least={least} most={most}"
    if gears:
        forms = {"batch": lambda gear: gear[:1], "dims": lambda gear: _with_gear(shapes, gear)}
        listed = ";".join(_listed(forms.get(_GEARS[kind], list)(gear)) for gear in gears)
        lines.append(f"gears={_GEARS[kind]} list={listed}")
    lines += [
        f"output name={node.name}:0:{value.name} op={operation} from={source}"
        for value, node, operation, source in _outputs(model)
    ]
    write_om(path, "\n".join(lines), flags["soc_version"])


def _four_sides(shape):
    return [*shape, 1, 1, 1][:4]


def write_compiled_nef(path, configs):
    lines = []
    for config in configs:
        lines.append(f"model id={config.id}")
        for name, shape in inputs_of(config.model).items():
            _, channels, height, width = sides = _four_sides(shape)
            row = 4 * (width + -width % 4)
            radix = 7 - math.ceil(math.log2(config.peaks[name]))
            lines.append(
                f"input name={name} dims={_listed(sides)} onnx={_listed(shape)} radix={radix} "
                f"layout={1 if channels <= 4 else 2} strides={height * row},1,{row},4"
            )
        for value, _, operation, source in reversed(list(_outputs(config.model))):
            shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
            lines.append(f"output op={operation} from={source} dims={_listed(_four_sides(shape))}")
    write_nef(path, f"KL{configs[0].platform}", "\n".join(lines))
