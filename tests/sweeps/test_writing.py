"""Every command that writes: over its inputs, on a full disk, killed, and with closed streams."""

import random
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import edgert
from edgert.toolkit.data import wheels
from toolchains import Toolchains
from waiting import in_turn
from writing import FACTORY, WRITERS, Trial, write_inputs

SIGNALS = (*[signal.SIGKILL] * 4, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
CLOSED = ((0,), (1,), (2,), (0, 1, 2))


@pytest.fixture(scope="module")
def wheel(request):
    with in_turn(folder := request.config.cache.mkdir("downloads")):
        if not any(folder.glob("mediapipe-*.whl")):
            wheels.download("mediapipe==0.10.21", folder)
    return next(folder.glob("mediapipe-*.whl"))


@pytest.fixture(scope="module")
def models(wheel, tmp_path_factory):
    return edgert.dms.fetch_models(tmp_path_factory.mktemp("models"), source=wheel)[0].parent


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", WRITERS)
def test_nothing_that_existed_is_damaged(
    name, wheel, models, tmp_path, tmp_path_factory, monkeypatch
):
    if name == "hexagon":
        pytest.importorskip("onnxruntime_qnn", reason="needs the qnn extra, and so Python 3.11")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("scratch")))
    # Under a size limit, Python would cut off its own caches.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", value=True)
    toolchains = Toolchains(tmp_path_factory.mktemp("toolchains"), monkeypatch)
    write_inputs(models)
    if name == "fetch":
        Path("face.whl").write_bytes(wheel.read_bytes())
    Path("net.py").write_text(FACTORY)
    torch.save(torch.nn.Linear(4, 3).state_dict(), "net.pt")
    command = WRITERS[name].command.replace("KNERON", str(toolchains.python))
    trial = Trial(replace(WRITERS[name], command=command))

    refused = trial.over_its_inputs()
    trial.again()
    sizes = sorted(map(len, trial.written.values()))
    rooms = {0, sizes[0] // 2, sizes[-1] // 3, sizes[-1] - 1}
    for room in rooms:
        # Files that hold times can come out shorter than before.
        varies = any(path.suffix in (".html", ".json", ".txt") for path in trial.written)
        varies |= name == "hexagon"  # So can the name of its node.
        trial.on_a_full_disk(room, must_fail=room < sizes[-1] // 2 or not varies)
    moments = random.Random(name)
    hits = sum(trial.killed(number, moments.random() ** 2) for number in SIGNALS)
    trial.again()
    for descriptors in CLOSED:
        trial.with_closed(descriptors)
    print(
        f"\n{name}: {refused} inputs as outputs, {len(rooms)} full disks, "
        f"{len(SIGNALS)} signals ({hits} cut it short), {len(CLOSED)} sets of closed streams"
    )
