"""How networks end. Each function takes a Draft and an image, and gives an output."""

from random_graphs.layers import cut, global_pool, mean, pointwise, reshape


def classifier(g, x):
    if g.chance(0.2):
        y = mean(g, x, [2, 3], keepdims=0)
    else:
        x = global_pool(g, x) if x.shape[2] * x.shape[3] > 30 or g.chance(0.5) else x
        y = g.add("Flatten", x) if g.chance(0.5) else reshape(g, x, [x.shape[0], -1], x, [(0, 0)])
    inputs, classes = y.shape[1], g.channels()
    if g.chance(0.3):
        y = g.add("MatMul", y, g.weights(inputs, classes, fan_in=inputs))
        y = g.add("Add", y, g.weights(classes))
    else:
        turned = g.pick(0, 1)
        weights = g.weights(*((classes, inputs) if turned else (inputs, classes)), fan_in=inputs)
        bias = g.weights(*g.pick((classes,), (1, classes), (1,)))
        scales = {"alpha": g.pick(None, None, 0.5), "beta": g.pick(None, None, 2.0)}
        y = g.add("Gemm", y, weights, bias, transB=turned, **scales)
    return g.add("Softmax", y) if g.chance(0.5) else y


def anchors(g, x):
    """Rows of boxes from several maps, decoded in the graph as SSD's exporters leave them."""
    length, rows = g.between(3, 7), []
    for level in [x, *(g.pick(*g.maps) for _ in range(g.between(0, 2)))]:
        y = g.add("Transpose", pointwise(g, level, length * g.between(1, 3)), perm=[0, 2, 3, 1])
        rows.append(reshape(g, y, [level.shape[0], -1, length], level, [(0, 0)]))
    y = g.add("Concat", *rows, axis=1)
    if g.chance(0.5):
        return g.add("Softmax", y, axis=2) if g.chance(0.5) else g.add("Sigmoid", y)
    centres = g.add("Add", cut(g, y, [0], [2], [2]), g.weights(1, y.shape[1], 2))
    sizes = g.add("Exp", g.add("Mul", g.add("Tanh", cut(g, y, [2], [9], [2])), g.constant(2)))
    return g.add("Concat", centres, g.add("Mul", sizes, g.factors(y.shape[1], 1)), axis=2)


def columns(g, x):
    """As YOLO's exporters end."""
    y = reshape(g, x, [*x.shape[:2], -1], x, [(0, 0)])
    return g.add("Transpose", y, perm=[0, 2, 1]) if g.chance(0.5) else y


def mask(g, x):
    return g.add("Softmax", x, axis=g.pick(1, 1, 2, 3))


TAILS = [classifier, classifier, anchors, columns, mask, lambda _, x: x, lambda _, x: x]
