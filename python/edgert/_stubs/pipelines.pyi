from collections.abc import Mapping, Sequence
from typing import Any, final, overload

from typing_extensions import Unpack

from edgert._stubs.frames import _Path, _Picture
from edgert._stubs.geometry import Region
from edgert._stubs.preprocess import Preprocess
from edgert._stubs.sessions import Model, Session
from edgert._stubs.streams import Task
from edgert._stubs.tracking import Tracker
from edgert.options import SessionKeywords

@final
class Pipeline(Task[Any]):
    """A model with its head: frames in, and answers out, in the frame's upright pixels.

    An answer is `Classes`, `Detections` or `Mask`, or arrays by name for the head "raw". It is
    safe to call from several threads, and releases the GIL. A pickle holds the paths and the
    settings, but neither the weights nor the tracks.

    Call it with a frame, and perhaps a `region`, for one answer. A list of frames, or a frame with
    `regions`, gives a list of answers.

    If `head` names another kind of head or another output than the model's own, the model's words
    and labels do not apply. The last operator of each output in an ONNX graph says whether scores
    are logits or probabilities, and which scale an 8-bit output has. A compiled model hides its
    graph, so `compile` stores that.

    The second stage runs on up to 16 regions as one batch, turned if their boxes are. If one region
    fails, so does the frame. A file given as `then` takes the first model's session options; a file
    for another backend opens on that backend's device.

    A stream's tracker sees its frames in order, however many workers run the model. A frame with no
    timestamp and no `captured` time counts as 1/30 s after the one before.
    """

    def __init__(
        self,
        model: _Path | Session | Model,
        *,
        head: str | None = None,
        labels: Sequence[str] | Mapping[int, str] | _Path | None = None,
        track: bool | Tracker = False,
        then: _Path | Session | Model | Pipeline | None = None,
        then_scale: float = 1.0,
        then_square: bool = False,
        preprocess: Preprocess | str | None = None,
        input: str | None = None,
        on_device: bool = False,
        self_test: bool = True,
        **kwargs: Unpack[SessionKeywords],
    ) -> None:
        """Opens a file with `Model`'s keywords, or shares a session or a model that is open.

        - `head`: a head's line or single words of one, such as "min_score=0.5", over what the
          model carries.
        - `labels`: the classes' names or a file of them, in place of the model's own.
        - `track`: give each detection an id that lasts. A `Tracker` lends only its settings.
        - `then`: a second model, for each detection's region. A file opens on the same device.
        - `then_scale`, `then_square`: grow that region, as `Region.from_box` does.

        Raises what `Model` raises, and InvalidInput if the head or the labels do not fit the
        outputs, if two readings do, or for `track` or `then` without boxes.
        """
    @property
    def model(self) -> Model:
        """The model whose outputs it reads."""
    @property
    def kind(self) -> str:
        """The head's first word: "topk", "boxes", "mask" or "raw"."""
    @property
    def head(self) -> str:
        """The head's line, with all that was inferred."""
    @property
    def labels(self) -> list[str]:
        """Each class's name at its number. Empty if there are none."""
    @property
    def then(self) -> Pipeline | None:
        """The second stage."""
    @overload
    def __call__(self, frame: _Picture, *, regions: Sequence[Region]) -> list[Any]:
        """An answer for each region, from batches where the model allows."""
    @overload
    def __call__(self, frame: Sequence[_Picture]) -> list[Any]:
        """An answer for each frame. With `track`, they are one camera's, in order."""
    @overload
    def __call__(
        self, frame: _Picture, *, region: Region | None = None, regions: None = None
    ) -> Any:
        """The answer for a frame, or for a region of it.

        Raises what `Model` raises, and ModelError if the outputs disprove the head.
        """
    def reset(self) -> None:
        """Ends the tracks of direct calls, as for a cut to another scene, but no stream's."""
