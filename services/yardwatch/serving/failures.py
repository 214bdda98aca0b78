"""Each failure has one fate: bad input is refused, an outage is waited out, a bug crashes."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from yardwatch.runtime.failures import NotFound, Outage
from yardwatch.serving import metrics

__all__ = ["NotFound", "Outage", "patiently"]
T = TypeVar("T")
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.05, 1.0
log = structlog.get_logger()


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until it works, however long its dependency is out."""
    wait_s = _FIRST_RETRY_S
    while True:
        try:
            return await attempt()
        except Outage as outage:
            metrics.OUTAGES.labels(outage.dependency).inc()
            log.warning("waiting for a dependency", cause=str(outage))
        await asyncio.sleep(wait_s)
        wait_s = min(2 * wait_s, _LONGEST_RETRY_S)
