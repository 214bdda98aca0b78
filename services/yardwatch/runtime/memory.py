"""Gives freed memory back to the system."""

import ctypes
import platform
import time

_EVERY_S = 30


class Trimmer:
    """glibc keeps what each thread has freed, so a process with many would creep up for hours."""

    def __init__(self) -> None:
        self._trimmed_at = time.monotonic()

    def tick(self) -> None:
        if time.monotonic() - self._trimmed_at > _EVERY_S:
            self._trimmed_at = time.monotonic()
            if platform.libc_ver()[0] == "glibc":
                ctypes.CDLL(None).malloc_trim(0)
