"""`edgert.quantize`, which exports a PyTorch module first. An ONNX file needs no torch."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edgert._core import Preprocess, Session
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files import PathLike
from edgert._files.outputs import check_outputs
from edgert.toolkit.attaching.fitting import Recipes
from edgert.toolkit.attaching.heads import Labels, given_head, label_file
from edgert.toolkit.data.datasets import Data, Dataset, Picture, as_array
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import GivenShapes
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.quantizing.calibration import Method
from edgert.toolkit.quantizing.choices import MethodName, Mode, Precision
from edgert.toolkit.quantizing.report import QuantizeReport
from edgert.toolkit.quantizing.request import Goal, QuantizeRequest
from edgert.toolkit.quantizing.run import quantize_file

if TYPE_CHECKING:
    import torch


def quantize(
    source: PathLike | torch.nn.Module,
    path: PathLike,
    *,
    calibration: Data | None = None,
    validation: Data | None = None,
    precision: Precision = "int8",
    mode: Mode = "auto",
    method: MethodName = "minmax",
    percentile: float = 99.999,
    max_batches: int | None = None,
    keep_float: Sequence[str] = (),
    min_agreement: float | None = None,
    min_sqnr: float | None = None,
    min_kept: float | None = None,
    truth: PathLike | None = None,
    max_drop: float | None = None,
    metric: Callable[[Session], float] | None = None,
    min_metric: float | None = None,
    preprocess: Recipes | None = None,
    head: str | None = None,
    labels: Labels | None = None,
    shapes: GivenShapes | None = None,
    example: Any = None,
    overwrite: bool = False,
) -> QuantizeReport:
    """Writes an INT8, FP16 or mixed model that `compare` passes on the same data, or nothing.

    An INT8 model is repaired until it does, with as few float32 layers as it needs. With
    precision="mixed", the fewest layers that meet the limits run in FP16. The report is measured
    on `validation`, or else on a fifth of `calibration` that is held out. `truth` is as in
    `evaluate`, for the same folder, and no metric may fall by more than `max_drop` (0.01). `metric`
    takes a Session on a candidate and returns a score, higher for better. `preprocess`, `head` and
    `labels` are used and stored. `example` is for a module, as in `export`; `shapes` is for the
    random input that stands in when there is no data. `overwrite` lets `path` replace a file that
    edgert did not write.

    Data may also be an iterable of frames, image paths, `(frame, region)` or `(frame, [regions])`,
    or of preprocessed batches as arrays, tuples or dictionaries. What the model does not take, such
    as labels, is ignored. Unreadable files are named and skipped.

    An activation's range is its extremes for minmax, covers `percentile` of its non-zero magnitudes
    for percentile, and loses the least by Kullback-Leibler divergence for entropy.

    - The format is QDQ, with uint8 activations, int8 weights scaled for each channel, and int32
      biases. BatchNorm is folded first, and an opset below 14 is raised.
    - Without VNNI, x86 sums pairs of products in 16 bits. Each channel's scale keeps every pair of
      neighbouring weights within 128, so that no input can overflow.
    - The mean error from rounding a Conv's or Gemm's weights is taken out of its bias.
    - Decoding stays float after the last layer, so that scores survive being joined to coordinates.
    - A transformer's products are quantized dynamically, which needs no calibration. Its
      convolutions are static if they hold over 5% of the weights. Large embeddings are stored as
      int8, and a projection that is tied to one runs in float.
    - Layers inside If and Loop, ConvTranspose and recurrent layers are not quantized.
    - Repair cuts ranges where an activation is flat, equalizes depthwise layers, and gives each
      output channel its own scale. It then lifts layers to float32, up to two thirds of the
      multiply-adds.
    """
    limits = Limits(min_agreement, min_sqnr, min_kept=min_kept)
    goal = Goal(limits, metric, min_metric, truth, max_drop)
    goal.check(precision, has_data=calibration is not None or validation is not None)
    models = onnx_files.with_side_files([source]) if isinstance(source, (str, os.PathLike)) else []
    read = [models, calibration, validation, truth, label_file(labels)]
    check_outputs(onnx_files.outputs_at(path), read, overwrite=overwrite)
    request = QuantizeRequest(
        path=Path(path),
        precision=precision,
        mode=mode,
        method=Method(method, percentile),
        goal=goal,
        keep_float=[keep_float] if isinstance(keep_float, str) else list(keep_float),
        calibration=None if calibration is None else Dataset(calibration, max_batches),
        validation=None if validation is None else Dataset(validation, max_batches),
        preprocess=preprocess,
        head=given_head(head, labels),
        shapes=shapes,
    )
    with onnx_files.staged(path) as draft, tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, (str, os.PathLike)):
            float_file = Path(source)
        else:
            float_file = Path(scratch, "float.onnx")
            _export_float(source, example, request.calibration, preprocess, float_file)
        return quantize_file(float_file, draft, Path(scratch), request)


def _export_float(
    module: Any, example: Any, dataset: Dataset | None, preprocess: Recipes | None, path: Path
) -> None:
    """Without an example, the recipe's shape or the first batch of the data stands in."""
    if not hasattr(module, "state_dict"):
        raise InvalidInput(
            f"the source is {type(module).__name__}, but an ONNX file or a module is needed"
        )
    if example is None and dataset is not None:
        first = dataset.first
        if isinstance(first, list):
            example = as_array(first[0])[:1]
            example = example.astype(np.float32) if example.dtype.kind == "f" else example
        elif not isinstance(first, Picture):
            example = {name: as_array(value)[:1] for name, value in first.items()}
        elif not isinstance(preprocess, (Preprocess, str)):
            raise InvalidInput("to calibrate a module on frames, give its recipe as preprocess")
    pytorch = require("edgert.toolkit.exporting.pytorch", "torch")
    pytorch.export(module, example, path, preprocess=preprocess)
