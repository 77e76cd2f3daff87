"""The time of one model, on random inputs or stage by stage on real frames. It needs no extra."""

import time
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from edgert._core import Manifest, Model, Session, Stream, _bench_fields
from edgert._sources.open import open_source
from edgert._sources.source import Source
from edgert._streams.progress import Progress, no_progress
from edgert.toolkit.graph.shapes import Tensors, parse_shapes, random_inputs
from edgert.toolkit.measuring.timing import time_pair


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
    **session_options: Any,
) -> dict[str, Any]:
    """Figures for JSON. `shapes` and `race` are for random inputs, and `on_device` for frames."""
    session = Session(path, **session_options)
    if source is not None:
        model = Model(session, preprocess=preprocess, input=input_name, on_device=on_device)
        return _time_stages(model, open_source(source), warmup, runs, progress)
    recipes = Manifest.of(session).recipes
    if preprocess is not None or input_name:
        model = Model(session, preprocess=preprocess, input=input_name)
        recipes[model.input.name] = model.preprocess
    inputs = random_inputs(session, parse_shapes(shapes, session.inputs), recipes)
    figures = _time_runs(session, inputs, warmup, runs, progress)
    return figures | ({"race": _race_engines(session, inputs)} if race else {})


def _race_engines(session: Session, inputs: Tensors) -> dict[str, float]:
    """ONNX Runtime keeps the session's options, such as threads, which edgert's engine lacks."""
    own = Session(session.path, engine="edgert")
    options: dict[str, Any] = {**session.options, "engine": "onnxruntime"}
    other = Session(session.path, **options)
    timing = time_pair((own, inputs), (other, inputs))
    return {
        "edgert_ms": timing.before_ms,
        "onnxruntime_ms": timing.after_ms,
        "speedup": timing.ratio,
    }


def _time_runs(
    session: Session, inputs: Tensors, warmup: int, runs: int, progress: Progress
) -> dict[str, Any]:
    seconds = []
    for _ in progress(range(warmup + runs), warmup + runs, "run"):
        start = time.perf_counter()
        session.run(inputs)
        seconds.append(time.perf_counter() - start)
    return _bench_fields(session, warmup, seconds[warmup:])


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
    return {**_bench_fields(model.session, warmup, seconds), "stages": stages}
