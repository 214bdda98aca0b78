"""Starting, awaiting and stopping a server."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
TOOLS = Path(  # As in install.sh.
    os.environ.get("YARDWATCH_TOOLS")
    or (_CACHE if os.getuid() else Path("/var/cache")) / "yardwatch/tools"
)
BIN = TOOLS / "conda/bin"
_taken: set[int] = set()


def installed() -> bool:
    return any(TOOLS.glob("*.installed"))


def wait_for(condition: Callable[[], T | None], seconds: float = 120, what: str = "it") -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} did not happen within {seconds:g} s")
        time.sleep(0.05)
    return value


def discard(folder: Path) -> None:
    """Removing many files can take half a minute, for which nobody need wait."""
    subprocess.Popen(["rm", "-rf", folder], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def free_port() -> int:
    """Below the ports of outgoing connections, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(12000, 22000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _taken:
                _taken.add(port)
                return port


class Server:
    """A process group with a log. As a context, it is ready on entry and gone on exit."""

    stop_signal = signal.SIGTERM
    port: int

    def __init__(
        self,
        folder: Path,
        command: Sequence[object],
        environment: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.log = folder, folder / "log"
        self._command = [str(part) for part in command]
        self._options = {"env": {**os.environ, **(environment or {})}, **options}
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> Self:
        with self.log.open("ab") as log:
            self._logged = log.tell()
            self.process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._options,
            )
        return self

    def has_logged(self, text: str) -> bool:
        """Since its last start."""
        return text.encode() in self.log.read_bytes()[self._logged :]

    def require_running(self) -> None:
        if self.process and self.process.poll() is not None:
            end = self.log.read_text(errors="replace")[-3000:]
            raise RuntimeError(f"{self.folder.name} ended; {self.log} ends with:\n{end}")

    def wait(self) -> Self:
        def ready() -> bool:
            self.require_running()
            return self.is_ready()

        wait_for(ready, what=f"the start of {self.folder}")
        return self

    def signal(self, number: int) -> None:
        assert self.process
        os.killpg(self.process.pid, number)

    def stop(self, number: int | None = None) -> int | None:
        """Give its exit status. What still runs 20 s after the signal is killed."""
        if (process := self.process) is None:
            return None
        process.send_signal(number or self.stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with contextlib.suppress(ProcessLookupError):
            self.signal(signal.SIGKILL)
        self.process = None
        return process.wait()

    def __enter__(self) -> Self:
        try:
            return self.start().wait()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_: object) -> None:
        self.stop()
