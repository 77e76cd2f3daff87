"""The data of one compilation for Hexagon: to calibrate on, and to judge the result on."""

from collections.abc import Iterator
from pathlib import Path

from edgert._core import Session
from edgert._errors import InvalidInput
from edgert.toolkit.compiling.hexagon.family import HexagonRequest
from edgert.toolkit.compiling.sources import SourceModel
from edgert.toolkit.data.datasets import Dataset, Feeder, progress
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.measuring.judging import Judgement
from edgert.toolkit.measuring.meaning import Meaning
from edgert.toolkit.quantizing.samples import Samples
from edgert.toolkit.quantizing.trials import split

_MOST_HELD_OUT = 20  # The emulator takes seconds for each.
_MOST_SEEN = 128


class HexagonData:
    """Calibration is read once, as it is used, and a part of it is held out to measure on."""

    def __init__(self, request: HexagonRequest, source: SourceModel, *, calibrates: bool) -> None:
        settings = request.settings
        self._source = source
        self._calibration, self._validation = (
            None if given is None else Dataset(given, settings.max_batches)
            for given in (settings.calibration, settings.validation)
        )
        if not calibrates:
            self._calibration, self._validation = None, self._validation or self._calibration
        elif source.is_quantized and self._calibration is None:
            self._calibration, self._validation = self._validation, None
        if not request.dry_run and (self._calibration if calibrates else self._validation) is None:
            needed = "calibration" if calibrates else "validation"
            raise InvalidInput(
                f"Hexagon needs {needed} data: a folder of images, a video or arrays"
            )
        self._feeder = Feeder.for_recipes(source.open_inputs(), source.manifest.recipes)
        for dataset in filter(None, (self._calibration, self._validation)):
            self._feeder.feed(dataset.first)  # So that a dry run finds data that does not fit.
        self.calibrated = 0
        self._judged: Samples | None = None

    @property
    def skipped(self) -> list[str]:
        datasets = filter(None, (self._calibration, self._validation))
        return [reason for dataset in datasets for reason in dataset.skipped]

    def keep_in(self, folder: Path) -> None:
        source, file = self._source, folder / "reference.onnx"
        onnx_files.write(source.model, file)
        # Fused integer kernels can saturate on x86, and a reference must not.
        self._reference = reference = Session(
            file, engine="onnxruntime", optimization="off" if source.is_quantized else "all"
        )
        meaning = Meaning.of(reference, source.manifest.without_self_test())
        self._seen = Samples(reference, folder, meaning, _MOST_SEEN)
        self._held_out = Samples(reference, folder, meaning)
        self._richest = Samples(reference, folder, meaning)
        for batch in progress(self._feeder.batches(self._validation or ()), "running the source"):
            self._held_out.append(batch)

    def calibration(self) -> Iterator[Tensors]:
        batches = progress(self._feeder.batches(self._calibration or ()), "calibrating")
        if self._validation:
            used: Iterator[Tensors] = iter(batches)
        else:
            used = self._seen.keeping(split(batches, None, self._held_out, _MOST_HELD_OUT))
        for batch in used:
            self.calibrated += 1
            yield batch

    def judged(self) -> Samples:
        """After `calibration`. Raises InvalidInput if the source finds nothing in the data."""
        if self._judged is None:
            self._judged = self._choose()
        return self._judged

    def _choose(self) -> Samples:
        held_out, seen, notes = self._held_out, self._seen, self._source.notes
        if held_out and not self._own_findings(held_out).found_nothing:
            return held_out
        recipe = next(iter(self._source.manifest.recipes.values()), None)
        self._own_findings(seen or held_out).require_evidence(recipe)
        if not held_out:
            notes.append("one batch leaves none to hold out, so accuracy is measured on that batch")
            return seen
        notes.append("the held-out data shows nothing, so accuracy is measured on calibration data")
        for index in seen.richest(_MOST_HELD_OUT):
            self._richest.append(seen.inputs[index])
        return self._richest

    def _own_findings(self, samples: Samples) -> Judgement:
        return samples.run(self._reference).result(Limits())
