"""The picture of the moment at which an incident opened."""

import numpy as np

from yardwatch.alerting.files import Archive, file_name
from yardwatch.core.arrays import Image
from yardwatch.core.boxes import rescaled
from yardwatch.core.messages import Event
from yardwatch.core.site import Site
from yardwatch.models.blur import blurred, find_heads
from yardwatch.runtime.drawing import RED, draw_box, draw_places
from yardwatch.runtime.images import to_jpeg
from yardwatch.runtime.masks import covered, masks_of

_QUALITY = 90


def keep_snapshot(archive: Archive, site: Site, event: Event, rgb: Image) -> str:
    """Store the event's frame plain, and with the rule's places and box. Give the latter's name.

    The frame may have any size, and is drawn on.
    """
    covered(rgb, masks_of(site, event.camera))  # One may be newer than the frame.
    if site.evidence.blur_heads:
        blurred(rgb, find_heads(rgb))
    archive.put(file_name(site.site, event, "plain"), to_jpeg(rgb, _QUALITY), site.evidence)
    draw_places(rgb, site, event.camera, [event.rule])
    if event.stamp and event.box is not None:
        box = rescaled(event.box, event.stamp.size_wh, (rgb.shape[1], rgb.shape[0]))
        # The frame stands off the person, so that it hides nothing of the head.
        margin = 0.06 * (box[3] - box[1])
        draw_box(rgb, box + margin * np.array([-1, -1, 1, 1]), event.rule.title, RED)
    name = file_name(site.site, event, "snapshot")
    archive.put(name, to_jpeg(rgb, _QUALITY), site.evidence)
    return name
