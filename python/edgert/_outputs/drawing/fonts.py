"""Finds a font for each character of a text, among Pillow's own and the system's."""

from __future__ import annotations

import logging
import os
import re
import subprocess
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_BUILT_IN = ""  # In place of a file's name. Pillow's own font has little more than ASCII.
_SUFFIXES = {".ttf", ".ttc", ".otf", ".otc"}
_STYLES = re.compile("bold|italic|oblique|light|thin|black|medium|condensed|mono")
_NO_CHARACTER = "\U0010ffff"  # For which each font draws its sign of a missing glyph.
_TRIAL_SIZE = 24


def runs(text: str, size: int) -> list[tuple[str, Font]]:
    """The pieces of `text`, each with a font that holds it.

    A character that no font holds is spelt as its escape, since empty squares would all look alike.
    """
    # The font of the first rare character is tried for those before it too, so that they match.
    file = next(filter(None, map(_file_with, text)), _BUILT_IN)
    pieces: list[tuple[str, str]] = []
    for character in text:
        if _is_invisible(character) and file == _BUILT_IN:
            continue
        found = file if _holds(file, character) else _file_with(character)
        if found is None:
            _warn_of_missing(unicodedata.name(character, "unnamed").split()[0])
            character, found = ascii(character)[1:-1], _BUILT_IN
        if pieces and found == file:
            character = pieces.pop()[0] + character
        pieces.append((character, file := found))
    return [(piece, font(size, file)) for piece, file in pieces]


@lru_cache(64)
def font(size: int, file: str = _BUILT_IN) -> Font:
    return ImageFont.truetype(file, size) if file else ImageFont.load_default(size)


@cache
def _file_with(character: str) -> str | None:
    if _holds(_BUILT_IN, character):
        return _BUILT_IN
    return next((file for file in _system_fonts() if _holds(file, character)), None)


@lru_cache(1 << 14)
def _holds(file: str, character: str) -> bool:
    if character == " ":
        return True
    if file == _BUILT_IN and character.isascii():
        return True
    if _is_invisible(character):
        return True
    try:
        # The basic layout takes a glyph as it is. The other would build one from its parts.
        trial = (
            ImageFont.truetype(file, _TRIAL_SIZE, layout_engine=ImageFont.Layout.BASIC)
            if file
            else font(_TRIAL_SIZE)
        )
        glyph, missing = (bytes(trial.getmask(each)) for each in (character, _NO_CHARACTER))
    except OSError:  # Damaged, or with bitmaps of other sizes only.
        return False
    return glyph != missing and any(glyph)


def _is_invisible(character: str) -> bool:
    """These have no glyph. They steer the shaping of their neighbours."""
    return unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"


@cache
def _system_fonts() -> list[str]:
    """Plain faces without serifs come first."""

    def rank(file: Path) -> tuple[int, bool, int, Path]:
        name = file.stem.lower()
        return len(_STYLES.findall(name)), "sans" not in name, len(name), file

    files = {file for file in _font_files() if file.suffix.lower() in _SUFFIXES}
    return [str(file) for file in sorted(files, key=rank) if os.path.isfile(file)]  # noqa: PTH113


def _font_files() -> Iterator[Path]:
    """Fontconfig knows of folders in odd places, but a small system has fonts without it."""
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.check_output(
            ["fc-list", "--format=%{file}\n"], stderr=subprocess.DEVNULL, timeout=20
        )
        yield from map(Path, os.fsdecode(listed).splitlines())
    home = os.environ.get("HOME", "")
    own = os.environ.get("XDG_DATA_HOME") or f"{home}/.local/share"
    shared = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    bases = [own, *shared.split(":"), sys.prefix]
    for top in (f"{home}/.fonts", *(f"{base}/fonts" for base in bases)):
        for folder, _, names in os.walk(top):
            yield from (Path(folder, name) for name in names)


@cache
def _warn_of_missing(script: str) -> None:
    logging.getLogger("edgert").warning(
        "no font here holds some %s characters of the labels, so they are drawn as escapes; "
        "install one, such as fonts-noto-core or fonts-noto-cjk",
        script,
    )
