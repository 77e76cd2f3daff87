"""`edgert.attach` for compiled models, whose manifest goes in a sidecar."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._core import (
    Frame,
    Manifest,
    Model,
    Preprocess,
    backend_for,
    model_damage,
    read_sidecar,
    sidecar_path,
)
from edgert._errors import InvalidInput, ModelError
from edgert._files import existing_file
from edgert._files.whole import copy_draft, written_whole
from edgert.toolkit.attaching.heads import Boundary
from edgert.toolkit.attaching.report import replaced
from edgert.toolkit.attaching.self_tests import recorded
from edgert.toolkit.graph.sidecars import write_sidecar
from edgert.toolkit.measuring.probing import open_inputs

if TYPE_CHECKING:
    from edgert._stubs.manifest import _StoredModel


def attach_beside(
    source: Path,
    path: Path,
    recipes: Mapping[str, Preprocess | str],
    head: Manifest,
    pictures: Sequence[Frame],
    model_id: int | None,
) -> tuple[Manifest, list[str]]:
    """Returns all that the model then carries, and notes. "" names the first input.

    Only `pictures`, for a self-test, need the device.
    """
    suffix = source.suffix.lower()
    if path.suffix.lower() != suffix:
        raise InvalidInput(f"{source} cannot be converted, so {path} must end in {suffix} too")
    if why := model_damage(existing_file(source, "model")):
        raise ModelError(f"{source} is cut off, damaged or not a {suffix} file: {why}")
    if model_id is not None and not (
        backend_for(source).holds_several_models and 0 <= model_id < 2**32
    ):
        raise InvalidInput(
            f"model_id is {model_id}, but it is for a file that can hold several models, and from "
            "0 to 2^32 - 1"
        )
    notes = []
    try:
        entries = read_sidecar(source)
    except ModelError:
        if not recipes:
            raise  # Its recipe would be lost, with none in its place.
        entries = []
        notes.append("the earlier sidecar was unreadable or for another file; none of it is kept")
    entry = _choose_entry(entries, model_id)
    before = entry["manifest"]
    for given, text in recipes.items():
        recipe = Preprocess.parse(str(text))
        name = _fitting_input(entry, given, recipe)
        entry["manifest"] = entry["manifest"].updated(Manifest(recipes={name: recipe}))
    entry["manifest"] = entry["manifest"].updated(head)
    notes += replaced(before, entry["manifest"])
    if entry["outputs"]:
        Boundary.of_stored(entry).require_fit(entry["manifest"], head)
    if not entry["inputs"]:
        notes.append("only a device can read the model's inputs, so the fit is checked as it opens")
    if pictures:
        entry["manifest"] = entry["manifest"].updated(
            _on_device(source, entries, model_id, pictures)
        )
    if path.exists() and path.samefile(source):
        # It belongs with the file, not with a link that the next release will move.
        write_sidecar(path.resolve(), entries)
        if path.is_symlink() and sidecar_path(path).exists():
            write_sidecar(path, entries)  # It would hide the other.
    else:
        with written_whole(path) as draft:
            copy_draft(source, draft)
            write_sidecar(draft, entries)
    return entry["manifest"], notes


def _on_device(
    source: Path, entries: list[_StoredModel], model_id: int | None, pictures: Sequence[Frame]
) -> Manifest:
    """A self-test of the model as it will open with `entries`."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, source.name)
        copy_draft(source, copy)
        write_sidecar(copy, entries)
        return recorded(Model(copy, model_id=model_id, self_test=False), pictures)


def _choose_entry(entries: list[_StoredModel], model_id: int | None) -> _StoredModel:
    """Adds one to `entries` if there is none for the model."""
    ids = [entry["id"] for entry in entries]
    if model_id in ids:
        return entries[ids.index(model_id)]
    if model_id is None and len(ids) > 1:
        raise InvalidInput(
            f"the file holds models {', '.join(map(str, ids))}; choose one with --model-id"
        )
    if ids == [None]:
        entries[0]["id"] = model_id
    elif model_id is not None or not entries:
        entries.append({"id": model_id, "inputs": [], "outputs": [], "manifest": Manifest()})
    return entries[-1]


def _fitting_input(entry: _StoredModel, given: str, recipe: Preprocess) -> str:
    inputs = dict(entry["inputs"])
    if not inputs:
        return given
    name = given or next(iter(inputs))
    earlier = entry["manifest"].recipes.get(name)
    # Where the chip normalises, the input takes bytes, and only the earlier recipe says so.
    dtype = (earlier and earlier.dtype) or recipe.dtype or "float32"
    session = open_inputs({each: (shape, dtype) for each, shape in inputs.items()})
    Model(session, preprocess=recipe, input=name)
    return name
