from collections.abc import Callable
from typing import Any, Generic, final

from typing_extensions import Self, TypeVar

from edgert._stubs.frames import Frame, _Picture
from edgert._stubs.geometry import Transform
from edgert.options import Policy

_Outputs_co = TypeVar("_Outputs_co", covariant=True, default=Any)

class Task(Generic[_Outputs_co]):
    """Work that a `Stream` runs without the GIL, such as a `Model`, `Pipeline` or `Monitor`.

    `Task[T]` gives results whose `outputs` are a `T`. For work of your own, give the stream a
    function of a frame.
    """

@final
class Result(Generic[_Outputs_co]):
    """What became of one frame. `Result[T]` has `outputs` of the type `T`."""

    @property
    def index(self) -> int:
        """The frame's number, counting submissions from 0."""
    @property
    def dropped(self) -> int:
        """How many frames were dropped since the result before."""
    @property
    def timestamp(self) -> float:
        """In seconds: the frame's own, or else the monotonic time of its capture or submission."""
    @property
    def latency(self) -> float:
        """Seconds from `submit`, or from its `captured`, until the task finished."""
    @property
    def transform(self) -> Transform | None:
        """For a `Model` or a `Pipeline`, the map from its input tensor to the frame."""
    @property
    def frame(self) -> Frame | None:
        """The frame itself, if the stream has `keep_frames`."""
    @property
    def outputs(self) -> _Outputs_co:
        """The task's value, which is yours to keep. For a failed frame, this raises `error`.

        A `Model` gives arrays by name, a `Pipeline` its answer, a `Monitor` a `State`, and a
        function what it returned.
        """
    @property
    def error(self) -> BaseException | None:
        """Why the frame failed, or None. The stream goes on, unless many fail in a row."""
    @property
    def silent(self) -> bool:
        """Whether this is a `Monitor`'s word that a live source sends nothing.

        Such a result has no frame and is in no count. Its `index` is the awaited frame's.
        """

@final
class StageStats:
    """The times of one stage, over the stream's whole life. Percentiles are within 1%."""

    @property
    def count(self) -> int:
        """How often the stage was timed."""
    @property
    def mean_ms(self) -> float:
        """The mean, in milliseconds."""
    @property
    def p50_ms(self) -> float:
        """The median, in milliseconds."""
    @property
    def p95_ms(self) -> float:
        """The 95th percentile, in milliseconds."""
    @property
    def p99_ms(self) -> float:
        """The 99th percentile, in milliseconds."""
    @property
    def max_ms(self) -> float:
        """The longest, in milliseconds."""

@final
class StreamStats:
    """A stream's counts at one moment: submitted = processed + dropped + failed + in_flight."""

    @property
    def submitted(self) -> int:
        """Frames that the stream has taken."""
    @property
    def processed(self) -> int:
        """Results without an error that have been read."""
    @property
    def dropped(self) -> int:
        """Frames and unread results that gave way to newer ones, or that closing discarded."""
    @property
    def failed(self) -> int:
        """Results with an error that have been read."""
    @property
    def in_flight(self) -> int:
        """Frames that wait, are being worked on, or whose result has not been read."""
    @property
    def stages(self) -> dict[str, StageStats]:
        """By name: the task's own stages, "queue", "latency" and those from `add_time`."""
    def to_dict(self) -> dict[str, Any]:
        """The same figures as plain dicts and numbers."""

@final
class Workers:
    """Threads that several streams share. An open stream keeps them alive.

    Of the streams that have a frame waiting, the one that was served longest ago goes next.
    """

    def __init__(self, threads: int, *, batch: int = 1) -> None:
        """Raises InvalidInput unless both counts are 1 to 1024."""
    @property
    def threads(self) -> int:
        """How many threads the streams take turns on."""
    @property
    def batch(self) -> int:
        """The most waiting frames that one model runs together. None waits to fill a batch.

        Each result looks as if its frame had run alone, and the time is counted as the stage batch.
        Such a stream copies frames that are not borrowed, and under "all" its `max_waiting`
        defaults to at least this.
        """

@final
class Trace:
    """When each stage of each frame ran, in the streams that are given it as `trace`.

    Each stream shows as a process, with its stages on their threads, its frames' waits and its
    drops. Several streams may share a trace.
    """

    def __init__(self, max_events: int = 50000) -> None:
        """It keeps the latest `max_events`, of about 80 bytes each."""
    def to_json(self) -> str:
        """The text of a file that Perfetto and chrome://tracing open. Streams may still run."""

@final
class Stream(Generic[_Outputs_co]):
    """Runs a task on worker threads, with bounded queues on both sides. Results come in order.

    Every method may be called from any thread. It does not survive `fork()`.

    The worker takes the GIL only for a Python function, whose `threading.local` values last for one
    call. A model's stages are preprocess and inference, and a pipeline adds head, then and track.
    Stages beyond the first 64 are counted together as other.

    It works on as many frames at once as its device can overlap, which is two on Ascend and Kneron.
    Shared `Workers` need that many threads. Under "latest" the second frame starts only when the
    device is about to be free, since a frame inside the device can no longer be replaced.

    Deleting the stream, an exception in its `with` block and the end of the process close it, and
    wait half a second at most. The process never ends in the middle of a model's run. The garbage
    collector closes a stream whose task or source refers back to its owner.

    It logs a lost device as an error, and its 1st, 10th, 100th... failed frame as a warning,
    whether or not anyone reads the results. A slow log handler never holds a worker up.
    """

    def __init__(
        self,
        task: Task[_Outputs_co] | Callable[[Frame], _Outputs_co],
        *,
        policy: Policy = "latest",
        max_waiting: int | None = None,
        max_results: int | None = None,
        max_failures: int | None = 30,
        keep_frames: bool = False,
        workers: Workers | None = None,
        trace: Trace | None = None,
        name: str | None = None,
    ) -> None:
        """`task` is a `Model`, a `Pipeline`, a `Monitor` or a function of a frame.

        - `policy`: when a queue is full, "latest" drops its oldest entry, and "all" waits.
        - `max_waiting`: frames held while the task is busy. By default 1, or 4 for "all".
        - `max_results`: unread results. By default 8, or 64 for "all".
        - `max_failures`: so many failed frames in a row end the stream. With None, no number does.
        - `keep_frames`: put each frame in its result.
        - `workers`: threads shared with other streams, in place of its own.
        - `trace`, `name`: where its stages are recorded, and its name there and in the log.
        """
    def submit(
        self,
        frame: _Picture,
        *,
        borrow: bool = False,
        captured: float | None = None,
        timeout: float | None = None,
    ) -> int:
        """Queues a frame, and returns its index. Its buffer may be reused as soon as this returns.

        - `borrow`: hold the buffer instead. Leave it unchanged until its result, or a later one,
          has come.
        - `captured`: the frame's `time.monotonic()`, from which its latency runs.
        - `timeout`: seconds to wait for room under the policy "all". None waits for as long as it
          takes, or 5 s if the results are full and no other thread reads them.

        Raises Timeout if no room came, DeviceError once the device is lost, and Error after
        `finish()` or `close()`.
        """
    def poll(self, timeout: float | None = 0.0) -> Result[_Outputs_co] | None:
        """The next result, or None if `timeout` seconds pass or the stream is done.

        A timeout of None waits for as long as it takes. After the last result, this raises what
        ended the stream: a DeviceError, or an Error for a run of failed frames.
        """
    def watch_silence(self) -> None:
        """For a live source: from now on, a `Monitor` gives silent results while no frame comes.

        Other tasks are not affected.

        The first comes when the task's limit has passed, and then one each second. Its timestamp is
        the latest frame's plus the time since, or 0 before the first frame. `edgert.stream` and the
        GStreamer element call this for every live source.
        """
    def ignore_silence(self) -> None:
        """Ends that, as for a source that is paused on purpose."""
    def finish(self) -> None:
        """Ends the input. What is queued still drains."""
    def close(self, timeout: float | None = None) -> bool:
        """Discards what is queued, counting it as dropped, and waits for the frames in progress.

        Returns False if `timeout` seconds were not enough for them.
        """
    def fileno(self) -> int:
        """For an event loop: a descriptor that is readable whenever `next()` would not wait.

        It belongs to the stream and lasts as long. Only watch it; never read or close it.
        """
    def add_time(self, stage: str, seconds: float) -> None:
        """Adds a time from outside the task, such as decoding, to `stats.stages`."""
    def _feeding_handle(self) -> Self:
        """The same stream, for a thread that submits and must not keep the task alive."""
    @property
    def done(self) -> bool:
        """Whether the input has ended, and every result has been read or dropped."""
    @property
    def stats(self) -> StreamStats:
        """The counts and times at this moment."""
    def __iter__(self) -> Self: ...
    def __next__(self) -> Result[_Outputs_co]:
        """Waits for the next result. Iteration ends once the stream is done."""
    def __aiter__(self) -> Self: ...
    async def __anext__(self) -> Result[_Outputs_co]:
        """Awaits the next result, on no thread of its own. Cancelling loses none."""
    def __enter__(self) -> Self: ...
    def __exit__(self, *args: object) -> None:
        """Closes. After an exception, it waits half a second at most for the frames in progress."""
