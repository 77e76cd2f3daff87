"""`edgert dms --out`: the work on each recording, and the settings that it depends on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import edgert
from edgert.cli.dms_drive import watch
from edgert.cli.dms_outputs import Outputs
from edgert.cli.frames import Feed
from edgert.cli.output import Record
from edgert.dms import Monitor

_MODEL_SUFFIXES = (".onnx", ".om", ".nef")


@dataclass(frozen=True)
class Recordings:
    """The work on each recording of a folder. It is pickled, and so has a new monitor each time."""

    monitor: Monitor
    feed: Feed
    landmarks: bool

    def __call__(self, recording: Path, folder: Path) -> Record:
        outputs = Outputs(folder / "events.jsonl", folder / "report.html", None, self.landmarks)
        jsonl = folder / "frames.jsonl"
        loop, recorder = watch(self.monitor, recording, self.feed, jsonl, outputs, True, False)
        return loop.summary(recorder.counts())


def settings_of(keywords: Record) -> Record:
    """What else changes the results. Models count by their contents, wherever they lie."""
    folder: Path = keywords["models"] or edgert.dms.default_models_dir()
    names = ("face_detector.*", "face_mesh.*", "eye.*", "*.nef")
    found = {path for name in names for path in folder.glob(name)} or {folder}
    eye_model = keywords["eye_model"]
    return {
        "models": {path.name: _sha256(path) for path in found if path.suffix in _MODEL_SUFFIXES},
        "eye_model": eye_model and _sha256(eye_model),
        **{name: keywords[name] for name in ("search_area", "full", "device")},
    }


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
