"""The site file, taken into use again whenever it changes."""

import asyncio
import time
from pathlib import Path

import structlog

from yardwatch.core.errors import InvalidInput
from yardwatch.core.site import Site
from yardwatch.runtime.config import load_site
from yardwatch.runtime.files import version_of
from yardwatch.serving import metrics
from yardwatch.serving.service import Service

_EVERY_S = 1.0
_WRITTEN_S = 0.3  # An editor that writes in place leaves half a file for a moment.
log = structlog.get_logger()


class SiteFile:
    def __init__(self, path: Path) -> None:
        self._path, self._looked_at = path, time.monotonic()
        self._version = version_of(self._path)
        self._loading: asyncio.Task[Site] | None = None
        self.first = load_site(path)
        metrics.SITE_VALID.set(1)

    async def refresh(self, service: Service, at_once: bool) -> None:
        """A file with a mistake is refused, and the last good one stays in force.

        The work goes on while a large file is read, unless it is needed `at_once`.
        """
        if not self._loading and (at_once or time.monotonic() - self._looked_at >= _EVERY_S):
            self._looked_at = time.monotonic()
            if version_of(self._path) != self._version:
                self._loading = asyncio.create_task(self._load())
        if not self._loading or not (at_once or self._loading.done()):
            return
        loading, self._loading = self._loading, None
        try:
            service.configure(await loading)
        except InvalidInput as error:
            log.error("the changed site file is refused", cause=str(error))
            metrics.SITE_VALID.set(0)
        else:
            log.info("the changed site file is in force", cameras=len(service.site.cameras))
            metrics.SITE_VALID.set(1)
        if at_once:  # What was being read may have been replaced already.
            await self.refresh(service, at_once)

    async def _load(self) -> Site:
        while (version := version_of(self._path)) != self._version:
            self._version = version
            await asyncio.sleep(_WRITTEN_S)
        return await asyncio.to_thread(load_site, self._path)
