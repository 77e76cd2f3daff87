"""Finding Kneron's toolchain, as a Python or a container image, and running a job in it."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edgert._errors import DeviceUnavailable, ModelError
from edgert._files import PathLike
from edgert._files.whole import copy_draft, write_draft
from edgert.toolkit.compiling import programs

_IMAGE_PYTHON = "/workspace/miniconda/envs/onnx1.13/bin/python"
_MOUNT = "/edgert_job"
_SCRIPT = "kneron_job.py"
_NAME = "Kneron's toolchain"
_HOW_TO_GET = (
    "It comes as a container image: run `docker pull kneron/toolchain` and give --image "
    "kneron/toolchain, or give --toolchain a Python that imports ktc and kneronnxopt"
)


@dataclass(frozen=True)
class Toolchain:
    program: str  # A Python, or docker.
    image: str | None = None

    @classmethod
    def find(cls, python: PathLike | None, image: str | None) -> "Toolchain":
        if image is not None:
            return cls(_program("docker", "docker is not on the PATH"), image)
        if python is not None:
            return cls(_program(python, f"{python} is not a program"))
        if find_spec("ktc") and find_spec("kneronnxopt"):
            return cls(sys.executable)
        return cls(_program(_IMAGE_PYTHON, "none was given, and none is installed here"))

    def run(self, folder: Path, job: dict[str, Any]) -> list[list[str]]:
        """Leaves the products in `folder`, and returns each optimised model's input names."""
        write_draft(folder / "job.json", json.dumps(job))
        copy_draft(Path(__file__).with_name(_SCRIPT), folder / _SCRIPT)
        if self.image is None:
            status, said = programs.run(_NAME, [self.program, _SCRIPT, str(folder)], folder)
        else:
            status, said = self._run_container(self.image, folder)
        if not (folder / "result.json").exists():
            raise ModelError(f"{_NAME} ended with no result ({programs.ending(status)}):{said}")
        result = json.loads((folder / "result.json").read_text(encoding="utf-8"))
        if result["step"] == "import":
            raise _missing(f"{self.image or self.program} cannot load it ({result['error']})")
        if result["error"] or status != 0:
            why = result["error"] or programs.ending(status)
            raise ModelError(f"{_NAME} failed in {result['step']}: {why}{said}")
        return list(result["inputs"])

    def _run_container(self, image: str, folder: Path) -> tuple[int, str]:
        status, said = programs.run("docker", [self.program, "image", "inspect", image], folder)
        if status != 0:  # It is many gigabytes, so fetching it is left to the user.
            raise _missing(f"docker cannot find the image {image}:{said}\n")
        name = f"edgert-{os.urandom(6).hex()}"
        command = [
            *(self.program, "run", "--rm", f"--name={name}", "--network=none"),
            *(f"--volume={folder}:{_MOUNT}:z", f"--entrypoint={_IMAGE_PYTHON}"),
            *(image, f"{_MOUNT}/{_SCRIPT}", _MOUNT),
        ]
        try:
            return programs.run(_NAME, command, folder)
        except BaseException:  # On Ctrl-C too: a container outlives its client.
            programs.run("docker", [self.program, "rm", "--force", name], folder)
            raise


def _program(name: PathLike, otherwise: str) -> str:
    found = shutil.which(os.fspath(name))
    if found is None:
        raise _missing(otherwise)
    return str(Path(found).absolute())  # Not resolved: a virtual environment's Python is a link.


def _missing(why: str) -> DeviceUnavailable:
    stop = "" if why.endswith("\n") else ". "
    return DeviceUnavailable(f"{_NAME} is missing: {why}{stop}{_HOW_TO_GET}")
