"""`edgert bench`."""

import time
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click
import numpy as np

import edgert
from edgert._outputs.tables import TIME_KEYS, stage_table, table
from edgert.cli import checks, options, output, session_options
from edgert.cli.output import Record
from edgert.toolkit.graph.shapes import parse_shapes, random_inputs


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("source", required=False)
@click.option("--warmup", type=click.IntRange(0), default=10, help="Runs before timing starts.")
@click.option("--runs", type=click.IntRange(1), default=100, help="Timed runs, or frames at most.")
@checks.shapes("The shape of an input that has free dimensions. [default: a batch of 1]")
@options.recipe
@click.option("--on-device", is_flag=True, help="Leave normalisation to a Kneron dongle.")
@session_options.session
@options.as_json
def bench(
    model_path: Path,
    source: str | None,
    warmup: int,
    runs: int,
    shapes: tuple[str, ...],
    preprocess: str | None,
    input_name: str | None,
    on_device: bool,
    as_json: bool,
    **session_options: Any,
) -> None:
    """Time a model on random inputs or, with a SOURCE, each stage on real frames."""
    if source is not None and shapes:
        raise click.UsageError("with a SOURCE the recipe sets the shape; use --preprocess")
    if source is None and on_device:
        raise click.UsageError("--on-device is about frames, so it needs a SOURCE")
    session = edgert.Session(model_path, **session_options)
    if source is not None:
        model = edgert.Model(session, preprocess=preprocess, input=input_name, on_device=on_device)
        timings = _time_stages(model, edgert.open_source(source), warmup, runs)
    else:
        recipes = edgert.recipes_from_metadata(session.metadata)
        if preprocess is not None or input_name:
            model = edgert.Model(session, preprocess=preprocess, input=input_name)
            recipes[model.input.name] = model.preprocess
        inputs = random_inputs(session, parse_shapes(shapes, session.inputs), recipes)
        timings = _time_runs(lambda: session.run(inputs), warmup, runs)
    report = {
        "model": str(model_path),
        "device": session.device,
        "emulated": session.emulated,
        "placement": session.placement,
        "threads": session_options["threads"],
        "warmup": warmup,
        **timings,
    }
    if as_json:
        output.print_json(report)
        return
    heading = "{model} on {device}, {threads} thread(s): {warmup} warm-up and {runs} timed runs"
    keys = (*TIME_KEYS, "fps")
    click.echo(heading.format(**report))
    click.echo(table(checks.placement_rows(session)))
    if session.emulated:
        click.echo("Emulator time, which says nothing of a chip:")
    click.echo(table([keys, [report[key] for key in keys]]))
    if "stages" in report:
        click.echo(f"\n{stage_table(report['stages'])}")


def _summarise(seconds: list[float]) -> dict[str, Any]:
    ms = np.array(seconds) * 1e3
    times = (ms.mean(), *np.percentile(ms, (50, 95, 99)))
    return {
        "runs": len(ms),
        **{key: float(value) for key, value in zip(TIME_KEYS, times, strict=True)},
        "fps": float(1e3 / ms.mean()),
    }


def _time_runs(run: Callable[[], object], warmup: int, runs: int) -> Record:
    seconds = []
    for _ in output.progress(range(warmup + runs), warmup + runs, "run"):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return _summarise(seconds[warmup:])


def _time_stages(model: edgert.Model, source: edgert.Source, warmup: int, runs: int) -> Record:
    """One frame at a time, so that stages do not compete. The total leaves out decoding."""
    frames = iter(source)
    seconds = []
    with edgert.Stream(model, policy="all") as live:
        first = next(frames)
        for _ in range(warmup):
            model(first)
        asked = None
        total = min(runs, source.count or runs)
        for frame in output.progress(islice(chain([first], frames), runs), total, "frame"):
            if asked is not None:
                live.add_time("decode", time.perf_counter() - asked)
            live.submit(frame)
            result = next(live)
            if result.error:
                raise result.error
            seconds.append(result.latency)
            asked = time.perf_counter()
        stages = live.stats.to_dict()["stages"]
    del stages["latency"]
    return {**_summarise(seconds), "stages": stages}
