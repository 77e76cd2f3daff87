"""Follows a page of the manual in the working folder, as a reader would.

It needs only edgert and a C compiler, so that tests/installs/check can run it as a program:

    python reading.py docs/tutorial.md

Python blocks are run, and so are commands. A camera is the V4L2 stand-in. The commands of
`NOT_RUN` are checked against the real flags and names instead.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner
from PIL import Image

from edgert.cli import commands as edgert_commands

ROOT = Path(__file__).resolve().parents[3]


def blocks(page):
    """The language and the text of each."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def check_flags(words):
    """`edgert-run` takes the flags of `edgert`."""
    assert words[0] in ("edgert", "edgert-run"), words
    edgert_commands.commands[words[1]].make_context(words[1], words[2:])


def check_extras(words):
    project = (ROOT / "pyproject.toml").read_text()
    known = project.partition("[project.optional-dependencies]")[2].partition("\n[")[0]
    [extras] = re.findall(r"\.\[(.*?)\]", " ".join(words))
    assert set(extras.split(",")) <= set(re.findall(r"^(\w+) =", known, re.MULTILINE)), words


def check_target(words):
    assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text(), words


def check_build(words):
    declared = "".join(
        path.read_text()
        for pattern in ("CMakeLists.txt", "cmake/*.cmake", "cpp/**/CMakeLists.txt")
        for path in ROOT.glob(pattern)
    )
    for option in re.findall(r"-D(EDGERT_\w+)", " ".join(words)):
        assert re.search(rf"\b{option}\b", declared), option
    for path in re.findall(r"\b(?:cmake|examples)/\S+", " ".join(words)):
        assert (ROOT / path).exists(), path


NOT_RUN = {
    # These build or install edgert itself, as `make test test-installs` does.
    r"^pip install": check_extras,
    r"^make ": check_target,
    r"^(cmake|cpack|cc|c\+\+) ": check_build,
    # These need another host, a GPU, published weights, or a camera that GStreamer can open.
    r"rtsp://|--ray |--hub|--device \S*cuda|^edgert export": check_flags,
    r"^edgert-run .*/dev/video0": check_flags,
    # This compiles five models on Qualcomm's emulator, which takes minutes.
    r"compile_monitor\.py": check_build,
    r"--models \S+ --device qnn": check_flags,
}
STAND_INS = {
    r"^ffmpeg -f v4l2 .*? \|": "head -c 4608000 /dev/zero |",  # Ten frames of 640x480 NV12.
    r"v4l2src": "videotestsrc is-live=true num-buffers=5",
    r"/dev/video0": "/dev/video-stand-in",
    r"--duration \d+": "--duration 1",
}


def camera_variables():
    folder = Path("camera").absolute()
    library, jpeg = folder / "stand_in.so", folder / "picture.jpg"
    if not folder.exists():
        folder.mkdir()
        source = Path(__file__).parent / "cameras" / "v4l2_stand_in.c"
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
        Image.new("RGB", (128, 64)).save(jpeg)
    return {"LD_PRELOAD": str(library), "CAMERA_PLUG": str(folder), "CAMERA_JPEG": str(jpeg)}


def run_command(line, *, in_process):
    """Returns what it printed, or None if it was not run."""
    words = shlex.split(line, comments=True)
    if words[0] == "export":
        os.environ.update(word.split("=", 1) for word in words[1:])
        return None
    for pattern, check in NOT_RUN.items():
        if re.search(pattern, line):
            check(words)
            return None
    for pattern, stand_in in STAND_INS.items():
        line = re.sub(pattern, stand_in, line)
    if in_process and words[0] == "edgert" and not re.search(r"/dev/video|[|>]|--out ", line):
        result = CliRunner().invoke(edgert_commands, words[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"
        return result.stdout
    variables = camera_variables() if "/dev/video" in line else {}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


def follow(page, names, *, in_process=True):
    """`names` are the variables that the page takes as given. Returns what each command printed.

    `in_process` spares a plain `edgert` command the start of Python, which is most of its time.
    """
    printed = {}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, f"<a block of {page.name}>", "exec"), names)
        elif language == "sh":
            for line in filter(None, text.replace("\\\n", " ").splitlines()):
                printed[line] = run_command(line, in_process=in_process)
    return printed


if __name__ == "__main__":
    for command, output in follow(Path(sys.argv[1]), {}, in_process=False).items():
        print(f"$ {command}\n{'(not run)' if output is None else output}")
