"""A detector's mAP."""

from pathlib import Path

from edgert._core import Frame, Pipeline
from edgert._errors import InvalidInput
from edgert.toolkit.evaluating.box_files import BoxFiles, CocoFile, LabelledBox, YoloFolder
from edgert.toolkit.evaluating.categories import meet
from edgert.toolkit.evaluating.pictures import Pictures
from edgert.toolkit.evaluating.precision import Precision
from edgert.toolkit.evaluating.truth import (
    Scorer,
    Truth,
    assumed_classes,
    classes_of,
    numbered,
    positions,
)

_LEAST_SCORE = 0.001  # mAP sweeps the threshold itself, so it needs the weak boxes too.


class BoxTruth(Truth):
    def __init__(self, pictures: Pictures, truth: Path | None, encoding: str, head: str) -> None:
        words = dict(word.partition("=")[::2] for word in head.split())
        self._files: BoxFiles
        if truth and truth.suffix.lower() == ".json":
            self._files = CocoFile(pictures, truth, encoding)
        elif truth and truth.suffix.lower() == ".csv":
            raise InvalidInput(f"a detector's truth is COCO's JSON or YOLO's labels, not {truth}")
        else:
            self._files = YoloFolder(pictures, truth, encoding, int(words.get("keypoints", 0)))
        self.pictures, self.absent = self._files.pictures, self._files.absent
        if not any(each.is_used for each in self._files.categories):
            raise InvalidInput("the truth has no box in any of the pictures")

    def scorer(self, pipeline: Pipeline, scratch: Path, *, is_cut: bool) -> Scorer:
        return _Boxes(pipeline, "" if is_cut else f"min_score={_LEAST_SCORE}", self._files, scratch)


class _Boxes(Scorer):
    def __init__(self, pipeline: Pipeline, words: str, files: BoxFiles, scratch: Path) -> None:
        classes = classes_of(pipeline) or assumed_classes(files.categories)
        meeting = meet(classes, files.categories)
        self.how, self._meeting, self._files = meeting.how, meeting.numbers, files
        self._pipeline = numbered(pipeline, words, len(classes))
        self._precision = Precision([c.number for c in files.categories if c.is_used], scratch)

    def add(self, path: Path, frame: Frame) -> None:
        answer = self._pipeline(frame)
        if answer.angles is not None:
            raise InvalidInput("COCO's mAP is for upright boxes, and this model's are turned")
        rows = zip(positions(answer), answer.boxes.tolist(), answer.scores.tolist(), strict=True)
        found = [
            (LabelledBox(self._meeting[index], [x1, y1, x2 - x1, y2 - y1]), score)
            for index, (x1, y1, x2, y2), score in rows
            if index in self._meeting
        ]
        self._precision.add(self._files.boxes(path, answer.frame_size), found)

    def metrics(self) -> dict[str, float]:
        return self._precision.metrics()
