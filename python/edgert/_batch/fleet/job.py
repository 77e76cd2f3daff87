"""One run over a folder: decides what is left to do, hands it out, and stores what comes back."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from edgert._batch.fleet.recordings import list_recordings
from edgert._batch.fleet.store import Recording, Store
from edgert._batch.fleet.workers import Assignment, Outcome, Work, Workers
from edgert._errors import InvalidInput


@dataclass(frozen=True)
class Verdict:
    name: Path
    status: Literal["done", "skipped", "failed"]
    error: str | None = None

    @classmethod
    def of(cls, name: Path, outcome: Outcome, success: Literal["done", "skipped"]) -> Verdict:
        error = outcome if isinstance(outcome, str) else outcome.get("error")
        return cls(name, success if error is None else "failed", error)


class Job:
    def __init__(self, folder: Path, out: Path, work: Work, settings: Mapping[str, Any]) -> None:
        self._folder, out = folder.resolve(), out.resolve()
        if self._folder == out:
            raise InvalidInput(f"--out {out} holds the recordings; give the results their own")
        self.listing = list_recordings(self._folder, excluded=out)
        self._store = Store(out, settings)
        self._pickled_work = pickle.dumps(work)

    def run(self, hire: Callable[[], Workers]) -> Generator[Verdict, None, None]:
        """Yields one verdict for each recording. Workers are hired only if there is work."""
        with self._store.locked():
            settled, waiting = self._survey()
            yield from settled
            if waiting:
                with closing(hire()) as workers:
                    yield from self._work_through(waiting, workers)

    def _survey(self) -> tuple[list[Verdict], deque[Recording]]:
        """Looks at everything first, so that a refusal comes before any change."""
        settled = [Verdict(name, "failed", why) for name, why in self.listing.unreadable.items()]
        waiting: deque[Recording] = deque()
        for name in self.listing.recordings:
            try:
                recording = Recording.find(self._folder, name)
                results = self._store.earlier_results(recording)
            except OSError as error:
                settled.append(Verdict(name, "failed", str(error)))
                continue
            if results is None:
                waiting.append(recording)
            else:
                settled.append(Verdict.of(name, results, "skipped"))
        return settled, waiting

    def _work_through(self, waiting: deque[Recording], workers: Workers) -> Iterator[Verdict]:
        begun: dict[Path, Recording] = {}
        while waiting or begun:
            if waiting and len(begun) < workers.capacity:
                recording = waiting.popleft()
                try:
                    partial = self._store.begin(recording)
                except InvalidInput as error:
                    yield Verdict(recording.name, "failed", str(error))
                    continue
                begun[partial] = recording
                workers.start(Assignment(self._pickled_work, recording.path, partial))
            else:
                assignment, outcome = workers.wait()
                yield self._settle(begun.pop(assignment.folder), assignment.folder, outcome)

    def _settle(self, recording: Recording, partial: Path, outcome: Outcome) -> Verdict:
        if not isinstance(outcome, str):
            try:
                self._store.commit(recording, partial, outcome)
            except OSError as error:
                outcome = f"cannot store its results: {error}"
        self._store.abandon(partial)
        return Verdict.of(recording.name, outcome, "done")
