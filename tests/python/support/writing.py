"""A table of the commands that write files, and the mishaps that none of those files may show."""

import json
import os
import resource
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from click.testing import CliRunner
from PIL import Image

import edgert
import tiny_models
from compiled_models import echo_om
from edgert.cli import commands
from processes import TIMEOUT, edgert_command
from references import noise

FACTORY = "import torch\ndef net():\n    return torch.nn.Linear(4, 3)\n"
LIVE = "- --live --size 64x48 --pixel-format gray"
LIVE_FRAMES = bytes(range(256)) * 12 * 3
_DRIVE = "--jsonl f.jsonl --events e.jsonl --report r.html"
_FILMED = f"{_DRIVE} --video v.mp4 --trace t.json"


@dataclass(frozen=True)
class Writer:
    command: str
    outputs: str  # The words of the command that name what it writes.
    inputs: str


WRITERS = {
    "run": Writer(
        "run m.onnx photos --fps 10 --labels labels.txt --jsonl f.jsonl --trace t.json",
        "f.jsonl t.json",
        "m.onnx labels.txt photos/1.png",
    ),
    "run raw": Writer("run m.onnx clip.mp4 -o out", "out", "m.onnx clip.mp4"),
    "run mask": Writer("run seg.onnx photos --head mask -o out", "out", "seg.onnx photos"),
    "run video": Writer(
        "run boxes.onnx clip.mp4 --track --then m.onnx --jsonl f.jsonl --video v.mp4",
        "f.jsonl v.mp4",
        "boxes.onnx m.onnx clip.mp4",
    ),
    "run picture": Writer("run m.onnx photos/1.png --video o.png", "o.png", "m.onnx photos/1.png"),
    "run pictures": Writer("run boxes.onnx photos --video out", "out", "boxes.onnx photos"),
    "run fleet": Writer("run m.onnx drives --jobs 1 --out out", "out", "drives drives/a.mp4"),
    "run live": Writer(f"run m.onnx {LIVE} --jsonl f.jsonl", "f.jsonl", "m.onnx"),
    "dms": Writer(
        f"dms clip.mp4 --models face --thresholds limits.toml {_FILMED}",
        "f.jsonl e.jsonl r.html v.mp4 t.json",
        "clip.mp4 limits.toml face/eye.onnx",
    ),
    "dms live": Writer(
        f"dms {LIVE} --models face {_FILMED}", "f.jsonl e.jsonl r.html t.json", "face/eye.onnx"
    ),
    "replay": Writer(
        f"dms --replay log.jsonl --thresholds limits.toml {_DRIVE}",
        "f.jsonl e.jsonl r.html",
        "log.jsonl limits.toml",
    ),
    "fleet": Writer("dms drives --models face --jobs 1 --out out", "out", "drives drives/a.mp4"),
    "demo": Writer(
        f"demo {_DRIVE} --video v.mp4",
        "f.jsonl e.jsonl r.html v.mp4",
        "cache/edgert/models/carphone.mp4 cache/edgert/models/eye.onnx",
    ),
    "fetch": Writer("models fetch out --from face.whl", "out", "face.whl"),
    "infer": Writer(
        "infer --model_path m.onnx --input_info_file_path info.txt --res_save_type npy "
        "--infer_res_save_path out",
        "out",
        "m.onnx info.txt a.bin",
    ),
    "export": Writer(
        "export net.py:net --checkpoint net.pt --shape 1,4 --usage-page -o o.onnx",
        "o.onnx",
        "net.py net.pt",
    ),
    "attach": Writer("attach split.onnx --preprocess color=bgr -o o.onnx", "o.onnx", "weights.bin"),
    "attach in place": Writer("attach m.onnx --preprocess color=bgr -o m.onnx", "", ""),
    "attach a copy": Writer("attach v.om --preprocess color=bgr -o o.om", "", ""),
    "attach a sidecar": Writer("attach v.om --preprocess color=bgr", "", ""),
    "optimize": Writer(
        "optimize split.onnx --to features -o o.onnx", "o.onnx", "split.onnx weights.bin"
    ),
    "compare": Writer(
        "compare boxes.onnx boxes.onnx --data photos --report r.html",
        "r.html",
        "boxes.onnx photos/1.png",
    ),
    "quantize": Writer(
        "quantize m.onnx --calibration photos --validation clip.mp4 -o o.onnx",
        "o.onnx",
        "m.onnx photos/1.png clip.mp4",
    ),
    "ascend": Writer("compile m.onnx --target ascend310p3 -o o.om", "o.om", "m.onnx"),
    "kneron": Writer(
        "compile m.onnx --target kl630 --calibration photos --toolchain KNERON -o o.nef",
        "o.nef",
        "m.onnx photos/1.png",
    ),
    "hexagon": Writer(
        "compile m.onnx --target qcs8255 --calibration photos -o o.onnx",
        "o.onnx",
        "m.onnx photos/1.png",
    ),
}


def write_clip(path, count=4):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", 20, width=64, height=48)
        for seed in range(count):
            picture = av.VideoFrame.from_ndarray(noise(np.random.default_rng(seed), 48, 64, 3))
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def sleeping_log():
    """Eyes that shut after two seconds, and are still shut four seconds later."""
    lines = (
        {"index": i, "timestamp": i / 10, "left_eye_ratio": 0.3 if i < 20 else 0.05}
        for i in range(60)
    )
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def write_inputs(face_models=None):
    """Into the current folder."""
    Path("photos").mkdir()
    for seed in range(5):
        Image.fromarray(noise(np.random.default_rng(seed), 48, 64, 3)).save(f"photos/{seed}.png")
    tiny_models.classifier("m.onnx")
    apart = {"save_as_external_data": True, "location": "weights.bin"}
    tiny_models.classifier("split.onnx", **apart)
    tiny_models.constant("seg.onnx", np.random.default_rng(0).random((1, 2, 8, 8), np.float32))
    one_box = np.zeros((1, 14, 84), np.float32)
    one_box[0, :5, 0] = 32, 32, 24, 16, 0.9
    tiny_models.constant("boxes.onnx", one_box)
    echo_om(Path("v.om"))
    write_clip("clip.mp4")
    Path("drives").mkdir()
    shutil.copy("clip.mp4", "drives/a.mp4")
    Path("labels.txt").write_text("\n".join("abcdefghij"))
    Path("limits.toml").write_text("version = 1\nsleep_seconds = 2.5\n")
    Path("log.jsonl").write_text(sleeping_log())
    np.ones((1, 3, 32, 32), np.float32).tofile("a.bin")
    Path("info.txt").write_text("s a.bin (1,3,32,32)\nt a.bin (1,3,32,32)\n")
    if face_models:
        shutil.copytree(face_models, "face")
        shutil.copytree(face_models, "cache/edgert/models")
        shutil.copy("clip.mp4", "cache/edgert/models/carphone.mp4")


def snapshot():
    """The content and mode of each file below the current folder."""
    files = (path for path in Path().rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


def invoke(command, status=0):
    """Runs a command in this process, and returns what it printed."""
    words = command.split() if isinstance(command, str) else command
    result = CliRunner().invoke(commands, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


class Trial:
    """A command that has succeeded once in the current folder, and is then run again."""

    def __init__(self, writer):
        self.writer, self.words = writer, writer.command.split()
        self._is_live = LIVE in writer.command
        before = snapshot()
        process = self._start()
        self._wait_for_writing(process)
        began = time.monotonic()
        assert self._finish(process) == 0, self._stderr
        self.writing_seconds = time.monotonic() - began
        self.written = {p: now[0] for p, now in snapshot().items() if now != before.get(p)}
        self.written.pop(Path("out/.edgert/lock"), None)
        assert self.written
        for path in self.written:
            path.chmod(0o600)
        self._inputs = set(before)

    def over_its_inputs(self):
        """Each by its own name and by a link, with and without --overwrite. Returns the count."""
        count = 0
        for output in self.writer.outputs.split():
            for name in self.writer.inputs.split():
                link = Path(f"link{Path(output).suffix}")
                link.symlink_to(name)
                before = snapshot()
                for given in (name, str(link)):
                    words = [given if word == output else word for word in self.words]
                    for flags in ([], ["--overwrite"]):
                        assert self._refuses([*words, *flags]), (output, given, flags)
                        assert snapshot() == before, (output, given, flags)
                        count += 1
                link.unlink()
        return count

    def again(self):
        before = self._before()
        assert self._finish(self._start()) == 0, self._stderr
        self._check(before)

    def on_a_full_disk(self, room, *, must_fail):
        """`room` is in bytes, for each file."""

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        before = self._before()
        status = self._finish(self._start(preexec_fn=limit))
        self._check(before)
        assert status == 1 or (status == 0 and not must_fail), self._stderr

    def killed(self, number, share):
        """`share` places the signal within the time that it writes. Returns whether that hit."""
        before = self._before()
        process = self._start()
        self._wait_for_writing(process)
        time.sleep(share * self.writing_seconds)
        process.send_signal(number)
        status = self._finish(process)
        if status == -9:
            for draft in [*Path().rglob(".partial-*"), *Path().glob("out/.edgert/partial")]:
                shutil.rmtree(draft, ignore_errors=True)
        self._check(before)
        return status != 0

    def with_closed(self, descriptors):
        def close():
            for descriptor in descriptors:
                if descriptor or not self._is_live:
                    os.close(descriptor)

        before = self._before()
        for path in self.written.keys() - self._inputs:
            path.unlink()
            del before[path]
        assert self._finish(self._start(preexec_fn=close)) == 0, self._stderr
        self._check(before)
        assert all(path.is_file() for path in self.written)

    def _before(self):
        os.utime("drives/a.mp4")  # Or a fleet would find nothing to do.
        return snapshot()

    def _check(self, before):
        after = snapshot()
        assert before.keys() <= after.keys() <= before.keys() | self.written.keys()
        for path, (content, mode) in after.items():
            earlier, earlier_mode = before.get(path, (b"", mode))
            assert mode == earlier_mode, path
            if path not in self.written:
                assert content == earlier, path
            elif self._is_live and path.suffix == ".jsonl":
                assert content.startswith(earlier) and content[-1:] in (b"", b"\n"), path
                assert all(map(json.loads, content.splitlines()))
            elif content != self.written[path]:
                assert _is_whole_and_varies(path, content, live=self._is_live), path

    def _refuses(self, words):
        if self._is_live:
            return self._finish(self._start(words)) in (1, 2)
        return CliRunner().invoke(commands, words, catch_exceptions=False).exit_code in (1, 2)

    def _start(self, words=None, **keywords):
        self._listing = _listing()
        command = edgert_command(*(words or self.words))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, **pipes, **keywords)
        process.stdin.write(LIVE_FRAMES if self._is_live else b"")
        process.stdin.close()
        process.stdin = None
        return process

    def _wait_for_writing(self, process):
        while process.poll() is None and _listing() == self._listing:
            time.sleep(0.001)

    def _finish(self, process):
        self._stderr = process.communicate(timeout=TIMEOUT)[1].decode()
        assert "Traceback" not in self._stderr, self._stderr
        return process.returncode


def _listing():
    with suppress(FileNotFoundError):
        paths = [*Path().iterdir(), *Path().glob("out/.edgert")]
        return {path: path.stat().st_mtime_ns for path in [Path(), *paths]}
    return None


def _is_whole_and_varies(path, content, *, live):
    """These hold times, and so differ from run to run."""
    if path.suffix == ".json":
        return bool(json.loads(content))
    if path.suffix == ".mp4" and live:
        with av.open(str(path)) as video:
            return bool(list(video.decode()))
    if path.suffix == ".onnx" and b"EPContext" in content:  # Its node's name is new each time.
        return bool(edgert.Pipeline(path))
    if path.name == "infer_time.txt":
        return content.count(b"\n") == 4
    return path.suffix == ".html" and content.endswith(b"</html>\n")
