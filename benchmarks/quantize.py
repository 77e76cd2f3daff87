"""Exports published models, quantizes them, and measures each against FP32 on one thread.

    python benchmarks/quantize.py PHOTOS [resnet18] [vit] [distilgpt2] [prelu]

PHOTOS holds the folders calib and eval. The models are downloaded, and need timm and transformers.
"""

import argparse
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pydoc_data.topics import topics
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

import edgert
from cpu_torchvision import import_torchvision
from edgert.dms._assets import _MEDIAPIPE, _MODELS
from edgert.toolkit import Kernels
from edgert.toolkit.data.wheels import read_members
from edgert.toolkit.exporting.zoo import Loaded, load_model
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import random_inputs
from edgert.toolkit.measuring.probing import count_kernels
from edgert.toolkit.measuring.timing import time_pair
from edgert.toolkit.rewriting.tflite_import import convert
from timing import conditions

_HEADER = f"{'setting':<22}{'MB':>7}{'smaller':>9}{'time':>7}{'agree':>8}{'SQNR dB':>9}  integer"


def export(name: str, folder: Path) -> tuple[Path, Loaded]:
    loaded, path = load_model(name), folder / "float.onnx"
    report = edgert.export(
        loaded.module, loaded.tokenizer, path, preprocess=loaded.published.recipe
    )
    print(f"\n{name}: {report.bytes / 1e6:.1f} MB, {report.max_error:.1e} from PyTorch\n{_HEADER}")
    return path, loaded


def show(label: str, source: Path, result: Path, report: Any, kernels: Kernels) -> None:
    before, after = source.stat().st_size, result.stat().st_size
    output = report.outputs[0]
    print(
        f"{label:<22}{after / 1e6:>7.1f}{before / after:>8.2f}x{report.time.ratio:>7.2f}"
        f"{output.agreement:>8.1%}{output.sqnr_db:>9.1f}  {kernels.integer}/{kernels.total}",
        flush=True,
    )


def quantize(label: str, source: Path, **options: Any) -> Path:
    result = source.with_name("quantized.onnx")
    report = edgert.quantize(source, result, **options)
    show(label, source, result, report, report.kernels)
    return result


def stock(source: Path, photos: Path) -> None:
    """ONNX Runtime's own quantizer, with its defaults."""
    model, result = edgert.Model(source), source.with_name("stock.onnx")
    feeds = ({"input": model.preprocess(frame)} for frame in edgert.open_source(photos / "calib"))
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    import_module("onnxruntime.quantization").quantize_static(source, result, reader)
    report = edgert.compare(source, result, photos / "eval")
    show("stock ONNX Runtime", source, result, report, count_kernels(edgert.Session(result)))


def resnet18(photos: Path, folder: Path) -> None:
    source, _ = export("timm/resnet18.a1_in1k", folder)
    data = {"calibration": photos / "calib", "validation": photos / "eval"}
    quantize("defaults", source, **data)
    quantize("percentile", source, method="percentile", **data)
    quantize("entropy", source, method="entropy", **data)
    quantize("fp16", source, precision="fp16", **data)
    # The layers are chosen on calibration photos alone, so that eval stays unseen.
    mixed = folder / "mixed.onnx"
    chosen = edgert.quantize(
        source, mixed, calibration=photos / "calib", precision="mixed", min_sqnr=34
    )
    report = edgert.compare(source, mixed, photos / "eval")
    show("mixed, min_sqnr=34", source, mixed, report, chosen.kernels)
    stock(source, photos)


def vit(photos: Path, folder: Path) -> None:
    source, _ = export("google/vit-base-patch16-224", folder)
    quantize("defaults", source, calibration=photos / "calib", validation=photos / "eval")


def distilgpt2(_: Path, folder: Path) -> None:
    source, loaded = export("distilbert/distilgpt2", folder)
    text = " ".join((topics["execmodel"] + topics["objects"]).split())  # From Python's manual.
    ids = np.array(loaded.tokenizer.encode(text, truncation=True, max_length=1024)).reshape(8, 128)
    data = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    result = quantize("defaults", source, validation=data)

    def perplexity(path: Path) -> float:
        logits = torch.from_numpy(edgert.Session(path).run(data)["logits"][:, :-1])
        loss = torch.nn.functional.cross_entropy(logits.transpose(1, 2), torch.tensor(ids[:, 1:]))
        return float(loss.exp())

    print(f"perplexity {perplexity(source):.1f} -> {perplexity(result):.1f}")


def prelu(_: Path, folder: Path) -> None:
    """`optimize` on the driver monitor's models, converted without the rewrite."""
    originals = read_members(_MEDIAPIPE, {model.member: model.sha256 for model in _MODELS})
    print()
    for model in _MODELS:
        onnx_files.save(convert(originals[model.member], model.outputs), folder / model.name)
        report = edgert.optimize(folder / model.name, folder / "optimized.onnx")
        paths = folder / model.name, folder / "optimized.onnx"
        before, after = (edgert.Session(path, engine="onnxruntime") for path in paths)
        inputs = random_inputs(before, {}, {})
        time = time_pair((before, inputs), (after, inputs))
        print(f"{model.name:<22}{time.row()[1]}  {report.rewrites}")


CASES: dict[str, Callable[[Path, Path], None]] = {
    case.__name__: case for case in (resnet18, vit, distilgpt2, prelu)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    torch.set_num_threads(1)
    import_torchvision()
    print(conditions())
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](arguments.photos, Path(folder))


if __name__ == "__main__":
    main()
