"""What `edgert run` says about each frame. The arithmetic is the core's; this only presents it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import edgert
from edgert._files import written_whole
from edgert.cli.output import Record

Described = tuple[Record, str]  # The fields of a JSON line, and the same for a person.
_UNSEEN = 255


@dataclass(frozen=True)
class Heads:
    """One method for each head."""

    output_name: str
    layout: str
    labels: list[str] | None
    folder: Path | None
    top: int
    box_format: str
    min_score: float
    iou: float

    def topk(self, result: edgert.Result) -> Described:
        scores = result.outputs[self.output_name]
        best = edgert.topk(scores, self.top)
        self._check_labels(scores.size)
        text = ", ".join(f"{self._name(index)} {score:.3f}" for index, score in best)
        return {"topk": [self._entry(index, score=round(score, 6)) for index, score in best]}, text

    def mask(self, result: edgert.Result) -> Described:
        assert result.transform is not None
        scores = result.outputs[self.output_name]
        classes = edgert.mask(scores, result.transform, layout=self.layout)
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
            fields["mask"] = str(_save_mask(classes, self.folder / f"{result.index:06d}.png"))
        return fields, ", ".join(f"{self._name(i)} {share:.1%}" for i, share in shares.items())

    def boxes(self, result: edgert.Result) -> Described:
        assert result.transform is not None
        values = result.outputs[self.output_name]
        found = edgert.boxes(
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

    def raw(self, result: edgert.Result) -> Described:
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
            raise edgert.InvalidInput(
                f"the model gave class {index}, but the labels file has {len(self.labels)} names"
            )
        return self.labels[index]

    def _check_labels(self, classes: int) -> None:
        """One name too many or too few shifts every label, and nothing else would show it."""
        if self.labels is not None and len(self.labels) != classes:
            raise edgert.InvalidInput(
                f"the labels file has {len(self.labels)} names, but the model has {classes} classes"
            )


def _save_mask(classes: NDArray[np.uint8], path: Path) -> Path:
    """A palette PNG: its values are the classes, and a viewer shows them in distinct colours."""
    from PIL import Image

    image = Image.fromarray(classes)
    palette = np.arange(256)[:, None] * (157, 83, 211) % 256
    palette[_UNSEEN] = 255
    image.putpalette(palette.astype(np.uint8).tobytes())
    with written_whole(path) as partial:
        image.save(partial)
    return path
