"""Clips for the driver monitor's tests, and changed copies of them."""

import cv2
import numpy as np

import edgert


class Clip:
    """Pictures and their times. A change is made as each frame is read."""

    def __init__(self, shots, change=lambda picture: picture):
        self.shots = shots
        self._change = change

    @classmethod
    def read(cls, path, slowed=1):
        return cls([(f.timestamp * slowed, f.to_array()) for f in edgert.open_source(path)])

    def __iter__(self):
        for time, picture in self.shots:
            made = self._change(picture)
            if isinstance(made, np.ndarray):
                made = edgert.Frame(made, "rgb" if made.ndim == 3 else "gray")
            yield made.with_tags(timestamp=time)

    def changed(self, change):
        return Clip(self.shots, change)

    def at_rate(self, fps):
        """Drops or repeats frames, as FFmpeg does."""
        times = np.array([time for time, _ in self.shots])
        ticks = np.arange(0, times[-1] + 1e-6, 1 / fps)
        return Clip([(tick, self.shots[np.abs(times - tick).argmin()][1]) for tick in ticks])


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def tilted(picture):
    height, width = picture.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), -20, 1)
    return cv2.warpAffine(picture, turn, (width, height))


VARIANTS = {
    "plain": lambda clip: clip,
    "grey": lambda clip: clip.changed(grey),
    "mirrored": lambda clip: clip.changed(lambda picture: cv2.flip(picture, 1)),
    "tilted": lambda clip: clip.changed(tilted),
    "quarter as bright": lambda clip: clip.changed(lambda picture: picture // 4),
    "30 fps": lambda clip: clip.at_rate(30),
    "15 fps": lambda clip: clip.at_rate(15),
    "every third dropped": lambda clip: Clip([s for i, s in enumerate(clip.shots) if i % 3 != 2]),
}


def events_in(states):
    """Those that ended and those that did not, in the order raised."""
    events = [event for state in states for event in state.ended] + states[-1].active
    return sorted(events, key=lambda event: event.raised)


def kinds_in(states):
    return [event.kind for event in events_in(states)]
