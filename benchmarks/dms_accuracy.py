"""How often the driver monitor is right on still pictures, and on drives made from them.

Needs `edgert models fetch`. All settings are the defaults.

    python benchmarks/dms_accuracy.py --stills FOLDER --poses FOLDER

--stills has a folder of pictures for each of these that you have: closed (eyes), yawn, sunglasses,
bare (faces without them), road and side (drivers who face the road, and who have turned). The last
two are named as DrivFace names them, with the driver second: 20130529_01_Driv_001_f.jpg.

--poses has pictures of the Pointing'04 database, named as person1_pitch-15_yaw+45.jpg.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import edgert
from edgert.dms import EventDetector, Monitor, State

Picture = NDArray[np.uint8]
Pose = tuple[int, int]  # Pitch and yaw. The database's yaw is positive toward the image's left.

FPS = 10
ROAD_SECONDS = 10
# The poses that each drive passes through after its time on the road. It holds the last.
DRIVES: dict[str, list[list[Pose]]] = {
    "45 degrees more, camera at 45": [
        [(0, side * yaw) for yaw in (45, 60, 75, 90)] for side in (-1, 1)
    ],
    "45 degrees back, camera at 45": [
        [(0, side * yaw) for yaw in (45, 30, 15, 0)] for side in (-1, 1)
    ],
    "down by 60": [[(pitch, 0) for pitch in (0, -15, -30, -60)]],
    "glance of 15": [[(0, 0), glance] for glance in ((0, -15), (0, 15), (-15, 0), (15, 0))],
}


def filmed(shots: Iterable[tuple[Picture, float]], fps: float = FPS) -> Iterator[edgert.Frame]:
    """Each picture for its seconds, with a sensor's noise, without which it would be frozen."""
    generator = np.random.default_rng(0)
    index = 0
    for picture, seconds in shots:
        noise = generator.integers(-3, 4, (3, *picture.shape), np.int16)
        takes = (picture + noise).clip(0, 255).astype(np.uint8)
        for _ in range(round(seconds * fps)):
            yield edgert.Frame(takes[index % len(takes)], "rgb", timestamp=index / fps)
            index += 1


def alarms(states: Iterable[State]) -> set[str]:
    return {event.kind for state in states for event in state.events if event.kind != "blink"}


def drive(monitor: Monitor, pictures: Sequence[Picture], seconds: float = 5) -> set[str]:
    """The alarms of a driver who faces the road in the first picture, and then holds the last."""
    road, *passing, held = pictures
    shots = [(road, ROAD_SECONDS), *((each, 1 / FPS) for each in passing), (held, seconds)]
    monitor.reset()
    return alarms(map(monitor, filmed(shots)))


def first_sight(monitor: Monitor, path: Path) -> State:
    monitor.reset()
    return monitor(edgert.read_image(path).with_tags(timestamp=0))


def show(label: str, flags: Iterable[object]) -> None:
    found = [bool(flag) for flag in flags]
    print(f"{label:<62}{np.mean(found):7.1%}  {sum(found)} of {len(found)}", flush=True)


def measure_stills(monitor: Monitor, folder: Path) -> None:
    seen = {
        kind.name: {path: first_sight(monitor, path) for path in sorted(kind.iterdir())}
        for kind in sorted(folder.iterdir())
    }
    seen["driving"] = seen.get("road", {}) | seen.get("side", {})
    yawn_above = monitor.thresholds["yawn_above"] or 0
    for kind, states in seen.items():
        faces = [state for state in states.values() if state.face]
        if not faces or kind in ("road", "side"):
            continue
        show(f"{kind}: a face", (state.face for state in states.values()))
        for eyes in ("closed", "unknown"):
            show(f"{kind}: eyes {eyes}", (state.eyes == eyes for state in faces))
        show(f"{kind}: a yawn", ((s.signals["mouth_ratio"] or 0) > yawn_above for s in faces))
    if "road" in seen and "side" in seen:
        measure_attention(seen["road"], seen["side"])


def measure_attention(road: dict[Path, State], side: dict[Path, State]) -> None:
    def driver_of(path: Path) -> str:
        return path.name.split("_")[1]

    def away(path: Path, state: State) -> bool | None:
        own = [each for other, each in road.items() if driver_of(other) == driver_of(path)]
        yaw, pitch = np.median([(s.yaw or 0, s.pitch or 0) for s in own if s.face], axis=0)
        return EventDetector(zero_yaw=yaw, zero_pitch=pitch).update(**state.signals).away

    for kind, states in (("road", road), ("side", side)):
        show(f"{kind}: away from the camera's axis", (state.away for state in states.values()))
        show(f"{kind}: away from the driver's median", (away(*each) for each in states.items()))


def people_in(folder: Path) -> dict[str, dict[Pose, Path]]:
    people: dict[str, dict[Pose, Path]] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        if name := re.fullmatch(r"(.+)_pitch([+-]\d+)_yaw([+-]\d+)", path.stem):
            people[name[1]][int(name[2]), int(name[3])] = path
    return people


def measure_poses(monitor: Monitor, people: dict[str, dict[Pose, Path]]) -> None:
    seen = [(pose, first_sight(monitor, path)) for p in people.values() for pose, path in p.items()]
    show("poses: a face", (state.face for _, state in seen))
    errors = [
        ((state.signals["head_yaw"] or 0) + yaw, (state.signals["head_pitch"] or 0) - pitch)
        for (pitch, yaw), state in seen
        if state.face
    ]
    yaw_error, pitch_error = np.abs(errors).mean(axis=0)
    print(f"poses: mean error of {yaw_error:.1f} degrees in yaw, and {pitch_error:.1f} in pitch")


def measure_drives(monitor: Monitor, people: dict[str, dict[Pose, Path]]) -> None:
    for name, routes in DRIVES.items():
        raised = [
            drive(monitor, [edgert.read_image(person[pose]).to_array() for pose in route])
            for person in people.values()
            for route in routes
        ]
        show(f"{name}: nothing", (not kinds for kinds in raised))
        for kind in sorted({"distraction", "sleep"}.union(*raised)):
            show(f"{name}: {kind}", (kind in kinds for kinds in raised))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--poses", type=Path)
    arguments = parser.parse_args()
    if not (arguments.stills or arguments.poses):
        parser.error("give --stills, --poses or both")
    monitor = Monitor()
    if arguments.stills:
        measure_stills(monitor, arguments.stills)
    if arguments.poses:
        measure_poses(monitor, people_in(arguments.poses))
        measure_drives(monitor, people_in(arguments.poses))


if __name__ == "__main__":
    main()
