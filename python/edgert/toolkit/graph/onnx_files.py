"""Reading and writing ONNX files, with the manifests that they carry."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from edgert._core import Manifest, backend_for
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike, existing_file
from edgert._files.outputs import FileKind, Output, starts_with
from edgert._files.whole import errors_naming, write_draft, written_whole
from edgert.toolkit.graph.graphs import outlines, real_inputs

# Protobuf stops at 2 GiB, and the graph needs room beside the weights.
ONE_FILE_BYTES = 2_000_000_000
_PRODUCER = "edgert"
_CHECK_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError)


def metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def manifest_of(model: onnx.ModelProto) -> Manifest:
    """With what the model's maker says of it."""
    inputs, outputs = outlines(real_inputs(model.graph)), outlines(model.graph.output)
    return Manifest.carried_by(metadata(model), inputs, outputs)


def set_manifest(model: onnx.ModelProto, manifest: Manifest) -> None:
    """Makes `manifest` all that the model carries. Other programs' metadata stays.

    Only a maker's word that says more than `manifest` does is taken out.
    """
    _set_own_entries(model, manifest)
    if manifest_of(model) != manifest:
        onnx.helper.set_model_props(model, Manifest.without_makers_word(metadata(model)))


def _set_own_entries(model: onnx.ModelProto, manifest: Manifest) -> None:
    entries = manifest.to_metadata()
    kept = {k: v for k, v in metadata(model).items() if k in entries or not Manifest.owns_key(k)}
    onnx.helper.set_model_props(model, kept | entries)


def update_manifest(model: onnx.ModelProto, changes: Manifest) -> None:
    _set_own_entries(model, Manifest.from_metadata(metadata(model)).updated(changes))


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


def inputs_of(path: PathLike) -> list[onnx.ValueInfoProto]:
    """Of a model that may not open in a Session, as one with a vendor's own operators does not."""
    return real_inputs(load(path, weights=False).graph)


def refuse_compiled(path: PathLike) -> None:
    if backend_for(path).compiled:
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
        write_draft(path, model.SerializeToString())
        return
    side = _side_name(path)
    side.unlink(missing_ok=True)  # onnx appends to one that exists.
    for tensor in model.graph.initializer:
        if len(tensor.raw_data) >= 1024:  # Shape inference needs to see the small ones.
            onnx.external_data_helper.set_external_data(tensor, side.name)
    with errors_naming(path):
        onnx.save(model, path, format="protobuf")
    # Saving moves the weights out of the caller's model.
    onnx.load_external_data_for_model(model, str(path.parent))


def sign(model: onnx.ModelProto) -> None:
    """Marks a graph as edgert's own work, which a later run may replace."""
    model.producer_name = _PRODUCER
    model.ClearField("producer_version")


def write_checked(model: onnx.ModelProto, path: Path) -> None:
    sign(model)
    write(model, path)
    try:
        onnx.checker.check_model(path, full_check=True)
    except _CHECK_ERRORS as error:
        raise ModelError(f"the model fails the ONNX checker: {str(error).strip()}") from error


def save(model: onnx.ModelProto, path: Path) -> None:
    with staged(path) as draft:
        write_checked(model, draft)


def outputs_at(path: PathLike) -> list[Output]:
    """For `check_outputs`: all that a model written to `path` would replace."""
    _refuse_compiled_name(path)
    weights = FileKind("a model's weights", lambda _: True)
    side = _own_side_file(Path(path).resolve())
    return [(Path(path), FileKind("a model", _is_ours)), (side, weights)]


def with_side_files(paths: Iterable[PathLike]) -> list[Path]:
    """For `check_outputs`: all that is read with these models."""
    return [file for path in map(Path, paths) for file in (path, *_side_files(path))]


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """`written_whole`, for an ONNX model. The side file of the one that it replaces goes too."""
    _refuse_compiled_name(path)
    target = Path(path).resolve()
    stale = _own_side_file(target)
    with written_whole(Path(path)) as draft:
        yield draft
        if _side_name(draft).exists():
            if not stale and _side_name(target).exists():
                raise InvalidInput(f"{_side_name(target)} is in the way; move or delete it")
            stale = None
    if stale:
        stale.unlink()


def _refuse_compiled_name(path: PathLike) -> None:
    if backend_for(path).compiled:
        raise InvalidInput(
            f"cannot write {path}: this step gives ONNX, which `edgert compile` then turns into "
            f"{Path(path).suffix}"
        )


def _is_ours(path: Path) -> bool:
    model = _outline(path)
    return model.producer_name == _PRODUCER or any(map(Manifest.owns_key, metadata(model)))


def _outline(path: Path) -> onnx.ModelProto:
    """Empty for a file that is no model. Its first byte spares reading a long recording."""
    try:
        if path.is_file() and starts_with(rb"\x08")(path):
            return load(path, weights=False)
    except (InvalidInput, ModelError):
        pass
    return onnx.ModelProto()


def _already_compiled(path: PathLike) -> ModelError:
    return ModelError(
        f"{path} is already compiled for an NPU, so its graph is out of reach; "
        "start from the ONNX model that it was made from"
    )


def _side_files(path: Path) -> set[Path]:
    return {
        path.parent / entry.value
        for tensor in _outline(path).graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }


def _side_name(path: Path) -> Path:
    return path.parent / f"{path.name}.data"


def _own_side_file(path: Path) -> Path | None:
    side = _side_name(path)
    return side if side.is_file() and side in _side_files(path) else None
