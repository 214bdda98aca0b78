"""A real RTSP server on loopback, and a camera that publishes a clip to it in a loop."""

import contextlib
import itertools
import json
import socket
import subprocess
import threading
import time
from urllib.parse import quote

import av

from commands import wait_for

PASSWORD = "s3#c@ret"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def rtsp_server(program, folder):
    """Yields its host:port."""
    port = free_port()
    permissions = [{"action": "publish"}, {"action": "read"}]
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
        "paths": {"all_others": {}},
        "authInternalUsers": [{"user": "cam", "pass": PASSWORD, "permissions": permissions}],
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with subprocess.Popen([program], cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: _listening(port))
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


@contextlib.contextmanager
def publishing(clip, address, path):
    stop = threading.Event()

    def publish():
        url = f"rtsp://cam:{quote(PASSWORD, safe='')}@{address}/{path}"
        with (
            av.open(str(clip)) as source,
            av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as sink,
        ):
            video = source.streams.video[0]
            stream, started = sink.add_stream_from_template(video), time.monotonic()
            packets = [(bytes(p), p.is_keyframe) for p in source.demux(video) if p.size]
            for index, (data, is_keyframe) in enumerate(itertools.cycle(packets)):
                if stop.wait(started + index / float(video.average_rate) - time.monotonic()):
                    return
                packet = av.Packet(data)
                packet.stream, packet.time_base = stream, 1 / video.average_rate
                packet.pts, packet.dts, packet.is_keyframe = index, index, is_keyframe
                sink.mux(packet)

    camera = threading.Thread(target=publish)
    camera.start()
    try:
        yield
    finally:
        stop.set()
        camera.join()
