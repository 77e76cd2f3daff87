"""What a file's graph says of each output."""

import numpy as np
import pytest
from onnx import numpy_helper

import tiny_models
from edgert._core import last_operators
from tiny_models import tensor

CONSTANTS = {"s": np.float32(1 / 256), "z": np.uint8(0), "flat": np.int64([1, -1])}
STEPS = {
    "Cast": ([], {"to": 10}),
    "Reshape": (["flat"], {}),
    "QuantizeLinear": (["s", "z"], {}),
    "DequantizeLinear": (["s", "z"], {}),
    "QLinearSoftmax": (["s", "z", "s", "z"], {"domain": "com.microsoft"}),
    "Mul": (["s"], {}),
}


def chain(path, operators, **saving):
    nodes = []
    for i, name in enumerate(operators):
        more, attributes = STEPS.get(name, ([], {}))
        nodes.append((name, [f"t{i}", *more], [f"t{i + 1}"], attributes))
    ends = [tensor("t0", (1, 4))], [tensor(f"t{len(nodes)}", None)]
    return tiny_models.build(path, nodes, *ends, CONSTANTS, **saving)


@pytest.mark.parametrize(
    ("operators", "last"),
    [
        ("Relu Softmax", "Softmax"),
        ("Sigmoid Transpose Reshape Identity Cast", "Sigmoid"),
        ("Softmax QuantizeLinear DequantizeLinear Flatten", "Softmax"),
        ("QuantizeLinear QLinearSoftmax DequantizeLinear", "Softmax"),
        ("Softmax Mul", "Mul"),
        ("Identity Cast", ""),
    ],
)
def test_the_last_operator_is_found_behind_those_that_keep_values(tmp_path, operators, last):
    path = chain(tmp_path / "m.onnx", operators.split())
    assert list(last_operators(path).values()) == [last]


def test_each_output_has_its_own_and_the_weights_are_not_needed(tmp_path):
    value = {"value": numpy_helper.from_array(np.ones(3, np.float32))}
    nodes = [
        ("MatMul", ["x", "weights"], ["logits"]),
        ("Softmax", ["logits"], ["scores"]),
        ("Constant", [], ["fixed"], value),
    ]
    outputs = [tensor(name, None) for name in ("scores", "logits", "fixed")]
    weights = {"weights": np.ones((64, 64), np.float32)}
    saving = {"save_as_external_data": True, "location": "weights"}
    path = tmp_path / "m.onnx"
    tiny_models.build(path, nodes, [tensor("x", (1, 64))], outputs, weights, **saving)
    (tmp_path / "weights").unlink()
    assert last_operators(path) == {"scores": "Softmax", "logits": "MatMul", "fixed": ""}


def test_a_damaged_file_says_nothing_wrong(tmp_path):
    path = tmp_path / "m.onnx"
    loop = [("Identity", ["b"], ["a"]), ("Identity", ["a"], ["b"])]
    tiny_models.build(path, loop, [tensor("x", (1,))], [tensor("a", (1,))])
    assert last_operators(path) == {"a": ""}
    whole = chain(path, ["Relu", "Softmax", "Cast"]).read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert last_operators(path) in ({}, {"t3": "Softmax"})
    assert last_operators(tmp_path) == last_operators(tmp_path / "missing.onnx") == {}
