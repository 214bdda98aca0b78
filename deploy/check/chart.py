"""The chart's life in a cluster, with the default and the production values."""

import json
import re
import shlex
from pathlib import Path

import yaml

from deploy.check import console, policies
from deploy.check.alerts import await_alert
from deploy.check.containers import Network
from deploy.check.kubernetes import Api, Namespace
from deploy.check.node import Node, port
from deploy.check.tools import CHART, call, passed, refused
from deploy.local.camera import publishing
from deploy.local.cluster import SERVICES
from deploy.local.footage import lanes_site
from deploy.local.processes import BIN
from deploy.local.servers import Postgres, Rtsp, fetch
from yardwatch.serving.settings import PREFIX, Settings

_PASSWORD = "p@ss#$word"


def _site_file(path: Path, source: str, **more: object) -> str:
    site = lanes_site({"gate": source}) | more
    site["camera_defaults"] |= {"username": "cam", "password_env": "CAMERA_PASSWORD"}
    path.write_text(yaml.safe_dump(site))
    return f"--set-file=site.file={path}"


def default(api: Api, folder: Path, image: Path, clip: Path) -> None:
    """A first install, then a camera added to it while its Pods run."""
    space = Namespace(api, "first")
    with (
        Network(folder, image) as network,
        Rtsp(folder / "rtsp", _PASSWORD) as rtsp,
        publishing(clip, rtsp.url("gate")),
    ):
        node = Node(space, network)
        notes = node.helm("install", "yardwatch", CHART)
        token = space.secret("yardwatch-token")["token"]
        node.sync()
        policies.check(space, space.pods())
        passed("Default values: installed, admitted as restricted, and every probe answers")

        before = dict(node.running)
        space.add_secret("cameras", {"CAMERA_PASSWORD": _PASSWORD})
        site = _site_file(folder / "site.yaml", f"rtsp://{rtsp.address}/gate")
        node.helm("upgrade", "yardwatch", CHART, site, "--set=services.ingest.secrets={cameras}")
        node.sync()
        assert [name for name in before if node.running[name] != before[name]] == ["ingest"]
        outside = re.search(r"kcat -b (\S+) -C -t (\S+)", notes)
        inside = re.search(r"exec deploy/yardwatch-(\w+) -- (.*)", notes)
        assert outside and inside
        await_alert(network, node.running["kafka"][1].remap(outside[1]), outside[2], token)
        node.running[inside[1]][1].prints(shlex.split(inside[2]), "brief-1")
        console.shows_evidence(network.addresses["console"], token)
        pods = space.pods()
        for name in (*SERVICES, "triton"):  # As the PodMonitor scrapes them.
            http = port(pods[name]["spec"]["containers"][0], "http")
            assert b"# TYPE" in fetch(f"http://{network.addresses[name]}:{http}/metrics", token)
        passed("Default values: an upgrade adds a camera, and the notes' commands show its alerts")
        node.helm("test", "yardwatch")
        assert "Heartbeat" in node.logs["test"]

    node.helm("rollback", "yardwatch", 1)
    assert "envFrom" not in space.pods()["ingest"]["spec"]["containers"][0]
    assert "push://" in space.secret("yardwatch-site")["site.yaml"]
    node.helm("uninstall", "yardwatch")
    claims = space.all("persistentvolumeclaims")
    assert claims.keys() == {"yardwatch-data", "data-yardwatch-kafka-0"}
    assert not any("deletionTimestamp" in claim["metadata"] for claim in claims.values())
    node.helm("install", "yardwatch", CHART)
    assert space.secret("yardwatch-token")["token"] == token
    passed("Default values: `helm test` passes; rollback and uninstall keep the token and data")


def production(api: Api, folder: Path, image: Path) -> None:
    space = Namespace(api, "production")
    node = Node(space, Network(folder, image))
    folder.mkdir()
    notify = {"webhooks": {"pager": {"url": "https://pager.example", "secret_env": "PAGER"}}}
    site = _site_file(folder / "site.yaml", "rtsp://camera.example/stream1", notify=notify)
    values = ["yardwatch", CHART, "--values", CHART / "values-production.yaml"]
    values += ["--set=services.alerting.secrets={notices}"]
    space.add_secret("notices", {"PAGER": f"whsec_{'A' * 32}"})
    space.add_secret("yardwatch-cameras", {"CAMERA_PASSWORD": _PASSWORD})
    space.add_secret("yardwatch-s3", {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"})
    space.add_secret("yardwatch-services", {"password": _PASSWORD})  # These two are Strimzi's.
    space.add_secret("yardwatch-cluster-ca-cert", {"ca.crt": api.certificate.read_text()})
    node.helm("install", *values, site)
    pods, token = space.pods(), space.secret("yardwatch-token")
    assert not space.all("persistentvolumeclaims")
    assert pods["triton"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "1"
    with Postgres(folder / "postgres") as postgres:
        space.add_secret("yardwatch-database", {"uri": postgres.url})
        container = node.container(pods["migrate"], job := pods["migrate"]["spec"]["containers"][0])
        container.address = "127.0.0.1"  # Where that server listens.
        container.run(job["command"])
        call(BIN / "psql", postgres.url, "-c", "SELECT * FROM incidents")
    for name in (*SERVICES, "topics"):
        container = node.container(pods[name], pods[name]["spec"]["containers"][0])
        own = {k: v for k, v in container.environment.items() if k.startswith(PREFIX)}
        settings = {k.removeprefix(PREFIX).lower(): container.remap(v) for k, v in own.items()}
        assert Settings.model_validate(settings).uses_kafka_tls
        assert ("PAGER" in container.environment) == (name == "alerting")
        assert ("CAMERA_PASSWORD" in container.environment) == (name == "ingest")
    passed("Production values: installed and admitted; the migration job sets up PostgreSQL")

    (faulty := folder / "faulty.yaml").write_text("cameras: {gate: {sorce: a.mp4}}")
    with refused("sorce"):
        node.helm("upgrade", *values, f"--set-file=site.file={faulty}")
    with refused("would remove every camera"):
        node.helm("upgrade", *values)
    assert "camera.example" in space.secret("yardwatch-site")["site.yaml"]

    # The console takes the site file over, and changes it.
    values += ["--set=site.owner=console", "--set=image.tag=next"]
    values += ["--set=console.host=console.example,console.tlsSecret=console-tls"]
    node.helm("upgrade", *values, site)
    assert space.secret("yardwatch-console-site") == {
        "site.yaml": (folder / "site.yaml").read_text()
    }
    console.saves_the_site(node, token["token"])
    edited = space.secret("yardwatch-console-site")
    kafka = "kafka.mode=external,kafka.external.brokers={broker.example:9093}"
    node.helm("upgrade", *values, site, f"--set={kafka},kafka.external.certSecret=client")
    upgraded = json.dumps(space.pods()["alerting"])
    assert all(text in upgraded for text in (":next", "console-site", "broker.example:9093"))
    node.helm("rollback", "yardwatch", 1)
    assert ":next" not in json.dumps(space.pods())
    assert space.secret("yardwatch-console-site") == edited
    assert space.secret("yardwatch-token") == token
    passed("Production values: upgrades and rollback work, and spare the console's site file")
