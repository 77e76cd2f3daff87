"""A grey picture that tells its own number and the time it was made, as rows of bars."""

import time

WIDTH, HEIGHT, FPS = 256, 64, 30
BURST = 45  # Frames that /burst sends before it falls silent.
_BITS = 32


def milliseconds():
    return int(time.monotonic() * 1000) % (1 << _BITS)


def draw(index):
    def bars(number):
        shades = (b"\xeb" if number >> bit & 1 else b"\x10" for bit in range(_BITS))
        return b"".join(shade * (WIDTH // _BITS) for shade in shades) * (HEIGHT // 2)

    return bars(index) + bars(milliseconds())


def read(gray):
    """The number and the time in an array of shape (HEIGHT, WIDTH)."""
    bar = WIDTH // _BITS
    rows = gray[HEIGHT // 4 :: HEIGHT // 2, bar // 2 :: bar] > 127
    return tuple(sum(int(lit) << bit for bit, lit in enumerate(row)) for row in rows)
