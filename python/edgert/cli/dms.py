"""`edgert dms`, `edgert demo` and `edgert models fetch`."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._extras import require
from edgert.cli import options, output
from edgert.cli.frames import FrameLoop, check_stdout
from edgert.cli.output import Record
from edgert.dms import Monitor, State, _assets


@click.command()
@click.argument("source")
@click.option("--video", type=options.PATH, help="Write an annotated copy (.mp4, .mov or .mkv).")
@click.option("--landmarks", is_flag=True, help="Add the 468 face points to each JSON line.")
@click.option(
    "--models", "models_dir", type=options.PATH, help="The folder of models. [default: your cache]"
)
@options.streaming
@options.session
@options.as_json
def dms(
    source: str,
    video: Path | None,
    landmarks: bool,
    models_dir: Path | None,
    jsonl: Path | None,
    realtime: bool,
    policy: str | None,
    fps: float | None,
    as_json: bool,
    **session: Any,
) -> None:
    """Follow a driver's face and eyes through a video, an image or a folder of images."""
    check_stdout(jsonl, as_json)
    output.refuse_overwriting([jsonl, video], [Path(source)])
    opened = edgert.open_source(source, fps=fps)
    monitor = Monitor(models_dir, **session)
    results = edgert.stream(
        monitor, opened, policy=policy, realtime=realtime, keep_frames=bool(video)
    )
    loop = FrameLoop(results, jsonl, as_json)
    tally = _Tally()
    with ExitStack() as stack:
        annotated = None
        if video:
            require("av", "video")
            from edgert.dms._annotate import annotated_video

            annotated = stack.enter_context(annotated_video(video, opened.fps))

        def fields_of(result: edgert.Result) -> Record:
            tally.add(result.outputs)
            if annotated and result.frame:
                annotated.add(result.frame, result.outputs, result.timestamp)
            return _fields(result.outputs, landmarks)

        loop.run(fields_of)
    loop.report(tally.to_dict(), str(tally))


@click.command()
@click.option("--video", type=options.PATH, help="Write an annotated copy (.mp4, .mov or .mkv).")
@click.option("--jsonl", type=options.PATH, help="Write a JSON line for each frame; - is stdout.")
@options.as_json
@click.pass_context
def demo(context: click.Context, /, **chosen: Any) -> None:
    """Run the driver monitor on a sample clip, downloading what it needs."""
    folder = edgert.dms.default_models_dir()
    if not _assets.has_models(folder):
        click.echo(f"Fetching the face models (a 36 MB download) into {folder}", err=True)
        edgert.dms.fetch_models(folder)
    clip = _assets.fetch_demo_clip(folder)
    click.echo(f"Following the face in {clip}", err=True)
    context.invoke(dms, source=str(clip), **chosen)
    if chosen["video"]:
        click.echo(f"The annotated video is {chosen['video']}", err=True)


@click.group()
def models() -> None:
    """Manage the driver monitor's models."""


@models.command()
@click.argument("folder", type=options.PATH, required=False)
@click.option(
    "--from",
    "source",
    type=options.PATH,
    help="A mediapipe 0.10.21 wheel, or a folder with it or its models. [default: download it]",
)
@options.as_json
def fetch(folder: Path | None, source: Path | None, as_json: bool) -> None:
    """Convert MediaPipe's face models to ONNX, into FOLDER or your cache."""
    if source is None:
        click.echo("Downloading the mediapipe wheel (36 MB) from your package index", err=True)
    paths = [str(path) for path in edgert.dms.fetch_models(folder, source=source)]
    if as_json:
        output.print_json({"models": paths})
    else:
        click.echo("\n".join(paths))


def _fields(state: State, with_landmarks: bool) -> Record:
    fields: dict[str, object] = {
        "face": state.face,
        "eyes": state.eyes,
        "openness": None if state.openness is None else round(state.openness, 4),
        "left_eye_ratio": state.left_eye and round(state.left_eye.aspect_ratio, 4),
        "right_eye_ratio": state.right_eye and round(state.right_eye.aspect_ratio, 4),
        "box": state.box and [round(value, 2) for value in state.box],
    }
    if with_landmarks:
        fields["landmarks"] = state.landmarks.astype(float).round(2).tolist()
    return fields


class _Tally:
    def __init__(self) -> None:
        self._faces = 0
        self._eyes = Counter({"open": 0, "closed": 0, "unknown": 0})

    def add(self, state: State) -> None:
        self._faces += state.face
        self._eyes[state.eyes] += 1

    def to_dict(self) -> Record:
        return {"faces": self._faces, "eyes": dict(self._eyes)}

    def __str__(self) -> str:
        eyes = ", ".join(f"{name} in {count}" for name, count in self._eyes.items())
        return f"A face in {self._faces} of {self._eyes.total()} frames; eyes {eyes}"


COMMANDS = (demo, dms, models)
