"""Addresses that stay out of the command line, and out of all that is written."""

import io
from pathlib import Path

import pytest
from PIL import Image

import edgert
import tiny_models
from cameras import children
from cameras.scripted import http_camera, part
from edgert._sources.address import Address
from processes import TIMEOUT, run_edgert


@pytest.fixture
def camera():
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), "JPEG")
    with http_camera([part(file.getvalue())]) as url:
        yield url


def test_an_address_from_the_environment_reaches_no_other_process(camera, monkeypatch):
    monkeypatch.setenv("CAMERA", f"{camera}/SECRET/live")
    before = children()
    with edgert.open_source("env:CAMERA", open_timeout=TIMEOUT) as source:
        receiver = Path("/proc", str((children() - before).pop()))
        shown = (receiver / "cmdline").read_bytes() + (receiver / "environ").read_bytes()
    assert source.name == camera and b"receiver.py" in shown and b"SECRET" not in shown


def test_an_address_from_a_file_is_written_nowhere(camera, tmp_path):
    (tmp_path / "camera").write_text(f"{camera}/SECRET/live?key=SECRET\r\n", "utf-8-sig")
    model = tiny_models.classifier(tmp_path / "m.onnx")
    flags = "--json", "--trace", "trace.json", "--reconnect", 0, "--open-timeout", TIMEOUT
    done = run_edgert("-vv", "run", model, "@camera", *flags, status=1, cwd=tmp_path)
    for written in (done.stdout, done.stderr, (tmp_path / "trace.json").read_text()):
        assert camera in written and "SECRET" not in written


def test_what_holds_no_address_is_refused_without_being_repeated(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA", "cam/SECRET")
    monkeypatch.delenv("ABSENT", raising=False)
    (tmp_path / "two").write_text("rtsp://127.0.0.1/SECRET\nrtsp://127.0.0.1/SECRET")
    for source, cause in [
        ("env:CAMERA", "CAMERA must hold one address"),
        ("env:ABSENT", "ABSENT is not set"),
        (f"@{tmp_path}/two", "line break"),
        (f"@{tmp_path}/absent", "does not exist"),
        ("@rtsp://127.0.0.1/SECRET", "does not exist"),
        (Path("rtsp://127.0.0.1/SECRET"), "looks like a URL"),
        ("127.0.0.1:554/SECRET", "looks like a URL"),
        ("127.0.0.1/SECRET", "looks like a URL"),
    ]:
        with pytest.raises(edgert.Error, match=cause) as raised:
            edgert.open_source(source)
        assert "SECRET" not in str(raised.value)


def test_a_file_of_that_very_name_is_still_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("@cabin", "env:PATH"):
        Path(name).mkdir()
        assert Address.resolve(name) is None
