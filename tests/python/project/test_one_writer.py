"""Only edgert._files writes files, so that its rules hold for all of them."""

import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[3] / "python" / "edgert"
WRITING = re.compile(
    r".*\.(write_text|write_bytes|tofile|touch|truncate|rename|save|savez\w*)\(.*"
    r"|(shutil\.(copy\w*|move)|os\.replace)\(.*"
    r"|.*\b(open|FileIO)\((.*, )?(mode=)?'[rwax]?b?[wax+]b?'.*"
    r"|[^(]*\.replace\([^,=]*\)"
)
EXCEPTIONS = {
    "_batch/fleet/store.py": "(self._folder / _PRIVATE / 'lock').open('a')",  # It stays empty.
    "_outputs/masks.py": "image.save(buffer, 'PNG')",
    "_outputs/pictures.py": "image.save(buffer, PICTURE_FORMATS[name.suffix.lower()], **settings)",
    "_outputs/video.py": "av.open(f'file:{draft}', 'w')",
    "toolkit/exporting/tracing.py": "path.open('wb')",  # A scratch file for PyTorch's chatter.
    "toolkit/graph/onnx_files.py": "onnx.save(model, path, format='protobuf')",  # A draft.
}
# The first runs inside Kneron's toolchain, without edgert, and the second writes only to streams.
UNCHECKED = ("kneron_job.py", "console.py")


def writing_calls(source):
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return list(filter(WRITING.fullmatch, map(ast.unparse, calls)))


def test_no_other_module_writes():
    found = {
        str(path.relative_to(PACKAGE)): " and ".join(writing_calls(path.read_text()))
        for path in PACKAGE.rglob("*.py")
        if path.parent.name != "_files" and path.name not in UNCHECKED
    }
    assert {name: calls for name, calls in found.items() if calls} == EXCEPTIONS


@pytest.mark.parametrize(
    "source",
    ["a.write_text(b)", "np.save(a, b)", 'open(a, "wb")', 'a.open(mode="r+b")', "a.replace(b)"],
)
def test_a_write_would_be_found(source):
    assert writing_calls(source)
