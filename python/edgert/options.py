"""The names and keywords that edgert accepts, as types to annotate your own variables with."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

PixelFormat: TypeAlias = Literal[
    "rgb", "bgr", "rgba", "bgra", "gray", "gray16", "y10p", "y12p",
    "nv12", "nv21", "i420", "i422", "i444", "yuyv", "uyvy",
]  # fmt: skip
ColorMatrix: TypeAlias = Literal["bt601", "bt709", "bt2020"]
ColorRange: TypeAlias = Literal["limited", "full"]

Color: TypeAlias = Literal["rgb", "bgr", "gray"]
Resize: TypeAlias = Literal[
    "nearest", "linear", "area", "pillow-nearest", "pillow-bilinear", "pillow-bicubic"
]
Fit: TypeAlias = Literal["stretch", "letterbox", "crop"]
Align: TypeAlias = Literal["centre", "top-left"]
CropOffset: TypeAlias = Literal["round", "floor"]
Border: TypeAlias = Literal["pad", "edge"]
Layout: TypeAlias = Literal["nchw", "nhwc"]
RecipeDType: TypeAlias = Literal["float32", "float16", "uint8", "int8"]
Isa: TypeAlias = Literal["scalar", "avx2", "neon"]

Engine: TypeAlias = Literal["auto", "edgert", "onnxruntime"]
Optimization: TypeAlias = Literal["off", "basic", "extended", "all"]
BoxFormat: TypeAlias = Literal[
    "auto",
    "yolov5",
    "yolov8",
    "corners",
    "yolov7",
    "yolox",
    "rtdetr",
    "detr",
    "ssd",
    "yunet",
    "blazeface",
]
Policy: TypeAlias = Literal["latest", "all"]

Eyes: TypeAlias = Literal["unknown", "open", "closed"]
EventKind: TypeAlias = Literal[
    "blink", "microsleep", "sleep", "unresponsive", "yawn",
    "distraction", "short_distraction", "drowsy", "no_driver", "degraded",
]  # fmt: skip
Cause: TypeAlias = Literal["closed", "away", "dark", "blocked", "frozen", "silent", "hidden"]


class SessionKeywords(TypedDict, total=False):
    """As `Session` describes them."""

    device: str | Sequence[str] | None
    engine: Engine
    timeout: float
    threads: int
    inter_threads: int
    optimization: Optimization
    config: Mapping[str, str] | None
    provider_options: Mapping[str, str] | None
    plugins: Mapping[str, str | PathLike[str]] | None
    strict: bool
    cache_dir: str | PathLike[str] | None
    ort_library: str | PathLike[str] | None
    blocking: bool
    acl_library: str | PathLike[str] | None
    model_id: int | None
    firmware: str | PathLike[str] | None
    kplus_library: str | PathLike[str] | None


class ThresholdKeywords(TypedDict, total=False):
    """The driver monitor's thresholds."""

    open_level: float | None
    """The eye ratio of openness 1. Learned by default."""
    closed_level: float | None
    """The eye ratio of openness 0. Learned by default."""
    level_seconds: float
    """A learned level is held once it has been seen for this long. Default: 30."""
    close_below: float
    """The openness at which eyes close. Default: 0.4."""
    open_above: float
    """The openness at which they open again. The gap stops flicker. Default: 0.55."""
    covered_below: float
    """An eye with less contrast is unknown. Default: 0.12."""
    hidden_degrees: float
    """So are the eyes of a face that is turned this far from the camera. Default: 65."""
    hidden_seconds: float
    """Of unknown eyes, until degraded. Default: 8."""
    microsleep_seconds: float
    """Of one closure. Default: 1."""
    sleep_seconds: float
    """Of one closure. Default: 3."""
    unresponsive_seconds: float
    """Of one closure or one glance. Default: 6."""
    perclos_below: float
    """The openness that counts as shut. Default: 0.2."""
    perclos_blink_seconds: float
    """Shorter closures are left out of PERCLOS. Default: 0.4."""
    perclos_window_seconds: float
    """The time over which PERCLOS is taken. Default: 60."""
    perclos_valid_seconds: float
    """The seen time in that window that drowsy needs. Default: 30."""
    drowsy_above: float
    """The PERCLOS that raises drowsy. Default: 0.15."""
    yawn_above: float
    """The mouth ratio of a yawn. Default: 0.5."""
    yawn_seconds: float
    """For how long that must last. Default: 1.5."""
    zero_yaw: float | None
    """The head's yaw when it faces the road. Learned by default."""
    zero_pitch: float | None
    """Likewise. If only one of the two is set, the other is 0."""
    zero_seconds: float
    """Learning the zero takes at least this long. Default: 8."""
    away_degrees: float
    """From the road, in any direction. Default: 30."""
    down_degrees: float
    """From the road, downward. Default: 25."""
    distraction_seconds: float
    """Of one glance. Default: 3."""
    short_distraction_seconds: float
    """Away in total. Default: 10."""
    short_distraction_window_seconds: float
    """The time within which that total counts. Default: 30."""
    short_distraction_reset_seconds: float | None
    """This long on the road clears the total. Unset means 2."""
    dark_below: float
    """The brightness of a dark picture. Default: 20."""
    blocked_below: float
    """The contrast of a blocked one. Default: 6."""
    frozen_below: float
    """The change of a frozen one. Default: 0.001."""
    degraded_seconds: float
    """Until degraded is raised. Default: 2."""
    no_driver_seconds: float
    """Until no_driver is raised. Default: 3."""
    moving_kmh: float
    """The least speed for an alert. Default: 20."""
    speed_seconds: float
    """The age at which a speed is unknown. Default: 3."""
    recovery_seconds: float
    """Of attention, before an alert falls. Default: 2."""
    max_gap_seconds: float
    """The longest loss that a timer runs through. Default: 1.2."""


class MonitorKeywords(ThresholdKeywords, SessionKeywords, total=False):
    """Thresholds, and the keywords for the sessions of the face models."""


class ReplayKeywords(ThresholdKeywords, total=False):
    """Thresholds, and a CSV file of seconds and km/h."""

    speed: str | PathLike[str] | None


class SignalKeywords(TypedDict, total=False):
    """What was measured in one frame. Events rest on these alone, with the timestamp and `face`."""

    left_eye_ratio: float | None
    """The lid gap over the eye's width. Left and right are the image's."""
    right_eye_ratio: float | None
    left_eye_open: float | None
    """A classifier's probability, used in place of the ratio."""
    right_eye_open: float | None
    left_eye_contrast: float | None
    """The eye's contrast over the face's. Near 0 if it is covered."""
    right_eye_contrast: float | None
    mouth_ratio: float | None
    """The lip gap over the mouth's width."""
    head_yaw: float | None
    """Degrees from the camera's axis, as are the pitch and the roll."""
    head_pitch: float | None
    head_roll: float | None
    iris_yaw: float | None
    """Degrees from the direction of the head, as is the pitch."""
    iris_pitch: float | None
    brightness: float | None
    """The search area's mean, in grey levels from 0 to 255."""
    contrast: float | None
    """Its standard deviation."""
    change: float | None
    """Its mean difference from the frame before."""
    unlit: float | None
    """1 for a strobe's dark frame, which is passed over."""
    lost_yaw: float | None
    """Without a face: roughly where the head points, with `lost_pitch`."""
    lost_pitch: float | None
    seat_empty: float | None
    """1 if nobody is there. Without this or `lost_yaw`, the head's last movement decides."""
    speed_kmh: float | None
    """The vehicle's speed."""
    speed_age: float | None
    """The seconds since that was read."""
