"""Runs Python, or the edgert command, in a process of its own."""

import re
import subprocess
import sys
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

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


def children_of(parent):
    """Their ids, ended but uncollected ones included."""
    found = set()
    for entry in Path("/proc").iterdir():
        with suppress(OSError, ValueError):
            if int((entry / "stat").read_text().rpartition(") ")[2].split()[1]) == parent:
                found.add(int(entry.name))
    return found


def descendants(parent):
    return {pid for child in children_of(parent) for pid in (child, *descendants(child))}


@contextmanager
def only_on_loopback(folder):
    """Yields a prefix for a command, and then checks each address that it and its children used."""
    calls = folder / "calls"
    yield ["strace", "-f", "--seccomp-bpf", "-s0", "-o", calls, "-e", "connect,bind,sendto"]
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls.read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in calls.read_text()  # A name server on loopback would ask others.
