"""The words and colours that the terminal, the video and the report share."""

from edgert._core import Assessment

# Every kind of event, in the order in which it is listed. All of these can carry white text.
EVENT_COLORS = {
    "blink": "#64748b",
    "microsleep": "#c2410c",
    "sleep": "#dc2626",
    "unresponsive": "#9f1239",
    "drowsy": "#a16207",
    "yawn": "#4d7c0f",
    "distraction": "#7c3aed",
    "short_distraction": "#a21caf",
    "no_driver": "#0e7490",
    "degraded": "#57534e",
}
# By level, from 1.
ALERT_COLORS = {"advisory": "#a16207", "warning": "#c2410c", "urgent": "#b91c1c"}


def alert_name(level: int) -> str:
    return ("none", *ALERT_COLORS)[level]


def readings(face: bool, judged: Assessment) -> list[str]:
    """Short texts for the eyes, the head, PERCLOS and the speed."""
    if judged.silent:
        return ["no frames"]
    eyes = f"eyes {judged.eyes}" if face else "no face"
    if judged.openness is not None:
        eyes += f" (openness {judged.openness:.0%})"
    road = {None: "-", True: "away", False: "on the road"}[judged.away]
    head = f"head {road}"
    if judged.yaw is not None:
        head = f"yaw {round(judged.yaw):+d} pitch {round(judged.pitch or 0):+d} {road}"
    perclos = "PERCLOS -"
    if judged.perclos is not None:
        perclos = f"PERCLOS {judged.perclos:.0%} (valid {judged.perclos_valid:.0%})"
    speed = "speed unknown" if judged.speed_kmh is None else f"{judged.speed_kmh:.0f} km/h"
    return [eyes, head, perclos, speed]
