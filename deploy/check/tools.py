"""The programs that install.sh leaves, and calling one."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deploy.local.processes import TOOLS

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm/yardwatch"
CONDA, DEBIAN = TOOLS / "deploy/conda/bin", TOOLS / "deploy/debian/usr/bin"
_STARTED = time.monotonic()


class Failed(Exception):
    """A command's exit status was not 0. It holds what the command wrote."""


def call(*command: object, **options: Any) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=600, **options)
    if done.returncode:
        raise Failed(f"{' '.join(words)}\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


@contextlib.contextmanager
def refused(reason: str) -> Iterator[None]:
    try:
        yield
    except Failed as refusal:
        assert reason in str(refusal).partition("\n")[2], refusal
    else:
        raise AssertionError(f"nothing was refused with {reason!r}")


def passed(what: str) -> None:
    print(f"{time.monotonic() - _STARTED:4.0f} s  {what}", flush=True)
