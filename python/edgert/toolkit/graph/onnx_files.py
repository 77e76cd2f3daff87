"""Reading and writing ONNX files, with the manifests that they carry."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from edgert._core import Manifest, backend_for
from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike, existing_file, staging_folder
from edgert.toolkit.graph.graphs import real_inputs

# Protobuf stops at 2 GiB, and the graph needs room beside the weights.
ONE_FILE_BYTES = 2_000_000_000
_CHECK_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError)


def metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def manifest_of(model: onnx.ModelProto) -> Manifest:
    return Manifest.from_metadata(metadata(model))


def set_manifest(model: onnx.ModelProto, manifest: Manifest) -> None:
    """Makes `manifest` all that the model carries. Other programs' metadata stays."""
    entries = manifest.to_metadata()
    kept = {k: v for k, v in metadata(model).items() if k in entries or not Manifest.owns_key(k)}
    onnx.helper.set_model_props(model, kept | entries)


def update_manifest(model: onnx.ModelProto, changes: Manifest) -> None:
    set_manifest(model, manifest_of(model).updated(changes))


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
    if backend_for(path).compiled:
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
