import contextlib
import ctypes
import os
import signal
import socket
import statistics
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import cv2
import psutil
import pytest

from commands import read_alerts, start
from deploy.local.camera import publishing
from deploy.local.processes import free_port, wait_for
from videos import ramp, read_video, write_video
from yardwatch.core.camera import Camera
from yardwatch.core.messages import Frame, StreamEnd
from yardwatch.ingest.live import LiveCamera, Patience


def test_a_camera_that_dies_and_returns_beside_one_with_a_wrong_password(rtsp, walkers, tmp_path):
    (tmp_path / "site.yaml").write_text(
        f"""
camera_defaults: {{username: cam, password_env: CAMERA_PASSWORD, analyse_fps: 5}}
cameras:
  gate: {{source: "rtsp://{rtsp.address}/gate"}}
  deck: {{source: "rtsp://cam:wr#ng@pass@{rtsp.address}/gate"}}
rules:
  - {{type: intrusion}}
  - {{type: camera_fault, cameras: gate, min_duration_s: 2}}
  - {{type: camera_fault, name: deck-down, cameras: deck, min_duration_s: 6}}
"""
    )
    out = tmp_path / "out"

    def seen(rule, camera="gate", **wanted):
        return [
            data
            for data in (alert["data"] for alert in read_alerts(out))
            if (data["rule"], data["cameras"]) == (rule, [camera])
            and wanted.items() <= data.items()
        ]

    environment = {**os.environ, "CAMERA_PASSWORD": rtsp.password}
    process = start(
        "run", "--config", "site.yaml", "--render", "--out", out, cwd=tmp_path, env=environment
    )
    try:
        with publishing(walkers, rtsp.url("gate")):
            wait_for(lambda: seen("intrusion"))
            faults = len(seen("camera_fault", revision=1))  # A slow start is one.
            wait_for(lambda: len(seen("camera_fault", close_reason="cleared")) == faults)
        wait_for(lambda: seen("intrusion", close_reason="source_lost"))
        wait_for(lambda: len(seen("camera_fault", revision=1)) > faults)
        before = len(seen("intrusion", revision=1))
        with publishing(walkers, rtsp.url("gate")):
            wait_for(lambda: len(seen("intrusion", revision=1)) > before)
            wait_for(lambda: len(seen("camera_fault", close_reason="cleared")) > faults)
            wait_for(lambda: seen("camera_fault", "deck"))
            process.send_signal(signal.SIGINT)
            printed = "".join(process.communicate(timeout=60))
    finally:
        process.kill()
    assert process.returncode == 0, printed
    assert len(seen("camera_fault", close_reason="cleared")) == faults + 1
    assert "401" in seen("camera_fault", "deck")[0]["reason"]
    assert seen("intrusion")[0]["offset_s"] is None
    assert len(read_video(out / "gate.mp4")) >= 10
    written = printed + (out / "alerts.jsonl").read_text() + (out / "report.html").read_text()
    for password in (rtsp.password, "wr#ng@pass"):
        assert password not in written
        assert quote(password, safe="") not in written


@contextlib.contextmanager
def watching(url, silence_s=0.5, frames=None):
    ends, stop = [], threading.Event()
    camera = LiveCamera("gate", Camera(source=url), Patience(silence_s, 0.001, 0.002, 0.05))

    def emit(message):
        if isinstance(message, StreamEnd):
            ends.append(message)
        elif isinstance(message, Frame) and frames is not None:
            frames.append((time.time(), message.stamp.time_s))

    thread = threading.Thread(target=camera.read, args=(emit, stop))
    thread.start()
    try:
        yield ends
    finally:
        stop.set()
        thread.join()


def test_a_server_that_accepts_and_says_nothing_is_given_up_on_and_tried_again():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        watching(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/a") as ends,
    ):
        wait_for(lambda: len(ends) >= 2)
    assert (ends[0].ending, ends[0].problem) == ("source_lost", "no picture for 0.5 s")


@pytest.fixture
def small_pages():
    """Or Linux may at any moment fill a part of the heap up to a huge page, which adds 2 MB."""
    set_thp_disable, prctl = 41, ctypes.CDLL(None).prctl
    prctl(*map(ctypes.c_ulong, (set_thp_disable, 1, 0, 0, 0)))
    yield
    prctl(*map(ctypes.c_ulong, (set_thp_disable, 0, 0, 0, 0)))


@pytest.mark.parametrize(("cause", "attempts"), [("refused", 1000), ("404 Not Found", 400)])
def test_failing_to_connect_again_and_again_leaks_nothing(rtsp, small_pages, cause, attempts):
    process = psutil.Process()

    def held():
        return threading.active_count() + process.num_fds()

    before = held()
    url = f"rtsp://127.0.0.1:{free_port()}/a" if cause == "refused" else rtsp.url("nobody")
    with watching(url, silence_s=30) as ends:
        wait_for(lambda: len(ends) >= 100)
        warm = process.memory_info().rss
        wait_for(lambda: len(ends) >= attempts)
        assert held() <= before + 4
        assert process.memory_info().rss < warm + 2e6
    assert cause in ends[0].problem


def test_the_waits_between_attempts_double_up_to_a_limit_and_are_jittered():
    class Stop(threading.Event):
        def wait(self, seconds):
            waits_s.append(seconds)
            time.sleep(seconds)
            return len(waits_s) == 20

    waits_s, patience = [], Patience(first_retry_s=0.01, longest_retry_s=0.08)
    camera = Camera(source=f"rtsp://127.0.0.1:{free_port()}/a")
    LiveCamera("gate", camera, patience).read(lambda _: None, Stop())
    assert waits_s[0] <= 0.01 and 0.04 < max(waits_s) <= 0.08
    assert statistics.stdev(waits_s[3:]) > 0.004


@contextlib.contextmanager
def http_server(content_type, chunks):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.writelines(chunks())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/video"
        finally:
            server.shutdown()


def test_an_mjpeg_camera_is_timed_on_arrival():
    def parts():
        for rgb in ramp(100):
            jpeg = cv2.imencode(".jpg", rgb)[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
            yield head % len(jpeg) + jpeg + b"\r\n"
            time.sleep(0.25)

    frames = []
    with (
        http_server("multipart/x-mixed-replace; boundary=frame", parts) as url,
        watching(url, 20, frames),
    ):
        wait_for(lambda: len(frames) >= 16)
    arrived, captured = frames[15]
    assert captured == pytest.approx(arrived, abs=1)  # At FFmpeg's 25 fps it would be 3 s behind.


def test_a_recording_behind_a_url_is_not_replayed_for_ever(tmp_path):
    clip = write_video(tmp_path / "a.mp4", ramp(20), options={"movflags": "+faststart"})
    frames = []
    with (
        http_server("video/mp4", lambda: [clip.read_bytes()]) as url,
        watching(url, 20, frames) as ends,
    ):
        wait_for(lambda: ends)
    assert "a recording, not a live camera" in ends[0].problem
    assert frames == []
