"""Files from a vendor's compiler (.om, .nef): telling that one is whole, and its sidecar."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._core import sidecar_path, sidecar_text
from edgert._files import PathLike, written_whole

if TYPE_CHECKING:
    from edgert._stubs.sessions import _StoredModel

CHIP_MAKERS = {".om": "Ascend", ".nef": "Kneron"}

_OM_HEADER_BYTES = 256


def is_compiled(path: PathLike) -> bool:
    return Path(path).suffix.lower() in CHIP_MAKERS


def damage(file: Path) -> str | None:
    """Why `file` is not a whole model of the kind that its suffix names, if it is not."""
    return _om_damage(file) if file.suffix.lower() == ".om" else _nef_damage(file)


def write_sidecar(model: Path, entries: Sequence[_StoredModel]) -> Path:
    text = sidecar_text(model, entries)
    with written_whole(sidecar_path(model)) as partial:
        partial.write_text(text, encoding="utf-8")
    return sidecar_path(model)


def _om_damage(file: Path) -> str | None:
    with file.open("rb") as stream:
        header = stream.read(_OM_HEADER_BYTES)
    if header.startswith(b"PK\x03\x04"):  # The newest format is a ZIP, with no length up front.
        return None
    if len(header) < _OM_HEADER_BYTES or not header.startswith(b"IMOD"):
        return "it does not start with an .om header"
    payload = struct.unpack_from("<Q", header, 184)[0] or struct.unpack_from("<I", header, 76)[0]
    stated, size = _OM_HEADER_BYTES + payload, file.stat().st_size
    return None if stated == size else f"its header gives {stated:,} bytes, but it has {size:,}"


def _nef_damage(file: Path) -> str | None:
    data = memoryview(file.read_bytes())
    if len(data) > 4 and zlib.crc32(data[:-4]) == int.from_bytes(data[-4:], "little"):
        return None
    return "it does not end with a NEF's checksum"
