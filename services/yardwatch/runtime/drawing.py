"""Draws people, zones and lines on RGB pictures, for snapshots and rendered video alike."""

from collections.abc import Iterable

import cv2
import numpy as np

from yardwatch.core.arrays import Floats, Image
from yardwatch.core.cause import Cause
from yardwatch.core.site import Point, Site

Colour = tuple[int, int, int]
RED, AMBER, GREEN, GREY, BLUE = (
    (230, 40, 40),
    (255, 176, 0),
    (40, 190, 90),
    (200, 200, 200),
    (70, 160, 255),
)


def _stroke(rgb: Image) -> int:
    return max(1, round(max(rgb.shape) / 700))


def draw_label(rgb: Image, text: str, left: int, bottom: int, colour: Colour) -> None:
    """Text on a patch of colour, moved as needed to stay in the picture."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, max(0.42, max(rgb.shape) / 2200)
    (width, height), _ = cv2.getTextSize(text, font, scale, 1)
    left, bottom = max(0, min(left, rgb.shape[1] - width - 4)), max(bottom, height + 6)
    ink = (255, 255, 255) if colour == RED else (0, 0, 0)
    cv2.rectangle(rgb, (left, bottom - height - 6), (left + width + 4, bottom), colour, cv2.FILLED)
    cv2.putText(rgb, text, (left + 2, bottom - 4), font, scale, ink, 1, cv2.LINE_AA)


def draw_box(rgb: Image, box: Floats, text: str, colour: Colour) -> None:
    left, top, right, bottom = box.round().astype(int).tolist()
    cv2.rectangle(rgb, (left, top), (right, bottom), colour, _stroke(rgb) + (colour == RED))
    draw_label(rgb, text, left, top, colour)


def draw_places(rgb: Image, site: Site, camera: str, rules: Iterable[Cause]) -> None:
    """Outline the zones and lines that these rules use on this camera."""
    outlines: dict[tuple[str, str], list[Point]] = {}
    for rule in rules:
        zones = site.zones_of(camera, [rule.zone, *rule.exclude_zones])
        outlines |= {("zone", name): zone.polygon for name, zone in zones.items()}
        if rule.line is not None and rule.line in site.lines:
            outlines["line", rule.line] = list(site.lines[rule.line].points)
    for (_, name), fractions in outlines.items():
        points = (np.array(fractions) * rgb.shape[1::-1]).round().astype(np.int32)
        cv2.polylines(rgb, [points], True, BLUE, _stroke(rgb) + 1, cv2.LINE_AA)
        left, bottom = points[points[:, 1].argmax()].tolist()
        draw_label(rgb, name, left, bottom, BLUE)
