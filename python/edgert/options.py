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
    """The driver monitor's thresholds. docs/dms-formats.md has their meanings and defaults."""

    open_level: float | None
    closed_level: float | None
    level_seconds: float
    close_below: float
    open_above: float
    covered_below: float
    hidden_degrees: float
    hidden_seconds: float
    microsleep_seconds: float
    sleep_seconds: float
    unresponsive_seconds: float
    perclos_below: float
    perclos_blink_seconds: float
    perclos_window_seconds: float
    perclos_valid_seconds: float
    drowsy_above: float
    yawn_above: float
    yawn_seconds: float
    zero_yaw: float | None
    zero_pitch: float | None
    zero_seconds: float
    away_degrees: float
    down_degrees: float
    distraction_seconds: float
    short_distraction_seconds: float
    short_distraction_window_seconds: float
    short_distraction_reset_seconds: float | None
    dark_below: float
    blocked_below: float
    frozen_below: float
    degraded_seconds: float
    no_driver_seconds: float
    moving_kmh: float
    speed_seconds: float
    recovery_seconds: float
    max_gap_seconds: float


class MonitorKeywords(ThresholdKeywords, SessionKeywords, total=False):
    """Thresholds, and the keywords for the sessions of the face models."""


class ReplayKeywords(ThresholdKeywords, total=False):
    """Thresholds, and a CSV file of seconds and km/h."""

    speed: str | PathLike[str] | None


class SignalKeywords(TypedDict, total=False):
    """What was measured in one frame. docs/dms-formats.md has the meanings and units."""

    left_eye_ratio: float | None
    right_eye_ratio: float | None
    left_eye_open: float | None
    right_eye_open: float | None
    left_eye_contrast: float | None
    right_eye_contrast: float | None
    mouth_ratio: float | None
    head_yaw: float | None
    head_pitch: float | None
    head_roll: float | None
    iris_yaw: float | None
    iris_pitch: float | None
    brightness: float | None
    contrast: float | None
    change: float | None
    unlit: float | None
    lost_yaw: float | None
    lost_pitch: float | None
    seat_empty: float | None
    speed_kmh: float | None
    speed_age: float | None
