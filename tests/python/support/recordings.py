"""Copies of the blink clip in other containers, codecs, rates and shapes, as FFmpeg makes them."""

import hashlib
import os
import struct
from typing import NamedTuple

import edgert
from driving import events_in

WIDTH, HEIGHT = 288, 512
CODECS = {
    "h264": "libx264 -preset ultrafast -crf 20 -bf 2 -g 40",
    "hevc": "libx265 -preset ultrafast -crf 20 -x265-params log-level=none:keyint=40",
    "mpeg2": "mpeg2video -q:v 3 -bf 2",
    "mpeg4": "mpeg4 -q:v 3 -bf 2",
    "mjpeg": "mjpeg -q:v 3 -pix_fmt yuvj420p",
    "vp8": "libvpx -deadline realtime -cpu-used 8 -b:v 1M",
    "vp9": "libvpx-vp9 -deadline realtime -cpu-used 8 -b:v 1M",
    "theora": "libtheora -q:v 8",
    "wmv": "wmv2 -q:v 3",
    "raw": "wrapped_avframe",
}
# A name that ends in "pipe" is written to one, where no header can be filled in afterwards.
CONTAINERS = {
    "mp4": "mp4 -movflags faststart",
    "fragments": "mp4 -movflags frag_keyframe+empty_moov",
    "mov": "mov",
    "mkv": "matroska",
    "mkv-pipe": "matroska",
    "webm": "webm",
    "avi": "avi",
    "avi-pipe": "avi",
    "flv": "flv",
    "flv-pipe": "flv",
    "ts": "mpegts",
    "m2ts": "mpegts -mpegts_m2ts_mode 1",
    "vob": "vob",
    "mpg": "mpeg",
    "asf": "asf",
    "asf-pipe": "asf",
    "ogg": "ogg",
    "nut": "nut",
    "ivf": "ivf",
    "ivf-pipe": "ivf",
    "y4m": "yuv4mpegpipe",
    "h264": "h264",
    "hevc": "hevc",
    "m2v": "mpeg2video",
    "m4v": "m4v",
}
BARE = ("h264", "hevc", "m2v", "m4v")
WRAP = 95438  # Seconds. MPEG's 33-bit clock starts over about four seconds later.


class Recording(NamedTuple):
    container: str
    codec: str
    fps: int | None = 20  # None is a rate that varies.
    start: int = 0
    aspect: float = 1
    rotation: int = 0
    tracks: str = "cabin"  # In the file's order, with "road" and "sound".

    def __str__(self):
        return "-".join(str(value).replace(" ", "+") for value in self)

    def make(self, ffmpeg, clip, folder):
        """Kept in `folder`, under a name that tells how it was made."""
        arguments = ["-i", clip, *self._arguments()]
        recipe = hashlib.sha256(repr([*arguments[2:], self]).encode()).hexdigest()[:8]
        path = folder / f"{self}-{recipe}.video"
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            if self.container.endswith("pipe"):
                partial.write_bytes(ffmpeg(*arguments, "-"))
            else:
                ffmpeg(*arguments, partial)
            if self.rotation:
                tag_rotation(partial, self.rotation)
            partial.replace(path)
        return path

    def _arguments(self):
        rate = f"fps={self.fps}" if self.fps else "select='lt(mod(n,40),20)+not(mod(n,2))'"
        width, height = (HEIGHT, WIDTH) if self.rotation % 180 else (WIDTH, HEIGHT)
        turn = {0: "null", 90: "transpose=cclock", 180: "hflip,vflip", 270: "transpose=clock"}
        shape = f"scale={round(width / self.aspect)}:{height},setsar={self.aspect}"
        graph = f"[0:v]{rate},{turn[self.rotation]},{shape}[cabin]"
        tracks = self.tracks.split()
        if "road" in tracks:
            graph += ";testsrc2=s=160x96:r=25:d=10[road]"
        arguments = ["-filter_complex", graph, "-vsync", "vfr", "-output_ts_offset", self.start]
        for index, track in enumerate(tracks):
            arguments += ["-map", "0:a" if track == "sound" else f"[{track}]"]
            arguments += [f"-disposition:{index}", "0" if track == "road" else "default"]
        formats = f"-c:v {CODECS[self.codec]} -f {CONTAINERS[self.container]}"
        return [*arguments, *formats.split()]


def tag_rotation(path, degrees, flip=1):
    """The flag for this differs between FFmpeg's releases, so the track's matrix is written."""
    data = bytearray(path.read_bytes())
    cos, sin = {0: (1, 0), 90: (0, 1), 180: (-1, 0), 270: (0, -1)}[degrees]
    matrix = [value << 16 for value in (cos, sin, 0, -sin * flip, cos * flip)]
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *matrix)
    path.write_bytes(data)


def shown_by_ffmpeg(ffmpeg, path):
    """The time of each frame of the track that it chooses."""
    flags = "-an -vsync passthrough -enc_time_base 1:90000 -s 16x16 -f framecrc -"
    lines = ffmpeg("-i", path, *flags.split()).decode().splitlines()
    return [int(line.split(",")[2]) / 90000 for line in lines if not line.startswith("#")]


def watch(monitor, path):
    """The frames' times, and the start and end of each sleep."""
    results = list(edgert.stream(edgert.dms.Monitor(monitor), path))
    events = events_in([result.outputs for result in results])
    sleeps = [(event.start, event.end) for event in events if event.kind == "sleep"]
    return [result.timestamp for result in results], sleeps


def cuts_that_pass(path, folder):
    """Of ten copies that are cut short, the sizes of those that are read without an error."""
    data, cut, passed = path.read_bytes(), folder / f"cut{path.suffix}", []
    for size in (len(data) * percent // 100 for percent in range(5, 100, 10)):
        cut.write_bytes(data[:size])
        try:
            for _ in edgert.open_source(cut):
                pass
            passed.append(size)
        except edgert.InvalidInput as error:
            assert "cut off" in str(error).removeprefix(f"cannot read the video {cut}")
    return passed
