"""`edgert devices`."""

from typing import Any

import click

import edgert
from edgert._core import _table
from edgert.cli import options, output, session_options


@click.command()
@session_options.libraries
@options.as_json
def devices(as_json: bool, **paths: Any) -> None:
    """Try each device, and show which work and why the rest do not."""
    isa, supported = edgert.active_isa(), edgert.supported_isas()
    found = edgert.devices(**paths)
    if as_json:
        listed = [{"name": d.name, "available": d.available, "detail": d.detail} for d in found]
        output.print_json({"isa": isa, "supported_isas": supported, "devices": listed})
        return
    rows: list[tuple[str, ...]] = [
        ("preprocessing", isa, f"this machine supports {', '.join(supported)}")
    ]
    rows += [(d.name, "available" if d.available else "unavailable", d.detail) for d in found]
    click.echo(_table(rows))
