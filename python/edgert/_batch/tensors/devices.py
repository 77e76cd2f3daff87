"""Joins a device's number, which pyacl_infer.py takes alone, to a device's name."""

from pathlib import Path

from edgert._core import backend_for
from edgert._errors import InvalidInput


def numbered_device(device: str | None, number: int | None, model: Path) -> str | None:
    if number is None:
        return device
    name, colon, given = (device or "").partition(":")
    if colon and given != str(number):
        raise InvalidInput(f"--device_id {number} contradicts --device {device}")
    if colon or number == 0:  # Without a number, each device means its first.
        return device
    if not name and (backend := backend_for(model)).compiled:
        name = backend.name
    if not name or "," in name:
        raise InvalidInput(f"--device_id {number} needs one --device, such as cuda")
    return f"{name}:{number}"
