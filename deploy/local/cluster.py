"""Replicas of the six services around one site file."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from deploy.local.processes import Server, free_port
from deploy.local.servers import fetch

SERVICES = ("ingest", "detection", "tracking", "reid", "behaviour", "alerting")


class Replica(Server):
    def __init__(
        self, folder: Path, name: str, site: Path, environment: Mapping[str, str], port: int | None
    ) -> None:
        self.name, self._token = name, environment.get("YARDWATCH_TOKEN")
        self.port, self.http_port = (port, port + 100) if port else (free_port(), free_port())
        command = [sys.executable, "-m", "yardwatch", "serve", name, "--config", site]
        ports = ["--grpc-port", self.port, "--http-port", self.http_port]
        super().__init__(folder, [*command, *ports], environment)

    def channel(self) -> grpc.Channel:
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        return grpc.insecure_channel(self.address, options)

    def health(self, service: str = "") -> bool:
        with self.channel() as channel, contextlib.suppress(grpc.RpcError):
            request = health_pb2.HealthCheckRequest(service=service)
            answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=10)
            return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)
        return False

    def is_ready(self) -> bool:
        return self.health()

    def samples(self, name: str) -> list[Any]:
        page = fetch(f"http://127.0.0.1:{self.http_port}/metrics", self._token).decode()
        families = text_string_to_metric_families(page)
        return [sample for family in families for sample in family.samples if sample.name == name]

    def metric(self, name: str) -> float:
        return float(sum(sample.value for sample in self.samples(name)))

    def partitions(self) -> set[int]:
        return {int(s.labels["partition"]) for s in self.samples("yardwatch_partition_held")}


class Cluster:
    """As a context, it stops its replicas on exit."""

    def __init__(self, folder: Path, site: Mapping[str, Any] | Path, **settings: object) -> None:
        """`settings` are the services', named as in docs/services.md but in lower case."""
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.site_file = site if isinstance(site, Path) else folder / "site.yaml"
        settings = {"data": folder / "data", "token": os.urandom(16).hex(), **settings}
        self.environment = {f"YARDWATCH_{k.upper()}": str(v) for k, v in settings.items()}
        self.token, self.kafka = str(settings["token"]), str(settings["kafka"])
        self.call = {"metadata": [("authorization", f"Bearer {self.token}")], "timeout": 30}
        self.prefix = str(settings.get("topic_prefix", "yardwatch"))
        self.replicas: list[Replica] = []
        if not isinstance(site, Path):
            self.write_site(site)

    def write_site(self, site: Mapping[str, Any]) -> None:
        (draft := self.site_file.with_suffix(".new")).write_text(json.dumps(site, default=str))
        draft.replace(self.site_file)

    def add(self, name: str, port: int | None = None) -> Replica:
        """Start one more replica, without waiting for it."""
        folder = self.folder / f"{name}-{1 + sum(r.name == name for r in self.replicas)}"
        self.replicas.append(Replica(folder, name, self.site_file, self.environment, port))
        return self.replicas[-1].start()

    def start(self, *names: str) -> Self:
        for replica in [self.add(name) for name in names or SERVICES]:
            replica.wait()
        return self

    def running(self, name: str) -> Iterator[Replica]:
        return (replica for replica in self.replicas if replica.name == name and replica.process)

    def __getitem__(self, name: str) -> Replica:
        return next(self.running(name))

    def require_running(self) -> None:
        for replica in self.replicas:
            replica.require_running()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for replica in self.replicas:
            if replica.process:
                replica.process.terminate()
        for replica in self.replicas:
            replica.stop()
