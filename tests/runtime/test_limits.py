"""The limits of docs/limits.md. What is refused is spoilt further on, so it was not read first."""

import asyncio
import json
import os
import struct
import tracemalloc
import zlib

import cv2
import grpc
import numpy as np
import pytest
from aiohttp import test_utils, web
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from deploy.local.processes import free_port
from scenes import Walker, detections, site
from yardwatch.behaviour.service import BehaviourService
from yardwatch.behaviour.trajectory.files import COLUMNS, read_people
from yardwatch.console.accounts import Sessions, Users
from yardwatch.console.calls import route
from yardwatch.console.editing import Draft, edited
from yardwatch.console.guard import Guard
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor
from yardwatch.ingest.decoder import Decoder, jpeg_picture
from yardwatch.runtime.config import load_site
from yardwatch.runtime.files import read_image, read_text
from yardwatch.runtime.images import from_bytes, to_jpeg, to_png
from yardwatch.runtime.sheets import Sheet
from yardwatch.serving import codec
from yardwatch.serving.client import Client
from yardwatch.serving.endpoints import listening
from yardwatch.serving.settings import Settings
from yardwatch.tracking.stage import TrackingStage
from yardwatch.v1 import behaviour_pb2 as pb
from yardwatch.v1.behaviour_pb2_grpc import BehaviourServiceStub
from yardwatch.v1.common_pb2 import Envelope
from yardwatch.v1.detection_pb2 import DetectionRecord
from yardwatch.v1.tracking_pb2 import TrackRecord

BLACK = np.zeros((16, 16, 3), np.uint8)
ENVELOPE = Envelope(camera="gate", area="site")
FOUND = detections([Walker([(0, 600, 300), (1, 600, 300)])], 0)


def jpeg_claiming(width, height):
    jpeg = to_jpeg(BLACK, 90)
    at = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:at] + struct.pack(">HH", height, width) + jpeg[at + 4 :]


def png_claiming(width, height):
    png = to_png(BLACK)
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize("claiming", [jpeg_claiming, png_claiming])
def test_a_picture_is_refused_by_its_header(tmp_path, claiming):
    with pytest.raises(InvalidInput, match="8193x8192 is over the limit of 67,108,864 pixels"):
        from_bytes(claiming(8193, 8192), "image")
    (path := tmp_path / "a.jpg").write_bytes(claiming(20_000, 20_000))
    with pytest.raises(InvalidInput, match="over the limit of 250,000,000 pixels"):
        read_image(path, cv2.IMREAD_COLOR)


@pytest.mark.parametrize("suffix", [".bmp", ".jpg", ".png", ".tif", ".webp"])
def test_a_panorama_is_read_in_every_format(suffix):
    data = cv2.imencode(suffix, np.zeros((8, 12_000, 3), np.uint8))[1].tobytes()
    assert from_bytes(data, "it").shape == (8, 12_000, 3)


def test_a_video_is_refused_on_opening(tmp_path):
    (path := tmp_path / "a.mjpeg").write_bytes(jpeg_claiming(8193, 16) * 3)
    with pytest.raises(InvalidInput, match="8193x16 are over the limit of 8192"):
        Decoder(path)


@pytest.mark.parametrize("size_wh", [(8193, 16), (16_000, 16_000)])
def test_a_pushed_frame_is_refused(size_wh):
    with pytest.raises(InvalidInput, match="8192 pixels a side"):
        jpeg_picture(jpeg_claiming(*size_wh), 1, 0)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda body: body.scores.extend([0.9] * 5000), "5,001 boxes are over the limit"),
        (lambda body: body.things["car"].rows.extend([0] * 25_005), "5,001 boxes are over"),
        (lambda body: body.crops.jpegs.update(dict.fromkeys(range(5001), b"")), "5,001 boxes"),
        (lambda body: body.crops.jpegs.update({0: jpeg_claiming(999, 999)}), "999x999 is over"),
    ],
)
def test_detections_on_kafka(spoil, words):
    record = DetectionRecord.FromString(codec.pack_detections(ENVELOPE, FOUND))
    spoil(record.detections)
    with pytest.raises((ValueError, InvalidInput), match=words):
        codec.unpack_detections(record.SerializeToString())


def test_tracks_on_kafka():
    record = TrackRecord.FromString(codec.pack_tracks(ENVELOPE, TrackingStage().process(FOUND)))
    record.tracks.ids.extend(range(2, 5002))
    with pytest.raises(ValueError, match="5,001 boxes are over the limit"):
        codec.unpack_tracks(record.SerializeToString())


def chained(item):
    return "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {item(f'*a{n}')}\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (chained(lambda last: f"[{', '.join([last] * 9)}]"), "line 7: over the limit of 500,000"),
        (chained(lambda last: f"{{<<: [{', '.join([last] * 9)}]}}"), "limit of 500,000 values"),
        (chained(lambda last: f"[{last}]"), "line 21: nested more than 20 deep"),
        ("[" * 1_000_000, "nested more than 20 deep"),
        ("a: [" + "0, " * 600_000, "a list is over the limit of 20,000 items"),
        (
            f"zones: {{a: {{camera: a, polygon: {[[0, 0]] * 1001}}}}}\n",
            "zones.a.polygon: over the limit of 1,000 items",
        ),
    ],
    ids=lambda value: value[-20:],
)
def test_yaml(tmp_path, text, words):
    with pytest.raises(InvalidInput, match=words):
        load_site(tmp_path / "site.yaml", text=text)


def test_a_pipe_is_read_no_further_than_the_limit(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with path.open("r+b", buffering=0) as never_ending:
        never_ending.write(b"x" * 101)
        with pytest.raises(InvalidInput, match="larger than the limit of 100 bytes"):
            read_text(path, 100)


def test_a_file_is_refused_by_its_size(tmp_path):
    (path := tmp_path / "paths.csv").touch()
    os.truncate(path, 250_000_001)
    with pytest.raises(InvalidInput, match="larger than the limit of 250,000,000 bytes"):
        read_people(Sheet(path, COLUMNS))


def test_hours_of_tracks(tmp_path, monkeypatch):
    monkeypatch.setattr("yardwatch.behaviour.trajectory.files.MAX_HOURS", 1)
    rows = "".join(f"{5 * n},a,0,0\n" for n in range(722))
    (path := tmp_path / "paths.csv").write_text(",".join(COLUMNS) + "\n" + rows)
    with pytest.raises(InvalidInput, match="over the limit of 1 hours"):
        read_people(Sheet(path, COLUMNS))


def test_many_floor_points_need_little_memory():
    metres = np.random.default_rng(0).uniform(0, 20, (2000, 2))
    tracemalloc.start()
    Floor(metres * 50, metres, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_a_drawn_polygon():
    with pytest.raises(InvalidInput, match="over the limit of 1,000 corners"):
        edited("[", Draft(zones={"a": {"polygon": [[0, 0]] * 1001}}))


def test_grpc_limits_calls_and_their_size_but_not_health_or_the_console():
    settings = Settings(grpc_port=free_port(), http_port=free_port(), requests_per_s=1)
    address, request = settings.address(settings.grpc_port), pb.ListRulesRequest(camera="gate")

    def call():
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            for _ in range(10):
                BehaviourServiceStub(channel).ListRules(request)
            with pytest.raises(grpc.RpcError, match="limit of 10 calls from one address") as caught:
                for _ in range(11):
                    BehaviourServiceStub(channel).ListRules(request)
            assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            own = Client("behaviour", f"grpc://{address}", BehaviourServiceStub)
            for _ in range(25):
                HealthStub(channel).Check(HealthCheckRequest())
                own(request)
        with pytest.raises(InvalidInput, match="larger than max"):
            own(pb.ListRulesRequest(camera="x" * (16 << 20)))
        with pytest.raises(InvalidInput, match="at most 100,000 samples"):
            own(pb.ClassifyRequest(trajectories=[pb.Trajectory(times_s=[0] * 100_001)]))

    async def serve():
        async with listening(BehaviourService(settings, site(), None)):
            await asyncio.to_thread(call)

    asyncio.run(serve())


def test_grpc_limits_open_calls_but_not_health_and_takes_more_once_they_end():
    settings = Settings(grpc_port=free_port(), http_port=free_port())
    address, request = settings.address(settings.grpc_port), pb.ListRulesRequest(camera="gate")

    async def serve():
        service, begun, go_on = BehaviourService(settings, site(), None), [], asyncio.Event()

        async def slow(request):
            begun.append(request)
            await go_on.wait()
            return pb.ListRulesResponse()

        service.api.list_rules = slow
        async with (
            asyncio.timeout(60),
            listening(service),
            grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
        ):
            rules, calls = BehaviourServiceStub(channel).ListRules, []
            while len(calls) < 1000:
                calls += [rules(request) for _ in range(100)]
                while len(begun) < len(calls):
                    await asyncio.sleep(0.001)
            with pytest.raises(grpc.RpcError, match=r"(?s)RESOURCE_EXHAUSTED.*1,000 open calls"):
                await rules(request)
            await HealthStub(channel).Check(HealthCheckRequest())
            go_on.set()
            await asyncio.gather(*calls)
            await rules(request)

    asyncio.run(serve())


def test_the_console_limits_each_session_its_sign_ins_and_the_size_of_requests(tmp_path):
    sessions = Sessions(Users(tmp_path / "users.json"), "correct horse")
    guard = Guard(sessions, 1, None, requests_per_s=1)
    app = web.Application(middlewares=[guard.check])
    app.add_routes([*guard.routes(), route("POST", "length", lambda call: len(call["text"]))])
    login = {"name": "operator", "password": "correct horse"}

    async def visit():
        async with test_utils.TestClient(test_utils.TestServer(app, host="127.0.0.1")) as page:

            async def post(path, **body):
                async with page.post(f"/api/{path}", json=body) as response:
                    return response.status, json.loads(await response.text())

            await post("session", **login)
            assert await post("length", text="x" * 3_000_000) == (200, 3_000_000)
            status, said = await post("length", text="x" * 4_000_000)
            assert status == 413 and "4,000,000 bytes" in said["error"]
            answers = [await post("length") for _ in range(20)]
            assert answers[:8] == [(200, 0)] * 8
            assert "10 requests of one session" in dict(answers)[429]["error"]
            await post("session", **login)
            assert await post("length") == (200, 0)
            stale = [await post("session", name="script", password="old") for _ in range(121)]
            assert ["120 sign-ins" in said["error"] for _, said in stale] == [False] * 120 + [True]
            assert (await post("session", **login))[0] == 200

    asyncio.run(visit())
