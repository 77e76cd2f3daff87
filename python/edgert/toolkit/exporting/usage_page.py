"""A short Markdown page on how to run an exported model, made from the model itself."""

import json
import re
from collections.abc import Mapping

from torch import nn

from edgert._core import Manifest, Session, TensorInfo
from edgert._files.outputs import FileKind, starts_with
from edgert.toolkit.graph.shapes import Tensors

USAGE_PAGE = FileKind("a usage page", starts_with(rb"# [^\n]*\n\nExported from the PyTorch class "))
_LONGEST_SETTING = 200


def usage_page(session: Session, module: nn.Module, sample: Tensors) -> str:
    name = session.path.name
    recipes = Manifest.of(session).recipes
    sections = [
        f"# {_code(name)}",
        f"Exported from the PyTorch class {_code(type(module).__name__)}.",
        "## Inputs and outputs",
        _block("text", [_tensor("input ", info) for info in session.inputs]
               + [_tensor("output", info) for info in session.outputs]),
    ]  # fmt: skip
    if recipes:
        lines = [f"{key}: {recipe}" for key, recipe in recipes.items()]
        sections += ["## Preprocessing", _block("text", lines)]
    if recipes and len(session.inputs) == 1:
        code = [
            "import edgert",
            "",
            f"model = edgert.Model({name!r})",
            'outputs = model(edgert.read_image("photo.jpg"))',
        ]
    else:
        code = [
            "import edgert",
            "import numpy as np",
            "",
            f"session = edgert.Session({name!r})",
            "outputs = session.run({",
            *(f"    {key!r}: np.ones({a.shape}, {a.dtype.name!r})," for key, a in sample.items()),
            "})",
        ]
    code.append(f"print(outputs[{session.outputs[0].name!r}].shape)")
    sections += ["## Running it", _block("python", code)]
    if settings := _settings(getattr(module, "config", None)):
        sections += ["## Configuration", _block("text", settings)]
    return "\n\n".join(sections) + "\n"


def _tensor(side: str, info: TensorInfo) -> str:
    shape = ", ".join("?" if each is None else str(each) for each in info.shape)
    return f"{side}  {info.name}  {info.dtype} ({shape})"


def _settings(config: object) -> list[str]:
    """Private entries are left out: that is where transformers keeps the local path."""
    if hasattr(config, "to_diff_dict"):
        config = config.to_diff_dict()
    entries = config if isinstance(config, Mapping) else getattr(config, "__dict__", {})
    lines = []
    for key, value in entries.items():
        try:
            text = json.dumps(value, ensure_ascii=False)
        except (TypeError, ValueError):
            continue  # An object, whose text would be an address or a path.
        if not str(key).startswith("_") and len(text) <= _LONGEST_SETTING:
            lines.append(f"{key}: {text}")
    return lines


def _fence(text: str, shortest: int) -> str:
    """Longer than any run of backticks inside, so that the user's text cannot end it."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    line, fence = " ".join(text.splitlines()), _fence(text, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _block(language: str, lines: list[str]) -> str:
    text = "\n".join(lines)
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"
