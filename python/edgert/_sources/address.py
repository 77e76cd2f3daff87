"""URLs, which may hold a password."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import urlsplit

from edgert._errors import InvalidInput

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_URL = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
# Cameras also take passwords as `?pwd=x` and as `/user=a&password=x`.
_PARAMETERS = re.compile(r"[?#=;&]")
_SECRETS = re.compile(
    r":.*@(?!sha256:)"  # A login, but not the digest of a container image.
    r"|:/.*[?#=;&]"  # Parameters after a scheme.
    r"|[?&].*="  # A query.
    r"|/.*(pass|pwd|token|secret)\w*=",  # But not every folder such as date=2025.
    re.DOTALL | re.IGNORECASE,
)
_HIDDEN = "[a name that may hold a password]"


class Address:
    """A URL that prints without its secrets, even among the variables of a traceback."""

    def __init__(self, scheme: str, rest: str) -> None:
        self.scheme = scheme.lower()
        self._rest = rest.strip()

    @classmethod
    def find(cls, source: object) -> "Address | None":
        url = _URL.fullmatch(source) if isinstance(source, str) else None
        return cls(url[1], url[2]) if url else None

    def reveal(self) -> str:
        return f"{self.scheme}://{self._rest}"

    def check(self) -> None:
        if self.scheme not in _SCHEMES:
            raise InvalidInput(
                f"{self.scheme}:// sources are not supported; these are: {', '.join(_SCHEMES)}"
            )
        if fault := self._fault():
            raise InvalidInput(f"the {self.scheme}:// address {fault}")

    def __repr__(self) -> str:
        if self._fault():  # There is no telling which part of it is the password.
            return f"{self.scheme}://..."
        place, *hidden = _PARAMETERS.split(self._rest.rpartition("@")[2], maxsplit=1)
        return f"{self.scheme}://{place}{'...' if hidden else ''}"

    def _fault(self) -> str | None:
        if not self._rest.isprintable():
            return "holds a line break or another character that cannot be printed"
        if re.search(r"[/?#].*@", self._rest):
            return (
                "can be read in two ways: in a password write / as %2F, ? as %3F and # as %23, "
                "and after the host write @ as %40"
            )
        try:
            parts = urlsplit(f"//{self._rest.rpartition('@')[2]}")
            if parts.hostname and parts.port != 0:
                return None
        except ValueError:  # Its message would repeat a part of the URL.
            pass
        return f"must have the form {self.scheme}://[USER:PASSWORD@]HOST[:PORT]/PATH"


def may_hold_password(name: str | os.PathLike[str]) -> bool:
    """Whether `name` is no file but may be a URL, even a mistyped one, and must not be repeated."""
    # Path.exists would raise for a name that is too long, and quote it.
    return bool(_SECRETS.search(os.fspath(name))) and not os.path.lexists(name)


def shown(name: str | os.PathLike[str]) -> str:
    """`name` as an error may quote it."""
    if address := Address.find(name):
        return str(address)
    return _HIDDEN if may_hold_password(name) else os.fspath(name)


def hide_urls(message: str, arguments: Iterable[str]) -> str:
    """For a URL that was given where a path or a number belongs, and is quoted back."""
    for argument in arguments:
        given = argument.partition("=")[2] if argument.startswith("--") else argument
        if (safe := shown(given)) != given:
            for form in (given, str(PurePath(given))):
                message = message.replace(form, safe).replace(repr(form)[1:-1], safe)
    return message
