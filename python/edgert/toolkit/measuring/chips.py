"""The Qualcomm chips that `compile` and `estimate` know by name."""

from dataclasses import dataclass

from edgert._errors import InvalidInput


@dataclass(frozen=True, kw_only=True)
class Chip:
    """`tops`, the memory and `watts` are nominal: no data sheet that confirms them is public."""

    name: str
    aliases: tuple[str, ...]  # Qualcomm's own name first.
    soc_model: int  # QNN reads a name as 0, so both of these are always passed as numbers.
    htp_arch: int
    tops: float  # 10^12 operations on 8-bit values in a second.
    memory_gb: int
    memory_kind: str
    watts: tuple[int, int]
    hub_device: str  # The board that AI Hub hosts for it.


CHIPS = (
    Chip(
        name="qcs8255",
        aliases=("sa8255p", "sa8255"),
        soc_model=52,
        htp_arch=73,
        tops=26,
        memory_gb=8,
        memory_kind="LPDDR4",
        watts=(5, 8),
        hub_device="SA8775P ADP",  # Its own board is not hosted. This one has the same NPU.
    ),
    Chip(
        name="qcs8295",
        aliases=("sa8295p", "sa8295"),
        soc_model=39,
        htp_arch=68,
        tops=30,
        memory_gb=12,
        memory_kind="LPDDR5",
        watts=(8, 12),
        hub_device="SA8295P ADP",
    ),
    Chip(
        name="qcs8775",
        aliases=("sa8775p", "sa8775"),
        soc_model=52,
        htp_arch=73,
        tops=48,
        memory_gb=16,
        memory_kind="LPDDR5",
        watts=(12, 20),
        hub_device="SA8775P ADP",
    ),
)

CHIP_NAMES = {name: chip for chip in CHIPS for name in (chip.name, *chip.aliases)}


def find_chip(name: str) -> Chip:
    """By any of its names, in either case."""
    if chip := CHIP_NAMES.get(str(name).strip().lower()):
        return chip
    known = ", ".join(f"{chip.name} ({chip.aliases[0]})" for chip in CHIPS)
    raise InvalidInput(f"the target {name!r} is not a known Qualcomm chip; they are {known}")
