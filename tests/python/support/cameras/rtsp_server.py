"""GStreamer's RTSP server on loopback: rtsp_server.py PORT [basic|digest PASSWORD]."""

import sys

import gi
import picture

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

RAW = f"video/x-raw,format=I420,width={picture.WIDTH},height={picture.HEIGHT},framerate=30/1"
CAMERA = f"appsrc name=sensor is-live=true do-timestamp=true format=time caps={RAW}"
X264 = "x264enc speed-preset=ultrafast key-int-max=10 threads=1"
H264 = f"{X264} tune=zerolatency ! rtph264pay name=pay0"
PIPELINES = {
    "/live": f"{CAMERA} ! {H264}",
    "/burst": f"{CAMERA} ! {H264}",
    "/reordered": f"{CAMERA} ! {X264} option-string=bframes=2:b-adapt=0 ! rtph264pay name=pay0",
    "/jpeg": f"{CAMERA} ! jpegenc ! rtpjpegpay name=pay0",
    "/sound": "audiotestsrc is-live=true ! alawenc ! rtppcmapay name=pay0",
    "/recording": "filesrc location=clip.mp4 ! qtdemux ! rtph264pay name=pay0",
}


def start_sensor(_factory, media, path):
    sensor = media.get_element().get_by_name("sensor")
    indices = iter(range(picture.BURST if path == "/burst" else 1 << 31))

    def push():
        index = next(indices, None)
        if index is not None:
            pixels = picture.draw(index) + b"\x80" * (picture.WIDTH * picture.HEIGHT // 2)
            sensor.emit("push-buffer", Gst.Buffer.new_wrapped(pixels))
        return True

    if sensor:
        timer = GLib.timeout_add(1000 // picture.FPS, push)
        media.connect("unprepared", lambda _: GLib.source_remove(timer))


def require_password(server, scheme, password):
    auth, token = GstRtspServer.RTSPAuth(), GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    if scheme == "basic":
        auth.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", password), token)
    else:
        auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
        auth.add_digest("admin", password, token)
    server.set_auth(auth)


def main(port, *login):
    Gst.init(None)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    permissions = GstRtspServer.RTSPPermissions()
    for right in ("access", "construct"):
        permissions.add_permission_for_role("viewer", f"media.factory.{right}", allowed=True)
    for path, pipeline in PIPELINES.items():
        factory = GstRtspServer.RTSPMediaFactory()
        factory.set_launch(f"( {pipeline} )")
        factory.connect("media-configure", start_sensor, path)
        if login:
            factory.set_permissions(permissions)
        server.get_mount_points().add_factory(path, factory)
    if login:
        require_password(server, *login)
    server.connect(
        "client-connected",
        lambda _, client: client.connect("teardown-request", lambda *_: print("bye", flush=True)),
    )
    assert server.attach(None)
    print("ready", flush=True)
    GLib.MainLoop().run()


main(*sys.argv[1:])
