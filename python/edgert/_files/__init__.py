"""Names of files, and reading them. This package's modules do all of edgert's writing."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from edgert._errors import FileNotFound, InvalidInput

PathLike = str | os.PathLike[str]

STDOUT = Path("-")

_SECRETS = re.compile(
    r":.*@(?!sha256:)"  # A login, but not the digest of a container image.
    r"|:/.*[?#=;&]"  # Parameters after a scheme.
    r"|^\s*([a-z][a-z0-9+.-]+:|[\w.-]+:\d+|\d+(\.\d+){3})/"  # A path after a scheme or a host.
    r"|[?&].*="  # A query.
    r"|/.*(pass|pwd|token|secret)\w*=",  # But not every folder such as date=2025.
    re.DOTALL | re.IGNORECASE,
)
_HIDDEN = "[a name that may hold a password]"


def may_hold_password(name: PathLike) -> bool:
    """Whether `name` is no file but may be a URL, even a mistyped one, and must not be repeated."""
    # Path.exists would raise for a name that is too long, and quote it.
    return bool(_SECRETS.search(os.fspath(name))) and not os.path.lexists(name)


def shown_path(name: PathLike) -> str:
    """`name` as an error may quote it."""
    return _HIDDEN if may_hold_password(name) else os.fspath(name)


def existing_file(path: PathLike, what: str) -> Path:
    """`path`, once it is known to be a regular file with something in it."""
    file = Path(path)
    if not file.exists():
        raise FileNotFound(f"the {what} {shown_path(file)} does not exist")
    if not file.is_file():
        raise InvalidInput(f"cannot read the {what} {file}: it is not a regular file")
    if file.stat().st_size == 0:
        raise InvalidInput(f"cannot read the {what} {file}: the file is empty")
    return file


def read_text(path: PathLike, what: str, *, encoding: str | None = None, limit: int) -> str:
    """The text of a file of at most `limit` bytes. A byte-order mark overrules `encoding`.

    `encoding` is the value of --encoding. None is UTF-8, where there is no such flag to suggest.
    """
    file = existing_file(path, what)
    if file.stat().st_size > limit:
        most = f"{limit >> 20} MiB" if limit >> 20 else f"{limit} bytes"
        raise InvalidInput(f"cannot read the {what} {file}: it is larger than {most}")
    return "".join(_decoded(file, what, encoding))


def read_lines(path: PathLike, what: str, *, longest: int) -> Iterator[str]:
    """The lines of a text file of any size. They end with any that is cut, past `longest`."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest = ""
    for text in _decoded(existing_file(path, what), what, None):
        *lines, rest = (rest + newlines.decode(text)).split("\n")
        yield from lines
        if len(rest) >= longest:
            break
    yield rest


def _decoded(file: Path, what: str, encoding: str | None) -> Iterator[str]:
    import webencodings

    name = encoding or "utf-8"
    try:
        "".encode(name)  # Unlike `lookup`, this refuses such codecs as base64.
    except (LookupError, ValueError):
        raise InvalidInput(
            f"the encoding {name!r} is unknown; give one such as gbk, shift_jis or cp1251"
        ) from None
    with file.open("rb") as stream:
        blocks = iter(lambda: stream.read(1 << 16), b"")
        unmarked = webencodings.Encoding(name, codecs.lookup(name))
        try:
            yield from webencodings.iter_decode(blocks, unmarked, errors="strict")[0]
        except UnicodeError as error:
            flag = ", or name its encoding with --encoding" if encoding else ""
            raise InvalidInput(
                f"cannot read the {what} {file}: it is not text in "
                f"{getattr(error, 'encoding', name)}; save it as UTF-8{flag}"
            ) from None
