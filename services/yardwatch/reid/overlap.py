"""Pairs the people of two cameras that show the same ground, but have no floor in common.

Light and viewpoint make one person look more unlike themselves on two cameras than like a stranger
on one. So tracks are compared by how they stand out from the others of their own camera. Strangers
match that way too often to trust, so it counts only between cameras on which far more tracks match
at the same time than chance would give.
"""

from collections.abc import Iterator

import numpy as np

from yardwatch.core.arrays import Floats, Mask
from yardwatch.core.reid import ReidSettings
from yardwatch.reid import mdrs
from yardwatch.reid.entry import Entry
from yardwatch.reid.gallery import Gallery
from yardwatch.reid.judge import fused

_FEWEST, _MOST = 5, 40  # Of a camera's latest tracks.
_AT_ONCE_S = 1.0
_MIN_SCORE, _MARGIN = 0.5, 0.05
_CHANCE = 0.015  # How many pairs of strangers reach that score.
_SIGMAS, _SPARE_MATCHES = 3, 2


def by_overlap(
    camera: str, gallery: Gallery, settings: ReidSettings
) -> Iterator[tuple[Entry, Entry]]:
    """The matches, best first, with each camera whose name sorts after this one's."""
    pools = {
        name: [e for e in latest if e.appearance and not e.vehicle]
        for name, latest in gallery.latest(_MOST)
        if name >= camera
    }
    these = pools.pop(camera, [])
    # It rises with `min_score`, so that 1 still means no matches by looks.
    least = max(_MIN_SCORE, 1 - (1 - settings.min_score) * 4.2)
    for those in pools.values() if len(these) >= _FEWEST else ():
        if len(those) < _FEWEST or _planes(these) & _planes(those):
            continue
        scores, at_once = _scores(these, those, settings), _at_once(these, those)
        alike = scores >= least - _MARGIN
        plain = _in_uniform(alike, those)[:, None] | _in_uniform(alike.T, these)
        rows, columns = np.nonzero((scores >= least) & at_once & ~plain)
        chance = _CHANCE * at_once.sum()
        if len(rows) >= chance + _SIGMAS * np.sqrt(chance) + _SPARE_MATCHES:
            for pair in np.argsort(-scores[rows, columns], stable=True):
                yield these[rows[pair]], those[columns[pair]]


def _planes(entries: list[Entry]) -> set[str]:
    return {entry.trail.plane for entry in entries if entry.trail}


def _scores(these: list[Entry], those: list[Entry], settings: ReidSettings) -> Floats:
    a, b = ([e.appearance for e in side if e.appearance] for side in (these, those))
    parts = mdrs.centred_parts([x.looks for x in a], [x.looks for x in b])
    parts["embedding"] = mdrs.centred_cosines(*(np.array([x.mean for x in s]) for s in (a, b)))
    weighed = settings.weights.colour + settings.weights.texture
    return np.asarray(fused(parts, settings) if weighed else parts["embedding"])


def _at_once(these: list[Entry], those: list[Entry]) -> Mask:
    a, b = (np.array([(e.first_s, e.last_s) for e in side]) for side in (these, those))
    return np.asarray(np.minimum(a[:, 1:], b[:, 1]) - np.maximum(a[:, :1], b[:, 0]) >= _AT_ONCE_S)


def _in_uniform(alike: Mask, others: list[Entry]) -> Mask:
    """The rows that resemble two of the others who are known to be two people."""
    strangers = _at_once(others, others) & ~np.eye(len(others), dtype=bool)
    return np.asarray(((alike @ strangers) & alike).any(1))
