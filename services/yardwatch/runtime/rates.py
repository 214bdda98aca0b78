"""How often one caller may ask."""

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from yardwatch.core.errors import InvalidInput


class TooOften(InvalidInput):
    """The same request will do later."""


class Rate:
    def __init__(self, what: str, per_s: int, window_s: int = 10) -> None:
        """It counts over a whole window, so that a burst passes."""
        self._what, self._limit = what, RateLimitItemPerSecond(per_s * window_s, window_s)
        self._counts = FixedWindowRateLimiter(MemoryStorage())

    def count(self, caller: str) -> None:
        if not self._counts.hit(self._limit, caller):
            most, window_s = self._limit.amount, self._limit.multiples
            raise TooOften(f"over the limit of {most:,} {self._what} in {window_s} s; slow down")
