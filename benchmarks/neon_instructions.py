"""Arm instructions per frame, NEON against scalar, counted under qemu. This is not a speed.

It takes about ten minutes.

make test-arm && python benchmarks/neon_instructions.py
"""

import os
import subprocess

PROGRAM = "build/arm/benchmarks/edgert_repeat_frame"
TO_224 = "width=224 height=224"
CASES = [
    ("bgr", 1920, 1080, TO_224, 0),
    ("nv12", 1280, 720, TO_224, 0),
    ("yuyv", 1280, 720, TO_224, 0),
    ("gray", 1280, 800, f"{TO_224} color=gray", 0),
    ("bgr", 1280, 720, "width=192 height=192", 12),
    ("rgb", 1280, 720, f"{TO_224} resize=pillow-bilinear", 0),
    ("nv12", 640, 480, "width=640 height=480 layout=nhwc dtype=uint8", 0),
]


def instructions(isa: str, *arguments: object) -> int:
    """qemu logs each block once as it translates it, and again each time that it runs."""
    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-d", "in_asm,exec,nochain"]
    command += [PROGRAM, *map(str, arguments)]
    lengths: dict[bytes, int] = {}
    total = translated = 0
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env={**os.environ, "EDGERT_ISA": isa}
    ) as qemu:
        for line in qemu.stderr or ():
            if line.startswith(b"Trace"):
                block = line.split(b" ", 3)[2]
                if translated:
                    lengths[block], translated = translated, 0
                total += lengths[block]
            elif line.startswith(b"0x"):
                translated += 1
    if qemu.returncode != 0:
        raise SystemExit(f"{PROGRAM} failed; run `make test-arm` first")
    return total


def main() -> None:
    print(f"{'neon':>12}{'scalar':>12}{'ratio':>7}")
    for case in CASES:
        # The second frame alone: start-up and planning cancel out.
        neon, scalar = (
            instructions(isa, *case, 2) - instructions(isa, *case, 1) for isa in ("neon", "scalar")
        )
        name = "{} {}x{}, {}, angle {}".format(*case)
        print(f"{neon:12,}{scalar:12,}{scalar / neon:6.1f}x  {name}", flush=True)


if __name__ == "__main__":
    main()
