"""A short recording whose pictures can each be told from the others, as a camera's packets."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np

from cameras.scripted import FPS

COUNT, LAST = 50, 44  # Frames that are sent, and the one that a test waits for.


def add_encoder(container, codec, settings):
    library = {"h264": "x264", "hevc": "x265"}[codec]
    words = f"keyint=10:min-keyint=10:scenecut=0:bframes=0:open-gop=0:repeat-headers=1{settings}"
    words += ":log-level=none:pools=none" if codec == "hevc" else ":threads=1"
    stream = container.add_stream(f"lib{library}", FPS, {f"{library}-params": words, "crf": "18"})
    stream.width, stream.height = 128, 128
    return stream


@cache
def recording(codec, settings="", format="nut"):
    """Its bytes; each frame's number and packet, as sent; each picture's number, by its pixels."""
    random = np.random.default_rng(0)
    scene = random.integers(0, 256, (32, 32 + COUNT), np.uint8).repeat(4, 0).repeat(4, 1)
    with av.open(file := io.BytesIO(), "w", format) as container:
        stream = add_encoder(container, codec, settings)
        for number in range(COUNT):
            picture = av.VideoFrame.from_ndarray(scene[:, 4 * number :][:, :128].copy(), "gray")
            picture.pts, picture.time_base = number, Fraction(1, FPS)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    with av.open(io.BytesIO(file.getvalue())) as container:
        packets = list(container.demux())
        pictures = [picture for packet in packets for picture in packet.decode()]
        frames = [(round(p.pts * p.time_base * FPS), bytes(p)) for p in packets if p.size]
    numbers = {picture.to_ndarray()[:128].tobytes(): n for n, picture in enumerate(pictures)}
    return file.getvalue(), frames, numbers
