"""One run over a folder: decides what is left to do, hands it out, and stores what comes back."""

from __future__ import annotations

import os
import pickle
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgert._batch.fleet.ray_workers import LOCAL, RayPool
from edgert._batch.fleet.recordings import list_recordings
from edgert._batch.fleet.settings import Settings
from edgert._batch.fleet.store import Recording, Store
from edgert._batch.fleet.workers import Assignment, Outcome, ProcessPool, Work, WorkerPool
from edgert._errors import InvalidInput


@dataclass(frozen=True)
class RecordingReport:
    name: Path
    status: Literal["done", "skipped", "failed"]
    error: str | None = None

    @classmethod
    def of(
        cls, name: Path, outcome: Outcome, success: Literal["done", "skipped"]
    ) -> RecordingReport:
        error = outcome if isinstance(outcome, str) else outcome.get("error")
        return cls(name, success if error is None else "failed", error)


class Job:
    def __init__(self, folder: Path, out: Path, work: Work, settings: Settings) -> None:
        self._folder, out = folder.resolve(), out.resolve()
        if self._folder == out:
            raise InvalidInput(f"--out {out} holds the recordings; give the results their own")
        self.listing = list_recordings(self._folder, excluded=out)
        self._store = Store(out, settings)
        self._pickled_work = pickle.dumps(work)

    def run(
        self, *, jobs: int | None = None, ray_address: str | None = None, threads: int = 1
    ) -> Generator[RecordingReport, None, None]:
        """Yields a report for each recording. Workers start only if there is work.

        `jobs` recordings are under way at a time, and each keeps `threads` cores busy.
        """
        with self._store.locked():
            settled, waiting = self._survey()
            yield from settled
            if waiting:
                with closing(_start_worker_pool(jobs, ray_address, max(1, threads))) as workers:
                    yield from self._work_through(waiting, workers)

    def _survey(self) -> tuple[list[RecordingReport], deque[Recording]]:
        """Looks at everything first, so that a refusal comes before any change."""
        settled = [
            RecordingReport(name, "failed", why) for name, why in self.listing.unreadable.items()
        ]
        waiting: deque[Recording] = deque()
        for name in self.listing.recordings:
            try:
                recording = Recording.find(self._folder, name)
                results = self._store.earlier_results(recording)
            except OSError as error:
                settled.append(RecordingReport(name, "failed", str(error)))
                continue
            if results is None:
                waiting.append(recording)
            else:
                settled.append(RecordingReport.of(name, results, "skipped"))
        return settled, waiting

    def _work_through(
        self, waiting: deque[Recording], workers: WorkerPool
    ) -> Iterator[RecordingReport]:
        begun: dict[Path, Recording] = {}
        while waiting or begun:
            if waiting and len(begun) < workers.capacity:
                recording = waiting.popleft()
                try:
                    partial = self._store.begin(recording)
                except InvalidInput as error:
                    yield RecordingReport(recording.name, "failed", str(error))
                    continue
                begun[partial] = recording
                workers.start(Assignment(self._pickled_work, recording.path, partial))
            else:
                assignment, outcome = workers.wait()
                yield self._settle(begun.pop(assignment.folder), assignment.folder, outcome)

    def _settle(self, recording: Recording, partial: Path, outcome: Outcome) -> RecordingReport:
        if not isinstance(outcome, str):
            try:
                self._store.commit(recording, partial, outcome)
            except OSError as error:
                outcome = f"cannot store its results: {error}"
        self._store.abandon(partial)
        return RecordingReport.of(recording.name, outcome, "done")


def _start_worker_pool(jobs: int | None, ray_address: str | None, threads: int) -> WorkerPool:
    jobs_here = jobs or max(1, len(os.sched_getaffinity(0)) // threads)
    if ray_address is None:
        return ProcessPool(jobs_here)
    return RayPool(ray_address, jobs_here if ray_address == LOCAL else jobs, threads)
