"""`edgert.evaluate`."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from edgert._core import Frame, Model, Pipeline, Preprocess, Session
from edgert._errors import FileNotFound, InvalidInput
from edgert._files import PathLike, shown_path
from edgert._sources.folders import FILE_FAULTS, list_images
from edgert._sources.images import read_image
from edgert.toolkit.data.datasets import progress, spread
from edgert.toolkit.evaluating.boxes import BoxTruth
from edgert.toolkit.evaluating.classes import ClassTruth
from edgert.toolkit.evaluating.masks import MaskTruth
from edgert.toolkit.evaluating.pictures import Pictures
from edgert.toolkit.evaluating.report import EvaluateReport, Evaluation
from edgert.toolkit.evaluating.truth import Truth

Given: TypeAlias = PathLike | Session | Model | Pipeline
Labels: TypeAlias = Sequence[str] | Mapping[int, str] | PathLike

_TIMED_PICTURES = 20


def evaluate(
    model: Given | Sequence[Given],
    data: PathLike,
    truth: PathLike | None = None,
    *,
    head: str | None = None,
    labels: Labels | None = None,
    preprocess: Preprocess | str | None = None,
    max_pictures: int | None = None,
    encoding: str = "utf-8",
) -> EvaluateReport:
    """Measures a model, or several, on the labelled pictures in the folder `data`.

    A classifier's `truth` is a CSV, or else the pictures' own folders. A detector's is COCO's JSON
    or a folder of YOLO's text files, and a mask's is a folder of images. Pass Sessions to choose
    devices. `head`, `labels` and `preprocess` override what each model carries. A detector is read
    down to a score of 0.001, unless `head` gives a `min_score`. `max_pictures` are spread over the
    folder. `encoding` is the truth's. Raises InvalidInput if the classes do not meet the truth's.
    """
    given = model if isinstance(model, Sequence) and not isinstance(model, str) else [model]
    if not given:
        raise InvalidInput("there is no model to evaluate")
    pipelines = [_opened(each, head, labels, preprocess) for each in given]
    benchmark = Benchmark(pipelines[0], data, truth, max_pictures, encoding)
    return benchmark.run(pipelines, is_cut="min_score=" in (head or ""))


def _opened(
    model: Given, head: str | None, labels: Labels | None, preprocess: Preprocess | str | None
) -> Pipeline:
    if isinstance(model, Pipeline):
        if (head, labels, preprocess) != (None, None, None):
            raise InvalidInput("head, labels and preprocess cannot be applied to an open Pipeline")
        return model
    if isinstance(model, Model):
        return Pipeline(model, head=head, labels=labels, preprocess=preprocess)
    # A model that fails its self-test can still be measured.
    return Pipeline(model, head=head, labels=labels, preprocess=preprocess, self_test=False)


class Benchmark:
    """Labelled pictures, for models with the same kind of head as `example`."""

    def __init__(
        self,
        example: Pipeline,
        data: PathLike,
        truth: PathLike | None,
        max_pictures: int | None = None,
        encoding: str = "utf-8",
    ) -> None:
        if max_pictures is not None and max_pictures < 1:
            raise InvalidInput(f"max_pictures is {max_pictures}, but it must be 1 or more")
        if not isinstance(data, (str, os.PathLike)) or Path(data).is_file():
            raise InvalidInput("labelled data must be a folder of pictures")
        for what, path in (("folder", data), ("truth", truth)):
            if path is not None and not (os.fspath(path) and Path(path).exists()):
                raise FileNotFound(f"the {what} {shown_path(path)} does not exist")
        self._kind = example.kind
        labels = None if truth is None else Path(truth)
        images, _, self.skipped = list_images(Path(data))
        if labels and labels.is_dir() and self._kind == "mask":
            images = [each for each in images if labels.resolve() not in each.resolve().parents]
        self._truth = _open_truth(example, Pictures(Path(data), images), labels, encoding)
        self._paths = spread(self._truth.pictures, max_pictures)
        counts = {
            "pictures have no truth": len(images) - len(self._truth.pictures),
            f"of the truth's pictures are not in {data}": self._truth.absent,
        }
        self._notes = [f"{count} {why}, and are left out" for why, count in counts.items() if count]

    def run(self, pipelines: Sequence[Pipeline], *, is_cut: bool = False) -> EvaluateReport:
        """Each picture is read once. The models take turns, so a busy machine slows all alike."""
        for each in pipelines:
            if each.kind != self._kind:
                raise InvalidInput(
                    f"{each.model.session.path} has the head {each.kind}, but the first model has "
                    f"{self._kind}, so they need different truths"
                )
        times: list[list[float]] = [[] for _ in pipelines]
        count = 0
        with tempfile.TemporaryDirectory() as scratch:
            scorers = [self._truth.scorer(each, Path(scratch), is_cut=is_cut) for each in pipelines]
            for path, frame in self._frames():
                count += 1
                for scorer, pipeline, seconds in zip(scorers, pipelines, times, strict=True):
                    scorer.add(path, frame)
                    if count <= _TIMED_PICTURES and not pipeline.model.session.emulated:
                        start = time.perf_counter()
                        pipeline(frame)  # With its own threshold, as it is deployed.
                        seconds.append(time.perf_counter() - start)
            if not count:
                raise InvalidInput(f"no picture could be read: {'; '.join(self.skipped[:3])}")
            models = [
                Evaluation(
                    path=str(pipeline.model.session.path),
                    device=pipeline.model.session.device,
                    head=pipeline.head,
                    classes_met=scorer.how,
                    metrics=scorer.metrics(),
                    time_ms=1000 * statistics.median(seconds) if seconds else None,
                )
                for scorer, pipeline, seconds in zip(scorers, pipelines, times, strict=True)
            ]
        return EvaluateReport(
            pictures=count,
            skipped=self.skipped,
            models=models,
            metrics=models[0].metrics,
            notes=self._notes,
        )

    def _frames(self) -> Iterator[tuple[Path, Frame]]:
        for path in progress(self._paths, "evaluating", "picture"):
            try:
                frame = read_image(path)
            except FILE_FAULTS as error:
                if str(error) not in self.skipped:
                    self.skipped.append(str(error))
                    warnings.warn(f"skipped: {error}", stacklevel=1)
            else:
                yield path, frame


def _open_truth(model: Pipeline, pictures: Pictures, truth: Path | None, encoding: str) -> Truth:
    if model.kind == "topk":
        return ClassTruth(pictures, truth, encoding)
    if model.kind == "boxes":
        return BoxTruth(pictures, truth, encoding, model.head)
    if model.kind == "mask":
        return MaskTruth(pictures, truth)
    raise InvalidInput(
        f"{model.model.session.path} has no head that gives classes, boxes or a mask; "
        "give one with --head"
    )
