"""RTSP and HTTP cameras: real servers on loopback, frozen, killed and started again."""

import asyncio
import base64
import json
import logging
import os
import re
import select
import signal
import subprocess
import threading
import time
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

import edgert
import tiny_models
from cameras import Port, Server, children, holdings, number_of, picture, wait_for_release
from edgert import InvalidInput, SourceError, open_source
from edgert._batch.fleet.recordings import list_recordings
from edgert._sources.address import Address, hide_urls
from processes import TIMEOUT, edgert_command, python_command, run_edgert, run_python
from system import RTSP_SERVER, fixture_needs
from waiting import is_running, wait_until

# Time-outs that a busy machine does not reach, for the tests that are not about them.
PATIENT = {"open_timeout": 2 * TIMEOUT, "read_timeout": 2 * TIMEOUT}
SUPPORT = Path(__file__).parents[1] / "support"
PASSWORD = "hunter2 @/:%?#+"
needs_rtsp = pytest.mark.needs(*RTSP_SERVER)


def over_rtsp(*values):
    return pytest.param("rtsp", *values, marks=needs_rtsp)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)


@pytest.fixture(scope="module")
@fixture_needs(*RTSP_SERVER)
def rtsp():
    """For the tests that leave it running."""
    with Server("rtsp") as shared:
        yield shared


@pytest.fixture(scope="module")
def http():
    with Server("http") as shared:
        yield shared


@pytest.fixture(params=[over_rtsp(), "http"])
def server(request):
    with Server(request.param) as own:
        yield own


def first(count, url, **options):
    with open_source(url, **PATIENT, **options) as source:
        return list(islice(source, count)), source


def in_background(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


@pytest.mark.parametrize(
    ("scheme", "path", "options"),
    [
        over_rtsp("/live", {}),
        over_rtsp("/live", {"transport": "udp"}),
        over_rtsp("/reordered", {}),
        over_rtsp("/jpeg", {}),
        ("http", "/live", {}),
        ("http", "/no-lengths", {}),
    ],
)
def test_every_frame_comes_in_order_on_a_clock_that_starts_at_zero(request, scheme, path, options):
    frames, source = first(15, request.getfixturevalue(scheme).url(path), **options)
    assert set(np.diff([number_of(frame) for frame in frames])) == {1}
    assert frames[0].timestamp == 0 and all(a.timestamp < b.timestamp for a, b in pairwise(frames))
    assert source.live and source.health.lost_frames == 0
    assert abs(source.health.started - time.time()) < TIMEOUT


@pytest.mark.parametrize(("scheme", "held"), [("http", 0), over_rtsp(1)])
def test_frames_are_not_held_back(request, scheme, held):
    """FFmpeg knows that an H.264 frame is complete only when the next one begins."""
    with open_source(
        request.getfixturevalue(scheme).url("/burst"), **PATIENT, reconnect=0
    ) as source:
        assert picture.BURST - 1 - held in map(number_of, source)


def test_rtsp_keeps_the_cameras_times_when_the_reader_is_late(rtsp):
    with open_source(rtsp.url(), **PATIENT) as source:
        time.sleep(0.5)
        frames = list(islice(source, 30))[5:]
    made = [picture.read(frame.to_array("gray"))[1] / 1e3 for frame in frames]
    offsets = np.subtract([frame.timestamp for frame in frames], made)
    assert np.median(np.abs(offsets - np.median(offsets))) < 0.01 and source.fps == 30


@needs_rtsp
def test_closing_ends_the_rtsp_session():
    with Server("rtsp") as server:
        # A receiver that a busy machine holds up is killed before it can say goodbye.
        while not select.select([server.process.stdout], [], [], 0.2)[0]:
            first(1, server.url())
        assert server.process.stdout.readline() == "bye\n"


def test_a_damaged_frame_is_counted_and_the_size_may_change(http):
    frames, source = first(7, http.url("/damaged"))
    assert [number_of(frame) for frame in frames] == [0, 1, 2, 3, 4, 6, 7]
    assert source.health.lost_frames == 1
    frames, _ = first(7, http.url("/growing"))
    assert [frame.width for frame in frames] == [256] * 5 + [512] * 2


@pytest.mark.parametrize(
    ("format", "codec"),
    [("mpjpeg", "mjpeg"), pytest.param("mpegts", "libx265", marks=pytest.mark.needs("libx265"))],
)
@pytest.mark.needs("ffmpeg")
def test_ffmpegs_own_http_server(format, codec):
    with closing(Port()) as port:
        url = f"http://127.0.0.1:{port.number}/"
        command = "ffmpeg -v quiet -nostdin -re -f lavfi -i color=red:s=64x64 -x265-params "
        command += f"log-level=none -c:v {codec} -tune zerolatency -f {format} -listen 1 {url}"
        with subprocess.Popen(command.split()) as ffmpeg:
            try:
                frames, _ = first(5, url, wait=True)
            finally:
                ffmpeg.kill()
    assert np.abs(frames[-1].to_array().astype(int) - (255, 0, 0)).max() < 6


@needs_rtsp
def test_playback_from_a_recorder_ends_and_does_not_start_over(ffmpeg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=64x48:d=1.6", "-pix_fmt", "yuv420p", "clip.mp4")
    with Server("rtsp") as server:
        assert len(first(60, server.url("/recording"))[0]) == 40


def test_a_source_that_stalls_then_refuses_then_returns(server, caplog):
    source = open_source(server.url(), open_timeout=TIMEOUT, read_timeout=1.5)
    seen = []
    with caplog.at_level(logging.DEBUG, "edgert"), edgert.stream(number_of, source) as results:
        reader = in_background(lambda: seen.extend((r, results.gaps) for r in results))
        wait_until(lambda: len(seen) > 3)
        server.freeze()
        wait_until(lambda: source.health.fault == "no frame came for 1.5 s")
        server.kill()
        wait_until(lambda: source.health.fault == "Connection refused")
        time.sleep(2)
        assert not source.health.connected
        before = len(seen)
        server.start()
        wait_until(lambda: len(seen) > before + 3)
    reader.join(TIMEOUT)
    (result, (gap,)), last = seen[before], seen[before - 1][0]
    assert last.timestamp <= gap.start < gap.start + 3.5 < gap.end <= result.timestamp
    assert gap.reason == "no frame came for 1.5 s" and gap in source.gaps
    assert sum(len(gaps) for _, gaps in seen) == source.health.gaps
    refusals = [record for record in caplog.records if "refused" in record.message]
    assert [record.levelname for record in refusals].count("WARNING") == 1
    assert len(refusals) < 6 + (gap.end - gap.start) / 4  # The delay doubles, up to 5 s.
    assert "is back after a gap of" in caplog.text


def test_each_kill_is_one_gap_and_leaves_nothing_behind(server):
    before = holdings()
    with open_source(server.url(), **PATIENT) as source:
        frames = iter(source)
        for kills in range(1, 4):
            server.kill()
            server.start()
            while sum(gap.reason != "it paused" for gap in source.gaps) < kills:
                frame = next(frames)
            assert frame.timestamp == source.gaps[-1].end and number_of(frame) < 15
    wait_for_release(before)


def test_a_pause_is_a_gap_too(http):
    frames, source = first(22, http.url("/pausing"))
    assert (frames[19].timestamp, frames[20].timestamp, "it paused") in source.gaps


def test_a_receiver_that_dies_is_replaced(http):
    before = children()
    with open_source(http.url(), **PATIENT) as source:
        os.kill((children() - before).pop(), signal.SIGKILL)
        next(_ for _ in source if any("receiver" in gap.reason for gap in source.gaps))


@pytest.mark.parametrize(("reconnect", "message"), [(0, "lost "), (0.5, "gave up after 0.5 s")])
def test_giving_up_is_an_error_after_the_last_result(server, reconnect, message):
    results = edgert.stream(number_of, open_source(server.url(), **PATIENT, reconnect=reconnect))
    next(results)
    server.kill()
    with pytest.raises(SourceError, match=message):
        list(results)


@pytest.mark.parametrize("moment", ["streaming", "stalled", "connecting", "backing off"])
def test_closing_ends_every_kind_of_wait(server, moment):
    """Nothing else would end them before this test's own time runs out."""
    if moment == "connecting":
        server.freeze()
    if moment == "backing off":
        server.kill()
    before = holdings()
    source = open_source(server.url(), **PATIENT, wait=True)
    seen = []
    reader = in_background(lambda: seen.extend(source))
    wait_until(lambda: len(children()) > before["processes"])
    if moment != "connecting":
        wait_until(lambda: seen or source.health.fault)
    if moment == "stalled":
        server.freeze()
        time.sleep(0.2)
    source.close()
    reader.join(TIMEOUT)
    assert not reader.is_alive()
    wait_for_release(before)


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_the_receiver_ends_with_its_process(server, ending):
    script = f"""
        results = edgert.stream(repr, edgert.open_source({server.url()!r}, **{PATIENT}))
        next(results)
        import cameras
        print(*cameras.children(), flush=True)
        input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": SUPPORT}
    with subprocess.Popen(python_command(script), **pipes) as process:
        receiver = int(process.stdout.readline())
        server.freeze()
        if ending == "kill":
            process.kill()
        process.communicate(b"\n", TIMEOUT)
    assert process.returncode == (0 if ending == "exit" else -signal.SIGKILL)
    wait_until(lambda: not is_running(receiver))


def test_a_forked_child_does_not_close_its_parents_camera(http):
    script = f"""
        import itertools, os, sys
        source = edgert.open_source({http.url()!r}, reconnect=0, **{PATIENT})
        if os.fork() == 0:
            sys.exit()
        os.wait()
        print(len(list(itertools.islice(source, 20))))
    """
    assert run_python(script).stdout == "20\n"


def test_a_slow_task_gets_the_latest_frames_and_asyncio_can_await_them(http):
    async def watch():
        source = open_source(http.url(), **PATIENT)
        with edgert.stream(lambda frame: time.sleep(0.2), source) as results:
            return await anext(result.latency async for result in results if result.dropped)

    assert 0.2 <= asyncio.run(watch()) < TIMEOUT


def test_what_cannot_be_opened_is_refused_with_the_cause(rtsp, http):
    rtsp, http = rtsp.url, http.url
    before = holdings()
    with closing(Port()) as port:
        for url, kind, cause in [
            (f"rtsp://127.0.0.1:{port.number}/", SourceError, "Connection refused"),
            (rtsp("/absent"), SourceError, "no stream at that path"),
            (rtsp("/sound"), SourceError, "may have no video"),
            (http("/absent"), SourceError, "no stream at that path"),
            (http("/"), SourceError, "not a video stream"),
            (http("/still"), InvalidInput, "is a file and not a live stream"),
        ]:
            with pytest.raises(kind, match=f"cannot open {url.rpartition('/')[0]}: .*{cause}"):
                open_source(url, **PATIENT)
    with pytest.raises(SourceError, match="no frame came within 1 s"):
        open_source(http("/rubbish"), open_timeout=1)
    wait_for_release(before)


@pytest.mark.needs("openssl")
def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    pem = tmp_path / "camera.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext "
    command += "subjectAltName=IP:127.0.0.1 -keyout - -out -"
    pem.write_bytes(subprocess.run(command.split(), check=True, capture_output=True).stdout)
    with Server("http", "tls", pem) as server:
        url = server.url().replace("http", "https")
        for secure in (url, url.replace("https", "rtsps")):
            with pytest.raises(InvalidInput, match="certificate is not trusted"):
                open_source(secure, **PATIENT)
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert len(first(3, url)[0]) == 3


@pytest.mark.parametrize(
    ("scheme", "guard", "ffmpeg_log"),
    [
        over_rtsp("basic", "restore_default_callback()"),
        over_rtsp("digest", "set_level(56)"),
        ("http", "basic", "set_level(56)"),
    ],
)
def test_a_password_works_and_is_never_shown(scheme, guard, ffmpeg_log):
    """With every log at its loudest, and tracebacks that show each frame's variables."""
    script = f"""
        import av, cameras, logging, os, sys, traceback
        logging.basicConfig(level=1)
        logging.getLogger("libav").setLevel(1)
        av.logging.set_libav_level(56)
        av.logging.{ffmpeg_log}
        def attempt(login):
            try:
                source = edgert.open_source(os.environ[login], reconnect=0.2, **{PATIENT})
                for result in edgert.stream(repr, source, policy="all"):
                    if result.index == 0:
                        arguments = open(f"/proc/{{cameras.children().pop()}}/cmdline").read()
                        print(source, arguments, file=sys.stderr)
                        os.kill(int(os.environ["SERVER"]), 9)
            except edgert.Error as error:
                report = traceback.TracebackException.from_exception(error, capture_locals=True)
                print(*report.format(), repr(error.__context__), file=sys.stderr)
        attempt("WRONG")
        attempt("RIGHT")
    """
    with Server(scheme, guard, PASSWORD) as server:
        logins = {
            "WRONG": server.url("/live?pwd=s3cret", "admin:s3cret@"),
            "RIGHT": server.url("/live", f"admin:{quote(PASSWORD, safe='')}@"),
            "SERVER": str(server.process.pid),
        }
        shown = run_python(script, env=os.environ | logins, cwd=SUPPORT, errors="replace").stderr
    assert "refused the user name or password" in shown and "gave up after" in shown
    assert f"<Source {server.url('')}>" in shown
    encoded = [base64.b64encode(f"admin:{word}".encode()).decode() for word in (PASSWORD, "s3cret")]
    for secret in ("s3cret", "hunter2%20", "Authorization", *encoded):
        assert secret not in shown


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://admin:secret@cam:554/one", "rtsp://cam:554"),
        (" RTSP://admin:se@cret@[::1]/\n", "rtsp://[::1]"),
        ("http://cam/video.cgi?user=a&pwd=secret", "http://cam"),
        ("https://cam:8443/secret/live", "https://cam:8443"),
        ("http://cam?secret", "http://cam"),
        ("rtsp://cam;key=secret/live", "rtsp://..."),
        ("rtsp://cam/user=admin_password=secret_channel=1", "rtsp://cam"),
        ("rtsp://admin:secret", "rtsp://..."),
        ("rtsp://admin:12/secret@cam/", "rtsp://..."),
        ("rtsp://admin:secret#1@cam/", "rtsp://..."),
    ],
)
def test_the_name_of_a_url(url, shown):
    assert str(Address.find(url)) == shown


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("rtsp://a:12/secret@{}/", {}, "write / as %2F"),
        ("rtsp://a:secret@{}x/", {}, "must have the form"),
        ("rtsp://a:secret@{}/\r\nx", {}, "line break"),
        ("ftp://a:secret@{}/", {}, "ftp:// sources are not supported"),
        ("rtsp:/a:secret@{}/", {}, "looks like a URL"),
        ("a:secret@{}/live", {}, "looks like a URL"),
        ("rtsp://a:secret@{}/", {"fps": 5}, "has its own rate"),
        ("rtsp://a:secret@{}/", {"size": (64, 64)}, "other sources have their own"),
        ("rtsp://a:secret@{}/", {"transport": "sctp"}, "must be tcp or udp"),
        ("http://a:secret@{}/", {"transport": "udp"}, "only for an rtsp"),
        ("http://a:secret@{}/", {"read_timeout": 0}, "read time-out is 0"),
        ("http://a:secret@{}/", {"open_timeout": np.nan}, "open time-out is nan"),
        ("http://a:secret@{}/", {"reconnect": -1}, "0 or more seconds"),
        ("http://a:secret@{}/", {"reconnect": True}, "a number of seconds"),
    ],
)
def test_bad_addresses_and_options(source, options, cause):
    with closing(Port()) as port, pytest.raises(InvalidInput, match=cause) as raised:
        open_source(source.format(f"127.0.0.1:{port.number}"), **options)
    assert "secret" not in str(raised.value)


@pytest.fixture
def model(tmp_path):
    return tiny_models.classifier(tmp_path / "m.onnx")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_reports_a_gap_and_ends_cleanly_on_a_signal(model, tmp_path, ending):
    lines, trace = tmp_path / "frames.jsonl", tmp_path / "trace.json"
    flags = ["--open-timeout", TIMEOUT, "--jsonl", lines, "--trace", trace, "--json"]
    with Server("http", "basic", "secret") as server:
        command = edgert_command("run", model, server.url(login="admin:secret@"), *flags)
        with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
            try:
                wait_until(lines.exists)
                server.kill()
                server.start()
                wait_until(
                    lambda: re.search('"reason": "(it closed|its stream)', lines.read_text())
                )
                process.send_signal(ending)
                out, notes = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
    report, records = json.loads(out), list(map(json.loads, lines.read_text().splitlines()))
    assert process.returncode == 0 and report["processed"] == len(records)
    assert report["source"]["gaps"] == sum(len(record.get("gaps", ())) for record in records)
    assert f"Warning: lost {server.url('')}: " in notes and "is back after" in notes
    assert "inference" in {event["name"] for event in json.loads(trace.read_text())["traceEvents"]}
    assert "secret" not in out + notes + lines.read_text() + trace.read_text()


def test_the_command_ends_after_its_duration(model, rtsp, http):
    flags = ["--open-timeout", TIMEOUT, "--duration", 2]
    assert " processed" in run_edgert("run", model, rtsp.url(), *flags).stdout
    silent = run_edgert("run", model, http.url("/rubbish"), "--wait", *flags, status=1)
    assert "no frame came from" in silent.stderr


def test_a_url_in_the_wrong_place_does_not_show_its_password(model, tmp_path):
    with closing(Port()) as port:
        url = f"rtsp://admin:secret@127.0.0.1:{port.number}/live?pwd=secret"
        for arguments, status in [
            (("run", url, model), 1),
            (("run", model, tmp_path, url), 2),
            (("run", model, tmp_path, "--fps", url), 2),
            ((url,), 2),
        ]:
            assert "secret" not in run_edgert(*arguments, status=status).stderr


@pytest.mark.parametrize(
    "slip",
    [
        "cam.local/video.mjpg?user=a&pwd=SECRET",
        "rtsp:/cam/user=admin&password=SECRET",
        "cam/user=admin_password=SECRET_channel=1",
        "admin:SECRET@cam/s",
        "admin:12/SECRET@cam/s.jpg",
        f"cam/s?auth={'SECRET' * 50}",
    ],
)
def test_a_mistyped_url_is_never_repeated(slip, tmp_path):
    for source in (slip, Path(slip)):
        with pytest.raises(InvalidInput, match="looks like a URL") as raised:
            open_source(source)
        assert "SECRET" not in str(raised.value)
    with pytest.raises(InvalidInput, match=r"^the source looks like a URL, but --out"):
        list_recordings(tmp_path / slip, tmp_path)
    for words in ([slip], [f"--fps={slip}"]):
        assert hide_urls(f"no {slip!r}", words) == "no '[a name that may hold a password]'"


def test_other_names_are_repeated(tmp_path):
    (odd := tmp_path / "12:30@gate?a=1.mp4").touch()
    names = [str(odd), "date=2025/a.mp4", "image=1,3;token=1,8", "toolchain:v1@sha256:00"]
    assert hide_urls(" ".join(names), names) == " ".join(names)
