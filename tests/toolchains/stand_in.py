"""What the stand-ins for the vendors' compilers share. Each runs as a process of its own.

STAND_IN_RECORD names a folder for what they were given, and STAND_IN_FAULT a way to go wrong.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

RECORD = Path(os.environ["STAND_IN_RECORD"])
FAULT = os.environ.get("STAND_IN_FAULT", "")


def need(condition, otherwise):
    if not condition:
        raise ValueError(otherwise)


def record(call, **arguments):
    with (RECORD / "calls.jsonl").open("a") as calls:
        print(json.dumps({"call": call, **arguments}), file=calls)


def hang():
    """As a real compiler does, with a process of its own."""
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(200)"])
    (RECORD / "pids.partial").write_text(f"{os.getpid()} {child.pid}")
    (RECORD / "pids.partial").rename(RECORD / "pids")
    time.sleep(200)


def damage_if_asked(path):
    if FAULT == "cut":
        path.write_bytes(path.read_bytes()[:-1])


def inputs_of(model):
    """Shapes by name, with None for a free dimension."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return {
        value.name: [dim.dim_value or None for dim in value.type.tensor_type.shape.dim]
        for value in model.graph.input
        if value.name not in weights
    }


def check_versions(model, opsets):
    opset = max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    need(opset in opsets, f"opset {opset} is not supported")
    need(model.ir_version <= 9, f"IR version {model.ir_version} is not supported")
    need(all(node.op_type != "QuantizeLinear" for node in model.graph.node), "QDQ is not supported")
