"""edgert's engine against other engines: one thread each, interleaved, outputs checked.

python benchmarks/engine.py                    the three tables
python benchmarks/engine.py peers --only mesh --peer onnxruntime

peers     nine networks, beside ONNX Runtime, OpenVINO, XNNPACK and ncnn
auto      fifteen other networks, with engine="auto" beside engine="onnxruntime"
opening   the time and memory that opening the face mesh takes
"""

import os

# Before the libraries load, because they size their thread pools as they do.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx

import edgert
from edgert.toolkit.measuring.counting import count
from engines.contenders import PEERS, Race, Runner, session_runner, with_edgert
from engines.networks import ASSORTED, RACED, SEVEN, Network
from engines.peak import peak_loop
from timing import conditions, cpu_time_by_round

INPUTS = 3
TOLERANCE = 1e-4  # Of the largest of ONNX Runtime's values in that output.
TABLES = ("peers", "auto", "opening")
ROOT = Path(__file__).parents[1]


def races(networks: Sequence[Network], given: argparse.Namespace) -> Iterator[tuple[str, Race]]:
    for network in networks:
        if given.only and not any(text in network.name for text in given.only):
            continue
        if path := network.file(given.cache, given.models):
            yield network.name, Race(path, network.inputs(INPUTS))
        else:
            print(f"{network.origin} is in no --models folder, so it is left out", file=sys.stderr)


def check_outputs(race: Race, runners: dict[str, Runner]) -> None:
    reference = with_edgert(race, "onnxruntime")
    for number in range(INPUTS):
        expected = reference(number)
        for name, runner in runners.items():
            for got, wanted in zip(runner(number), expected, strict=True):
                error = np.abs(np.ravel(got) - wanted.ravel()).max() / np.abs(wanted).max()
                if not error <= TOLERANCE:
                    raise SystemExit(f"{race.path.name}: {name} is {error:.1e} from ONNX Runtime")


def ratio(theirs: list[float], ours: list[float]) -> float:
    """The median over rounds, each of which found the machine in one state."""
    return statistics.median(their / our for their, our in zip(theirs, ours, strict=True))


def multiply_adds(race: Race) -> int:
    def make() -> bytes:
        model = onnx.load(race.simplified())
        counts = count(model, {model.graph.input[0].name: race.inputs[0]})
        return str(sum(counts.macs.values())).encode()

    return int(race.converted(".macs", make).read_text())


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def against_peers(given: argparse.Namespace) -> None:
    peers = given.peer or list(PEERS)
    peak = peak_loop()
    leads, peaks = {}, []
    heading("Network", "MMAC", "edgert, ms (of peak)", *peers, "Against the fastest")
    for name, race in races(RACED, given):
        runners = {"edgert": with_edgert(race, given.engine)}
        runners |= {peer: PEERS[peer](race) for peer in peers}
        check_outputs(race, runners)
        times = cpu_time_by_round({**runners, "peak": peak}, INPUTS, given.rounds or 25)
        peaks.append(peak(0) / statistics.median(times["peak"]))
        macs = multiply_adds(race)
        seconds = [statistics.median(times[each]) for each in runners]
        cells = [f"{each * 1e3:.2f} ({macs / each / peaks[-1]:.0%})" for each in seconds]
        leads[name], fastest = min((ratio(times[peer], times["edgert"]), peer) for peer in peers)
        row(name, f"{macs / 1e6:.0f}", *cells, f"**{leads[name]:.2f}x** {fastest}")
    if peaks:
        print(f"\nThe core's peak is {statistics.median(peaks) / 1e9:.1f} GMAC/s.")
    if all(network.name in leads for network in SEVEN):
        seven = [leads[network.name] for network in SEVEN]
        mean = statistics.geometric_mean(seven)
        print(
            f"The first seven have a geometric mean of {mean:.2f}x, and {min(seven):.2f}x at least."
        )


def auto_against_onnxruntime(given: argparse.Namespace) -> None:
    heading("Network", "Runs on", "ms", "ONNX Runtime, ms", "Ratio", "Why not edgert")
    for name, race in races(ASSORTED, given):
        session = edgert.Session(race.path, engine=given.engine)
        runners = {"ours": session_runner(session, race), "ort": with_edgert(race, "onnxruntime")}
        check_outputs(race, {"edgert": runners["ours"]})
        times = cpu_time_by_round(runners, INPUTS, given.rounds or 7)
        cells = [f"{statistics.median(times[each]) * 1e3:.2f}" for each in runners]
        lead = ratio(times["ort"], times["ours"])
        row(name, session.engine or "", *cells, f"{lead:.2f}x", session.engine_reason or "")


def opening(given: argparse.Namespace) -> None:
    for _, race in races(SEVEN[:1], given):
        heading("Face mesh", "First opening, ms", "Second, ms", "First adds, MB", "Second adds, MB")
        script = Path(__file__).parent / "engines/opening.py"
        figures: dict[str, list[list[float]]] = {"edgert": [], "onnxruntime": []}
        for _ in range(given.rounds or 5):
            for engine, runs in figures.items():
                printed = subprocess.check_output([sys.executable, script, race.path, engine])
                runs.append([float(word) for word in printed.split()])
        ours, theirs = (np.median(runs, axis=0) for runs in figures.values())
        row("edgert", *(f"{each:.1f}" for each in ours))
        row("ONNX Runtime", *(f"{each:.1f}" for each in theirs))
        row("Share", *(f"{each:.2f}" for each in ours / theirs))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", nargs="?", choices=TABLES)
    parser.add_argument("--only", nargs="+", help="the networks whose names hold these texts")
    parser.add_argument("--peer", nargs="+", choices=PEERS)
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--engine", choices=["auto", "edgert", "onnxruntime"], default="auto")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/networks")
    parser.add_argument(
        "--models",
        type=Path,
        nargs="+",
        default=[ROOT.parent / "shared/data/models"],
        help="folders that hold the trained detectors, and perhaps MediaPipe's wheel",
    )
    given = parser.parse_args()
    print(f"{conditions()}, {INPUTS} distinct inputs, median CPU time")
    for table, run in zip(TABLES, (against_peers, auto_against_onnxruntime, opening), strict=True):
        if given.table in (None, table):
            run(given)


if __name__ == "__main__":
    main()
