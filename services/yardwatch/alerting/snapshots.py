"""The picture of the moment at which an incident opened."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import structlog

from yardwatch.core.alerts import Evidence
from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Event, Stamp
from yardwatch.core.site import Site
from yardwatch.runtime.drawing import RED, draw_box, draw_places
from yardwatch.runtime.files import replacing

log = structlog.get_logger()


class Snapshots:
    def __init__(self, site: Site, out: Path, picture: Callable[[Stamp], Image]) -> None:
        """`picture` gives a frame's RGB at its stamp's size, free to be drawn on."""
        self._site, self._out, self._picture = site, out, picture

    def __call__(self, incident_id: str, event: Event) -> Evidence | None:
        """Store the snapshot. If that fails, the alert must still go out, so it is only logged."""
        if event.stamp is None or event.box is None:
            return None
        rgb = self._picture(event.stamp)
        draw_places(rgb, self._site, event.camera, [event.rule])
        # The frame stands off the person, so that it hides nothing of the head.
        margin = 0.06 * (event.box[3] - event.box[1])
        draw_box(rgb, event.box + margin * np.array([-1, -1, 1, 1]), event.rule.title, RED)
        _, jpeg = cv2.imencode(
            ".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88]
        )
        url = f"evidence/{incident_id}.jpg"
        try:
            with replacing(self._out / url) as draft:
                draft.write_bytes(jpeg.tobytes())
        except (OSError, InvalidInput) as error:
            log.warning("snapshot not saved", incident=incident_id, cause=str(error))
            return None
        return Evidence(kind="snapshot", camera=event.camera, url=url)
