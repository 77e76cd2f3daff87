"""Workers on a Ray cluster: the user's, or one of our own that stays on loopback."""

from __future__ import annotations

import logging
import os
import re
import socket
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from edgert._batch.fleet.workers import Assignment, Outcome, perform
from edgert._errors import Error, InvalidInput
from edgert._extras import require

LOCAL = "local"
_LOOPBACK = re.compile(r"(localhost|127\.[0-9.]+|\[::1\]):[0-9]+")
_SMALLEST_OBJECT_STORE = 80 << 20  # Bytes. Only paths and summaries pass through it.
_CONNECT_SECONDS = 10
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


def load_ray(*, on_loopback: bool) -> ModuleType:
    """Ray reads these switches when it is imported, and its processes inherit them."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if on_loopback:
        # Despite its name, this holds on Linux. Without it Ray listens on every interface, and
        # aims a socket at a public name server to learn its own address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    return require("ray", "ray")


def start_local_cluster(cpus: int) -> Any:
    ray = load_ray(on_loopback=True)
    # Even with the dashboard and usage statistics off, Ray starts a server that asks the clouds'
    # metadata addresses where it is. No option prevents that, and tasks do not need the server.
    try:
        node = import_module("ray._private.node").Node
        start_api_server = node.start_api_server
        is_on_every_interface = import_module("ray._private.ray_constants").ENABLE_RAY_CLUSTER
    except (ImportError, AttributeError) as error:
        raise Error(
            f"edgert cannot keep Ray {ray.__version__} from contacting cloud metadata addresses "
            f"({error}); give --ray an address, or in edgert's source folder run: "
            "pip install '.[ray]'"
        ) from error
    if is_on_every_interface:
        raise Error("Ray was imported too early to be kept on loopback; give --ray an address")
    node.start_api_server = _start_no_server
    try:
        return ray.init(
            address=LOCAL,
            num_cpus=cpus,
            resources={"TPU": 0},  # Describing a TPU asks a metadata address too.
            object_store_memory=_SMALLEST_OBJECT_STORE,
            include_dashboard=False,
            **_QUIET,
        )
    finally:
        node.start_api_server = start_api_server


def _start_no_server(node: Any, **_: object) -> None:
    node._webui_url = ""


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes, and say nothing."""
    if address in (LOCAL, "auto"):
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise InvalidInput(
            f"--ray is {address!r}, but it must be HOST:PORT, ray://HOST:PORT or auto"
        ) from None
    except OSError as error:
        raise Error(f"cannot use Ray at {address}: {error.strerror or error}") from error


class RayPool:
    def __init__(self, address: str, capacity: int | None, cores_each: int) -> None:
        _check_reachable(address)
        self._ray = load_ray(on_loopback=address == LOCAL or bool(_LOOPBACK.fullmatch(address)))
        try:
            if address == LOCAL:
                start_local_cluster((capacity or 1) * cores_each)
            else:
                self._ray.init(address=address, **_QUIET)
            nodes = [node for node in self._ray.nodes() if node["Alive"]]
        except Exception as error:  # Ray's failures to start share no narrower type.
            self._ray.shutdown()
            raise Error(f"cannot use Ray at {address}: {_first_line(error)}") from error
        room = sum(int(node["Resources"].get("CPU", 0)) // cores_each for node in nodes)
        if room == 0:  # A cluster that scales will add one.
            logging.getLogger("edgert").warning("waiting for a Ray node with %d CPUs", cores_each)
        self.capacity = capacity or max(1, room)
        # A second try would find the first one's files in its folder. The next run is the retry.
        self._perform = self._ray.remote(num_cpus=cores_each, max_retries=0)(perform)
        self._busy: dict[Any, Assignment] = {}

    def start(self, assignment: Assignment) -> None:
        self._busy[self._perform.remote(assignment)] = assignment

    def wait(self) -> tuple[Assignment, Outcome]:
        (ready,), _ = self._ray.wait(list(self._busy))
        assignment = self._busy.pop(ready)
        try:
            return assignment, self._ray.get(ready)
        except self._ray.exceptions.RayError as error:
            return assignment, f"its worker died ({_first_line(error)})"

    def close(self) -> None:
        self._ray.shutdown()  # The cluster ends the tasks of a driver that has left.


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
