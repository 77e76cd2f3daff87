"""What each backend does with a model, beyond what `Session` says of all.

**ONNX Runtime.** `provider_options` are for the first device in the list; write `cuda.use_tf32` for
another. These defaults differ from ONNX Runtime's:

- qnn uses the HTP backend, which is the NPU, unless `backend_type` or `backend_path` is given. It
  has `offload_graph_io_quantization=0`, or the first and last nodes would go to the CPU.
  `soc_model` and `htp_arch` must be numbers, since QNN reads a name as 0. The emulator plays 52 and
  73 by default, and runs a float model in 16 bits.
- tensorrt has `trt_engine_cache_enable=1` and `trt_timing_cache_enable=1`, since building an engine
  takes minutes. Each combination of model, weights, options and ONNX Runtime release has a folder
  under `cache_dir`, by default edgert/tensorrt in the user's cache. Nothing is evicted; delete the
  folders after an upgrade of TensorRT. Nodes that it declines go to CUDA on the same GPU.
- xnnpack has a pool of its own, so its `intra_op_num_threads` is `threads`.
- nnapi has `cpu_disabled=1`, since its own CPU fallback shows in no placement. Its other keys are
  `use_fp16`, `use_nchw` and `cpu_only`.

Of the hardware that a plugin offers, an NPU is taken before a GPU, and a GPU before a CPU. The
option `device_type` picks another, and so does `:N` after a new device's name. A process can load
one library for each device.

`placement` counts the nodes at the time the graph is shared out, so some are already folded, and
some are the provider's own transposes. Before release 1.24 it is None. There, strict mode is tried
first. If that fails and `strict` is off, the model is loaded again, with a warning that some or all
of it runs on the CPU.

**Ascend.** Buffers are allocated once for each request. On a PCIe card, a frame is written into
pinned memory, and ACL copies each input and output once. On a board it is written into the model's
own input buffer. Each call makes edgert's context current, and then puts the caller's back. If
another library has initialised ACL, edgert uses it and never finalises it.

- Types and shapes are checked, since ACL checks neither. Outputs have their true shape, and without
  a sidecar atc's names, `<node>:<index>:<name>`.
- A gear is chosen from the inputs' shapes, and any other shape is refused with the list. `Model`
  pads a list of frames up to the next batch gear, and trims the outputs.
- An output with no upper bound runs in blocking mode. Where ACL cannot allocate it, the limit is 64
  MiB.
- With static AIPP the input is uint8 NHWC. An NV12 input is a plain (N, 1.5 H, W, 1) tensor for
  `Session`, and cannot have image-size gears.
- `blocking` uses `aclmdlExecute`, which has no time-out. Releases before ACL 1.5 cannot time out at
  all.

**Kneron.** Tensors are float32 in ONNX order. One with no name is `input_N` or `output_N`. A NEF is
at most 1 GiB, and its checksum is tested before PLUS sees it. `timeout` is for each USB transfer,
and at least 40 s while loading; the first session on a dongle sets it. These are refused when the
model opens:

- Except on the KL730: a batch above 1, a 16-bit input, and an output that PLUS would decode wrongly
  (a raw or high/low layout, or several scales). A KL730 takes a batch, but its frames then go
  through floats.
- An input whose NPU axes are in another order than its ONNX axes.
- The KL730's float and HW1C16B inputs. Its HW4C8B and HW1C8B inputs work only with `on_device`.
- A transposed output with two axes of equal size, whose order cannot be told.
- Before PLUS 3.2, a KL730's output that is float or has several scales along an inner axis.

Firmware is loaded when the dongle waits for it, and when it booted over USB for an earlier run,
since only a reboot makes it forget that run's model.

**edgert's engine** runs opsets 9 to 26, with float32 inputs and outputs and constant weights. NaN
and infinity travel through as in ONNX Runtime, except into a MaxPool, where its own kernels
disagree. The operators are:

- 2-D Conv and ConvTranspose, Gemm, MatMul, BatchNormalization, FusedConv and FusedGemm.
- Relu, Clip, LeakyRelu, PRelu, Sigmoid, HardSigmoid, HardSwish, Swish, Tanh, Exp and Softmax.
- Add, Sub, Mul, Div, Min, Max, Sum, Neg, ReduceMean, and maximum and average pools.
- Nearest and linear Resize, Concat, Split, Slice, Gather, Pad, Transpose, reshapes, DepthToSpace,
  SpaceToDepth, and shapes computed in the graph.
"""

from pathlib import Path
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

def weight_files(path: _Path) -> list[Path]:
    """The other files in which a model keeps its weights, whether or not they exist."""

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
    """Remembers the process that made it.

    Any thread may call fork() while others use edgert. It waits for the loads and runs in progress,
    and holds new ones back. After 2 seconds it goes ahead, and every model then raises DeviceError
    in that child. `subprocess` and `posix_spawn` do not wait.

    A device's library may crash at exit without its threads. So a child that inherits an open
    session on a device skips the C exit handlers and static destructors that it inherits. It keeps
    its exit status, its standard streams are flushed, and Python's `atexit` runs as usual.
    """

    def __init__(self) -> None:
        """Belongs to the calling process."""
    @property
    def forked(self) -> bool:
        """True in a child of fork(), which has this object but none of the parent's threads."""
