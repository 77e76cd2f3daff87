"""Concrete shapes, and made-up inputs, for models with free dimensions."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edgert._core import Model, Preprocess, Session, TensorInfo
from edgert._errors import InvalidInput

Shapes = dict[str, tuple[int, ...]]
GivenShapes = Mapping[str, Sequence[int]]
Tensors = Mapping[str, NDArray[Any]]

# For a check, where any length will do. The strides of common networks divide it.
FREE_SIDE = 64
MOST_ELEMENTS = 1 << 30


class Named(Protocol):
    """An input of a session or of an ONNX graph."""

    @property
    def name(self) -> str: ...


def parse_shapes(texts: Iterable[str], inputs: Sequence[Named]) -> Shapes:
    """Reads "name=1,3,224,224". Without a name, a shape belongs to the input at its position."""
    names = [info.name for info in inputs]
    shapes = {}
    for position, text in enumerate(texts):
        name, _, sides = text.rpartition("=")
        name = name or (names[position] if position < len(names) else "")
        if name not in names:
            raise InvalidInput(
                f"the shape {text!r} is for no input; the model takes: {', '.join(names)}"
            )
        shapes[name] = parse_shape(sides)
    return shapes


def parse_shape(text: str) -> tuple[int, ...]:
    sides = re.split(r"\s*[,x]\s*|\s+", text.strip(" ()[],"))
    if not all(re.fullmatch("0*[1-9][0-9]{0,9}", side) for side in sides):
        raise InvalidInput(
            f"the shape {text!r} must be positive whole numbers, such as 1,3,224,224"
        )
    return tuple(map(int, sides))


def check_shapes(shapes: GivenShapes | None, inputs: Sequence[Named]) -> Shapes:
    """Holds shapes that a program gives to the rules for those that a user types."""
    if shapes is not None and not isinstance(shapes, Mapping):
        raise InvalidInput('shapes must go by input name, as in {"input": (1, 3, 224, 224)}')
    texts = (f"{name}={','.join(map(str, sides))}" for name, sides in (shapes or {}).items())
    return parse_shapes(texts, inputs)


def random_inputs(
    session: Session,
    shapes: Shapes,
    recipes: Mapping[str, Preprocess],
    *,
    free_side: int | None = None,
) -> dict[str, NDArray[Any]]:
    """Floats in 0 to 1. Whole numbers are ones, which are valid as token ids and masks alike.

    A free batch is 1. Other free dimensions are `free_side`, or an error without it.
    """
    named = {
        symbol: side
        for info in session.inputs
        for symbol, side in zip(info.shape, shapes.get(info.name, ()), strict=False)
        if isinstance(symbol, str)
    }
    generator = np.random.default_rng(0)
    inputs = {}
    for info in session.inputs:
        shape = shapes.get(info.name) or _default_shape(
            session, info, recipes.get(info.name), named, free_side
        )
        if math.prod(shape) > MOST_ELEMENTS:
            raise InvalidInput(
                f"the shape {shape} of {info.name!r} is past the limit of 2^30 values"
            )
        is_whole = info.dtype.kind in "iub"
        values = np.ones(shape, info.dtype) if is_whole else generator.random(shape, np.float32)
        inputs[info.name] = values.astype(info.dtype, copy=False)
    return inputs


def _default_shape(
    session: Session,
    info: TensorInfo,
    recipe: Preprocess | None,
    named: Mapping[str, int],
    free_side: int | None,
) -> tuple[int, ...]:
    sides = [named.get(side, side) if isinstance(side, str) else side for side in info.shape]
    if recipe is not None:
        sides[1:] = Model(
            session, preprocess=recipe, input=info.name, self_test=False
        ).preprocess.shape[1:]
    sides[1:] = [side if isinstance(side, int) else free_side for side in sides[1:]]
    if None in sides[1:]:
        raise InvalidInput(
            f"input {info.name!r} is {info.shape}, with free dimensions; "
            f"give them as --shape {info.name}=..."
        )
    return tuple(side if isinstance(side, int) else 1 for side in sides)
