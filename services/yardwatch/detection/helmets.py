"""What each person on a frame has on their own head."""

from collections.abc import Callable

import numpy as np

from yardwatch.core.arrays import Boxes, Floats
from yardwatch.core.boxes import expected_head_px, sizes_wh
from yardwatch.core.labels import CAP, HEAD
from yardwatch.core.messages import Frame
from yardwatch.models.detector import Detector, Objects
from yardwatch.models.heads import heads_in_crops, tie_heads

_CLEAR_HEAD_PX = 20  # A head this large on the detector's picture needs no closer look.
_FULL_DETAIL_ZOOM = 0.95  # The detector has already seen all that a crop could show.
_MIN_CAP_PX = 24  # On a smaller head, dark hair looks the same.
_EDGE_SHARE = 0.1
_HEAD_ROOM = 1.2  # A head counts as at most this much larger than its body suggests.


class HeadJudge:
    def __init__(self, detector: Detector, min_head_px: float, with_caps: bool) -> None:
        self._detector, self._min_px = detector, min_head_px
        self._helmet, self._bare = detector.index("helmet"), detector.index(HEAD)
        self._cap = detector.index(CAP) if with_caps else None

    def judge(self, frame: Frame, people: Boxes, heads: Callable[[], Objects]) -> Floats:
        """(2, N): as `Detections.helmets`, and the score of a cap where one is believed.

        `heads` gives those on the detector's picture.
        """
        assert frame.small is not None
        (height, width, _), source_wh = frame.small.shape, frame.stamp.size_wh
        # Heads are measured by height, which a squeezed source loses more of than width.
        zoom = min(width / source_wh[0], 1.2 * height / source_wh[1])
        expected_px, detailed = expected_head_px(people), zoom > _FULL_DETAIL_ZOOM
        clear_px = self._min_px if detailed else max(self._min_px, _CLEAR_HEAD_PX / zoom)
        near = _HEAD_ROOM * expected_px.max() >= clear_px
        worn = self._tied(people, heads() if near else self._detector.nothing, clear_px)
        # A network of one fixed size would spend a whole frame's time on each small crop.
        if detailed or not frame.inspect or self._detector.manifest.fixed_input:
            return worn
        if (unclear := (worn[0] == 0) & (expected_px >= self._min_px)).any():
            source = frame.pixels(frame.stamp.size_wh)
            closer = heads_in_crops(self._detector, source, people[unclear])
            # Everyone competes for these heads, so that nobody is given a neighbour's.
            worn[:, unclear] = self._tied(people, closer, self._min_px)[:, unclear]
        return worn

    def _tied(self, people: Boxes, heads: Objects, min_px: float) -> Floats:
        worn = np.zeros((2, len(people)))
        if not len(heads.boxes):
            return worn
        owners, owned = tie_heads(people, heads)
        own = heads[owned]
        lead = own.scores[:, self._helmet] - own.scores[:, self._bare]
        # A whole head is higher than wide. One cut off by the frame may have a helmet above it.
        width, height = sizes_wh(own.boxes).T
        cut_off = (own.boxes[:, 1] < _EDGE_SHARE * height) & (height < 1.05 * width)
        # Tiny heads get boxes that are too large, so the body must be large enough as well.
        size = np.minimum(np.maximum(width, height), _HEAD_ROOM * expected_head_px(people[owners]))
        judged = (size >= min_px) & (~cut_off | (lead > 0))
        worn[0, owners] = lead * judged
        if self._cap is not None:
            caps = own.scores[:, self._cap]
            believed = judged & (lead < 0) & (size >= _MIN_CAP_PX)
            believed &= caps >= self._detector.manifest.threshold(CAP)
            worn[1, owners] = caps * believed
        return worn
