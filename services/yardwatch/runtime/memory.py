"""Has glibc keep freed memory for the next frame, and give it back to the system now and then."""

import ctypes
import platform
import time

_EVERY_S = 30
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # From malloc.h.
_MB, _ARENAS = 2**20, 2


class Trimmer:
    """Left alone, glibc has each large picture's pages cleared anew, while what each thread has
    freed creeps up for hours."""

    def __init__(self) -> None:
        self._trimmed_at = time.monotonic()
        self._glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        if self._glibc:
            self._glibc.mallopt(_MMAP_THRESHOLD, 32 * _MB)
            self._glibc.mallopt(_TRIM_THRESHOLD, 128 * _MB)
            self._glibc.mallopt(_ARENA_MAX, _ARENAS)

    def tick(self) -> None:
        if self._glibc and time.monotonic() - self._trimmed_at > _EVERY_S:
            self._trimmed_at = time.monotonic()
            self._glibc.malloc_trim(0)
