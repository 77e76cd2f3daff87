"""What an application does with edgertinfer while it plays. Runs under the system's Python."""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


def wait_for(kind):
    message = bus.timed_pop_filtered(60 * Gst.SECOND, kind | Gst.MessageType.ERROR)
    assert message.type == kind, message.parse_error()
    return message


def speed():
    for kmh in (80.0, 5.0, None):
        element.set_property("speed-kmh", -1 if kmh is None else kmh)
        while wait_for(Gst.MessageType.ELEMENT).get_structure().get_value("speed-kmh") != kmh:
            pass


def latency():
    def least(ask):
        query = Gst.Query.new_latency()
        assert ask(query)
        return query.parse_latency()[1]

    while wait_for(Gst.MessageType.LATENCY).src != element:
        pass
    assert least(element.srcpads[0].query) > least(element.sinkpads[0].peer_query)


Gst.init(None)
source = "videotestsrc is-live=true ! video/x-raw,width=64,height=48"
pipeline = Gst.parse_launch(f"{source} ! edgertinfer name=e {sys.argv[2]} ! fakesink")
element, bus = pipeline.get_by_name("e"), pipeline.get_bus()
pipeline.set_state(Gst.State.PLAYING)
{"speed": speed, "latency": latency}[sys.argv[1]]()
pipeline.set_state(Gst.State.NULL)
