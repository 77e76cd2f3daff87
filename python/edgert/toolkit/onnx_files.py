"""Writing ONNX files that carry their recipes."""

from collections.abc import Mapping
from pathlib import Path

import onnx

from edgert._core import Preprocess, recipes_to_metadata
from edgert._files import written_whole


def set_recipes(model: onnx.ModelProto, recipes: Mapping[str, Preprocess | str]) -> None:
    """Stores a recipe for each input name, and keeps the rest of the metadata."""
    entries = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, entries | recipes_to_metadata(dict(recipes)))


def save(model: onnx.ModelProto, path: Path) -> None:
    onnx.checker.check_model(model, full_check=True)
    with written_whole(path) as partial:
        partial.write_bytes(model.SerializeToString())
