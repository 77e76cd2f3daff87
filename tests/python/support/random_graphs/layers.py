"""What graphs are drawn from. Each function takes a Draft and an image, and gives an image."""

import math

from random_graphs.drafting import need

TO_THE_END = 2**63 - 1


def window(g, kernel, *, pooling=False):
    if g.chance(0.45):
        stride = g.pick(1, 1, 2)
        before = [side // 2 for side in kernel]
        if stride == 2 and g.chance(0.5):  # As TensorFlow pads.
            return {"strides": [2, 2], "pads": [max(pad - 1, 0) for pad in before] + before}
        return {"strides": [stride, stride], "pads": before * 2}
    found = {"strides": g.pick(None, [2, 2], [g.between(1, 3), g.between(1, 4)])}
    if g.chance(0.2):
        return found | {"auto_pad": g.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    if g.chance(0.3) and (not pooling or g.opset >= 19):
        found["dilations"] = [g.between(1, 3), g.between(1, 4)]
    most = [side - 1 if pooling else side + 1 for side in kernel] * 2
    return found | {"pads": g.pick(None, *[[g.between(0, pad) for pad in most]] * 3)}


def any_kernel(g):
    return g.pick([3, 3], [3, 3], [5, 5], [2, 2], [g.between(1, 7), g.between(1, 7)])


def convolve(g, x, outputs, kernel, group=1, **attributes):
    inputs = x.shape[1] // group
    weights = g.weights(outputs, inputs, *kernel, fan_in=inputs * math.prod(kernel))
    bias = g.weights(outputs, fan_in=8) if g.chance(0.7) else None
    attributes["kernel_shape"] = g.pick(kernel, kernel, None)
    return g.add("Conv", x, weights, bias, group=group, **attributes)


def pointwise(g, x, outputs=None):
    return convolve(g, x, outputs or g.channels(), [1, 1])


def dense(g, x):
    kernel = g.pick([1, 1], any_kernel(g), any_kernel(g), any_kernel(g))
    return convolve(g, x, g.channels(), kernel, **window(g, kernel))


def depthwise(g, x):
    kernel, channels = any_kernel(g), x.shape[1]
    return convolve(g, x, channels * g.pick(1, 1, 1, 1, 2), kernel, channels, **window(g, kernel))


def same_size_depthwise(g, x):
    side, channels = g.pick(3, 3, 5), x.shape[1]
    return convolve(g, x, channels, [side, side], channels, pads=[side // 2] * 4)


def any_divisor(g, number):
    return g.pick(*(each for each in range(1, number + 1) if number % each == 0))


def grouped(g, x):
    group, kernel = any_divisor(g, x.shape[1]), g.pick([1, 1], any_kernel(g))
    return convolve(g, x, group * g.between(1, 6), kernel, group, **window(g, kernel))


def transposed(g, x):
    group = g.pick(1, 1, x.shape[1], any_divisor(g, x.shape[1]))
    outputs = g.channels() if group == 1 else g.between(1, 2)
    kernel = g.pick([2, 2], [4, 4], any_kernel(g))
    strides = g.pick([2, 2], [g.between(1, 3), g.between(1, 3)])
    return g.add(
        "ConvTranspose",
        x,
        g.weights(x.shape[1], outputs, *kernel, fan_in=x.shape[1] // group * kernel[0]),
        g.weights(outputs * group) if g.chance(0.6) else None,
        group=group,
        strides=strides,
        pads=[g.between(0, side // 2) for side in kernel * 2],
        dilations=g.pick(None, None, [g.between(1, 3), g.between(1, 2)]),
        output_padding=g.pick(None, [g.between(0, stride - 1) for stride in strides]),
    )


def fused_conv(g, x):
    """As ONNX Runtime saves it."""
    name, parameters = g.pick(
        *[(name, None) for name in ("Relu", "Sigmoid", "Tanh")],
        ("Clip", [0.0, 6.0]),
        ("LeakyRelu", [0.1]),
        ("HardSigmoid", [0.2, 0.5]),
    )
    side, channels = g.pick(1, 3), x.shape[1]
    return g.add(
        "com.microsoft:FusedConv",
        x,
        g.weights(channels, channels, side, side, fan_in=channels * side * side),
        g.weights(channels),
        x if g.chance(0.4) else None,
        shape=x.shape,
        pads=[side // 2] * 4,
        activation=name,
        activation_params=parameters,
    )


def batch_norm(g, x):
    channels = x.shape[1]
    learnt = g.weights(channels), g.weights(channels, fan_in=4)
    statistics = g.weights(channels, fan_in=4), g.factors(channels)
    return g.add("BatchNormalization", x, *learnt, *statistics, epsilon=g.pick(None, 1e-3, 0.1))


def clip(g, x, least, most):
    g.finite_only |= None in (least, most)  # Infinity becomes the largest float, and sums overflow.
    if g.opset < 11:
        return g.add("Clip", x, min=least, max=most)
    return g.add("Clip", x, *(None if each is None else g.constant(each) for each in (least, most)))


def either_way(g, operator, a, b):
    return g.add(operator, *g.pick((a, b), (b, a)))


def hard_sigmoid(g, x):
    if g.chance(0.6):
        return g.add("HardSigmoid", x, alpha=g.pick(None, 1 / 6), beta=g.pick(None, 0.5, 0.3))
    return g.add("Div", clip(g, g.add("Add", x, g.constant(3)), 0.0, 6.0), g.constant(6))


def slopes(g, x):
    channels = x.shape[1]
    return g.weights(*g.pick((channels, 1, 1), (1, channels, 1, 1), (1,)), fan_in=4)


def prelu_in_parts(g, x):
    negative = g.pick(
        lambda: g.add("Neg", g.add("Relu", g.add("Neg", x))),
        lambda: g.add("Min", x, g.constant(0)),
        lambda: g.add("Sub", x, g.add("Relu", x)),
    )()
    return either_way(g, "Add", g.add("Relu", x), either_way(g, "Mul", negative, slopes(g, x)))


def prelu_as_convolutions(g, x):
    """As edgert's `optimize` rewrites it."""
    channels = x.shape[1]
    slope = g.rng.normal(size=(channels, 1, 1, 1)) / 2
    linear = g.add("Conv", x, g.constant(slope), group=channels)
    rest = g.add("Conv", g.add("Relu", x), g.constant(1 - slope), group=channels)
    return either_way(g, "Add", linear, rest)


def hard_swish_in_parts(g, x):
    gate = clip(g, either_way(g, "Add", x, g.constant(3)), 0.0, 6.0)
    sixth = g.pick(("Div", 6), ("Mul", 1 / 6))
    return g.add(sixth[0], either_way(g, "Mul", x, gate), g.constant(sixth[1]))


def activation(g, x):
    return g.pick(
        *[lambda: g.add("Relu", x)] * 3,
        lambda: g.add(g.pick("Sigmoid", "Tanh", "Identity", "Dropout", "Neg"), x),
        lambda: clip(g, x, *g.pick((0.0, 6.0), (-0.5, 0.7), (None, 1.0), (0.0, None))),
        lambda: g.add("LeakyRelu", x, alpha=g.pick(None, 0.1, 1.5, -0.3)),
        lambda: g.add("PRelu", x, slopes(g, x)),
        lambda: g.add("HardSwish", x) if g.opset >= 14 else hard_swish_in_parts(g, x),
        lambda: either_way(g, "Mul", x, g.add("Sigmoid", x)),
        lambda: either_way(g, "Mul", x, hard_sigmoid(g, x)),
        lambda: hard_sigmoid(g, x),
        lambda: hard_swish_in_parts(g, x),
        lambda: g.pick(prelu_in_parts, prelu_as_convolutions)(g, x),
        lambda: g.add("Min", g.add("Max", x, g.constant(0)), g.constant(1.5)),
    )()


def finished(g, x):
    """What follows a convolution. Others may read each step, which must then survive fusion."""
    for step, probability in ((batch_norm, 0.35), (activation, 0.75)):
        if g.chance(probability):
            g.maps.append(x)
            x = step(g, x)
    return x


def unit(g, x):
    kind = g.pick(pointwise, pointwise, dense, dense, depthwise, depthwise, grouped, transposed)
    return finished(g, kind(g, x))


def inverted_residual(g, x):
    y = finished(g, same_size_depthwise(g, finished(g, pointwise(g, x))))
    y = either_way(g, "Add", x, pointwise(g, y, x.shape[1]))
    return finished(g, y)


def pad(g, x, pads, mode="constant", value=None):
    if g.opset < 11:
        return g.add("Pad", x, pads=pads, mode=mode, value=value)
    return g.add("Pad", x, g.integers(pads), value and g.constant(value), mode=mode)


def blaze_block(g, x):
    """The shortcut is pooled, and gains channels of zeros."""
    channels, more = x.shape[1], g.between(0, 9)
    y = convolve(g, x, channels, [3, 3], channels, strides=[2, 2], pads=[0, 0, 1, 1])
    shortcut = g.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    shortcut = pad(g, shortcut, [0, 0, 0, 0, 0, more, 0, 0])
    return activation(g, either_way(g, "Add", shortcut, pointwise(g, y, channels + more)))


def padded(g, x):
    mode = g.pick("constant", "constant", "constant", "edge", "reflect")
    least = -1 if mode == "constant" and g.chance(0.2) else 0
    most = [0, g.pick(0, 0, 3), 3, 3] * 2
    if mode == "reflect":
        most = [min(each, side - 1) for each, side in zip(most, x.shape * 2, strict=True)]
    pads = [g.between(least, each) if each else 0 for each in most]
    y = pad(g, x, pads, mode, g.pick(None, None, 0.5) if mode == "constant" else None)
    return g.pick(unit, unit, pool, lambda _, y: y)(g, y)


def pool(g, x):
    kernel = g.pick(any_kernel(g), any_kernel(g), [9, 9], [13, 13])
    found = window(g, kernel, pooling=True) | {"kernel_shape": kernel}
    if g.opset >= 10 and "auto_pad" not in found:
        found["ceil_mode"] = g.pick(None, None, 1)
    if g.chance(0.5):
        return g.add("MaxPool", x, **found)
    return g.add("AveragePool", x, count_include_pad=g.pick(None, 1), **found)


def mean(g, x, axes, keepdims=1):
    return g.listing("ReduceMean", x, "axes", axes, 18, keepdims=keepdims)


def global_pool(g, x):
    return g.pick(
        lambda: g.add(g.pick("GlobalAveragePool", "GlobalAveragePool", "GlobalMaxPool"), x),
        lambda: mean(g, x, g.pick([2, 3], [-1, -2] if g.opset >= 11 else [3, 2])),
        lambda: mean(g, mean(g, x, [3]), [2]),
        lambda: g.add("AveragePool", x, kernel_shape=x.shape[2:]),
    )()


def squeeze_and_excite(g, x):
    y = pointwise(g, activation(g, pointwise(g, global_pool(g, x))), x.shape[1])
    return either_way(g, "Mul", x, hard_sigmoid(g, y) if g.chance(0.5) else g.add("Sigmoid", y))


def spatial_gate(g, x):
    y = pointwise(g, x, 1) if g.chance(0.5) else mean(g, x, [1])
    return either_way(g, g.pick("Mul", "Add", "Sub"), x, g.add("Sigmoid", y))


def with_constant(g, x):
    _, channels, height, width = x.shape
    shapes = (), (1,), (channels, 1, 1), (1, channels, 1, 1), (width,), (height, 1), x.shape
    constant = g.factors(*g.pick(*shapes))
    operator = g.pick("Add", "Sub", "Mul", "Div", "Max", "Min")
    return g.add("Div", x, constant) if operator == "Div" else either_way(g, operator, x, constant)


def earlier(g, x):
    """An image of x's size, which is often one that the graph already uses."""
    alike = [y for y in g.maps if y.shape[2:] == x.shape[2:] and y.shape[0] == x.shape[0]]
    if x.shape == g.inputs[0].shape and g.chance(0.3):
        return g.input(x.shape)
    return g.pick(x, *alike)


def merge(g, x):
    other = earlier(g, x)
    if other.shape != x.shape:
        other = pointwise(g, other, x.shape[1])
    if g.chance(0.1):
        return g.add("Sum", x, other, x)
    return either_way(g, g.pick("Add", "Add", "Add", "Sub", "Mul", "Max", "Min"), x, other)


def concat(g, x):
    if g.chance(0.15):
        return g.add("Concat", x, activation(g, x), axis=g.pick(0, 2, 3))
    parts = [x] + [earlier(g, x) for _ in range(g.between(0, 3))]
    parts = [pointwise(g, part) if g.chance(0.4) else part for part in parts]
    return g.add("Concat", *parts, axis=g.pick(1, -3) if g.opset >= 11 else 1)


def cut(g, x, starts, ends, axes, steps=None):
    if g.opset < 10:
        need(not steps)
        return g.add("Slice", x, starts=starts, ends=ends, axes=axes)
    return g.add("Slice", x, *(each and g.integers(each) for each in (starts, ends, axes, steps)))


def sliced(g, x):
    axis = g.pick(1, 1, 2, 3)
    side = x.shape[axis]
    start, step = g.between(-side, side - 1), g.pick(1, 1, 1, 2, 3, -1, -2)
    end = g.pick(g.between(-side, side + 2), TO_THE_END if step > 0 else -TO_THE_END)
    if g.chance(0.15):
        return g.add("Gather", x, g.integers(g.rng.integers(0, side, g.between(1, 5))), axis=axis)
    return cut(g, x, [start], [end], [axis], None if step == 1 else [step])


def focus(g, x):
    """YOLOX's first layer."""
    corners = (0, 0), (1, 0), (0, 1), (1, 1)
    parts = [cut(g, x, list(at), [TO_THE_END] * 2, [2, 3], [2, 2]) for at in corners]
    return unit(g, g.add("Concat", *parts, axis=1))


def sides_of(g, x, axes):
    """One-element lists, computed in the graph as PyTorch's tracer writes them."""
    shape = g.add("Shape", x)
    scalars = [g.add("Gather", shape, g.integers(axis), axis=0) for axis in axes]
    return [g.listing("Unsqueeze", each, "axes", [0], 13) for each in scalars]


def reshape(g, x, shape, like=None, copied=()):
    """`copied` pairs an axis of the result with the axis of `like` whose length it has."""
    if like is None or g.chance(0.4):
        return g.add("Reshape", x, g.integers(shape))
    parts = [g.integers([side]) for side in shape]
    for to, axis in copied:
        (parts[to],) = sides_of(g, like, [axis])
    known = math.prod(side for side in shape if side != -1)
    found = [math.prod(x.shape) // known if side == -1 else side for side in shape]
    return g.add("Reshape", x, g.add("Concat", *parts, axis=0), shape=found)


def shuffle(g, x):
    images, channels, height, width = x.shape
    groups = 2 if channels % 2 == 0 and g.chance(0.7) else any_divisor(g, channels)
    split = [images, groups, channels // groups, height, width]
    y = g.add("Transpose", reshape(g, x, split, x, [(0, 0), (3, 2), (4, 3)]), perm=[0, 2, 1, 3, 4])
    return reshape(g, y, [images, -1, height, width], x, [(0, 0), (2, 2), (3, 3)])


def shuffle_unit(g, x):
    need(x.shape[1] >= 2)
    first = g.pick(x.shape[1] // 2, g.between(1, x.shape[1] - 1))
    if g.chance(0.5):
        kept, y = g.listing("Split", x, "split", [first, x.shape[1] - first], 13, axis=1, outputs=2)
    else:
        kept, y = cut(g, x, [0], [first], [1]), cut(g, x, [first], [TO_THE_END], [1])
    y = finished(g, pointwise(g, same_size_depthwise(g, y), first))
    return shuffle(g, g.add("Concat", kept, y, axis=1))


def resize(g, x):
    mode = g.pick("nearest", "linear")
    scales = [1, 1, *g.pick([2, 2], [2, 2], [3, 1.5], [1, 2.5], [0.5, 0.5], [0.7, 1.3])]
    if g.opset < 11:
        need(g.opset == 10 or min(scales) >= 1)
        return g.add("Upsample" if g.opset == 9 else "Resize", x, g.constant(scales), mode=mode)
    how = {
        "mode": mode,
        "coordinate_transformation_mode": g.pick(
            None, "asymmetric", "align_corners", "pytorch_half_pixel"
        ),
        "nearest_mode": g.pick(None, "floor", "ceil", "round_prefer_ceil"),
    }
    nothing = g.constant([]) if g.opset < 13 else None
    if g.chance(0.5):
        return g.add("Resize", x, nothing, g.constant(scales), **how)
    size = [g.between(1, 2 * side + 1) for side in x.shape[2:]]
    sizes = g.add("Concat", *sides_of(g, x, [0, 1]), g.integers(size), axis=0)
    return g.add("Resize", x, nothing, nothing, sizes, shape=[*x.shape[:2], *size], **how)


def blocks(g, x):
    side = g.pick(2, 2, 3)
    if g.chance(0.4):
        need(x.shape[2] % side == x.shape[3] % side == 0)
        return g.add("SpaceToDepth", x, blocksize=side)
    mode = g.pick(None, "CRD") if g.opset >= 11 else None
    y = pointwise(g, x, side * side * g.between(1, 5))
    return g.add("DepthToSpace", y, blocksize=side, mode=mode)


def channels_last(g, x):
    """As converters from TensorFlow leave it."""
    y = g.add("Transpose", x, perm=[0, 2, 3, 1])
    y = g.pick(
        lambda: g.add(g.pick("Add", "Mul", "PRelu"), y, g.weights(x.shape[1])),
        lambda: g.add("MatMul", y, g.weights(x.shape[1], g.channels(), fan_in=x.shape[1])),
        lambda: g.add("Softmax", y, axis=3),
        lambda: g.add("Relu", y),
    )()
    return g.add("Transpose", y, perm=g.pick([0, 3, 1, 2], [0, 3, 1, 2], [0, 3, 2, 1]))


LAYERS = [
    *[unit] * 9,
    *[inverted_residual, merge, concat, pool, resize, shuffle_unit, padded] * 2,
    *[activation, batch_norm, blaze_block, blocks, channels_last, focus, fused_conv, global_pool],
    *[shuffle, sliced, spatial_gate, squeeze_and_excite, with_constant],
]
