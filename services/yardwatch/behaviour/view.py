"""Compares what a camera shows with what it used to show, from one small signature a second."""

import math
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Floats, Storable
from yardwatch.core.messages import Signature

_MEMORY_S = 30.0
_NEW_VIEW_AFTER_S = 600.0
# In grey levels. Contrast is the mean distance of the thumbnail's pixels from their neighbours.
_BLANK, _CLEAR, _DARK, _STIRRED = 0.35, 1.0, 40, 6
_COLLAPSE = 0.3  # Of the contrast, from one look to the next.
_SAME, _SHIFTED, _SHIFT_LEAD = 0.15, 0.3, 0.15  # Correlations.
_MIN_SHIFT_PX = 2
_CHECKSUMS = 64


class Fault(NamedTuple):
    kind: str
    evidence: str


def _match(usual: Floats, edges: Floats) -> tuple[float, float, float]:
    """The correlation in place, the best at any shift, and that shift in pixels."""
    spectrum = cv2.mulSpectrums(cv2.dft(edges), cv2.dft(usual), 0, conjB=True)
    table = cv2.idft(spectrum, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
    _, best, _, (x, y) = cv2.minMaxLoc(table)
    (height, width), scale = edges.shape, cv2.norm(usual) * cv2.norm(edges) + 1e-9
    shift_px = math.hypot(min(x, width - x), min(y, height - y))
    # Under infrared light, what was dark may be bright.
    return abs(table.item(0)) / scale, best / scale, shift_px


@dataclass(slots=True)
class View:
    """Edges, unlike brightness, stay where they are from noon to floodlight."""

    edges: Annotated[NDArray[np.float16], Storable] | None = None
    contrast: float = 0.0  # Averaged like the edges,
    last_contrast: float = 0.0  # and on the last look that was in order.
    sound_s: float | None = None  # When that was.
    other_s: float | None = None  # Since when it has shown something else.
    resting: Annotated[NDArray[np.uint8], Storable] | None = None  # The picture, while none stirs.
    checksums: list[int] = field(default_factory=list)  # Those seen meanwhile.

    def look(self, signature: Signature, now_s: float, moving: bool) -> Fault | None:
        grey = signature.thumbnail.astype(float)
        detail = grey - cv2.blur(grey, (3, 3), borderType=cv2.BORDER_REFLECT)
        contrast, dark = cv2.mean(abs(detail))[0], cv2.mean(grey)[0] < _DARK
        edges = detail / (np.abs(detail) + contrast + 1e-9)
        repeats = self._repeats(signature)
        fault = self._change(edges, contrast, dark, moving)
        # What still shows edges after so long is no cover, but a plainer view.
        if fault and (fault.kind == "moved" or contrast > _CLEAR):
            self.other_s = now_s if self.other_s is None else self.other_s
            if now_s - self.other_s < _NEW_VIEW_AFTER_S:
                return fault
            self.edges, fault = None, None
        self.other_s = None
        if fault and fault.kind == "covered":
            return fault
        self._learn(edges, contrast, now_s)
        if repeats and contrast > _BLANK:
            return Fault("frozen", "not one pixel has changed")
        return None

    def _repeats(self, signature: Signature) -> bool:
        """A sensor's noise never repeats. A frozen picture does, even if it is encoded anew."""
        grey = signature.thumbnail
        if self.resting is None or cv2.norm(grey, self.resting, cv2.NORM_INF) > _STIRRED:
            self.resting, self.checksums = grey, []
        if not (repeats := signature.checksum in self.checksums):
            self.checksums = [*self.checksums, signature.checksum][-_CHECKSUMS:]
        return repeats

    def _change(self, edges: Floats, contrast: float, dark: bool, moving: bool) -> Fault | None:
        before = min(self.contrast, self.last_contrast)
        sudden = before > _CLEAR and contrast < _COLLAPSE * before
        covered = Fault("covered", f"its contrast is {contrast:.1f} grey levels, from {before:.1f}")
        if moving:  # It may well have turned to the sky.
            return covered if sudden and dark and contrast < _CLEAR else None
        if contrast < _BLANK and (self.edges is None or not dark):
            return covered
        if self.edges is None or before <= _CLEAR:
            return None
        same, best, shift_px = _match(self.edges.astype(float), edges)
        if sudden and same < _SHIFTED:
            return covered
        if shift_px >= _MIN_SHIFT_PX and best > max(_SHIFTED, same + _SHIFT_LEAD):
            return Fault("moved", f"its view has shifted by {shift_px / edges.shape[1]:.0%}")
        if same < _SAME and contrast > _CLEAR:
            return Fault("moved", f"its view matches the usual one by {same:.0%}")
        return None

    def _learn(self, edges: Floats, contrast: float, now_s: float) -> None:
        if self.edges is None or self.sound_s is None:
            self.edges, self.contrast = edges.astype(np.float16), contrast
        else:
            share = min(max(now_s - self.sound_s, 0), 2) / _MEMORY_S
            # What is learnt in the dark is noise, so the first clear look replaces it.
            kept = 0 if self.last_contrast <= _CLEAR else 1 - share
            self.edges = (kept * self.edges.astype(float) + (1 - kept) * edges).astype(np.float16)
            self.contrast += share * (contrast - self.contrast)
        self.last_contrast, self.sound_s = contrast, now_s
