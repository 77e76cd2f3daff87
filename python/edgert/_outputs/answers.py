"""Takes a pipeline's results to the outputs of `edgert run`. The core names the fields."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgert._core import Mask, Result, _answer_fields, _answer_line
from edgert._files.outputs import Output, is_stream
from edgert._files.whole import npy_bytes
from edgert._outputs.frame_files import FrameFiles, mask_name, tensor_name
from edgert._outputs.json_lines import JsonObject, LineTarget, json_lines, log_kind
from edgert._outputs.masks import mask_png
from edgert._streams.frame_loop import FrameLoop, RunSummary
from edgert._streams.progress import Progress, no_progress
from edgert._streams.results import Results

if TYPE_CHECKING:
    from edgert._outputs.drawn import Drawn

HEADS_WITH_FILES = ("mask", "raw")
_LOG = log_kind("a log of answers", "index", "topk", "boxes", "classes", "outputs", "error")


@dataclass(frozen=True, kw_only=True)
class AnswerOutputs:
    lines: LineTarget = None  # A JSON line for each frame.
    text: Callable[[str], None] | None = None  # A line for a person.
    arrays: FrameFiles | None = None  # For masks or raw outputs.
    arrays_named_from: Path = Path()  # The folder that the lines give for those.
    drawn: Drawn | None = None  # The stream must keep its frames for this.

    def files(self) -> list[Output]:
        """For `check_outputs`, which must come before `record_answers`."""
        log = self.lines if isinstance(self.lines, Path) else None
        others = [each.at_stake for each in (self.arrays, self.drawn) if each]
        return [(log, _LOG), *(output for each in others for output in each)]


def record_answers(
    results: Results, outputs: AnswerOutputs, *, progress: Progress = no_progress
) -> RunSummary:
    source, lines = results.source, outputs.lines
    is_piped = is_stream(lines) if isinstance(lines, Path) else lines is not None

    def fields_of(result: Result) -> JsonObject:
        line, _ = _answer_fields(result.outputs)
        if save:
            save(_array_files(result, line, outputs.arrays_named_from))
        if draw:
            draw(result)
        if outputs.text:
            file = source.files[result.index] if source.files else ""
            outputs.text(_answer_line(result, str(file)))
        return line

    with results, ExitStack() as stack:
        # The last to close, so that a failure of any other leaves an earlier log in place.
        log = stack.enter_context(json_lines(lines, _LOG, grows=source.live))
        saving = outputs.arrays and outputs.arrays.saving(at_once=source.live or is_piped)
        save = stack.enter_context(saving) if saving else None
        draw = stack.enter_context(outputs.drawn.drawing(source)) if outputs.drawn else None
        return FrameLoop(results, fields_of, log.write).run(progress)


def _array_files(result: Result, line: dict[str, Any], folder: Path) -> dict[str, memoryview]:
    """The contents of a frame's files by name. Adds their paths to `line`."""
    if isinstance(result.outputs, Mask):
        line["mask"] = str(folder / (file := mask_name(result.index)))
        return {file: mask_png(result.outputs.classes)}
    files = {}
    for position, (name, array) in enumerate(result.outputs.items()):
        files[file := tensor_name(result.index, position, name)] = npy_bytes(array)
        line["outputs"][name]["file"] = str(folder / file)
    return files
