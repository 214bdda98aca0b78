"""Made-up people, and what a camera and tracker do to a path."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from yardwatch.behaviour.trajectory.paths import Points, Track
from yardwatch.core.arrays import Floats, Indices
from yardwatch.training.behaviour.clips import LOITERING, RUNNING, STILL, WALKING, Clip

_HZ = 25
_SECONDS = {WALKING: (4, 35), LOITERING: (20, 50), RUNNING: (2, 16), STILL: (3, 40)}
_ODDS = (0.42, 0.16, 0.2, 0.22)


def _drift(random: Generator, size: int, memory: float) -> Floats:
    """Noise of spread 1 that forgets itself in `memory` samples."""
    kept = np.exp(-1 / memory)
    shocks = random.normal(size=size)
    shocks[1:] *= np.sqrt(1 - kept**2)
    return np.asarray(lfilter([1], [1, -kept], shocks))


def _drift_2d(random: Generator, size: int, memory: float) -> Points:
    return _drift(random, size, memory) + 1j * _drift(random, size, memory)


def _travel(random: Generator, size: int, speed: float) -> Points:
    """Velocities of someone who is going somewhere, along curves and round corners."""
    corners = (random.random(size) < 1 / (20 * _HZ)) * random.uniform(-1.7, 1.7, size)
    bends = _drift(random, size, 3 * _HZ) * random.choice([0, 0.05, 0.15]) / _HZ
    pace = 1 + _drift(random, size, 2 * _HZ) * random.choice([0, 0.04, 0.08])
    return np.asarray(speed * pace * np.exp(1j * np.cumsum(corners + bends)))


def _loiter(random: Generator, size: int) -> Points:
    """Velocities of someone who paces, circles, drifts or wanders within a few metres."""
    reach = random.uniform(0.7, 3.2)
    speed = random.uniform(0.25, min(0.5 + 0.6 * reach, 1.5))
    style = random.choice(["pace", "wander", "circle", "drift"], p=[0.3, 0.35, 0.2, 0.15])
    if style == "circle":  # Or an oval, or a figure of eight.
        phase = np.arange(size) / _HZ * speed / reach + random.uniform(0, 7)
        width = random.choice([1, random.random()])
        return np.asarray(
            speed * (np.cos(phase) + 1j * width * np.sin(random.choice([1, 1, 2]) * phase))
        )
    if style == "drift":
        places = uniform_filter1d(_drift_2d(random, size + 1, random.uniform(2, 8) * _HZ), _HZ)
        return np.asarray(np.diff(places / places.std() * np.clip(reach / 2, 0.6, 1.3)) * _HZ)
    legs: list[Points] = []
    here, side, longest_pause_s = 0j, 1, random.choice([0, 1.5, 4])
    while sum(map(len, legs)) < size:
        side = -side
        there = reach * np.sqrt(random.random()) * np.exp(2j * np.pi * random.random())
        there = side * reach + 0.1 * there if style == "pace" else there
        count = 1 + int(abs(there - here) / speed * _HZ)
        pause = np.zeros(int(random.uniform(0, longest_pause_s) * _HZ), complex)
        legs += [np.full(count, (there - here) / count * _HZ), pause]
        here = there
    return np.concatenate(legs)[:size]


def _act(random: Generator, label: int, size: int) -> Points:
    if label == WALKING:
        return _travel(random, size, random.triangular(0.3, 1.4, 2.25))
    if label == RUNNING:
        return _travel(random, size, 2.25 + min(random.exponential(1.3), 7))
    return _loiter(random, size) if label == LOITERING else np.zeros(size, complex)


def _person(random: Generator) -> tuple[Track, Indices]:
    """One to three acts, each running into the next."""
    acts = random.choice(len(_ODDS), random.integers(1, 4), p=_ODDS).tolist()
    sizes = [int(random.uniform(*_SECONDS[act]) * _HZ) for act in acts]
    parts, heading = [], 0.0
    for act, size in zip(acts, sizes, strict=True):
        parts.append(_act(random, act, size) * np.exp(1j * heading))
        heading = np.angle(parts[-1][-1]) + random.normal(0, 0.7)
    inertia = int(random.integers(1, _HZ))
    velocities = uniform_filter1d(np.concatenate(parts), inertia, mode="nearest")
    places = np.cumsum(velocities) / _HZ
    track = Track(np.arange(len(places)) / _HZ, np.column_stack([places.real, places.imag]))
    return track, np.repeat(acts, sizes)


def _tracked(random: Generator, track: Track, labels: Indices) -> tuple[Track, Indices]:
    """At some frame rate, with jitter, a wandering box, wild boxes, jumps and dropouts."""
    interval_s = 1 / random.choice([1, 2, 2.5, 2.5, 5, 5, 5, 10, 10, 25])
    _, kept = np.unique((track.times_s / interval_s + 1e-6) // 1, return_index=True)
    size = len(kept)
    error = _drift_2d(random, size, 0.01) * random.choice([0, 0.03, 0.08, 0.2]) * random.random()
    memory = random.uniform(0.3, 3) / interval_s
    error += _drift_2d(random, size, memory) * random.choice([0, 0.05, 0.15]) * random.random()
    if random.random() < 0.25:
        error += (random.random(size) < interval_s / 10) * _drift_2d(random, size, 0.01) * 0.6
    if random.random() < 0.1:
        error[random.integers(size) :] += complex(*random.normal(0, 0.7, 2))
    # A camera measures depth less well than width.
    error = error.real + 1j * error.imag * min(random.uniform(0.3, 1.5), 1)
    error *= np.exp(2j * np.pi * random.random())
    points = track.points_m[kept] + np.column_stack([error.real, error.imag])
    if random.random() < 0.3:
        points[_drift(random, size, 0.5 / interval_s) > 1.2] = np.nan
    return Track(track.times_s[kept], points), labels[kept]


def through_a_tracker(clip: Clip, random: Generator) -> Clip:
    pairs = [_tracked(random, *pair) for pair in zip(clip.tracks, clip.labels, strict=True)]
    return Clip(*map(list, zip(*pairs, strict=True)))


def simulate(people: int, random: Generator) -> Clip:
    tracks, labels = zip(*(_person(random) for _ in range(people)), strict=True)
    return through_a_tracker(Clip(list(tracks), list(labels)), random)
