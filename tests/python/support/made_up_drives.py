"""Made-up signals for the driver monitor's rules, and the events that they give."""

from itertools import pairwise

from edgert.dms import EventDetector

OPEN = {"left_eye_ratio": 0.32, "right_eye_ratio": 0.32, "head_yaw": 0, "head_pitch": 0}
SHUT = {**OPEN, "left_eye_ratio": 0.07, "right_eye_ratio": 0.07}
AWAY = {**OPEN, "head_yaw": 40}
LOST = {"face": False}
DROPPED = None


def eyes(ratio):
    return {**OPEN, "left_eye_ratio": ratio, "right_eye_ratio": ratio}


def frames(*scenes, fps=20):
    """A scene is its length in seconds, and its signals."""
    index = 0
    for seconds, signals in scenes:
        for _ in range(round(seconds * fps)):
            if signals is not DROPPED:
                yield {"timestamp": index / fps, **signals}
            index += 1


def judge(*scenes, fps=20, **thresholds):
    detector = EventDetector(**thresholds)
    return [detector.update(**signals) for signals in frames(*scenes, fps=fps)]


def events_of(judged):
    """Kind, start, raised and end, in the order raised."""
    events = [event for each in judged for event in each.ended] + judged[-1].active
    return [
        (e.kind, round(e.start, 2), round(e.raised, 2), e.end and round(e.end, 2))
        for e in sorted(events, key=lambda event: event.raised)
    ]


def events(*scenes, **keywords):
    return events_of(judge(*scenes, **keywords))


def kinds(*scenes, **keywords):
    return [event[0] for event in events(*scenes, **keywords)]


def head(yaw=0, pitch=0, **more):
    return {**OPEN, "head_yaw": yaw, "head_pitch": pitch, **more}


def at(kmh, *scenes):
    return [(seconds, {**signals, "speed_kmh": kmh}) for seconds, signals in scenes]


def alerts(*scenes, fps=20, **thresholds):
    """The time of each change of the alert, and the new level."""
    levels = [0] + [each.alert for each in judge(*scenes, fps=fps, **thresholds)]
    return [(round(i / fps, 2), b) for i, (a, b) in enumerate(pairwise(levels)) if a != b]
