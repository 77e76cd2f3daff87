"""Small models for pipelines, whose answers a test can choose by painting a frame."""

import numpy as np

import edgert
import tiny_models
from tiny_models import tensor

CORNERS = "boxes format=corners nms=no"
SIDE, MOST_BOXES = 64, 20


def reader(path, batch=1, **keywords):
    """A detector that reads its boxes from the top left pixels of a `scene`."""
    nodes = [
        ("Slice", ["input", "starts", "ends", "axes"], ["corner"]),
        ("Reshape", ["corner", "shape"], ["coded"]),
        ("Sub", ["limit", "coded"], ["room"]),
        ("Sqrt", ["room"], ["root"]),
        ("Sub", ["root", "root"], ["zero_or_nan"]),
        ("Add", ["coded", "zero_or_nan"], ["checked"]),
        ("Div", ["checked", "units"], ["output"]),
    ]
    constants = {"starts": [0, 0], "ends": [MOST_BOXES, 6], "axes": [2, 3]}
    constants |= {"shape": [-1, MOST_BOXES, 6], "limit": np.float32(250)}
    constants |= {"units": np.float32([1, 1, 1, 1, 100, 1])}
    ends = [tensor("input", (batch, 1, SIDE, SIDE))], [tensor("output", (batch, MOST_BOXES, 6))]
    return tiny_models.build(path, nodes, *ends, constants, "color=gray resize=nearest", **keywords)


def pixels_of(*boxes):
    """Each box is x1, y1, x2, y2, a score in percent and a class. 255 makes the reader give NaN."""
    pixels = np.random.default_rng(0).integers(0, 250, (SIDE, SIDE), np.uint8)
    pixels[:MOST_BOXES, :6] = 0
    pixels[: len(boxes), :6] = np.reshape(boxes, (-1, 6))
    return pixels


def scene(*boxes, **tags):
    return edgert.Frame(pixels_of(*boxes), "gray", **tags)


def broken_scene(**tags):
    return scene((255,) * 6, **tags)


def mirror(path, batch="n"):
    """A second stage whose raw answer is the picture that it was given."""
    return tiny_models.identity(path, (batch, 1, 8, 8), recipe="color=gray")
