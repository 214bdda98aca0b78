"""Runs a container's command as a plain process, with its addresses and paths remapped.

Each Pod or Compose service has a loopback address of its own, so every port stays as it is.
"""

import os
import random
import re
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from deploy.check.tools import DEBIAN, call
from deploy.local.processes import BIN, TOOLS, Server, wait_for

_TRITON = TOOLS / "triton/lib/python3.11/site-packages/pytriton/tritonserver"
_LIGHT_JAVA = (
    "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xmn200m "
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
)


class Network:
    """Hosts that know each other by name. As a context, it stops their processes on exit."""

    def __init__(self, folder: Path, image: Path) -> None:
        self.folder, self.image = folder, image
        self.names: dict[str, str] = {}  # The host that each name in DNS leads to.
        self.servers: list[Server] = []
        subnet = f"127.{random.randrange(1, 255)}.{random.randrange(255)}"
        self.addresses = defaultdict[str, str](lambda: f"{subnet}.{len(self.addresses) + 1}")

    def remap(self, text: str) -> str:
        def address(name: re.Match[str]) -> str:
            return self.addresses[self.names[name[0]]] if name[0] in self.names else name[0]

        return re.sub(r"[\w.-]+(?=:\d)", address, text)

    def volume(self, name: str) -> Path:
        (path := self.folder / "volumes" / name).mkdir(parents=True, exist_ok=True)
        return path

    def require_running(self) -> None:
        for server in self.servers:
            server.require_running()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.servers:
            server.stop(9)
        for leftover in Path("/dev/shm").glob(f"yardwatch{id(self)}*"):
            leftover.unlink(missing_ok=True)


class Container:
    def __init__(self, network: Network, host: str, name: str, mounts: Mapping[str, Path]) -> None:
        self.network, self.address = network, network.addresses[host]
        self.folder = network.folder / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self._paths = {"/opt/kafka": TOOLS / "kafka", "/mediamtx": BIN / "mediamtx", **mounts}
        self.environment: dict[str, str] = {}
        self.unmapped: dict[str, str] = {}  # More of it, which names this machine itself.

    def remap(self, text: str) -> str:
        paths = "|".join(map(re.escape, sorted(self._paths, key=len, reverse=True)))
        text = re.sub(rf"(?<![\w./])({paths})(?![\w.-])", lambda m: str(self._paths[m[0]]), text)
        text = re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", self.address, text)
        return self.network.remap(text)

    def run(self, command: Sequence[str]) -> str:
        """As `exec` does. Raises Failed."""
        words, environment = self._local(command)
        return call(*words, env=environment, cwd=self._paths.get("/data", self.folder))

    def start(self, command: Sequence[str], name: str = "main") -> Server:
        words, environment = self._local(command)
        folder = self._paths.get("/data", self.folder)
        server = Server(self.folder / name, ["env", "-C", folder, *words], env=environment)
        self.network.servers.append(server.start())
        return server

    def prints(self, command: Sequence[str], text: str) -> None:
        server = self.start(command, "exec")
        wait_for(lambda: server.require_running() or server.has_logged(text), what=text)
        server.stop(9)

    def _local(self, command: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        words = [self.remap(word) for word in command]
        environment = {name: self.remap(value) for name, value in self.environment.items()}
        programs = [self.network.image / "bin", DEBIAN, Path(shutil.which("java") or "").parent]
        if "--triton=onnxruntime" in words:
            # The one change of another kind: Triton's wheel has only the Python backend.
            words += ["--triton=python", "--instances=1"]
        if words[0] == "tritonserver":
            programs = [TOOLS / "triton/bin", _TRITON / "bin"]
            environment["LD_LIBRARY_PATH"] = str(TOOLS / "conda/lib")
            words += [f"--backend-directory={_TRITON}/backends", "--disable-auto-complete-config"]
            words += [f"--backend-config=python,shm-region-prefix-name=yardwatch{id(self.network)}"]
        return words, {
            "PATH": os.pathsep.join([*map(str, programs), os.defpath]),
            "HOME": str(self.folder),
            "JAVA_TOOL_OPTIONS": _LIGHT_JAVA,
            **environment,
            **self.unmapped,
        }
