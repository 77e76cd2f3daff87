"""Seeks and restarts a pipeline, which gst-launch-1.0 cannot. Runs under the system's Python."""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(
    "videotestsrc ! video/x-raw,width=64,height=48,framerate=10/1 ! edgertinfer name=e ! fakesink"
)
element, bus = pipeline.get_by_name("e"), pipeline.get_bus()
element.set_property("model", sys.argv[1])


def next_result():
    kinds = Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = bus.timed_pop_filtered(Gst.CLOCK_TIME_NONE, kinds)
    assert message.type == Gst.MessageType.ELEMENT
    return message.get_structure().copy()


for _ in range(int(sys.argv[2])):
    pipeline.set_state(Gst.State.PLAYING)
    assert next_result().get_value("index") == 0
    assert element.get_property("stats").get_value("processed") >= 1
    pipeline.get_state(Gst.CLOCK_TIME_NONE)

    start = 100_000 * Gst.SECOND
    stop = (Gst.SeekType.SET, start + Gst.SECOND)
    assert pipeline.seek(1, Gst.Format.TIME, Gst.SeekFlags.FLUSH, Gst.SeekType.SET, start, *stop)
    times = []
    while (result := next_result()).get_name() == "edgert":
        times.append(result.get_value("timestamp"))
    assert times == sorted(times) and 100_000 in times and result.get_value("dropped") == 0

    # Playing on after the end, and then stopping with frames in flight.
    stop = (Gst.SeekType.SET, start)
    assert pipeline.seek(1, Gst.Format.TIME, Gst.SeekFlags.FLUSH, Gst.SeekType.SET, 0, *stop)
    bus.timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.ELEMENT)
    pipeline.set_state(Gst.State.NULL)
    assert element.get_property("stats").get_value("submitted") == 0
