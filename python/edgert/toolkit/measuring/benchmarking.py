"""The time of one model, on random inputs or stage by stage on real frames. It needs no extra."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from edgert._core import Manifest, Model, Session, Stream
from edgert._outputs.tables import TIME_KEYS, stage_table, table
from edgert._sources.open import open_source
from edgert._sources.source import Source
from edgert._streams.progress import Progress, no_progress
from edgert.toolkit.graph.shapes import Tensors, parse_shapes, random_inputs
from edgert.toolkit.measuring.placement import placement_fields, placement_rows
from edgert.toolkit.measuring.reports import Row
from edgert.toolkit.measuring.timing import time_pair

_HEADING = "{model} on {device}, {threads} thread(s): {warmup} warm-up and {runs} timed runs"
_RACE = "In turns: edgert {edgert_ms:.3f} ms, onnxruntime {onnxruntime_ms:.3f} ms ({speedup:.2f}x)"


@dataclass(frozen=True)
class Benchmark:
    figures: dict[str, Any]  # Fit for JSON.
    placement: list[Row]

    def __str__(self) -> str:
        lines = [_HEADING.format(**self.figures), table(self.placement)]
        if self.figures["emulated"]:
            lines.append("Emulator time, which says nothing of a chip:")
        keys = (*TIME_KEYS, "fps")
        lines.append(table([keys, [self.figures[key] for key in keys]]))
        if "stages" in self.figures:
            lines += ["", stage_table(self.figures["stages"])]
        if "race" in self.figures:
            lines += ["", _RACE.format(**self.figures["race"])]
        return "\n".join(lines)


def benchmark(
    path: Path,
    source: str | Path | None = None,
    *,
    warmup: int,
    runs: int,
    shapes: Sequence[str] = (),
    preprocess: str | None = None,
    input_name: str | None = None,
    on_device: bool = False,
    race: bool = False,
    progress: Progress = no_progress,
    threads: int = 1,
    **session_options: Any,
) -> Benchmark:
    """`shapes` and `race` are for random inputs, and `on_device` for the frames of a `source`."""
    session = Session(path, threads=threads, **session_options)
    if source is not None:
        model = Model(session, preprocess=preprocess, input=input_name, on_device=on_device)
        times = _time_stages(model, open_source(source), warmup, runs, progress)
    else:
        recipes = Manifest.of(session).recipes
        if preprocess is not None or input_name:
            model = Model(session, preprocess=preprocess, input=input_name)
            recipes[model.input.name] = model.preprocess
        inputs = random_inputs(session, parse_shapes(shapes, session.inputs), recipes)
        times = _time_runs(lambda: session.run(inputs), warmup, runs, progress)
        if race:
            times["race"] = _race_engines(session, inputs)
    figures = {
        "model": str(path),
        **placement_fields(session),
        "threads": threads,
        "warmup": warmup,
        **times,
    }
    return Benchmark(figures, placement_rows(session))


def _race_engines(session: Session, inputs: Tensors) -> dict[str, float]:
    """ONNX Runtime keeps the session's options, such as threads, which edgert's engine lacks."""
    own = Session(session.path, engine="edgert")
    other = Session(session.path, **session.options | {"engine": "onnxruntime"})
    timing = time_pair((own, inputs), (other, inputs))
    return {
        "edgert_ms": timing.before_ms,
        "onnxruntime_ms": timing.after_ms,
        "speedup": timing.ratio,
    }


def _time_runs(
    run: Callable[[], object], warmup: int, runs: int, progress: Progress
) -> dict[str, Any]:
    seconds = []
    for _ in progress(range(warmup + runs), warmup + runs, "run"):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return _summarise(seconds[warmup:])


def _time_stages(
    model: Model, source: Source, warmup: int, runs: int, progress: Progress
) -> dict[str, Any]:
    """One frame at a time, so that stages do not compete. The total leaves out decoding."""
    frames = iter(source)
    seconds = []
    with Stream(model, policy="all") as live:
        first = next(frames)
        for _ in range(warmup):
            model(first)
        asked = None
        total = min(runs, source.count or runs)
        for frame in progress(islice(chain([first], frames), runs), total, "frame"):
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


def _summarise(seconds: list[float]) -> dict[str, Any]:
    ms = np.array(seconds) * 1e3
    times = (ms.mean(), *np.percentile(ms, (50, 95, 99)))
    return {
        "runs": len(ms),
        **{key: float(value) for key, value in zip(TIME_KEYS, times, strict=True)},
        "fps": float(1e3 / ms.mean()),
    }
