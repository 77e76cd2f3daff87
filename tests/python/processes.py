"""Runs Python, or the edgert command, in a process of its own."""

import subprocess
import sys
import textwrap

# Far more than any of these needs; reaching it means a hang.
TIMEOUT = 120


def python_command(script, *arguments):
    return [
        sys.executable,
        "-c",
        f"import edgert, numpy as np\n{textwrap.dedent(script)}",
        *map(str, arguments),
    ]


def edgert_command(*arguments):
    return [sys.executable, "-m", "edgert", *map(str, arguments)]


def _run(command, status, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **keywords)
    assert done.returncode == status, done.stderr
    return done


def run_python(script, *arguments, status=0, **keywords):
    return _run(python_command(script, *arguments), status, **keywords)


def run_edgert(*arguments, status=0, **keywords):
    done = _run(edgert_command(*arguments), status, **keywords)
    assert "Traceback" not in done.stderr
    return done
