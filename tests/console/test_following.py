"""The console's calls to tracking, for cameras that send nothing."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from deploy.local.processes import wait_for
from yardwatch.console import remote
from yardwatch.console.site_file import OnDisk, SiteFile
from yardwatch.v1 import tracking_pb2_grpc


class Silent(tracking_pb2_grpc.TrackingServiceServicer):
    def __init__(self):
        self.open = set()

    def WatchTracks(self, request, context):
        if context.add_callback((ended := threading.Event()).set):
            self.open.add(request.camera)
            ended.wait()
            self.open.remove(request.camera)
        yield from ()


def test_a_dead_camera_that_makes_room_for_another_leaves_no_open_call(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "_MAX_FOLLOWED", 2)
    site = {"cameras": {name: {"source": "push://"} for name in "abc"}}
    (path := tmp_path / "site.yaml").write_text(json.dumps(site))
    server, tracking = grpc.server(ThreadPoolExecutor(3)), Silent()
    tracking_pb2_grpc.add_TrackingServiceServicer_to_server(tracking, server)
    url = f"grpc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    addresses = dict.fromkeys(["alerting", "ingest", "tracking", "reid", "evidence"], url)
    server.start()
    try:
        services = remote.Services(addresses, SiteFile(OnDisk(path), path, ()))
        for camera, followed in ("a", "a"), ("b", "ab"), ("c", "bc"):
            assert list(services.tracks(camera)) == []
            wait_for(lambda followed=followed: tracking.open == set(followed), 20)
    finally:
        server.stop(None).wait()
