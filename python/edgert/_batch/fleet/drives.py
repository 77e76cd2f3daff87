"""The driver monitor's work on each recording of a fleet, and the settings that it depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgert._batch.fleet.settings import Settings, model_hashes, result_keywords
from edgert._batch.fleet.workers import summary_of
from edgert._core import EventDetector, Monitor, backends, default_models_dir
from edgert._outputs.json_lines import JsonObject
from edgert._streams.feed import Feed
from edgert.dms._drive import record_drive
from edgert.dms._recorder import DriveOutputs


@dataclass(frozen=True)
class DriveWork:
    """It is unpickled for each recording, and so has a new monitor each time."""

    monitor: Monitor
    feed: Feed
    landmarks: bool = False

    def __call__(self, recording: Path, folder: Path) -> JsonObject:
        outputs = DriveOutputs(
            frames=folder / "frames.jsonl",
            events=folder / "events.jsonl",
            report=folder / "report.html",
            landmarks=self.landmarks,
        )
        results = self.feed.stream(self.monitor, self.feed.open(recording))
        return summary_of(record_drive(results, recording, self.monitor.thresholds, outputs))

    def settings(self, keywords: Mapping[str, Any], defaults: Mapping[str, Any]) -> Settings:
        """`keywords` made the monitor, and `defaults` are the same keywords when none is given."""
        models = _model_files(keywords["models"] or default_models_dir())
        return Settings(
            {
                **result_keywords(keywords),
                "models": {path.name: model_hashes(path) for path in models},
                "eye_model": keywords["eye_model"] and model_hashes(keywords["eye_model"]),
                "thresholds": self.monitor.thresholds,
                "landmarks": self.landmarks,
                **self.feed.recording_settings(),
            },
            defaults={
                **result_keywords(defaults),
                "thresholds": EventDetector().thresholds,
                "landmarks": DriveWork.landmarks,
                **Feed().recording_settings(),
            },
        )


def _model_files(folder: Path) -> list[Path]:
    """All that the monitor might load. `folder` may itself be a file of several models."""
    names = [
        f"{name}.*" for name in ("face_detector", "face_trunk", "face_parts", "face_mesh", "eye")
    ]
    names += [f"*{backend.suffix}" for backend in backends() if backend.holds_several_models]
    found = {path for name in names for path in folder.glob(name)} or {folder}
    suffixes = {backend.suffix for backend in backends()}
    return sorted(path for path in found if path.suffix in suffixes)
