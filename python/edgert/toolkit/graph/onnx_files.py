"""Reading and writing ONNX files, with the recipes and session options that they carry."""

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from edgert._core import Preprocess, recipes_from_metadata, recipes_to_metadata
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike, existing_file, staging_folder
from edgert.toolkit.graph.compiled_files import is_compiled

# Protobuf stops at 2 GiB, and the graph needs room beside the weights.
ONE_FILE_BYTES = 2_000_000_000
_OPTION_PREFIX = "edgert.session."
_CHECK_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError)


def metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def set_recipes(model: onnx.ModelProto, recipes: Mapping[str, Preprocess | str]) -> None:
    """Stores a recipe for each input name, and keeps the rest of the metadata."""
    onnx.helper.set_model_props(model, metadata(model) | recipes_to_metadata(dict(recipes)))


def recipe_texts(model: onnx.ModelProto) -> dict[str, str]:
    return {name: str(recipe) for name, recipe in recipes_from_metadata(metadata(model)).items()}


def keep_recipes(model: onnx.ModelProto, recipes: Mapping[str, str]) -> None:
    """Makes `recipes` the only ones stored."""
    stored = recipes_to_metadata(recipe_texts(model))
    rest = {key: value for key, value in metadata(model).items() if key not in stored}
    onnx.helper.set_model_props(model, rest)
    set_recipes(model, recipes)


def set_session_options(model: onnx.ModelProto, options: Mapping[str, str]) -> None:
    """Stores ONNX Runtime configuration entries, which Session applies as it loads the model."""
    entries = {_OPTION_PREFIX + key: value for key, value in options.items()}
    onnx.helper.set_model_props(model, metadata(model) | recipes_to_metadata({}) | entries)


def session_options(entries: Mapping[str, str]) -> dict[str, str]:
    return {
        key.removeprefix(_OPTION_PREFIX): value
        for key, value in entries.items()
        if key.startswith(_OPTION_PREFIX)
    }


def load(path: PathLike, *, weights: bool = True) -> onnx.ModelProto:
    """Without `weights`, those in side files are left there."""
    refuse_compiled(path)
    file = existing_file(path, "model")
    try:
        model = onnx.load(file, format="protobuf", load_external_data=weights)
    except DecodeError as error:
        raise ModelError(
            f"cannot load {file}: it is not an ONNX model, or it is cut off or damaged"
        ) from error
    except (onnx.checker.ValidationError, ValueError) as error:
        raise ModelError(f"cannot load the weights of {file}: {error}") from error
    if not model.graph.output:
        raise ModelError(f"cannot load {file}: it holds no ONNX graph")
    return model


def load_source(path: PathLike) -> onnx.ModelProto:
    """A model whose graph is to be changed, which a context binary's cannot be."""
    model = load(path)
    if any(node.op_type == "EPContext" for node in model.graph.node):
        raise _already_compiled(path)
    return model


def refuse_compiled(path: PathLike) -> None:
    if is_compiled(path):
        raise _already_compiled(path)


def weight_bytes(model: onnx.ModelProto) -> int:
    return sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for tensor in model.graph.initializer
    )


def file_bytes(path: Path) -> int:
    """The size of a model with its side files."""
    return sum(file.stat().st_size for file in (path, *_side_files(path)))


def write(model: onnx.ModelProto, path: Path) -> None:
    """Writes one file, or from 2 GB a second one for the weights, named with .data added."""
    if weight_bytes(model) < ONE_FILE_BYTES:
        path.write_bytes(model.SerializeToString())
        return
    side = path.with_name(f"{path.name}.data")
    side.unlink(missing_ok=True)  # onnx appends to one that exists.
    for tensor in model.graph.initializer:
        if len(tensor.raw_data) >= 1024:  # Shape inference needs to see the small ones.
            onnx.external_data_helper.set_external_data(tensor, side.name)
    onnx.save(model, path, format="protobuf")
    # Saving moves the weights out of the caller's model.
    onnx.load_external_data_for_model(model, str(path.parent))


def write_checked(model: onnx.ModelProto, path: Path) -> None:
    write(model, path)
    try:
        onnx.checker.check_model(path, full_check=True)
    except _CHECK_ERRORS as error:
        raise ModelError(f"the model fails the ONNX checker: {str(error).strip()}") from error


def save(model: onnx.ModelProto, path: Path) -> None:
    with staged(path) as draft:
        write_checked(model, draft)


def staged(path: PathLike) -> AbstractContextManager[Path]:
    """`staged_files`, for an ONNX model."""
    if is_compiled(path):
        raise InvalidInput(
            f"cannot write {path}: this step gives ONNX, which `edgert compile` then turns into "
            f"{Path(path).suffix}"
        )
    return staged_files(path)


@contextmanager
def staged_files(path: PathLike) -> Iterator[Path]:
    """Yields `path`'s name in a private folder, where a model can be written, run and checked.

    If the block succeeds, all that the folder holds moves into place. If not, nothing changes.
    """
    given = Path(path)
    if given.exists() and not given.is_file():
        raise InvalidInput(f"cannot write {given}: it is not a regular file")
    target = given.resolve()  # Writes through a link rather than replacing it.
    with staging_folder(target.parent, str(given)) as folder:
        draft = folder / target.name
        yield draft
        target.parent.mkdir(parents=True, exist_ok=True)
        stale = _own_side_file(target)
        companions = [file for file in folder.iterdir() if file != draft]
        for file in (*companions, draft):
            file.replace(target.with_name(file.name))
        if stale and stale.name not in {file.name for file in companions}:
            stale.unlink()


def _already_compiled(path: PathLike) -> ModelError:
    return ModelError(
        f"{path} is already compiled for an NPU, so its graph is out of reach; "
        "start from the ONNX model that it was made from"
    )


def _side_files(path: Path) -> set[Path]:
    return {
        path.parent / entry.value
        for tensor in load(path, weights=False).graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }


def _own_side_file(path: Path) -> Path | None:
    side = path.with_name(f"{path.name}.data")
    try:
        return side if side.is_file() and path.is_file() and side in _side_files(path) else None
    except (InvalidInput, ModelError):
        return None  # What is being replaced is not a model.
