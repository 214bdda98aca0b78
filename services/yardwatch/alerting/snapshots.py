"""The picture of the moment at which an incident opened."""

import numpy as np

from yardwatch.alerting.files import Archive, file_name
from yardwatch.core.arrays import Image
from yardwatch.core.boxes import rescaled
from yardwatch.core.messages import Event
from yardwatch.core.site import Site
from yardwatch.models.blur import private
from yardwatch.runtime.drawing import RED, draw_box, draw_places
from yardwatch.runtime.jpeg import Jpeg

_QUALITY = 90


class Snapshots:
    """Those of one frame, which may have any size. What they share is done once."""

    def __init__(self, site: Site, camera: str, rgb: Image) -> None:
        self._site, self._rgb = site, private(rgb, site, camera)
        self._plain = Jpeg(self._rgb, _QUALITY)

    def keep(self, archive: Archive, event: Event) -> tuple[str, Image]:
        """Store the frame plain, and with the rule's places and box. Give the latter, by name."""
        site, rgb = self._site, self._rgb.copy()
        draw_places(rgb, site, event.camera, [event.rule])
        if event.stamp and event.box is not None:
            box = rescaled(event.box, event.stamp.size_wh, (rgb.shape[1], rgb.shape[0]))
            # The frame stands off the person, so that it hides nothing of the head.
            margin = 0.06 * (box[3] - box[1])
            draw_box(rgb, box + margin * np.array([-1, -1, 1, 1]), event.rule.title, RED)
        plain, name = file_name(site.site, event, "plain"), file_name(site.site, event, "snapshot")
        archive.put({plain: self._plain.data, name: self._plain.like(rgb)}, site.evidence)
        return name, rgb
