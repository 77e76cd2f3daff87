"""Network cameras on loopback, each a process that can be frozen, killed and started again."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from cameras import picture
from processes import children_of
from system import SYSTEM_PYTHON
from waiting import wait_until

_HERE = Path(__file__).parent
_COMMANDS = {
    "rtsp": [SYSTEM_PYTHON, _HERE / "rtsp_server.py"],
    "http": [sys.executable, _HERE / "mjpeg_server.py"],
}


class Port:
    """Stays taken while no server listens, so that a client is refused and meets no stranger."""

    def __init__(self):
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", 0))
        self.number = self._socket.getsockname()[1]

    def close(self):
        self._socket.close()


class Server:
    def __init__(self, scheme, *guard):
        self.scheme = scheme
        self.process = None
        self._guard = guard
        self._port = Port()

    def url(self, path="/live", login=""):
        return f"{self.scheme}://{login}127.0.0.1:{self._port.number}{path}"

    def start(self):
        command = [*_COMMANDS[self.scheme], str(self._port.number), *self._guard]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout.readline() == "ready\n", f"{command} did not start"

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def kill(self):
        if self.process:
            with self.process:
                self.process.kill()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._port.close()


def number_of(frame):
    return picture.read(frame.to_array("gray"))[0]


def children():
    return children_of(os.getpid())


def holdings():
    """What an open source takes from a process."""
    threads, descriptors = (len(list(Path("/proc/self", n).iterdir())) for n in ("task", "fd"))
    return {"threads": threads, "descriptors": descriptors, "processes": len(children())}


def wait_for_release(before):
    """Not for equality, since what earlier tests have left may end meanwhile."""
    wait_until(lambda: all(count <= before[name] for name, count in holdings().items()))
