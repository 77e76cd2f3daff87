"""A drive's signals, thinned as they come, so that a day needs no more memory than a minute."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

_MOST_BUCKETS = 2000
# A jump of the clock takes no more of the axis than this, or it would squeeze out the rest.
_LONGEST_STEP = 3600.0  # Seconds.

Range = tuple[float, float]  # The lowest and the highest value.


class Timeline:
    """Its axis counts seconds from the first frame, and never runs backwards."""

    def __init__(self) -> None:
        self.seconds = 0.0  # Where the last frame lies.
        self.first_timestamp: float | None = None
        self.bucket_seconds = 1 / 256
        self._timestamp = 0.0
        self._buckets: dict[int, dict[str, Range]] = {}

    def add(self, timestamp: float, values: Mapping[str, float | None]) -> None:
        if self.first_timestamp is None:
            self.first_timestamp = self._timestamp = timestamp
        self.seconds += min(max(timestamp - self._timestamp, 0), _LONGEST_STEP)
        self._timestamp = timestamp
        ranges = {name: (value, value) for name, value in values.items() if value is not None}
        self._merge(int(self.seconds / self.bucket_seconds), ranges)
        while len(self._buckets) > _MOST_BUCKETS:
            self.bucket_seconds *= 2
            fine, self._buckets = self._buckets, {}
            for number, bucket in fine.items():
                self._merge(number // 2, bucket)

    def place(self, timestamp: float) -> float:
        """Where a time lies on the axis, if the clock has not jumped since."""
        return max(self.seconds - (self._timestamp - timestamp), 0)

    def series(self, name: str) -> Iterator[tuple[float, Range | None]]:
        """For each stretch that had a frame: its start, and the signal's range if it was known."""
        for number, bucket in self._buckets.items():
            yield number * self.bucket_seconds, bucket.get(name)

    def _merge(self, number: int, ranges: Mapping[str, Range]) -> None:
        bucket = self._buckets.setdefault(number, {})
        for name, (low, high) in ranges.items():
            lowest, highest = bucket.get(name, (low, high))
            bucket[name] = (min(lowest, low), max(highest, high))
