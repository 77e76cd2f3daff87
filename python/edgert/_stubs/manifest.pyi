from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, TypedDict, final

from edgert._stubs.frames import _Path
from edgert._stubs.preprocess import Preprocess
from edgert._stubs.sessions import Session

_Outline: TypeAlias = tuple[str, str, Sequence[int]]  # Name, type and shape. -1 is free.

@final
class Manifest:
    """All that a model carries besides its graph. It never changes; methods give a new one."""

    def __init__(
        self,
        *,
        recipes: Mapping[str, Preprocess | str] | None = None,
        session_options: Mapping[str, str] | None = None,
        head: str = "",
        labels: Sequence[str] = (),
        self_test: str = "",
        tail: str = "",
    ) -> None:
        """`recipes` go by input name. One that cannot be read raises InvalidInput."""
    @property
    def recipes(self) -> dict[str, Preprocess]:
        """By input name. In a sidecar, an empty name means the first input."""
    @property
    def session_options(self) -> dict[str, str]:
        """The ONNX Runtime configuration entries that the graph needs. A sidecar has none."""
    @property
    def head(self) -> str:
        """How to read the outputs, as one line. Empty if that is not stored."""
    @property
    def labels(self) -> list[str]:
        """Each class's name at its number, with "" for none."""
    @property
    def self_test(self) -> str:
        """Its pictures and their answers, encoded. Empty if there is none."""
    @property
    def tail(self) -> str:
        """What the CPU runs after a compiled model's chip: an ONNX model in base64, or empty."""
    @staticmethod
    def of(session: Session) -> Manifest:
        """What an open model carries, as `carried_by` gives it."""
    @staticmethod
    def carried_by(
        metadata: Mapping[str, str], inputs: Sequence[_Outline], outputs: Sequence[_Outline]
    ) -> Manifest:
        """edgert's entries, and below them in authority what the model's maker says."""
    @staticmethod
    def without_makers_word(metadata: Mapping[str, str]) -> dict[str, str]:
        """Without the entries by which the maker says what the graph means."""
    @staticmethod
    def from_metadata(metadata: Mapping[str, str]) -> Manifest:
        """Passes over other programs' entries. A newer format or unknown key is a ModelError."""
    def to_metadata(self) -> dict[str, str]:
        """The entries that store it in an ONNX file."""
    @staticmethod
    def owns_key(key: str) -> bool:
        """Whether a key of a model's metadata is a manifest's, and not another program's."""
    def updated(self, changes: Manifest) -> Manifest:
        """What both carry. Where they differ, `changes` wins, word by word in the head."""
    def with_inputs(self, names: Mapping[str, str]) -> Manifest:
        """For a graph whose inputs have changed: `names` has the new name of each one left."""
    def without_self_test(self) -> Manifest:
        """All the rest of it."""
    def with_outputs(self, names: Mapping[str, str]) -> Manifest:
        """The same for its outputs. The head and labels go if the output that they read does."""

def recipes_from_metadata(metadata: Mapping[str, str]) -> dict[str, Preprocess]:
    """The recipes in a model's metadata, by input name.

    Raises ModelError for a newer format or an unknown `edgert.` key.
    """

def recipes_to_metadata(recipes: Mapping[str, Preprocess | str]) -> dict[str, str]:
    """The ONNX metadata entries that store a recipe, or its text, for each input name."""

class _StoredModel(TypedDict):
    """One model of a compiled file, with its tensors as its ONNX source had them. -1 is free."""

    id: int | None
    inputs: Sequence[tuple[str, Sequence[int]]]
    outputs: Sequence[tuple[str, Sequence[int]]]
    manifest: Manifest

def sidecar_path(model: _Path) -> Path:
    """Where a compiled model's manifest is kept."""

def sidecar_text(model: _Path, models: Sequence[_StoredModel]) -> str:
    """The sidecar for the finished file `model`."""

def read_sidecar(model: _Path) -> list[_StoredModel]:
    """What a model's sidecar holds; empty without one."""
