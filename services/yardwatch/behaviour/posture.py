"""Tells who is down, from the shape of their box, its past, and where their head is."""

from yardwatch.behaviour.person import Person
from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import UPRIGHT, centres_xy, cut_below, sizes_wh
from yardwatch.core.labels import HEAD
from yardwatch.core.messages import Tracks

# Width to height. Bending and kneeling stay under the first; the frame's edge makes any box wide.
_LYING, _STILL_LYING, _LYING_IF_CUT = 1.25, 1.0, 2.5
# Shares of their standing height. Squatting and sitting on the ground leave more than the first.
_FALLEN, _RISEN, _WHOLE, _DROP = 0.45, 0.65, 0.97, 0.4
_FALL_S = 3.0
_BUST_S = 3.0


def _is_bust(box: Floats, heads: Floats) -> bool:
    """A head on top of the middle: the rest of them is behind a desk, a rail or a windscreen."""
    head_px, width = sizes_wh(heads[:, :4]).max(1), box[2] - box[0]
    central = abs(centres_xy(heads[:, :4])[:, 0] - centres_xy(box)[0]) < width / 4
    return bool((central & (abs(heads[:, 1] - box[1]) < head_px / 2) & (head_px > width / 6)).any())


def note_postures(people: list[Person], tracks: Tracks) -> None:
    now_s, heads = tracks.stamp.time_s, tracks.sightings.get(HEAD)
    for person, (left, top, right, bottom) in zip(people, tracks.boxes.tolist(), strict=True):
        posture, height = person.posture, bottom - top
        if (shape := (right - left) / height) < UPRIGHT and posture.fell_to is None:
            stood_s, _, stood_px = posture.stood or (0, 0, 0)
            if height > _WHOLE * stood_px or now_s - stood_s > _FALL_S / 2:
                posture.stood = now_s, top, height
            posture.down = False
            continue
        cut = top < 2 or bool(cut_below(person.box[None], tracks.stamp.size_wh)[0])
        if posture.stood:
            stood_s, stood_top, stood_px = posture.stood
            # Behind an obstacle a box shrinks too, but its top stays where it was.
            dropped = now_s - stood_s < _FALL_S and top - stood_top > _DROP * stood_px
            if cut or height > _RISEN * stood_px or shape < UPRIGHT:
                posture.fell_to = None
            elif dropped and height < _FALLEN * stood_px:
                posture.fell_to = height / stood_px
        if heads is not None and _is_bust(person.box, heads):
            posture.bust_s = now_s
        lying = shape >= (_LYING_IF_CUT if cut else _STILL_LYING if posture.down else _LYING)
        bust = posture.bust_s is not None and now_s - posture.bust_s < _BUST_S
        posture.down = (lying or posture.fell_to is not None) and not bust
