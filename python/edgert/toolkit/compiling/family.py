"""What a family of chips declares about itself. This is plain data, and needs no extra."""

from collections.abc import Callable, Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Flag:
    """A flag of `edgert compile`. One that is not given leaves its keyword at the default."""

    spelling: str
    keyword: str  # Of `edgert.compile`.
    help: str
    metavar: str | None = None
    takes: type | tuple[object, ...] = str  # A type, or the choices. A bool takes no value.
    words: int = 1  # How many values follow it.
    repeats: bool = False
    holds_shapes: bool = False  # Each value is the shapes of the inputs, with ";" between them.
    read_pair: Callable[[str], object] | None = None  # For KEY=VALUE flags, which make a dict.


@dataclass(frozen=True, kw_only=True, eq=False)
class Family:
    name: str
    suffix: str
    targets: Collection[str]
    usual_target: str  # For help to show.
    flags: tuple[Flag, ...]  # Families that share a flag differ only in its help.
    in_place_of_target: tuple[str, ...] = ()  # Settings that name a chip which has no target.
    read_option: Callable[[str], object] = str  # From an --option's text to what the compiler gets.


ALLOW_OPERATOR = Flag(
    "--allow-operator",
    "allow_operators",
    "leave this operator for the compiler to judge.",
    "TYPE",
    repeats=True,
)


def toolchain_flag(text: str) -> Flag:
    return Flag("--toolchain", "toolchain", text, "PROGRAM")


def activation_bits_flag(text: str) -> Flag:
    return Flag("--activation-bits", "activation_bits", text, takes=(8, 16))
