from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Unpack

from edgert._stubs.frames import _Path, _Picture
from edgert._stubs.sessions import Model
from edgert._stubs.streams import Task
from edgert.options import (
    Cause,
    EventKind,
    Eyes,
    MonitorKeywords,
    SignalKeywords,
    ThresholdKeywords,
)

_Thresholds: TypeAlias = Mapping[str, float | None] | _Path

_SIGNALS: tuple[str, ...]

@final
class Event:
    """A threshold that was crossed. Its times are frames' timestamps, in seconds."""

    @property
    def kind(self) -> EventKind:
        """Which threshold. One long closure gives microsleep, sleep and unresponsive in turn."""
    @property
    def start(self) -> float:
        """When its condition began."""
    @property
    def raised(self) -> float:
        """When its threshold was crossed. A blink is raised as it ends."""
    @property
    def end(self) -> float | None:
        """When it ended, or None if it still lasted at this frame. It is not filled in later."""
    @property
    def cause(self) -> Cause | None:
        """Of unresponsive: closed or away. Of degraded: dark, blocked, frozen, silent, hidden."""
    def to_dict(self) -> dict[str, Any]:
        """Its fields, as a line of `edgert dms --events` has them."""

class Assessment:
    """What the signals so far say about one frame. What could not be measured is None.

    Angles are in degrees, positive toward the image's right, up and clockwise.
    """

    @property
    def eyes(self) -> Eyes:
        """Eyes that cannot be seen are unknown: never open, and never closed."""
    @property
    def openness(self) -> float | None:
        """From 0 at the driver's closed level to 1 at their open level."""
    @property
    def yaw(self) -> float | None:
        """The head's turn in degrees, from the road."""
    @property
    def pitch(self) -> float | None:
        """The head's nod in degrees, from the road."""
    @property
    def roll(self) -> float | None:
        """The head's tilt in degrees, clockwise from the image's horizontal."""
    @property
    def gaze_yaw(self) -> float | None:
        """As `yaw`, for the head and the irises together. It needs open eyes."""
    @property
    def gaze_pitch(self) -> float | None:
        """As `pitch`, for the head and the irises together. It needs open eyes."""
    @property
    def away(self) -> bool | None:
        """Whether the head or the gaze is off the road. A head turned out of sight is."""
    @property
    def perclos(self) -> float | None:
        """Of the window's time with seen eyes, the share in which they were shut, from 0 to 1."""
    @property
    def perclos_valid(self) -> float:
        """The share of that window, so far, in which the eyes were seen."""
    @property
    def alert(self) -> int:
        """How urgently to tell the driver: 0 not at all, 1 advisory, 2 warning, 3 urgent."""
    @property
    def speed_kmh(self) -> float | None:
        """The vehicle's latest speed. None if it is unknown or too old, which counts as moving."""
    @property
    def silent(self) -> bool:
        """Whether this is of a moment without a frame, in which nothing was measured."""
    @property
    def events(self) -> list[Event]:
        """Those that this frame raised, after those of any results that a stream dropped."""
    @property
    def ended(self) -> list[Event]:
        """Those that this frame ended, after those of any results that a stream dropped."""
    @property
    def active(self) -> list[Event]:
        """Those that have been raised, now or earlier, and have not ended."""

@final
class EventDetector:
    """Turns each frame's signals into events, for one thread at a time.

    It reads no clock and no pixel, so the same signals give the same events.

    The direction of the road is learned only while moving. If the head keeps one pose for its first
    2 s, the zero moves there for the time being, so that a camera to one side raises no alarm. Once
    the head spends 70% of 8 s near one pose, that is the zero, which then follows the head slowly
    by up to 10 degrees. Another steady pose replaces it after 8 to 120 s: the longer the old zero
    held, the longer this takes. A zero that is set never moves.

    Timestamps that are steadily more than `max_gap_seconds` apart are refused, as are those in
    milliseconds.
    """

    def __init__(
        self, thresholds: _Thresholds | None = None, **keywords: Unpack[ThresholdKeywords]
    ) -> None:
        """`thresholds` is a mapping or a TOML file, and keywords override it.

        Raises InvalidInput for an unknown name, or a value that is out of range or contradicts
        another.
        """
    @property
    def thresholds(self) -> dict[str, float | None]:
        """A copy of every threshold in force. None marks one that is learned or unset."""
    def update(
        self, timestamp: float, *, face: bool = True, **signals: Unpack[SignalKeywords]
    ) -> Assessment:
        """Judges one frame, captured at `timestamp` seconds. A signal left out was not measured.

        A timestamp that runs backwards ends every event and restarts every timer. Raises
        InvalidInput for one that is not finite, and for an unknown signal.
        """
    def update_silence(
        self, timestamp: float, *, speed_kmh: float | None = None, speed_age: float | None = None
    ) -> Assessment:
        """Says that no frame has come by `timestamp`. The next `update` ends what this raises.

        It raises degraded from `degraded_seconds` after the latest frame, or at once before any.
        """
    def reset(self) -> None:
        """Forgets what was learned and every timer, as for another driver."""

@final
class _SpeedLog:
    """A CSV file of seconds and km/h."""

    def __init__(self, path: _Path) -> None:
        """Raises FileNotFound, or InvalidInput with the line that cannot be read."""
    def signals_at(self, timestamp: float) -> dict[str, float | None]:
        """`speed_kmh` and `speed_age`, from the latest row at that time."""

@final
class Eye:
    """One eye's points, as rows of x, y, z in frame pixels. z grows away from the camera."""

    @property
    def contour(self) -> NDArray[np.float32]:
        """(16, 3): the lower lid from corner to corner, then the upper."""
    @property
    def iris(self) -> NDArray[np.float32]:
        """(5, 3): its centre, then four points on its rim."""
    @property
    def aspect_ratio(self) -> float:
        """The lid gap over the eye's width."""

@final
class State(Assessment):
    """What a `Monitor` saw in one frame, and what follows from it."""

    @property
    def face(self) -> bool:
        """Whether the driver's face was found."""
    @property
    def box(self) -> tuple[float, float, float, float] | None:
        """x1, y1, x2, y2 around the landmarks, in frame pixels. None without a face."""
    @property
    def landmarks(self) -> NDArray[np.float32]:
        """MediaPipe's face mesh as (468, 3): x, y, z in frame pixels. (0, 3) without a face."""
    @property
    def left_eye(self) -> Eye | None:
        """The eye on the image's left. None if the head or the frame's edge hides it."""
    @property
    def right_eye(self) -> Eye | None:
        """The eye on the image's right. None if the head or the frame's edge hides it."""
    @property
    def signals(self) -> dict[str, Any]:
        """The raw measures that the assessment rests on, as keywords for `EventDetector.update`."""

@final
class Monitor(Task[State]):
    """Follows one driver, and raises drowsiness and distraction events.

    It remembers the driver between frames, so use one for each camera. A pickle holds its
    configuration, but no weights and nothing that it has learned.

    Frames without timestamps are timed by their arrival, with a warning, and are refused once 100
    have come at over 125 fps. When the face is dim, the models get grey crops with their levels
    stretched, at the sensor's full depth. When a stream drops an unread result, up to 256 of its
    `events` and `ended` move to the next.

    Unless `full` is set, small grey patches of the face and eyes are aligned with those of the last
    fit, and the points move along. The detector runs while no face is tracked. The mesh runs when
    the face has changed or moved, and at least every 0.2 s.
    """

    def __init__(
        self,
        models: _Path | Monitor | None = None,
        *,
        thresholds: _Thresholds | None = None,
        search_area: Sequence[float] | None = None,
        full: bool = False,
        eye_model: _Path | Model | None = None,
        speed: _Path | None = None,
        **keywords: Unpack[MonitorKeywords],
    ) -> None:
        """Loads the face models. Further keywords are thresholds, or `Session`'s.

        - `models`: their folder, one NEF with them all, or a monitor whose sessions to share.
          None is `default_models_dir()`.
        - `thresholds`: a mapping or a TOML file. Keywords override it.
        - `search_area`: x1, y1, x2, y2 in frame pixels. Only a face centred there is the driver's.
        - `full`: run the mesh and both eyes on every frame, and not only on what has changed.
        - `eye_model`: your own classifier of open eyes, in place of the lids' points.
        - `speed`: a CSV file of seconds and km/h for a recording, in place of `speed_kmh`.

        Raises FileNotFound if a model is missing, ModelError if one is not what its name says, and
        InvalidInput for a threshold that is out of range.
        """
    @property
    def thresholds(self) -> dict[str, float | None]:
        """A copy of every threshold in force. None marks one that is learned or unset."""
    @property
    def speed_kmh(self) -> float | None:
        """The vehicle's speed, as last set from any thread. Set it at least once a second.

        It counts from the next frame, for `speed_seconds` of the frames' time.
        """
    @speed_kmh.setter
    def speed_kmh(self, speed: float | None) -> None:
        """Raises InvalidInput if it is not finite, or if the monitor has a `speed` file."""
    def __call__(self, frame: _Picture) -> State:
        """Judges the next frame. One without a timestamp is taken to be captured now.

        Raises InvalidInput if such frames come faster than a live camera's do.
        """
    def reset(self) -> None:
        """Forgets the face, what was learned of it and every timer, as before a new recording."""

def face_parts_inputs(trunk_outputs: dict[str, NDArray[Any]]) -> dict[str, NDArray[np.float32]]:
    """The inputs of `face_parts`, cut from `face_trunk`'s outputs for one face.

    A monitor does this itself. It is for calibrating `face_parts`.
    """

def default_models_dir() -> Path:
    """Where `edgert models fetch` puts the models: EDGERT_MODELS, or else the user's cache."""
