"""`edgert compile`. Each family of chips declares its own flags."""

from functools import cache
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._extras import require
from edgert.cli import checks, options
from edgert.toolkit.compiling.families import FAMILIES, all_flags, read_options
from edgert.toolkit.compiling.family import Flag
from edgert.toolkit.graph.shapes import parse_shapes

_FLAGS = all_flags()


def _option(flag: Flag) -> options.Flag:
    if flag.read_pair:
        return options.pairs(
            flag.spelling, flag.keyword, flag.metavar or "", flag.help, flag.read_pair
        )
    if flag.takes is bool:
        return click.option(flag.spelling, flag.keyword, is_flag=True, help=flag.help)
    kind = click.Choice(flag.takes) if isinstance(flag.takes, tuple) else flag.takes
    return click.option(
        flag.spelling,
        flag.keyword,
        type=options.PATH if kind is Path else kind,
        nargs=flag.words,
        multiple=flag.repeats,
        metavar=flag.metavar,
        help=flag.help,
    )


def _of_each_family(field: str) -> str:
    *others, last = (getattr(family, field) for family in FAMILIES)
    return f"{', '.join(others)} or {last}"


@click.command(help=f"Compile an ONNX model for an {_of_each_family('name')} NPU.")
@click.argument("sources", metavar="MODEL...", type=options.PATH, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    "path",
    type=options.PATH,
    required=True,
    help=f"The {_of_each_family('suffix')} file.",
)
@click.option(
    "--target", metavar="NAME", help=f"The chip, such as {_of_each_family('usual_target')}."
)
@click.option(
    "--calibration",
    type=options.PATH,
    multiple=True,
    help="Images, a video, or a .npy or .npz file: one for all models, or one for each.",
)
@checks.max_batches
@checks.shapes("Fix an input's free dimensions.")
@checks.preprocess("A recipe to use and store, in place of the model's own.")
@checks.to_carry
@options.pairs("--option", "texts", "KEY=VALUE", "For the vendor's compiler.")
@click.option("--dry-run", is_flag=True, help="Check what needs no SDK, print the plan and stop.")
@options.together(*map(_option, _FLAGS))
@checks.min_agreement
@checks.min_sqnr
@checks.min_kept
@options.overwrite
@options.as_json
def compile(
    sources: tuple[Path, ...],
    path: Path,
    calibration: tuple[Path, ...],
    texts: dict[str, str],
    as_json: bool,
    **values: Any,
) -> None:
    if len(calibration) not in (0, 1, len(sources)):
        raise click.UsageError("give --calibration once, or once for each model")
    report = edgert.compile(
        sources,
        path,
        calibration=calibration[0] if len(calibration) == 1 else calibration or None,
        options=read_options(path, texts),
        **_keywords(sources[0], values),
    )
    checks.show(report, as_json=as_json)


def _keywords(source: Path, values: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, with their shapes by the names of `source`'s inputs."""

    @cache
    def inputs() -> Any:
        return require("edgert.toolkit.graph.onnx_files", "toolkit").inputs_of(source)

    given = {key: value for key, value in values.items() if value not in (None, (), {})}
    if "shapes" in given:
        given["shapes"] = parse_shapes(given["shapes"], inputs())
    for key in (flag.keyword for flag in _FLAGS if flag.holds_shapes and flag.keyword in given):
        given[key] = [parse_shapes(text.split(";"), inputs()) for text in given[key]]
    return given
