"""Tells whose a phone or cigarette is, and how steadily they have been seen with one."""

from collections.abc import Set

import numpy as np

from yardwatch.behaviour.person import Person
from yardwatch.core.arrays import Boxes, Floats, Indices
from yardwatch.core.boxes import centres_xy, expected_head_px, sizes_wh
from yardwatch.core.messages import Tracks

HELD_SHARE = 0.5
_LOOK_WEIGHT = 0.25  # So it takes three looks in a row, or most of a longer run.
_LONGEST_HEADS = {"phone": 1.3, "cigarette": 0.9}
_ANY_LONGEST_HEADS = 2.0
_LOWEST_HEADS = 3.5  # Below the top of the head: hands that are in use.
_ASIDE = 0.65  # Of the box's width, from its middle.


def _owners(people: Boxes, things: Floats, longest_heads: float) -> Indices:
    """For each thing, whoever could hold it with their face nearest."""
    head_px, middle = expected_head_px(people)[:, None], centres_xy(things[:, :4])
    aside_px = np.abs(middle[:, 0] - centres_xy(people)[:, :1])
    drop = (middle[:, 1] - people[:, 1:2]) / head_px
    possible = (aside_px < _ASIDE * sizes_wh(people)[:, :1]) & (drop > 0) & (drop < _LOWEST_HEADS)
    possible &= sizes_wh(things[:, :4]).max(1) < longest_heads * head_px
    distances = np.where(possible, np.hypot(aside_px / head_px, drop - 1), np.inf)
    return np.asarray(distances.argmin(0)[possible.any(0)])


def note_held(people: list[Person], tracks: Tracks, labels: Set[str]) -> None:
    for label in labels & tracks.sightings.keys():
        longest_heads = _LONGEST_HEADS.get(label, _ANY_LONGEST_HEADS)
        owners = set(_owners(tracks.boxes, tracks.sightings[label], longest_heads).tolist())
        for row, person in enumerate(people):
            share = person.held.get(label, 0.0)
            person.held[label] = share + _LOOK_WEIGHT * ((row in owners) - share)
