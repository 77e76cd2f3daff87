"""A pipeline's work on each recording of a fleet, and the settings that it depends on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgert._batch.fleet.settings import Settings, model_hashes, result_keywords
from edgert._batch.fleet.workers import summary_of
from edgert._core import Pipeline
from edgert._outputs.answers import HEADS_WITH_FILES, AnswerOutputs, record_answers
from edgert._outputs.frame_files import FrameFiles
from edgert._outputs.json_lines import JsonObject
from edgert._streams.feed import Feed


@dataclass(frozen=True)
class AnswerWork:
    pipeline: Pipeline
    feed: Feed

    def __call__(self, recording: Path, folder: Path) -> JsonObject:
        kind = self.pipeline.kind
        outputs = AnswerOutputs(
            lines=folder / "frames.jsonl",
            arrays=FrameFiles(folder, kind) if kind in HEADS_WITH_FILES else None,
        )
        results = self.feed.stream(self.pipeline, self.feed.open(recording))
        return summary_of(record_answers(results, outputs).led_by({"head": kind}))

    def settings(
        self, model: Path, keywords: Mapping[str, Any], defaults: Mapping[str, Any]
    ) -> Settings:
        """`keywords` made the pipeline, and `defaults` are the same keywords when none is given."""
        labels = json.dumps(self.pipeline.labels).encode()
        return Settings(
            {
                **result_keywords(keywords),
                "model": model_hashes(model),
                "then": keywords["then"] and model_hashes(keywords["then"]),
                "head": self.pipeline.head,
                "labels": hashlib.sha256(labels).hexdigest(),
                **self.feed.recording_settings(),
            },
            defaults={**result_keywords(defaults), **Feed().recording_settings()},
        )
