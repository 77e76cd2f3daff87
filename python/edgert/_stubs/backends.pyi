from typing import Literal, final

from typing_extensions import Unpack

from edgert._stubs.frames import _Path
from edgert.options import SessionKeywords

@final
class BackendOption:
    """A keyword of Session that only one backend reads."""

    @property
    def keyword(self) -> str:
        """Its name, such as `acl_library`."""
    @property
    def kind(self) -> Literal["library", "folder", "number"]:
        """What it takes: the path of the runtime, that of a folder, or a whole number from 0."""
    @property
    def help(self) -> str:
        """One sentence for a flag's help."""

@final
class BackendInfo:
    """A runtime: which files it takes, and what it can do."""

    @property
    def name(self) -> str:
        """Such as `onnxruntime`. If it is compiled, also the name of its device."""
    @property
    def title(self) -> str:
        """The name within a sentence."""
    @property
    def suffix(self) -> str:
        """That of its files, in lower case and with the dot."""
    @property
    def compiled(self) -> bool:
        """Whether it runs only what its vendor's compiler has made. Such a file has a sidecar."""
    @property
    def holds_several_models(self) -> bool:
        """Whether one file can, so that `model_id` picks among them."""
    @property
    def takes_frames(self) -> bool:
        """Whether its device can preprocess, which Model's `on_device` asks for."""
    @property
    def runs_whole_graph(self) -> bool:
        """Whether its device never leaves a node to the CPU."""
    @property
    def options(self) -> list[BackendOption]:
        """The keywords of Session that only it reads, and that the command line offers."""

def backends() -> list[BackendInfo]:
    """Every backend, ONNX Runtime first."""

def backend_for(path: _Path) -> BackendInfo:
    """By the suffix alone, in either case. ONNX Runtime's for a suffix that no backend has."""

def model_damage(path: _Path) -> str | None:
    """Why a compiled file is not a whole one of the kind that its suffix names. Needs no device."""

@final
class DeviceInfo:
    """One entry of `devices()`."""

    @property
    def name(self) -> str:
        """What to give as a session's `device`."""
    @property
    def available(self) -> bool:
        """Whether models can run on it here."""
    @property
    def detail(self) -> str:
        """The library in use, or why the device cannot be used."""

def devices(**kwargs: Unpack[SessionKeywords]) -> list[DeviceInfo]:
    """Tries each device, and says which can run models here.

    The keywords are `Session`'s, for naming libraries and plugins. Apart from the CPU, a device
    that has been tried cannot be used after `fork()`.
    """

def _abandon(held: object) -> None:
    """Keeps an object from ever being freed, even as the interpreter ends."""

@final
class ForkDetector:
    """Remembers the process that made it."""

    def __init__(self) -> None:
        """Belongs to the calling process."""
    @property
    def forked(self) -> bool:
        """True in a child of fork(), which has this object but none of the parent's threads."""
