"""`edgert dms --out`: the work on each recording, and the settings that it depends on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import edgert
from edgert._core import sidecar_path
from edgert.cli.dms_drive import watch
from edgert.cli.dms_outputs import Outputs
from edgert.cli.frames import Feed
from edgert.cli.output import Record
from edgert.dms import Monitor

_MODEL_SUFFIXES = (".onnx", ".om", ".nef")
# These say how fast it runs, or where this machine keeps things. Any other keyword is a setting.
_NOT_SETTINGS = {
    "threads", "inter_threads", "timeout", "strict", "cache_dir", "firmware", "plugins",
    "ort_library", "acl_library", "kplus_library",
}  # fmt: skip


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
        retry = {"retry": True} if loop.worth_retrying else {}
        return {**loop.summary(recorder.counts()), **retry}


def settings_of(keywords: Record) -> Record:
    """What else changes the results. Models count by their contents, wherever they lie."""
    folder: Path = keywords["models"] or edgert.dms.default_models_dir()
    names = ("face_detector.*", "face_mesh.*", "eye.*", "*.nef")
    found = {path for name in names for path in folder.glob(name)} or {folder}
    eye_model = keywords["eye_model"]
    return {
        **{name: value for name, value in keywords.items() if name not in _NOT_SETTINGS},
        "models": {path.name: _hashes(path) for path in found if path.suffix in _MODEL_SUFFIXES},
        "eye_model": eye_model and _hashes(eye_model),
    }


def _hashes(model: Path) -> dict[str, str]:
    """A sidecar holds the recipe. For a link, it may lie beside the file that the link leads to."""
    sidecar = sidecar_path(model)
    files = {
        "model": model,
        "sidecar": sidecar if sidecar.exists() else sidecar_path(model.resolve()),
        "weights": model.with_name(f"{model.name}.data"),
    }
    return {
        role: hashlib.sha256(path.read_bytes()).hexdigest()
        for role, path in files.items()
        if path.is_file()
    }
