"""The `Classify` call."""

import numpy as np

from yardwatch.behaviour.gaits import classifier
from yardwatch.behaviour.trajectory.classifier import Track
from yardwatch.core.errors import InvalidInput
from yardwatch.v1 import behaviour_pb2 as pb

_MAX_SAMPLES, _MAX_NUMBER = 100_000, 1e11


def _track(given: pb.Trajectory) -> Track:
    if not len(given.times_s) == len(given.x_m) == len(given.y_m):
        raise InvalidInput(f"trajectory {given.id[:40]!r}: times_s, x_m and y_m differ in length")
    table = np.array([given.times_s, given.x_m, given.y_m], float).T
    if (np.abs(table) > _MAX_NUMBER).any():
        raise InvalidInput(f"trajectory {given.id[:40]!r}: these are not seconds and metres")
    return Track(table[:, 0], table[:, 1:])


def classify(request: pb.ClassifyRequest) -> pb.ClassifyResponse:
    given = request.trajectories
    if len(given) > _MAX_SAMPLES or sum(len(one.times_s) for one in given) > _MAX_SAMPLES:
        raise InvalidInput(f"one call takes at most {_MAX_SAMPLES:,} samples")
    return pb.ClassifyResponse(
        spans=[
            pb.Span(id=given[track].id, start_s=start_s, end_s=end_s, label=label, confidence=sure)
            for track, start_s, end_s, label, sure in classifier().spans(list(map(_track, given)))
        ]
    )
