"""Adding to a model's manifest, once what is added is known to fit the model."""

from collections.abc import Mapping

import onnx

from edgert._core import Manifest, Model, Preprocess, Session
from edgert.toolkit.graph import onnx_files

# One recipe for the input that takes frames, or one for each of several inputs by name.
Recipes = Preprocess | str | Mapping[str, Preprocess | str]


def store_recipes(model: onnx.ModelProto, session: Session, preprocess: Recipes | None) -> Manifest:
    """Returns all that `model` then carries. `session` has the model's inputs."""
    if preprocess is not None:
        if not isinstance(preprocess, Mapping):
            preprocess = {
                Model(session, preprocess=preprocess, self_test=False).input.name: preprocess
            }
        given = Manifest(recipes=dict(preprocess))
        require_fit(given, session)
        onnx_files.update_manifest(model, given)
    return onnx_files.manifest_of(model)


def require_fit(manifest: Manifest, session: Session) -> None:
    for name, recipe in manifest.recipes.items():
        Model(session, preprocess=recipe, input=name, self_test=False)
