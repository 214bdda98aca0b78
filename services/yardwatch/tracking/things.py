"""Follows vehicles and other things. All labels share a tracker, since a van's keeps changing."""

from dataclasses import replace

import numpy as np

from yardwatch.core.boxes import iou
from yardwatch.core.colours import unknown_colours
from yardwatch.core.messages import Detections, Tracks, in_order
from yardwatch.tracking.association import Association
from yardwatch.tracking.kalman import Kalman
from yardwatch.tracking.tracker import Tracker, TrackerConfig, TrackerState

_SAME_THING_IOU = 0.6
# Detection passes on only the boxes that it believes. A forklift may stand before a truck, and
# unlike a walker it is as fast up the picture as across it.
_CONFIG = TrackerConfig(
    strong_score=0,
    birth_margin=0,
    min_score=0,
    max_birth_cover=np.inf,
    kalman=Kalman(swerve=(0.3, 0.3, 0.15, 0.15), first_rate=(1.4, 1.4, 0.3, 0.3)),
    association=Association(nearness_share=0.3, lurch_per_s=0),
    jolt=None,
    brs=None,
)


def track_things(found: Detections, state: TrackerState) -> Tracks:
    rows, labels = in_order(found.things)
    kept = (-rows[:, 4]).argsort(kind="stable")
    if len(kept) > 1:
        kept = kept[~np.triu(iou(rows[kept, :4], rows[kept, :4]) > _SAME_THING_IOU, 1).any(0)]
    boxes, scores, count = rows[kept, :4], rows[kept, 4], len(kept)
    given, sources = found.crops or {}, (len(found.boxes) + kept).tolist()
    crops = {row: given[source] for row, source in enumerate(sources) if source in given}
    seen = Detections(
        found.stamp, boxes, scores, unknown_colours(count), np.zeros(count), None, crops
    )
    tracks = Tracker(_CONFIG, state).update(seen)
    return replace(
        tracks, labels=labels[kept[iou(tracks.boxes, boxes).argmax(1)] if count else kept]
    )
