"""The process's open descriptors, which a name such as /dev/stdout stands for."""

import os
from pathlib import Path

STDERR = 2
_MOST_LINKS = 40  # Linux's own limit.


def descriptor_named(path: Path) -> int | None:
    """Opening such a name anew would start again at the top of a file that `>>` had opened."""
    descriptors = os.path.realpath("/proc/self/fd")
    for _ in range(_MOST_LINKS):
        if not os.path.islink(path):  # noqa: PTH114 - Path's raises for a name that is too long.
            return None
        if os.path.realpath(path.parent) == descriptors:
            return int(path.name)
        path = path.parent / path.readlink()
    return None


def fill_closed_descriptors() -> None:
    """Else the next file to open would take stdout's or stderr's place, and get what is printed."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= STDERR:
        os.set_inheritable(descriptor, True)  # noqa: FBT003 - It takes no keyword.
    os.close(descriptor)
