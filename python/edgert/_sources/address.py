"""URLs, any part of which but the scheme, the host and the port may be a secret."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import urlsplit

from edgert._errors import InvalidInput
from edgert._files import read_text, shown_path

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_URL = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[\w:.%-]+\])(:\d*)?(?=[/?#]|$)")
_VARIABLE = re.compile(r"env:([A-Za-z_]\w*)")
_LONGEST_FILE = 1 << 20  # Bytes.


class Address:
    """A URL that prints without its secrets, even among the variables of a traceback."""

    def __init__(self, scheme: str, rest: str) -> None:
        self.scheme = scheme.lower()
        self._rest = rest.strip()

    @classmethod
    def find(cls, source: object) -> "Address | None":
        url = _URL.fullmatch(source) if isinstance(source, str) else None
        return cls(url[1], url[2]) if url else None

    @classmethod
    def resolve(cls, source: object) -> "Address | None":
        """As find(), but also for env:NAME and @FILE, unless a file has that very name."""
        if not isinstance(source, str):
            return None
        if (variable := _VARIABLE.fullmatch(source)) and not os.path.lexists(source):
            place = f"the environment variable {variable[1]}"
            if variable[1] not in os.environ:
                raise InvalidInput(f"{place} is not set; set it to the camera's address")
            address = cls.find(os.environ[variable[1]])
        elif source.startswith("@") and not os.path.lexists(source):
            place = f"the file {shown_path(source[1:])}"
            file = os.path.expanduser(source[1:])  # noqa: PTH111 - A shell leaves ~ after @ alone.
            address = cls.find(read_text(file, "address file", limit=_LONGEST_FILE))
        else:
            return cls.find(source)
        if address is None:
            raise InvalidInput(f"{place} must hold one address, such as rtsp://HOST/PATH")
        return address

    def is_in(self, text: str) -> bool:
        return f"://{self._rest}" in text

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
        # In a faulty one, there is no telling which part is the password.
        return f"{self.scheme}://{'...' if self._fault() else self._host_and_port()}"

    def _host_and_port(self) -> str | None:
        found = _HOST_AND_PORT.match(self._rest.rpartition("@")[2])
        return found[0] if found else None

    def _fault(self) -> str | None:
        if not self._rest.isprintable():
            return "holds a line break or another character that cannot be printed"
        if re.search(r"[/?#].*@", self._rest):
            return (
                "can be read in two ways: in a password write / as %2F, ? as %3F and # as %23, "
                "and after the host write @ as %40"
            )
        try:
            parts = urlsplit(f"//{self._host_and_port() or ''}")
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
