"""Reads the messages that gst-launch-1.0 prints, and checks them against the Python API."""

import json
import re

import numpy as np

import edgert

QUOTED = r'"(?:\\.|[^"\\])*"'
FIELD = re.compile(rf"([\w-]+)=\((\w+)\)({QUOTED}|<.*?>(?=, [\w-]+=\(|;)|[^,;]*)")


def parse_fields(text):
    return {key: parse_value(*rest) for key, *rest in FIELD.findall(text)}


def parse_value(kind, text):
    is_text = kind in ("string", "buffer", "structure")
    if text.startswith("<") and is_text:
        items = re.findall(rf"{QUOTED}|[\w./-]+", re.sub(r"\(\w+\)", "", text))
        return [parse_value(kind, item) for item in items]
    if is_text:
        plain = re.sub(r"\\(.)", r"\1", text.strip('"'))
        return parse_fields(plain) if kind == "structure" else plain
    return json.loads(re.sub(r"\(\w+\)", "", text).replace("<", "[").replace(">", "]"))


class Bus:
    """What gst-launch-1.0 printed."""

    def __init__(self, text):
        self.text = text
        self.results = self.named("edgert")

    def named(self, name):
        lines = re.findall(rf"\(element\): {name}, (.*)", self.text)
        return [parse_fields(line) for line in lines]

    def types(self, name):
        """The type of each field that any such message has; of an array, that of its items."""
        lines = re.findall(rf"\(element\): {name}, (.*)", self.text)
        fields = [field for line in lines for field in FIELD.findall(line)]
        return {key: kind for key, kind, text in fields if not re.fullmatch("< *>", text)}

    @property
    def stats(self):
        [stats] = self.named("edgert-stats")
        return stats


def raw_file(folder, buffers, name, more="", width=160, height=90):
    (folder / "raw").write_bytes(buffers.tobytes())
    size = f"width={width} height={height} frame-size={buffers.shape[1]}"
    return f"filesrc location={folder}/raw ! rawvideoparse format={name} {size} {more}"


def check_pictures(bus, mirror, frames):
    model = edgert.Model(mirror)
    for result, frame in zip(bus.results, frames, strict=True):
        assert (result["names"], result["dtypes"]) == (["output"], ["float32"])
        seen = np.frombuffer(bytes.fromhex(result["tensors"][0]), np.float32)
        np.testing.assert_array_equal(seen.reshape(result["shapes"][0]), model(frame)["output"])
