"""Runs inside Kneron's toolchain: `python kneron_job.py FOLDER`.

That Python may be as old as 3.7 and has no edgert. FOLDER holds job.json and the files that it
names, and gets result.json and the products. Nothing but plain files is made there: in a container
this runs as root, and the user could not empty a folder of root's.
"""

from __future__ import annotations

import inspect
import json
import os
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any


class Job:
    def __init__(self, folder: Path, work: Path) -> None:
        self.folder, self.work = folder, work
        self.step = "import"
        self.inputs: list[list[str]] = []  # Each optimised model's, in its source's order.

    def run(self) -> None:
        self.numpy, self.onnx, self.optimizer, self.ktc = (
            import_module(name) for name in ("numpy", "onnx", "kneronnxopt", "ktc")
        )
        settings = json.loads((self.folder / "job.json").read_text(encoding="utf-8"))
        configs = [self.quantize(model, settings) for model in settings["models"]]
        self.step = "ktc.compile"
        self.keep(self.ktc.compile(configs, output_dir=self.output_dir()), "models.nef")

    def quantize(self, model: dict[str, Any], settings: dict[str, Any]) -> Any:
        number = model["id"]
        self.step = f"kneronnxopt.optimize of model {number}"
        source = self.onnx.load(str(self.folder / f"{number}.onnx"))
        optimized = self.optimizer.optimize(source, **settings["optimize"])
        path = self.folder / f"{number}.optimized.onnx"
        self.onnx.save(optimized, str(path))
        self.inputs.append(input_names(optimized, model["inputs"]))

        self.step = f"ktc.ModelConfig of model {number}"
        # Models that are given in memory overwrite each other. The toolchain may write beside it.
        copy = shutil.copy(str(path), self.output_dir())
        config = self.ktc.ModelConfig(
            number, model["version"], settings["platform"], onnx_path=copy, **settings["config"]
        )

        self.step = f"evaluate of model {number}"
        output = self.output_dir()
        known = inspect.signature(config.evaluate).parameters  # Older releases take no bit widths.
        widths = {key: value for key, value in settings["evaluate"].items() if key in known}
        evaluation = config.evaluate(output_dir=output, **widths)
        (self.folder / f"{number}.evaluation.txt").write_text(str(evaluation), encoding="utf-8")
        for page in Path(output).glob("model_fx_report.html"):
            self.keep(page, f"{number}.evaluation.html")

        self.step = f"analysis of model {number}"
        data = {
            name: [
                self.numpy.load(str(self.folder / f"{number}-{index}-{batch}.npy"))
                for batch in range(model["batches"])
            ]
            for index, name in enumerate(self.inputs[-1])
        }
        made = config.analysis(data, output_dir=self.output_dir(), **settings["analysis"])
        self.keep(made, f"{number}.bie")
        return config

    def output_dir(self) -> str:
        """A new one for each step, since a step may wipe its own."""
        return tempfile.mkdtemp(dir=str(self.work))

    def keep(self, made: object, name: str) -> None:
        if not Path(str(made)).is_file() or not Path(str(made)).stat().st_size:
            raise RuntimeError(f"it returned {made!r}, which is no file or an empty one")
        shutil.copyfile(str(made), str(self.folder / name))


def input_names(optimized: Any, before: list[str]) -> list[str]:
    """The optimizer may rename or reorder the inputs."""
    weights = {tensor.name for tensor in optimized.graph.initializer}
    names = [value.name for value in optimized.graph.input if value.name not in weights]
    if len(names) != len(before):
        raise RuntimeError(f"it changed the inputs from {before} to {names}")
    renamed = iter(name for name in names if name not in before)
    return [name if name in names else next(renamed) for name in before]


def main() -> None:
    # The toolchain starts `python` itself, and must find its own.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as work:
        job = Job(Path(sys.argv[1]).resolve(), Path(work))
        error = None
        try:
            job.run()
        except (Exception, SystemExit) as failure:
            error = f"{type(failure).__name__}: {failure}"
            raise
        finally:
            result = {"step": job.step, "error": error, "inputs": job.inputs}
            (job.folder / "result.json").write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main()
