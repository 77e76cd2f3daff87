"""`--out`, `--jobs` and `--ray`: a command over a whole folder of recordings."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import edgert
from edgert.cli import output
from edgert.cli.frames import Feed
from edgert.cli.options import PATH, bundled
from edgert.cli.output import Record

if TYPE_CHECKING:
    from edgert._batch.fleet.workers import Work, Workers


@dataclass(frozen=True)
class Batch:
    out: Path
    jobs: int | None
    ray: str | None

    def run(
        self,
        folder: Path,
        work: "Work",
        settings: Record,
        feed: Feed,
        as_json: bool,
        threads: int = 1,
    ) -> None:
        """`settings` is all that changes the results, and `threads` is what `work` keeps busy."""
        from edgert._batch.fleet.job import Job

        job = Job(folder, self.out, work, {**settings, **feed.batch_settings()})
        if ignored := job.listing.ignored:
            output.note(f"Ignoring {len(ignored)} file(s) other than videos, such as {ignored[0]}")
        counts = Counter({"done": 0, "skipped": 0, "failed": 0})
        errors = {}
        verdicts = job.run(lambda: self._hire(max(1, threads)))
        with redirect_stdout(sys.stderr), closing(verdicts):  # Ray prints its workers' deaths.
            for verdict in output.progress(verdicts, len(job.listing.recordings), "file"):
                counts[verdict.status] += 1
                if verdict.error is not None:
                    errors[str(verdict.name)] = verdict.error
                    output.note(f"{verdict.name} failed: {verdict.error}")
        report = {"recordings": counts.total(), **counts, "ignored": len(ignored), "errors": errors}
        if as_json:
            output.print_json(report)
        else:
            line = "{recordings} recordings: {done} done, {skipped} done before, {failed} failed"
            click.echo(line.format(**report))
        if errors:
            raise edgert.Error(f"{len(errors)} of {counts.total()} recordings failed")

    def _hire(self, threads: int) -> "Workers":
        from edgert._batch.fleet.workers import Processes

        jobs_here = self.jobs or max(1, len(os.sched_getaffinity(0)) // threads)
        if self.ray is None:
            return Processes(jobs_here)
        from edgert._batch.fleet.ray_workers import LOCAL, RayWorkers

        return RayWorkers(self.ray, jobs_here if self.ray == LOCAL else self.jobs, threads)


def _batch(out: Path | None, jobs: int | None, ray: str | None) -> Batch | None:
    if out is None and (jobs is not None or ray is not None):
        raise click.UsageError("--jobs and --ray need --out, and a folder of recordings")
    return Batch(out, jobs, ray) if out else None


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `batch`, which is None without --out."""
    return bundled(
        "batch",
        _batch,
        click.option(
            "--out",
            type=PATH,
            metavar="DIR",
            help="Take SOURCE as a folder of recordings, and put each one's results here.",
        ),
        click.option(
            "--jobs",
            type=click.IntRange(1, 4096),
            help="Recordings at a time. [default: as many as the cores allow]",
        ),
        click.option(
            "--ray",
            is_flag=False,
            flag_value="local",
            metavar="[ADDRESS]",
            help="Run on this Ray cluster, or on a new one that stays on loopback.",
        ),
    )(command)
