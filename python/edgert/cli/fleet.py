"""`--out`, `--jobs` and `--ray`: a command over a whole folder of recordings."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._batch.fleet.job import Job
from edgert._batch.fleet.ray_workers import LOCAL
from edgert._batch.fleet.recordings import holds_only_recordings
from edgert._batch.fleet.settings import Settings
from edgert._batch.fleet.workers import Work
from edgert.cli import output
from edgert.cli.options import PATH, bundled


@dataclass(frozen=True)
class FleetFlags:
    out: Path
    jobs: int | None
    ray: str | None

    def run(
        self, folder: Path, work: Work, settings: Settings, *, threads: int = 1, as_json: bool
    ) -> None:
        job = Job(folder, self.out, work, settings)
        if job.listing.passed_over:
            output.note(f"Ignoring {job.listing.passed_over}")
        counts = Counter({"done": 0, "skipped": 0, "failed": 0})
        errors = {}
        reports = job.run(jobs=self.jobs, ray_address=self.ray, threads=threads)
        with redirect_stdout(sys.stderr), closing(reports):  # Ray prints its workers' deaths.
            for recording in output.progress(reports, len(job.listing.recordings), "file"):
                counts[recording.status] += 1
                if recording.error is not None:
                    errors[str(recording.name)] = recording.error
                    output.note(f"{recording.name} failed: {recording.error}")
        ignored = job.listing.ignored
        totals = {"recordings": counts.total(), **counts, "ignored": len(ignored), "errors": errors}
        if as_json:
            output.print_json(totals)
        else:
            line = "{recordings} recordings: {done} done, {skipped} done before, {failed} failed"
            click.echo(line.format(**totals))
        if errors:
            raise edgert.Error(f"{len(errors)} of {counts.total()} recordings failed")


def check(batch: FleetFlags | None, source: Path, files: list[Path | None]) -> None:
    """Refuses flags that do not suit a fleet, or a fleet without --out. `files` are the outputs."""
    if batch and any(files):
        raise click.UsageError("--out names the files itself; leave out the flags that name one")
    if not batch and holds_only_recordings(source):
        raise click.UsageError(f"{source} holds recordings; add --out FOLDER for their results")


def _fleet_flags(out: Path | None, jobs: int | None, ray: str | None) -> FleetFlags | None:
    if out is None and (jobs is not None or ray is not None):
        raise click.UsageError("--jobs and --ray need --out, and a folder of recordings")
    return FleetFlags(out, jobs, ray) if out else None


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `batch`, which is None without --out."""
    return bundled(
        "batch",
        _fleet_flags,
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
            flag_value=LOCAL,
            metavar="[ADDRESS]",
            help="Run on this Ray cluster, or on a new one that stays on loopback.",
        ),
    )(command)
