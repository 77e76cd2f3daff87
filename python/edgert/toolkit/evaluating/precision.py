"""COCO's mean average precision, by pycocotools, without holding every detection in memory."""

import contextlib
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgert._errors import InvalidInput
from edgert._extras import require
from edgert.toolkit.data.datasets import Spool
from edgert.toolkit.evaluating.box_files import LabelledBox

_CHUNK = 100  # Pictures that are matched at once.
_MOST_BOXES = 100  # Of one class in a picture, by COCO's rules.
_ALL_AREAS = [[0, 1e10]]
_Entry = dict[str, Any]


class Precision:
    """Pictures are matched in chunks, and each detection's score and matches wait on disk."""

    def __init__(self, categories: Sequence[int], scratch: Path) -> None:
        self._coco = require("pycocotools.coco", "eval").COCO
        self._evaluator = require("pycocotools.cocoeval", "eval").COCOeval
        self._spools = {number: Spool(scratch) for number in categories}
        self._labelled = dict.fromkeys(categories, 0)
        self._truth: list[_Entry] = []
        self._found: list[_Entry] = []
        self._pictures = 0

    def add(self, truth: list[LabelledBox], found: list[tuple[LabelledBox, float]]) -> None:
        """One picture's boxes; those that were found come with their scores."""
        self._pictures += 1
        for each in truth:
            self._labelled[each.category] += not each.is_crowd
            self._append(self._truth, each)
        for each, score in found:
            if each.category in self._spools:
                self._append(self._found, each, score=score)
        if self._pictures == _CHUNK:
            self._match()

    def metrics(self) -> dict[str, float]:
        self._match()
        each = [list(self._by_threshold(n)) for n, count in self._labelled.items() if count]
        if not each:
            raise InvalidInput("the truth has no box in any of the pictures")
        return {"map": float(np.mean(each)), "map50": float(np.mean(each, axis=0)[0])}

    def _append(self, entries: list[_Entry], each: LabelledBox, **more: float) -> None:
        entry = {"id": len(entries) + 1, "image_id": self._pictures, "category_id": each.category}
        shape = {"bbox": each.box, "area": each.box[2] * each.box[3], "iscrowd": int(each.is_crowd)}
        entries.append(entry | shape | more)

    def _indexed(self, entries: list[_Entry]) -> Any:
        coco = self._coco()
        coco.dataset = {
            "images": [{"id": index + 1} for index in range(self._pictures)],
            "categories": [{"id": number} for number in self._spools],
            "annotations": entries,
        }
        coco.createIndex()
        return coco

    def _match(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            run = self._evaluator(self._indexed(self._truth), self._indexed(self._found), "bbox")
            run.params.areaRng, run.params.maxDets = _ALL_AREAS, [_MOST_BOXES]
            run.evaluate()
        for number, spool in self._spools.items():
            results = [each for each in run.evalImgs if each and each["category_id"] == number]
            if results:
                kinds = {"dtScores": np.float32, "dtMatches": np.bool_, "dtIgnore": np.bool_}
                spool.append({k: _joined(results, k).astype(kind) for k, kind in kinds.items()})
        self._truth, self._found, self._pictures = [], [], 0

    def _by_threshold(self, category: int) -> Iterator[float]:
        """One category's average precision at each IoU, as if all its boxes were in one picture."""
        chunks = list(self._spools[category])
        whole = {key: _joined(chunks, key) for key in chunks[0]}
        for index, threshold in enumerate(self._evaluator(iouType="bbox").params.iouThrs):
            run = self._evaluator(iouType="bbox")
            run.params.imgIds, run.params.catIds, run.params.iouThrs = [1], [category], [threshold]
            run.params.areaRng, run.params.maxDets = _ALL_AREAS, [len(whole["dtScores"])]
            run._paramsEval = run.params  # What evaluate() would have left for accumulate().
            matches = {key: whole[key][index : index + 1] for key in ("dtMatches", "dtIgnore")}
            run.evalImgs = [whole | matches | {"gtIgnore": np.zeros(self._labelled[category])}]
            with contextlib.redirect_stdout(io.StringIO()):
                run.accumulate()
            yield float(run.eval["precision"].mean())


def _joined(results: Sequence[Mapping[str, Any]], key: str) -> NDArray[Any]:
    return np.concatenate([each[key] for each in results], axis=-1)
