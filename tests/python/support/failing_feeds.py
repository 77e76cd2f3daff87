"""Makes the task of a command's or a fleet's stream fail."""

import itertools

import edgert
from edgert._streams.feed import Feed


def failing_at_the_third_frame(monkeypatch, error):
    def stream(_, monitor, source, **keywords):
        def task(frame):
            if next(count) == 2:
                raise error
            return monitor(frame)

        count = itertools.count()
        return edgert.stream(task, itertools.islice(source, 4), **keywords)

    monkeypatch.setattr(Feed, "stream", stream)
