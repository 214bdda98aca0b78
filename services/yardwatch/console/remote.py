"""The console's view of the services, through their gRPC calls."""

import threading
import time
import urllib.error
import urllib.request
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

import grpc

from yardwatch.alerting.remote import RemoteStore
from yardwatch.console.backend import Sighting, State
from yardwatch.console.site_file import SiteFile
from yardwatch.core.messages import Headwear, Tracks, first_track
from yardwatch.core.urls import is_url
from yardwatch.results.monitor import private_jpeg
from yardwatch.results.status import Health, View, marks_of
from yardwatch.runtime.failures import NotFound, Outage
from yardwatch.runtime.images import from_bytes
from yardwatch.serving import codec
from yardwatch.serving.client import Client
from yardwatch.serving.settings import load_settings
from yardwatch.v1 import ingest_pb2, reid_pb2, tracking_pb2
from yardwatch.v1.common_pb2 import Envelope
from yardwatch.v1.ingest_pb2_grpc import IngestServiceStub
from yardwatch.v1.reid_pb2_grpc import ReidServiceStub
from yardwatch.v1.tracking_pb2_grpc import TrackingServiceStub

_FRAMES_KEPT, _TAIL_FRAMES, _MAX_FOLLOWED = 3000, 80, 32
_FOLLOW_S, _TRACKS_LAG_S, _CAMERAS_FRESH_S = 600, 1.5, 3


class _Follower(threading.Thread):
    """Records a camera's tracks until nobody has asked for them for a while."""

    def __init__(self, tracking: Client, camera: str) -> None:
        super().__init__(daemon=True)
        self._tracking, self._camera = tracking, camera
        request = tracking_pb2.WatchTracksRequest(camera=camera)
        self.call = tracking.stub.WatchTracks(request, metadata=tracking.login)
        self.frames, self.asked_at = deque[bytes](maxlen=_FRAMES_KEPT), time.monotonic()
        self.latest_s = 0.0
        self.failure: Exception | None = None
        self.start()

    def run(self) -> None:
        envelope = Envelope(camera=self._camera, area="-")
        try:
            for found in self.call:
                record = tracking_pb2.TrackRecord(envelope=envelope, tracks=found.tracks)
                self.frames.append(record.SerializeToString())
                self.latest_s = found.tracks.stamp.time_s
                if time.monotonic() - self.asked_at > _FOLLOW_S:
                    return
        except grpc.RpcError as error:
            self.failure = self._tracking.failure(error)
        finally:
            self.call.cancel()


class Services:
    def __init__(self, addresses: Mapping[str, str], site_file: SiteFile) -> None:
        """`addresses` has alerting, ingest, tracking, reid, and evidence for alerting's HTTP."""
        self._store, self._file = RemoteStore(addresses["alerting"]), site_file
        self._ingest = Client("ingest", addresses["ingest"], IngestServiceStub)
        self._tracking = Client("tracking", addresses["tracking"], TrackingServiceStub)
        self._reid = Client("re-ID", addresses["reid"], ReidServiceStub)
        self._evidence, self._token = addresses["evidence"].rstrip("/"), load_settings().token
        self._followers, self._lock = dict[str, _Follower](), threading.Lock()
        self._state, self._state_at = State("services"), -float(_CAMERAS_FRESH_S)
        site_file.site()

    def store(self) -> RemoteStore:
        return self._store

    def site_file(self) -> SiteFile:
        return self._file

    def model(self) -> str:
        return load_settings().model

    def state(self) -> State:
        if time.monotonic() - self._state_at > _CAMERAS_FRESH_S:
            people = self._headcounts()
            cameras = {
                one.name: Health(
                    source=one.source,
                    live=is_url(one.source),
                    last_frame_s=one.last_frame_s or None,
                    problem=one.problem or None,
                    finished=one.finished,
                    people=people.get(one.name),
                )
                for one in self._ingest(ingest_pb2.ListCamerasRequest()).cameras
            }
            self._state, self._state_at = State("services", None, cameras), time.monotonic()
        return self._state

    def _headcounts(self) -> dict[str, dict[Headwear, int]]:
        try:
            return self._store.headcounts()
        except Outage:  # The cameras' health can be shown without them.
            return {}

    def evidence(self, name: str) -> bytes | None:
        request = urllib.request.Request(f"{self._evidence}/evidence/{name}")
        if self._token:
            token = self._token.get_secret_value()
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(request, timeout=20) as response:
                return bytes(response.read())
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError) and error.code == 404:
                return None
            raise Outage(f"evidence at {self._evidence}", error) from None

    def _follow(self, camera: str) -> _Follower:
        if camera not in self._file.site().cameras:
            raise NotFound(f"there is no camera {camera[:200]!r}")
        with self._lock:
            before = self._followers.get(camera)
            self._followers = {name: f for name, f in self._followers.items() if f.is_alive()}
            if before and before.failure:
                raise before.failure
            if camera not in self._followers:
                if len(self._followers) >= _MAX_FOLLOWED:
                    oldest = min(self._followers, key=lambda name: self._followers[name].asked_at)
                    self._followers.pop(oldest).call.cancel()
                self._followers[camera] = _Follower(self._tracking, camera)
            self._followers[camera].asked_at = time.monotonic()
            return self._followers[camera]

    def tracks(self, camera: str, tail: bool = False) -> Iterable[Tracks]:
        frames = self._follow(camera).frames.copy()
        for data in list(frames)[-_TAIL_FRAMES * tail :]:
            if isinstance(tracks := codec.unpack_tracks(data)[1], Tracks):
                yield replace(tracks, signature=None)

    def view(self, camera: str) -> View:
        follower = self._follow(camera)
        shot = self._ingest(ingest_pb2.GetSnapshotRequest(camera=camera))
        time_s, deadline = shot.stamp.time_s, time.monotonic() + _TRACKS_LAG_S
        while follower.latest_s < time_s and time.monotonic() < deadline:
            time.sleep(0.05)
        same = [t for t in self.tracks(camera, tail=True) if t.stamp.time_s == time_s]
        return View(
            jpeg=private_jpeg(from_bytes(shot.image, camera), self._file.site(), camera),
            size_wh=(shot.stamp.width, shot.stamp.height),
            time_s=time_s,
            marks=marks_of(same[0]) if same else [],
        )

    def sightings(self, identity: str) -> list[Sighting]:
        (camera, track_id), site = first_track(identity), self._file.site()
        if camera not in site.reid_cameras:
            return [Sighting(camera, track_id)] if camera in site.cameras else []
        request = reid_pb2.GetIdentityRequest(area=site.camera(camera).area, identity=identity)
        found = self._reid(request).sightings
        return [
            Sighting(s.camera, s.track_id, s.first_s, s.last_s, span_s=(s.first_s, s.last_s))
            for s in found
        ]
