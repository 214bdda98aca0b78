"""Cameras of many makes and faults, side by side on one real RTSP server."""

import contextlib
import json
import math
import signal
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cameras import LOOP, SIZE_WH, STEP_S, Make, link, step_of
from commands import COMMAND, read_alerts
from deploy.local.camera import publishing
from deploy.local.processes import Server, wait_for
from deploy.local.servers import Rtsp
from scenes import site
from videos import played
from yardwatch.core.camera import Camera
from yardwatch.core.messages import Frame, StreamEnd
from yardwatch.ingest import decoder, live
from yardwatch.ingest.clips import ClipMaker, still
from yardwatch.ingest.live import LiveCamera, Patience
from yardwatch.ingest.reel import Tape
from yardwatch.ingest.spool import Spool
from yardwatch.ingest.stage import Keeping
from yardwatch.runtime.feed import Feed

PASSWORD, HOURS = "p#@%23", 3 * 3600 * 90_000
B_FRAMES = "bframes=3:b-pyramid=normal"
MAKES = {
    "h264": Make(),
    "b-frames": Make(params=B_FRAMES),
    "open-gop": Make(params=f"{B_FRAMES}:open-gop=1"),
    "intra-refresh": Make(params="intra-refresh=1"),
    "rare-keyframes": Make(gop=LOOP),
    "interlaced": Make(params="interlaced=1:slices=2"),
    "ten-bits": Make(pix_fmt="yuv420p10le"),
    "full-range": Make(pix_fmt="yuvj420p"),
    "grey": Make(pix_fmt="gray"),
    "odd-size": Make(pix_fmt="yuv444p", sizes_wh=((333, 187),)),
    "4k": Make(sizes_wh=((3840, 2160),), steps=range(0, LOOP, 4), gop=5),
    "h265": Make("libx265", "bframes=3:open-gop=1"),
    "h265-grey": Make("libx265", pix_fmt="gray"),
    "mjpeg": Make(  # As RTP needs it.
        "mjpeg",
        pix_fmt="yuvj420p",
        options={"huffman": "default", "qmax": "4", "force_duplicated_matrix": "1"},
    ),
    "variable-rate": Make(steps=(*range(10), 12, 14, 18, 22, 26, 30, 31, 32, 33, 35, 38, 39)),
    "resized": Make(params=B_FRAMES, sizes_wh=(SIZE_WH, (640, 400))),
}
LOSSES = {
    f"{make}-with-losses": (make, lambda n, ticks: None if n % 13 == 12 else ticks)
    for make in ("b-frames", "open-gop", "h265")
}
BAD_CLOCKS = {
    "hours-ahead": ("b-frames", lambda n, ticks: ticks + HOURS * (n % 15 == 14)),
    "hours-behind": ("h264", lambda n, ticks: ticks - HOURS * (n % 15 == 14)),
    "jumping": ("h264", lambda n, ticks: ticks + HOURS * (n // 25)),
    "restarting": ("h264", lambda n, ticks: n % 30 * 9000),
    "wrapping": ("h264", lambda n, ticks: (n - 30) * 9000),
    "untimed": ("b-frames", lambda n, ticks: 0),
    "untimed-mjpeg": ("mjpeg", lambda n, ticks: 0),
}
SILENT = {"silent": ("h264", lambda n, ticks: None)}
# As many cameras do, they give their codec's settings only with each keyframe.
UNDESCRIBED = {f"{make}-undescribed": make for make in ("b-frames", "h265")}
SHOWING = [*MAKES, *LOSSES, *BAD_CLOCKS, *UNDESCRIBED]
ANALYSED = ["b-frames", "open-gop", "grey", "odd-size", "4k", "h265", "mjpeg", "variable-rate"]
ANALYSED += ["resized", "b-frames-with-losses", "hours-ahead", "jumping", "restarting", "untimed"]


@pytest.fixture(scope="module")
def server(servers, tmp_path_factory):
    with Rtsp(tmp_path_factory.mktemp("rtsp"), PASSWORD) as rtsp:
        yield rtsp


def undescribe(line):
    return line.replace(b"sprop", b"xxxxx")


def through(port, server, make):
    return server.url(make).replace(server.address, f"127.0.0.1:{port}")


@pytest.fixture(scope="module")
def urls(server, sample):
    with contextlib.ExitStack() as stack:
        films = {name: make.film(server.folder / name) for name, make in MAKES.items()}
        sent = [stack.enter_context(publishing(films[name], server.url(name))) for name in MAKES]
        found = {name: server.url(name) for name in MAKES}
        spoilt = LOSSES | BAD_CLOCKS | SILENT
        links = {name: (make, link(server.port, spoil)) for name, (make, spoil) in spoilt.items()}
        for name, make in UNDESCRIBED.items():
            links[name] = (
                make,
                link(server.port, reword=undescribe),
            )
        for name, (make, relay) in links.items():
            found[name] = through(stack.enter_context(relay), server, make)
        wait_for(lambda: all(sent))
        yield found


@contextlib.contextmanager
def watching(url, patience=None):
    seen, stop = SimpleNamespace(frames=[], ends=[], spool=Spool(300, 100)), threading.Event()

    def emit(message):
        if isinstance(message, Frame):
            seen.frames.append((message.stamp.time_s, step_of(message.small), time.time()))
        elif isinstance(message, StreamEnd) and not stop.is_set():
            seen.ends.append(message.problem)

    camera = LiveCamera("gate", Camera(source=url), patience, Keeping((), seen.spool))
    (thread := threading.Thread(target=camera.read, args=(emit, stop))).start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()


def errors_s(times_s, steps):
    """By how much each wait between two pictures differs from what they show."""
    half_s = LOOP * STEP_S / 2
    return np.abs((np.diff(times_s) - np.diff(steps) * STEP_S + half_s) % (2 * half_s) - half_s)


@pytest.fixture(scope="module")
def ingested(urls, running):
    with contextlib.ExitStack() as stack:
        patience = Patience(tick_s=0.05)
        seen = {name: stack.enter_context(watching(urls[name], patience)) for name in SHOWING}
        wait_for(
            lambda: all(s.frames and s.frames[-1][0] > s.frames[0][0] + 6 for s in seen.values())
        )
    return seen


@pytest.mark.parametrize("name", SHOWING)
def test_time_rises_at_the_true_pace_and_keeps_to_the_clock(ingested, name):
    times_s, steps, arrivals_s = np.transpose(ingested[name].frames)
    assert ingested[name].ends == []
    assert 0 < np.diff(times_s).min() <= np.diff(times_s).max() < 10
    assert np.abs(times_s - arrivals_s).max() < 10
    if name in MAKES:  # RTSP's first picture has no timestamp.
        assert errors_s(times_s, steps)[1:].max() < 0.03
    elif name.startswith("untimed"):  # Arrival is all there is, however busy this machine.
        assert np.ptp(times_s) == pytest.approx(np.ptp(arrivals_s), rel=0.3)
    elif name in BAD_CLOCKS:
        assert np.median(errors_s(times_s, steps)) < STEP_S


@pytest.mark.parametrize("name", SHOWING)
def test_a_clip_of_any_moment_plays_and_shows_it(ingested, name):
    seen, maker = ingested[name], ClipMaker(site())
    moments = [frame for frame in seen.frames if 2 < frame[0] - seen.frames[0][0] < 5]
    for at_s, step, _ in moments[:: 1 + len(moments) // 3]:
        times_s, pictures = played(maker.mp4("gate", seen.spool.cut(at_s - 2, at_s, at_s + 1)))
        steps = list(map(step_of, pictures))
        assert len(steps) >= 3
        if name in MAKES:
            assert step in steps
            assert errors_s(times_s, steps)[1:].max() < 0.03
        if name not in LOSSES:  # There, a picture depends on where one began.
            assert step_of(still(seen.spool.cut(at_s, at_s, at_s), [])) == step
    assert moments


def readers():
    return [thread for thread in threading.enumerate() if thread.name == "read gate"]


def test_a_keyframe_is_waited_for_longer_than_silence_is_borne(server, urls, monkeypatch):
    monkeypatch.setattr(decoder, "_MAX_ERRORS_IN_A_ROW", 5)
    # By the camera's watchdog, each packet takes a second, however busy this machine is.
    packets, take_in = [], Tape.take_in
    monkeypatch.setattr(Tape, "take_in", lambda *both: packets.append(take_in(*both)))
    monkeypatch.setattr(live, "time", SimpleNamespace(time=time.time, monotonic=packets.__len__))
    with link(server.port, keyframes_from=20, reword=undescribe) as port:
        url = through(port, server, "h264")
        with watching(url, Patience(tick_s=0.05)) as seen:
            wait_for(lambda: seen.frames or seen.ends)
    assert seen.ends == []


def test_a_read_that_never_times_out_nor_gives_a_picture_is_given_up_on(server, urls):
    with link(server.port, keyframes_from=math.inf) as port:
        url = through(port, server, "h264")
        with watching(url, Patience(0.4, 0.01, 0.01, 0.05, keyframe_s=0)) as seen:
            wait_for(lambda: len(seen.ends) > 5)  # More than may be stuck at once.
        wait_for(lambda: not readers(), 10)
    assert not seen.frames


def test_inference_six_times_too_slow_sheds_fairly_and_leaves_no_backlog(urls):
    names, stamps = "abc", []
    camera = Camera(source=urls["h264"], analyse_fps=2)
    sources = {name: LiveCamera(name, camera) for name in names}
    feed = Feed(sources, lambda frame: time.sleep(1), cores=1)  # Six frames come meanwhile.

    def handle(message, _):
        if isinstance(message, Frame) and len(feed.inbox.shed) == 3:  # All have connected.
            stamps.append((message.stamp, time.time()))
        return len(stamps) < 8

    feed.run(handle, threading.Event())
    assert sorted(stamp.camera for stamp, _ in stamps[2:]) == sorted(names * 2)
    assert min(feed.inbox.shed[name] for name in names) >= 5
    stamp, taken_s = stamps[-1]
    assert taken_s - stamp.time_s < (taken_s - stamps[0][0].time_s) / 2


@pytest.fixture(scope="module")
def running(urls, tmp_path_factory):
    """A run, which goes on beside the tests above."""
    folder, zones, rules = tmp_path_factory.mktemp("run"), {}, []
    for name in ANALYSED:
        for side, (left, right) in {"left": (0, 0.75), "right": (0.75, 1)}.items():
            polygon = [[left, 0], [right, 0], [right, 1], [left, 1]]
            zones[f"{name}-{side}"] = {"camera": name, "polygon": polygon}
            rules.append({"type": "intrusion", "name": side, "zone": f"{name}-{side}"})
    rules += [{"type": kind, "min_duration_s": 900} for kind in ("intrusion", "loitering")]
    rules += [{"type": "fire", "enabled": False}]
    rules += [{"type": "camera_fault", "cameras": "silent", "min_duration_s": 1}]
    settings = {
        "camera_defaults": {"analyse_fps": 2, "detect_px": 320},
        "cameras": {name: {"source": urls[name]} for name in (*ANALYSED, "silent")},
        "evidence": {"before_s": 2, "after_s": 2},
        "reid": {"enabled": False},
    }
    (folder / "site.yaml").write_text(json.dumps(settings | {"zones": zones, "rules": rules}))
    command = [*COMMAND, "run", "--config", "site.yaml", "--out", "out"]
    with contextlib.ExitStack() as stack:
        stack.callback((process := Server(folder, command).start()).stop)
        yield process


@pytest.fixture(scope="module")
def run(running):
    out = running.folder / "out"

    def incidents():
        return list({alert["subject"]: alert["data"] for alert in read_alerts(out)}.values())

    def done():
        time.sleep(0.5)
        running.require_running()
        ready = {i["cameras"][0] for i in incidents() if len(i["evidence"]) == 2 or not i["zone"]}
        return ready > set(ANALYSED) and running.has_logged("no picture for 10 s")

    with contextlib.suppress(TimeoutError):  # The tests say which camera it was.
        wait_for(done, 90)
    assert running.stop(signal.SIGINT) == 0
    return SimpleNamespace(out=out, incidents=incidents(), log=running.log.read_text())


@pytest.mark.parametrize("name", ANALYSED)
def test_a_run_raises_the_right_incident_with_its_snapshot_and_clip(run, name):
    own = [one for one in run.incidents if name in one["cameras"]]
    assert [one["rule_name"] for one in own] == ["right"]
    snapshot, clip = (run.out / item["url"] for item in own[0]["evidence"])
    assert cv2.imread(str(snapshot)).shape[1::-1] in MAKES.get(name, Make()).sizes_wh
    assert len(played(clip.read_bytes())[0]) >= 2


def test_a_camera_that_shakes_hands_and_sends_nothing_is_a_fault(run):
    (fault,) = (one for one in run.incidents if "silent" in one["cameras"])
    assert (fault["rule"], fault["cameras"]) == ("camera_fault", ["silent"])
    assert "no picture for 10 s" in run.log


def test_the_password_is_in_no_log_or_result(run):
    written = b"".join(path.read_bytes() for path in run.out.rglob("*") if path.is_file())
    for password in (PASSWORD, "p%23%40%2523"):
        assert password.encode() not in written + run.log.encode()
