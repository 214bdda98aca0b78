"""Kafka, Triton, PostgreSQL, S3, RTSP and MQTT, each as install.sh leaves it."""

import base64
import contextlib
import hashlib
import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import s3fs

from deploy.local.processes import BIN, TOOLS, Server, free_port

_JAVA = [
    *("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),  # Light, on few cores.
    *("-Dorg.slf4j.simpleLogger.showDateTime=true", "-cp", f"{TOOLS}/kafka/libs/*"),
]


class Kafka(Server):
    """One process as broker and controller. It keeps what its folder already holds."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        protocol: str = "PLAINTEXT",
        more: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        super().__init__(folder, [*_JAVA, "kafka.Kafka", "server.properties"])
        self.port, controller = port or free_port(), f"127.0.0.1:{free_port()}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "CLIENTS",
            "listeners": f"CLIENTS://{self.address},CONTROLLER://{controller}",
            "listener.security.protocol.map": f"CLIENTS:{protocol},CONTROLLER:PLAINTEXT",
            "log.dirs": "data",
            "num.network.threads": 1,
            "num.io.threads": 2,
            "log.index.size.max.bytes": 1 << 18,
            "log.retention.check.interval.ms": 30_000,
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 4,
            "offsets.topic.replication.factor": 1,
            **(more or {}),
        }
        lines = "".join(f"{name}={value}\n" for name, value in settings.items())
        (folder / "server.properties").write_text(lines)
        if not (folder / "data/meta.properties").exists():
            tool = [*_JAVA, "kafka.tools.StorageTool", "format", "-c", "server.properties"]
            tool += ["-t", "eWFyZHdhdGNoLWxvY2FsIQ", *format_options]
            subprocess.run(tool, cwd=folder, check=True, capture_output=True)

    def is_ready(self) -> bool:
        return self.has_logged("Kafka Server started")


class Triton(Server):
    def __init__(self, folder: Path, *more_models: Path) -> None:
        home = TOOLS / "triton/lib/python3.11/site-packages/pytriton/tritonserver"
        self.port, self._http = free_port(), free_port()
        command = [home / "bin/tritonserver", "--model-repository=models"]
        command += [f"--backend-directory={home}/backends", "--allow-metrics=false"]
        command += ["--grpc-address=127.0.0.1", f"--grpc-port={self.port}"]
        command += ["--http-address=127.0.0.1", f"--http-port={self._http}"]
        command += [f"--backend-config=python,shm-region-prefix-name=yardwatch{self.port}"]
        environment = {
            "PATH": f"{TOOLS}/triton/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{TOOLS}/conda/lib",
            "PYTHONPATH": "",
        }
        super().__init__(folder, command, environment)
        shutil.rmtree(folder / "models", ignore_errors=True)
        export = ["models", "export", "--triton", "python"]
        export += [f"--model={path}" for path in more_models]
        export += ["--out", str(folder / "models")]
        subprocess.run(
            [sys.executable, "-m", "yardwatch", *export], check=True, stdout=subprocess.PIPE
        )

    def stop(self, number: int | None = None) -> int | None:
        status = super().stop(number)
        for leftover in Path("/dev/shm").glob(f"yardwatch{self.port}*"):  # After a kill.
            leftover.unlink(missing_ok=True)
        return status

    def get(self, path: str) -> bytes:
        return fetch(f"http://127.0.0.1:{self._http}/v2/{path}")

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            self.get("health/ready")
            return self.has_logged("Started GRPCInferenceService")
        return False


class Postgres(Server):
    """Its data is thrown away on exit."""

    stop_signal = signal.SIGINT

    def __init__(self, folder: Path) -> None:
        self.port, self._data = free_port(), Path(tempfile.mkdtemp(prefix="yardwatch-postgres"))
        user = {"user": pwd.getpwnam("nobody").pw_uid} if os.getuid() == 0 else {}
        os.chown(self._data, user.get("user", -1), -1)
        setup = [BIN / "initdb", "-D", self._data, "-U", "yardwatch", "-E", "UTF8", "--no-sync"]
        subprocess.run(setup, check=True, capture_output=True, cwd=self._data, **user)
        command = [BIN / "postgres", "-D", self._data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__(folder, command, **user)
        self.url = f"postgresql://yardwatch@{self.address}/postgres"

    def is_ready(self) -> bool:
        return self.has_logged("ready to accept connections")

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._data)


class S3(Server):
    """SeaweedFS, with a bucket named `evidence`."""

    stop_signal = signal.SIGKILL  # It takes half a minute over SIGTERM.

    def __init__(self, folder: Path) -> None:
        self.port = free_port()  # It also takes each of its ports plus 10,000.
        command = [BIN / "weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=50"]
        command += ["-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0", "-s3.config=s3.json"]
        super().__init__(folder, command)
        login = {"accessKey": "yardwatch", "secretKey": os.urandom(12).hex()}
        user = {"name": "yardwatch", "credentials": [login], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": login["accessKey"],
            "AWS_SECRET_ACCESS_KEY": login["secretKey"],
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def files(self) -> s3fs.S3FileSystem:
        url, key, secret, _ = self.environment.values()
        return s3fs.S3FileSystem(endpoint_url=url, key=key, secret=secret, skip_instance_cache=True)

    def is_ready(self) -> bool:
        if not super().is_ready():
            return False
        with contextlib.suppress(FileExistsError):
            self.files().mkdir("evidence")
        return True


class Rtsp(Server):
    """MediaMTX, with one user named `cam`."""

    def __init__(self, folder: Path, password: str) -> None:
        super().__init__(folder, [BIN / "mediamtx"])
        self.port, self.password = free_port(), password
        # In the clear, it takes no password with a % in it.
        hashed = "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
        permissions = [{"action": "publish"}, {"action": "read"}]
        settings = {
            "rtspAddress": self.address,
            "rtspTransports": ["tcp"],
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "paths": {"all_others": {}},
            "authInternalUsers": [{"user": "cam", "pass": hashed, "permissions": permissions}],
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))

    def url(self, path: str) -> str:
        return f"rtsp://cam:{quote(self.password, safe='')}@{self.address}/{path}"


class Mqtt(Server):
    """Mosquitto, with one user named `yardwatch`, who may use only the topics under `port/`."""

    def __init__(self, folder: Path, password: str, *more_settings: str) -> None:
        super().__init__(folder, [BIN.with_name("sbin") / "mosquitto", "-c", "mosquitto.conf"])
        self.port, self.password = free_port(), password
        settings = [f"listener {self.port} 127.0.0.1", f"user {pwd.getpwuid(os.getuid()).pw_name}"]
        settings += ["password_file passwords", "acl_file rights", *more_settings]
        (folder / "mosquitto.conf").write_text("\n".join(settings) + "\n")
        (folder / "rights").write_text("user yardwatch\ntopic readwrite port/#\n")
        login = [BIN / "mosquitto_passwd", "-b", "-c", folder / "passwords", "yardwatch", password]
        subprocess.run(login, check=True, capture_output=True)


def fetch(url: str, token: str | None = None, headers: Mapping[str, str] | None = None) -> bytes:
    login = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(url, headers={**login, **(headers or {})})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=10) as response:
        return bytes(response.read())
