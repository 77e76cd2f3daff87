from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

from edgert._stubs.backends import BackendInfo
from edgert._stubs.frames import _Path, _Picture
from edgert._stubs.geometry import Region
from edgert._stubs.preprocess import Preprocess
from edgert._stubs.streams import Task
from edgert.options import Engine, Optimization, SessionKeywords

_Inputs: TypeAlias = Mapping[str, ArrayLike] | Sequence[ArrayLike] | ArrayLike
_Outputs: TypeAlias = dict[str, NDArray[Any]]

@final
class TensorInfo:
    """An input or output, as the model declares it."""

    @property
    def name(self) -> str:
        """Its key among the inputs or outputs of a run."""
    @property
    def shape(self) -> tuple[int | str | None, ...]:
        """A free dimension is its name, or None if it has none."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements. bfloat16 raises MissingExtra without `ml_dtypes`."""

@final
class Request:
    """One set of input buffers on the device, from `Session.request()`.

    It keeps its session alive. Several requests of one session can run at once.
    """

    def input(self, name: str, shape: Sequence[int] | None = None) -> NDArray[Any]:
        """The buffer to write an input into. It starts as zeros, and keeps its contents.

        A free dimension needs `shape` the first time. Raises InvalidInput without it, and for a
        name or a shape that the model does not take.
        """
    def start(self, inputs: _Inputs | None = None) -> None:
        """Begins a run. `inputs` stand in for the request's own buffers, this once.

        No input may change until `wait()` returns. For an ONNX model the work is done here, on
        the calling thread. Raises InvalidInput if the run before has not been waited for.
        """
    def wait(self) -> _Outputs:
        """Ends the run, and returns its outputs by name. They are yours to keep.

        A failed run raises ModelError or DeviceError, here or in `start()`.
        """
    def output(self, name: str) -> NDArray[Any]:
        """An output of the last finished run. Raises InvalidInput if there was none."""

@final
class Session:
    """A loaded model on one device. Several threads may call it, and it releases the GIL.

    Tensors hold bool, integers or floats of 8 to 64 bits, up to 16 GiB each. External weights are
    read from beside the model. `threads` is 1 to 256, and idle threads never spin.
    """

    def __init__(
        self,
        path: _Path,
        *,
        device: str | Sequence[str] | None = None,
        engine: Engine = "auto",
        timeout: float = 10.0,
        threads: int = 1,
        inter_threads: int = 1,
        optimization: Optimization = "all",
        config: Mapping[str, str] | None = None,
        provider_options: Mapping[str, str] | None = None,
        plugins: Mapping[str, _Path] | None = None,
        strict: bool = False,
        cache_dir: _Path | None = None,
        ort_library: _Path | None = None,
        blocking: bool = False,
        acl_library: _Path | None = None,
        model_id: int | None = None,
        firmware: _Path | None = None,
        kplus_library: _Path | None = None,
    ) -> None:
        """Loads the model with the backend that its file calls for.

        - `device`: a name such as "cuda:1", or several in order of preference. None is the
          model's own, which for plain ONNX is "cpu".
        - `engine`: what runs an ONNX model. "auto" takes edgert's own engine where that supports
          the whole graph and is the faster, unless another keyword needs ONNX Runtime.
        - `timeout`: seconds until a silent Ascend or Kneron device counts as lost.
        - `threads`, `inter_threads`: within an operator, and for parallel branches of the graph.
        - `optimization`: how far ONNX Runtime rewrites the graph.
        - `config`: ONNX Runtime's session entries, over any that the model stores.
        - `provider_options`, `plugins`: the provider's own keys, and provider libraries by device.
        - `strict`: refuse a device that would leave any node on the CPU.
        - `cache_dir`: where TensorRT keeps its engines.
        - `blocking`: on Ascend, do the work in `Request.start()`.
        - `model_id`, `firmware`: one of several models in a NEF, and Kneron's firmware folder.
        - `ort_library`, `acl_library`, `kplus_library`: the vendor's library to load.

        Raises FileNotFound, ModelError, InvalidInput, or DeviceUnavailable if no device that was
        asked for can be used. It never falls back to another.
        """
    @property
    def path(self) -> Path:
        """The model's file."""
    @property
    def backend(self) -> BackendInfo:
        """The backend that takes this kind of file. `engine` says what runs it."""
    @property
    def device(self) -> str:
        """The name of the device in use."""
    @property
    def engine(self) -> str:
        """What runs the model: "edgert", "onnxruntime", or a compiled file's backend.

        Under "auto", it turns to "onnxruntime" once an input shape has had to run there.
        """
    @property
    def engine_reason(self) -> str | None:
        """The node or option for which "auto" took ONNX Runtime. None if it did not."""
    @property
    def emulated(self) -> bool:
        """Whether software plays the device, so that times say nothing of the hardware."""
    @property
    def options(self) -> dict[str, Any]:
        """The keywords that open the same session again."""
    @property
    def placement(self) -> dict[str, dict[str, int]] | None:
        """Each device's nodes, counted by operator. None if the runtime cannot tell."""
    @property
    def inputs(self) -> list[TensorInfo]:
        """What the model takes, in the order in which `run` reads a list."""
    @property
    def outputs(self) -> list[TensorInfo]:
        """What the model gives, in its own order."""
    @property
    def metadata(self) -> dict[str, str]:
        """The text entries that the model carries, its recipes among them."""
    def run(self, inputs: _Inputs) -> _Outputs:
        """Takes a dict by name, a list in order or one array, and returns the outputs by name.

        The outputs are yours to keep, even after the session has gone. Inputs are read in place and
        never converted: a wrong type or shape raises InvalidInput. A failed run raises ModelError,
        and a lost device DeviceError.
        """
    def request(self) -> Request:
        """A new set of input buffers, for writing into the device's own memory."""

@final
class Model(Task[_Outputs]):
    """A recipe and a session: frames in, and arrays out by name.

    Each frame is written straight into the session's input. It is safe to call from several
    threads, and releases the GIL. A pickle holds the path, the recipe and the options, but not the
    weights.

    Lists and regions run as a batch only if the first axis of every output is proven to be the
    batch. Any other model takes one frame at a time, and the log says why at the level INFO.

    - The input's first axis must be free, or fixed above 1.
    - No output's size may depend on the picture, as it does after NMS. That is read from the ONNX
      graph.
    - In a trial, two frames together must give what each gives alone. That takes three runs, when a
      batch is first wanted. A model with further inputs has no trial.
    """

    def __init__(
        self,
        model: _Path | Session,
        *,
        preprocess: Preprocess | str | None = None,
        input: str | None = None,
        on_device: bool = False,
        self_test: bool = True,
        **kwargs: Unpack[SessionKeywords],
    ) -> None:
        """Opens a file with `Session`'s keywords, or shares a session that is already open.

        - `preprocess`: a recipe or its text, in place of the one that the model carries.
        - `input`: the name of the input that takes frames, if that is not clear.
        - `on_device`: leave normalisation and the NPU's layout to a Kneron dongle.
        - `self_test`: run the self-test that the model carries, if any.

        Raises what `Session` raises, ModelError if there is no recipe or the self-test fails, and
        InvalidInput if the recipe does not fit the input.
        """
    @property
    def session(self) -> Session:
        """The session that it runs on."""
    @property
    def preprocess(self) -> Preprocess:
        """The recipe in use, with its size, layout and type filled in from the input."""
    @property
    def input(self) -> TensorInfo:
        """The input that takes frames."""
    def __call__(
        self,
        frame: _Picture | Sequence[_Picture],
        *,
        region: Region | None = None,
        regions: Sequence[Region] | None = None,
        inputs: _Inputs | None = None,
    ) -> _Outputs:
        """Runs a frame, a list of frames, or regions of a frame. The outputs are yours to keep.

        With a list or `regions`, each output has one item for each along its first axis. `inputs`
        holds the model's other inputs, if it has any. Raises what `Session.run` raises.
        """

def last_operators(model: _Path) -> dict[str, str]:
    """For each output of an ONNX file, the last operator that computes its values.

    That looks behind casts, reshapes, transposes and requantization, and is "" for a constant. The
    weights are not read. A file that is not ONNX has no entries.
    """
