"""Plays a pipeline, and prints the regions of each buffer that reaches its sink, as a line of JSON.

Runs under the system's Python. Further arguments are regions, as LABEL,X,Y,W,H: the pipeline's
appsrc then sends standard input with those on it, twice, and waits for each at the sink.
"""

import json
import queue
import sys
import warnings

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import GLib, Gst, GstVideo  # noqa: E402


def fields_of(structure):
    fields = {}
    for name in map(structure.nth_field_name, range(structure.n_fields())):
        is_array, array = structure.get_array(name)
        if is_array:
            items = map(array.get_nth, range(array.n_values))
            fields[name] = [each for each in items if isinstance(each, (int, float, str))]
        else:
            fields[name] = structure.get_value(name)
    return fields


def describe(meta):
    names = "detection", "object_id", "classification", "edgert"
    params = {name: fields_of(found) for name in names if (found := meta.get_param(name))}
    place = {"id": meta.id, "parent": meta.parent_id, "box": [meta.x, meta.y, meta.w, meta.h]}
    return {"type": GLib.quark_to_string(meta.roi_type), **place, **params}


def show(_sink, buffer, _pad):
    metas = (GstVideo.buffer_get_video_region_of_interest_meta_id(buffer, i) for i in range(30))
    print(json.dumps({"pts": buffer.pts, "regions": [describe(each) for each in metas if each]}))
    arrived.put(buffer.pts)


def send(source, regions):
    pixels = sys.stdin.buffer.read()
    for pts in (0, Gst.SECOND):
        buffer = Gst.Buffer.new_wrapped(pixels)
        buffer.pts = pts
        for number, (label, *box) in enumerate(each.split(",") for each in regions):
            GstVideo.buffer_add_video_region_of_interest_meta(buffer, label, *map(int, box))
            GstVideo.buffer_get_video_region_of_interest_meta_id(buffer, 0).id = number + 5
        source.emit("push-buffer", buffer)
        assert arrived.get(timeout=60) == pts
    source.emit("end-of-stream")


warnings.simplefilter("ignore", DeprecationWarning)  # Arrays can be read in no other way.
Gst.init(None)
arrived = queue.Queue()
pipeline = Gst.parse_launch(f"{sys.argv[1]} ! fakesink name=sink signal-handoffs=true")
pipeline.get_by_name("sink").connect("handoff", show)
pipeline.set_state(Gst.State.PLAYING)
if sys.argv[2:]:
    send(pipeline.get_by_name("appsrc0"), sys.argv[2:])
kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR
message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, kinds)
assert message.type == Gst.MessageType.EOS, message.parse_error()
pipeline.set_state(Gst.State.NULL)
