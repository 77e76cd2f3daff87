"""What `edgert run` says about each frame. The core reads the output and names the fields."""

from pathlib import Path
from typing import Any

from edgert._core import Model, Result, _answer_fields, _Head, _head_text
from edgert._files.whole import npy_bytes
from edgert._outputs.frame_files import SaveFiles, mask_name, tensor_name
from edgert._outputs.json_lines import log_kind
from edgert._outputs.masks import mask_png

_Fields = dict[str, Any]

ANSWERS_LOG = log_kind("a log of answers", "index", "topk", "boxes", "classes", "outputs", "error")


class Answers:
    """Reads a model's results with one head. With a `folder`, saves masks or raw outputs there."""

    def __init__(
        self,
        model: Model,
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
        self._folder = folder
        words = f"k={top} format={box_format} min_score={min_score} iou={iou}"
        if output_name is not None:
            words += " output=" + _escaped(output_name).replace("%", "%25").replace(" ", "%20")
        self._reader = _Head(
            _head_text(head or ("raw" if folder else ""), words),
            image=model.input,
            outputs=model.session.outputs,
            labels=[_escaped(label) for label in labels or ()],
        )
        self.head = self._reader.kind

    def describe(self, result: Result, save: SaveFiles | None) -> tuple[dict[str, object], str]:
        """The fields of the result's JSON line, and the same for a person."""
        assert result.transform
        line, complete = _answer_fields(self._reader(result.outputs, result.transform))
        if save and self._folder:
            files = {}
            if self.head == "mask":
                files[file := mask_name(result.index)] = mask_png(complete["mask"])
                line["mask"] = str(self._folder / file)
            for position, (name, output) in enumerate(complete.get("outputs", {}).items()):
                file = tensor_name(result.index, position, name)
                files[file] = npy_bytes(output["tensor"])
                line["outputs"][name]["file"] = str(self._folder / file)
            save(files)
        return line, _TEXTS[self.head](complete)


def _escaped(text: str) -> str:
    """Arguments and JSON can hold lone surrogates, which have no UTF-8 for the core."""
    return text.encode("utf-8", "backslashreplace").decode()


def _name(row: _Fields) -> str:
    return str(row.get("label", f"class {row['class']}"))


def _topk_text(fields: _Fields) -> str:
    return ", ".join(f"{_name(row)} {row['score']:.3f}" for row in fields["topk"])


def _mask_text(fields: _Fields) -> str:
    return ", ".join(f"{_name(row)} {row['share']:.1%}" for row in fields["classes"])


def _boxes_text(fields: _Fields) -> str:
    found = [
        f"{_name(row)} {row['score']:.2f} at {[round(side) for side in row['box']]}"
        for row in fields["boxes"]
    ]
    return ", ".join(found) or "nothing"


def _raw_text(fields: _Fields) -> str:
    outputs = fields["outputs"].items()
    return ", ".join(f"{name} {row['dtype']} {tuple(row['shape'])}" for name, row in outputs)


_TEXTS = {"topk": _topk_text, "mask": _mask_text, "boxes": _boxes_text, "raw": _raw_text}
