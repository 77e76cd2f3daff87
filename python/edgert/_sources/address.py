"""URLs, which may hold a password."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import urlsplit

from edgert._errors import InvalidInput
from edgert._files import shown_path

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_URL = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
# Cameras also take passwords as `?pwd=x` and as `/user=a&password=x`.
_PARAMETERS = re.compile(r"[?#=;&]")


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


def hide_urls(message: str, arguments: Iterable[str]) -> str:
    """For a URL that was given where a path or a number belongs, and is quoted back."""
    for argument in arguments:
        given = argument.partition("=")[2] if argument.startswith("--") else argument
        if (safe := str(Address.find(given) or shown_path(given))) != given:
            for form in (given, str(PurePath(given))):
                message = message.replace(form, safe).replace(repr(form)[1:-1], safe)
    return message
