"""A command for the folder runner, whose recordings are text files that say how to behave."""

import os
import signal
import time
from pathlib import Path

import click

import edgert
from edgert import cli
from edgert._batch.fleet.settings import Settings
from edgert.cli import fleet


def work(recording, folder):
    text = recording.read_text()
    (folder / "copy.txt").write_text(text)
    if text == "bad":
        raise edgert.InvalidInput("it is no video")
    if text == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if text == "gated":
        (recording.parent / ".pid").write_text(str(os.getpid()))
        (recording.parent / ".pid").rename(recording.parent / ".entered")
        while not (recording.parent / ".opened").exists():
            time.sleep(0.01)
    if text == "unplugged" and not (recording.parent / ".plugged").exists():
        (folder / "so_far.txt").touch()
        return {"error": "the device is lost", "retry": True}
    return {"pid": os.getpid(), **({"error": "it is cut off"} if text == "cut" else {})}


@cli.commands.command()
@click.argument("folder", type=Path)
@click.option("--level", default=1)
@fleet.options
def copy(folder, level, batch):
    from fleet_command import work  # By a name that workers can import.

    settings = Settings({"limits": {"level": level}, "fps": None}, defaults={})
    batch.run(folder, work, settings, as_json=True)


if __name__ == "__main__":
    cli.main()
