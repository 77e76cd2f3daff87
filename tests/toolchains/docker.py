"""A stand-in for the docker command, which has one image. Its Python is STAND_IN_PYTHON."""

import os
import subprocess
import sys
from pathlib import Path

from stand_in import need, record

IMAGE = "kneron/toolchain:v0.33.1"
IMAGE_PYTHON = "/workspace/miniconda/envs/onnx1.13/bin/python"


def run(words):
    count = next(index for index, word in enumerate(words) if not word.startswith("-"))
    options = dict(word.partition("=")[::2] for word in words[:count])
    image, *arguments = words[count:]
    need(set(options) == {"--rm", "--name", "--network", "--volume", "--entrypoint"}, options)
    need(image == IMAGE and options["--entrypoint"] == IMAGE_PYTHON, "no such image or program")
    outside, inside, *modes = options["--volume"].split(":")
    need(Path(outside).is_absolute() and modes in ([], ["z"]), "invalid volume specification")
    need(all(word.startswith(inside) for word in arguments), "a path is not in the container")
    mapped = [outside + word.removeprefix(inside) for word in arguments]
    status = subprocess.run([os.environ["STAND_IN_PYTHON"], *mapped], cwd="/").returncode
    need(not any(path.is_dir() for path in Path(outside).iterdir()), "root's folder is left behind")
    return status


record("docker", words=sys.argv[1:])
match sys.argv[1:]:
    case ["image", "inspect", name]:
        sys.exit(0 if name == IMAGE else f"Error response from daemon: No such image: {name}")
    case ["run", *rest]:
        sys.exit(run(rest))
    case ["rm", "--force", _]:
        pass
    case _:
        sys.exit("docker: unknown command")
