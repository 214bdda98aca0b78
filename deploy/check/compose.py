"""The Compose file, validated by Compose and then run as it resolves it."""

import contextlib
import json
import os
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from deploy.check import console, monitoring
from deploy.check.alerts import await_alert
from deploy.check.containers import Container, Network
from deploy.check.tools import CONDA, ROOT, Failed, call, passed
from deploy.local.processes import wait_for

Service = dict[str, Any]
_NOT_RUN = ("grafana", "models-gpu", "triton-gpu")


def _resolved(folder: Path, token: str) -> dict[str, Service]:
    """From a folder without the user's .env."""
    folder.mkdir()
    for name in ("deploy", "helm"):
        (folder / name).symlink_to(ROOT / name)
    compose = [CONDA / "docker-compose", "--file", ROOT / "docker-compose.yml", "--profile=*"]
    compose += ["--project-directory", folder, "config", "--format=json"]
    text = call(*compose, env={"YARDWATCH_TOKEN": token, "HOME": str(folder)})
    services: dict[str, Service] = json.loads(text.replace("$$", "$"))["services"]
    for name, service in services.items():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        for volume in service.get("volumes", ()):
            assert volume["type"] == "volume" or Path(volume["source"]).exists(), volume
    return services


def _container(network: Network, name: str, service: Service, token: str) -> Container:
    mounts = {path: network.volume(f"{name}-tmp") for path in service["tmpfs"]}
    copies = network.volume(f"{name}-files")
    for volume in service.get("volumes", ()):
        source, target = Path(volume["source"]), volume["target"]
        if volume["type"] == "volume":
            mounts[target] = network.volume(source.name)
            continue
        mounts[target] = copy = copies / target[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
        mounts.setdefault(f"/{Path(target).parts[1]}", copies / Path(target).parts[1])
    for secret in service.get("secrets", ()):
        mounts[secret["target"]] = copies / secret["source"]
        mounts[secret["target"]].write_text(token)
    container = Container(network, name, name, mounts)
    container.environment = service.get("environment", {})
    for file in copies.rglob("*"):
        if file.suffix in (".sh", ".yaml", ".yml"):
            file.write_text(container.remap(file.read_text()))
    if name == "prometheus":  # There is no DNS, so each name becomes a fixed target.
        config = yaml.safe_load((file := mounts["/etc/yardwatch/prometheus.yml"]).read_text())
        (scrape,) = config["scrape_configs"]
        scrape["static_configs"] = [
            {
                "targets": [network.remap(f"{host}:{dns['port']}")],
                "labels": {"__meta_dns_name": host},
            }
            for dns in scrape.pop("dns_sd_configs")
            for host in dns["names"]
            if host not in _NOT_RUN
        ]
        file.write_text(yaml.safe_dump(config))
    return container


def _await_health(container: Container, service: Service) -> None:
    def healthy() -> bool:
        container.network.require_running()
        with contextlib.suppress(Failed):
            container.run(service["healthcheck"]["test"][1:])
            return True
        time.sleep(1)
        return False

    wait_for(healthy, what=f"the health of {container.folder.name}")


def _start(
    container: Container, service: Service, needs: list[Future[None]], awaited: bool
) -> None:
    """Return once a job has finished, or a server whose health is `awaited` is healthy."""
    for need in needs:
        need.result()
    command = (service["entrypoint"] or ["yardwatch"]) + (service["command"] or [])
    if service["restart"] == "no":
        container.run(command)
        return
    container.start(command)
    if awaited:
        _await_health(container, service)


def check(folder: Path, image: Path, clip: Path) -> None:
    token = os.urandom(16).hex()
    services = _resolved(folder, token)
    passed("The Compose file validates, with its ports on loopback")
    wanted = {name: service for name, service in services.items() if name not in _NOT_RUN}
    with Network(folder, image) as network:
        network.names = {name: name for name in wanted}
        shutil.copy(clip, network.volume("demo") / "camera.mp4")  # Smaller than the one it makes.
        containers = {name: _container(network, name, wanted[name], token) for name in wanted}
        order = {name: service.get("depends_on", {}) for name, service in wanted.items()}
        awaited = {n for needs in order.values() for n in needs if "healthcheck" in wanted[n]}
        started: dict[str, Future[None]] = {}
        with ThreadPoolExecutor(len(wanted)) as pool:
            for name in TopologicalSorter(order).static_order():
                needs = [started[other] for other in order[name]]
                arguments = containers[name], wanted[name], needs, name in awaited
                started[name] = pool.submit(_start, *arguments)
            for each in started.values():
                each.result()
        ports = {n: [p["published"] for p in s.get("ports", ())] for n, s in wanted.items()}
        kafka = f"{network.addresses['kafka']}:{ports['kafka'][0]}"
        url = await_alert(network, kafka, "yardwatch.alerts", token)
        assert str(urlsplit(url).port) in ports["alerting"]
        for name, service in wanted.items():
            if "healthcheck" in service:
                _await_health(containers[name], service)
        console.shows_evidence(network.addresses["console"], token)
        passed("Compose's services become healthy, and its demo camera raises an alert")
        prometheus = f"{network.addresses['prometheus']}:{ports['prometheus'][0]}"
        monitoring.check(prometheus)
