"""An MJPEG camera on loopback: mjpeg_server.py PORT [basic PASSWORD | tls PEM_FILE]."""

import base64
import io
import itertools
import socket
import ssl
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import picture
from PIL import Image

PORT, GUARD, SECRET = (*sys.argv[1:], None, None)[:3]
STREAMS = ("/live", "/burst", "/no-lengths", "/damaged", "/growing", "/rubbish", "/pausing")


def jpeg(index, scale=1):
    image = Image.frombytes("L", (picture.WIDTH, picture.HEIGHT), picture.draw(index))
    image = image.resize((image.width * scale, image.height * scale)).convert("RGB")
    image.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


class Camera(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        path = self.path.partition("?")[0]
        login = "Basic " + base64.b64encode(f"admin:{SECRET}".encode()).decode()
        with suppress(OSError):
            if GUARD == "basic" and self.headers["Authorization"] != login:
                self.answer(401, "text/plain", b"", {"WWW-Authenticate": 'Basic realm="camera"'})
            elif path in STREAMS:
                self.stream(path)
            elif path == "/still":
                self.answer(200, "image/jpeg", jpeg(0))
            else:
                self.answer(200 if path == "/" else 404, "text/html", b"<html>A camera</html>")

    def answer(self, status, kind, body, headers=()):
        self.send_response(status)
        length = {} if body is None else {"Content-Length": len(body)}
        for name, value in {"Content-Type": kind, **length, **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def stream(self, path):
        self.answer(200, "multipart/x-mixed-replace; boundary=frame", None)
        for index in itertools.count():
            data = jpeg(index, 2 if path == "/growing" and index >= 5 else 1)
            if path == "/rubbish" or (path == "/damaged" and index == 5):
                data = bytes(len(data))
            length = b"" if path == "/no-lengths" else b"Content-Length: %d\r\n" % len(data)
            if path != "/burst" or index < picture.BURST:
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\n%b\r\n%b\r\n" % (length, data)
                )
            time.sleep(2 if path == "/pausing" and index % 20 == 19 else 1 / picture.FPS)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(PORT)), Camera, bind_and_activate=False)
# The server's own binding would look up its name.
server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
server.socket.bind(server.server_address)
server.server_activate()
if GUARD == "tls":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(SECRET)
    server.socket = context.wrap_socket(server.socket, server_side=True)
print("ready", flush=True)
server.serve_forever()
