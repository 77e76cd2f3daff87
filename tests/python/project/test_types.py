import re
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("typed_program.py")
# The program uses nothing of the toolkit, whose dependencies would take mypy minutes to read.
CONFIG = f"""
[mypy]
strict = True
mypy_path = {PROGRAM.resolve().parents[3] / "python"}
follow_imports = silent
[mypy-edgert.toolkit.*,edgert.qat.*,av.*,onnx.*]
follow_imports = skip
follow_imports_for_stubs = True
"""


def test_mypy_rejects_exactly_the_lines_with_mistakes(tmp_path):
    expected = [
        (str(number), code[1])
        for number, line in enumerate(PROGRAM.read_text().splitlines(), 1)
        if (code := re.search(r"  # ([a-z-]+)$", line))
    ]
    (tmp_path / "mypy.ini").write_text(CONFIG)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", PROGRAM], cwd=tmp_path, capture_output=True, text=True
    )
    found = re.findall(r":(\d+): error: .*\[([a-z-]+)\]$", done.stdout, re.MULTILINE)
    assert expected and found == expected, done.stdout + done.stderr
