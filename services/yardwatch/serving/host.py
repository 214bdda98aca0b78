"""Runs one service until SIGTERM, through any outage."""

import asyncio
import contextlib
import gc
import signal
from pathlib import Path

import cv2
import structlog
from aiokafka.errors import KafkaError
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse

from yardwatch.runtime.memory import Trimmer
from yardwatch.serving import metrics
from yardwatch.serving.bus import Bus
from yardwatch.serving.endpoints import listening
from yardwatch.serving.logs import configure_json_logs
from yardwatch.serving.service import Service
from yardwatch.serving.settings import Settings
from yardwatch.serving.site_file import SiteFile
from yardwatch.serving.tracing import configure_tracing
from yardwatch.serving.worker import Worker

_RECONNECT_S = 0.5
_PROBE_EVERY_S, _PROBE_S = 1.0, 3.0
_DRAIN_S, _EXIT_S = 10, 9
_UP, _DOWN = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING
log = structlog.get_logger()


class _Host:
    def __init__(self, service: Service, site_file: SiteFile) -> None:
        self._service, self._site_file = service, site_file
        self._worker: Worker | None = None
        self._stop = asyncio.Event()

    async def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal)
        async with listening(self._service) as states:
            await states.set("liveness", _UP)
            work, probes = asyncio.create_task(self._work()), self._probe(states)
            tasks = [work, asyncio.create_task(probes), asyncio.create_task(self._stop.wait())]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                if self._stop.is_set():
                    await states.enter_graceful_shutdown()
                    await asyncio.wait([work], timeout=_DRAIN_S)
            finally:
                for task in tasks:
                    task.cancel()
                endings = await asyncio.gather(*tasks, return_exceptions=True)
                await self._service.close()
        for ending in endings:
            if isinstance(ending, Exception):
                raise ending
        log.info("stopped")

    def _on_signal(self) -> None:
        if not self._stop.is_set():
            signal.alarm(_DRAIN_S + _EXIT_S)  # It ends the process, whatever a thread waits for.
        self._stop.set()

    async def _work(self) -> None:
        while not self._stop.is_set():
            try:
                async with self._service.bus.connected():
                    try:
                        self._worker = Worker(self._service, self._site_file)
                        await self._worker.run(self._stop)
                    finally:
                        self._worker = None
                        await self._service.restore(set(), {})
            except (KafkaError, TimeoutError) as error:
                metrics.OUTAGES.labels("Kafka").inc()
                log.warning("waiting for a dependency", cause=f"Kafka: {error!r}")
                await asyncio.sleep(_RECONNECT_S)

    async def _probe(self, states: health.aio.HealthServicer) -> None:
        before: str | None = ""
        trimmer = Trimmer()
        while True:
            trimmer.tick()
            if (problem := await self._problem()) != before:
                log.info("not ready" if problem else "ready", cause=(before := problem))
                metrics.READY.set(not problem)
                for name in ("", self._service.descriptor.full_name):
                    await states.set(name, _DOWN if problem else _UP)
            await asyncio.sleep(_PROBE_EVERY_S / 5 if problem else _PROBE_EVERY_S)

    async def _problem(self) -> str | None:
        if self._worker is None:
            return "it is not connected to Kafka"
        with contextlib.suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(_PROBE_S):
                await self._service.bus.ping()
            return await self._service.problem() or (self._worker and self._worker.problem)
        return "Kafka does not answer"


async def serve(kind: type[Service], settings: Settings, config: Path) -> None:
    cv2.setNumThreads(0)  # Each frame already has a core of its own.
    configure_json_logs(kind.name)
    configure_tracing(kind.name)
    site_file = SiteFile(config)
    service = kind(settings, site_file.first, Bus(settings, kind.name))
    gc.freeze()  # Or each full collection walks through all that was imported, and holds up alerts.
    await _Host(service, site_file).run()
