"""What `edgert run` says about each frame. The arithmetic is the core's; this only presents it."""

import re
from pathlib import Path
from typing import Any

import numpy as np

import edgert._core as _core
from edgert._errors import InvalidInput
from edgert._files import written_whole
from edgert._outputs.masks import save_mask

Record = dict[str, object]
Described = tuple[Record, str]  # The fields of a JSON line, and the same for a person.
_UNSEEN = 255


class Answers:
    """Reads one output of a model's results with a head."""

    def __init__(
        self,
        model: _core.Model,
        *,
        head: str | None,
        output_name: str | None,
        labels: list[str] | None,
        folder: Path | None,
        top: int,
        box_format: str,
        min_score: float,
        iou: float,
    ) -> None:
        chosen = _choose_output(model.session, output_name)
        scores = _holds_class_scores(chosen, model.input)
        self.head = head or ("topk" if scores and not folder else "raw")
        self.output_name, self.layout = chosen.name, model.preprocess.layout or "nchw"
        self.labels, self.folder, self.top = labels, folder, top
        self.box_format, self.min_score, self.iou = box_format, min_score, iou

    def describe(self, result: _core.Result) -> Described:
        heads = {"topk": self.topk, "mask": self.mask, "boxes": self.boxes, "raw": self.raw}
        return heads[self.head](result)

    def topk(self, result: _core.Result) -> Described:
        scores = result.outputs[self.output_name]
        best = _core.topk(scores, self.top)
        self._check_labels(scores.size)
        text = ", ".join(f"{self._name(index)} {score:.3f}" for index, score in best)
        return {"topk": [self._entry(index, score=round(score, 6)) for index, score in best]}, text

    def mask(self, result: _core.Result) -> Described:
        assert result.transform is not None
        scores = result.outputs[self.output_name]
        classes = _core.mask(scores, result.transform, layout=self.layout)
        channels = scores.shape[1 if self.layout == "nchw" else -1] if scores.ndim == 4 else 1
        if channels > 1:
            self._check_labels(channels)
        counts = np.bincount(classes.reshape(-1))[:_UNSEEN].tolist()
        shares = {index: count / classes.size for index, count in enumerate(counts) if count}
        fields: dict[str, Any] = {
            "classes": [
                self._entry(index, share=round(share, 6)) for index, share in shares.items()
            ]
        }
        if self.folder:
            path = self.folder / f"{result.index:06d}.png"
            save_mask(classes, path)
            fields["mask"] = str(path)
        return fields, ", ".join(f"{self._name(i)} {share:.1%}" for i, share in shares.items())

    def boxes(self, result: _core.Result) -> Described:
        assert result.transform is not None
        values = result.outputs[self.output_name]
        found = _core.boxes(
            values, result.transform, format=self.box_format, min_score=self.min_score, iou=self.iou
        )
        rows, columns = values.shape[-2:]
        if self.box_format != "corners":
            by_column = self.box_format == "yolov8" or (
                self.box_format == "auto" and rows < columns
            )
            self._check_labels(rows - 4 if by_column else columns - 5)
        entries = [
            self._entry(each.index, score=round(each.score, 6), box=[round(v, 2) for v in each.box])
            for each in found
        ]
        text = ", ".join(
            f"{self._name(each.index)} {each.score:.2f} at {[round(v) for v in each.box]}"
            for each in found
        )
        return {"boxes": entries}, text or "nothing"

    def raw(self, result: _core.Result) -> Described:
        outputs: dict[str, Any] = {}
        for position, (name, array) in enumerate(result.outputs.items()):
            outputs[name] = {"dtype": array.dtype.name, "shape": list(array.shape)}
            if self.folder:
                # A tensor's name may hold anything, slashes included.
                safe = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:100]
                path = self.folder / f"{result.index:06d}.{position}.{safe}.npy"
                with written_whole(path) as partial:
                    np.save(partial, array)
                outputs[name]["file"] = str(path)
        text = ", ".join(
            f"{name} {array.dtype} {array.shape}" for name, array in result.outputs.items()
        )
        return {"outputs": outputs}, text

    def _entry(self, index: int, **fields: object) -> Record:
        return {"class": index, **({"label": self._name(index)} if self.labels else {}), **fields}

    def _name(self, index: int) -> str:
        if self.labels is None:
            return f"class {index}"
        if not 0 <= index < len(self.labels):
            raise InvalidInput(
                f"the model gave class {index}, but the labels file has {len(self.labels)} names"
            )
        return self.labels[index]

    def _check_labels(self, classes: int) -> None:
        """One name too many or too few shifts every label, and nothing else would show it."""
        if self.labels is not None and len(self.labels) != classes:
            raise InvalidInput(
                f"the labels file has {len(self.labels)} names, but the model has {classes} classes"
            )


def _holds_class_scores(output: _core.TensorInfo, image: _core.TensorInfo) -> bool:
    if len(output.shape) < 2 or any(side != 1 for side in output.shape[2:]):
        return False
    per_image = output.shape[0] == image.shape[0] or not isinstance(output.shape[0], int)
    return per_image and (output.dtype.kind == "f" or output.dtype.itemsize == 1)


def _choose_output(session: _core.Session, name: str | None) -> _core.TensorInfo:
    for info in session.outputs:
        if name in (None, info.name):
            return info
    names = ", ".join(info.name for info in session.outputs)
    raise InvalidInput(f"the model has no output {name!r}; it gives: {names}")
