"""What the stages say to each other. Times are capture times in seconds since 1970, UTC."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Boxes, Floats, Image, Indices, Mask
from yardwatch.core.cause import Cause
from yardwatch.core.colours import Colours
from yardwatch.core.errors import InvalidInput

THUMBNAIL_WH = (64, 48)
CROP_WH = (64, 128)  # A person's box, stretched to this size for re-ID.
LONGEST_STEP_S = 2.0  # Nobody can be followed across a longer wait between two frames.
# For each label that was looked for on a frame: (N, 5) boxes and scores, of those believed.
Sightings = dict[str, Floats]


def in_order(seen: Sightings) -> tuple[Floats, NDArray[np.str_]]:
    """All rows, and the label of each."""
    labels = sorted(seen)
    rows = np.concatenate([np.empty((0, 5)), *(seen[label] for label in labels)])
    return rows, np.array([label for label in labels for _ in seen[label]], str)


class Ending(StrEnum):
    """Why a stream or an incident ended."""

    CLEARED = "cleared"
    OUT_OF_VIEW = "out_of_view"
    SOURCE_LOST = "source_lost"
    RECORDING_ENDED = "recording_ended"
    STOPPED = "stopped"
    MERGED = "merged"
    AUTHORISED = "authorised"


class Headwear(StrEnum):
    HELMET = "helmet"
    BARE = "bare"
    UNKNOWN = "unknown"


class Pose(NamedTuple):
    """Where a moving camera now shows what lay at z on its anchor frame: at turn * z + shift.

    Points are complex numbers, x + yi, in widths of the picture.
    """

    anchor_s: float
    turn_real: float
    turn_imag: float
    shift_x: float
    shift_y: float

    @property
    def turn(self) -> complex:
        return complex(self.turn_real, self.turn_imag)

    @property
    def shift(self) -> complex:
        return complex(self.shift_x, self.shift_y)

    def since(self, last: "Pose | None", width_px: int) -> tuple[complex, complex]:
        """The turn, and the shift in pixels; none if the two have different anchors."""
        if not last or last.anchor_s != self.anchor_s:
            return 1, 0
        turn = self.turn / last.turn
        return turn, (self.shift - turn * last.shift) * width_px


@dataclass(frozen=True, slots=True)
class Stamp:
    """Which frame a message is about."""

    camera: str
    number: int  # The source's own count, from 1 at each connection.
    time_s: float
    offset_s: float | None  # Into a recording; None for a live camera.
    size_wh: tuple[int, int]  # The picture that the message's boxes lie on.
    pose: Pose | None = None  # Only on a moving camera.


@dataclass(frozen=True, slots=True)
class Frame:
    """One decoded picture."""

    stamp: Stamp
    pixels: Callable[[tuple[int, int]], Image]  # Upright RGB at any (width, height), on demand.
    small: Image | None  # Detector-sized RGB; None if the frame is only passed on to be drawn.
    inspect: bool = False  # Whether costly looks at source resolution are due.
    survey: bool = False  # Whether a look at the whole scene is, too.


@dataclass(frozen=True, slots=True)
class Tick:
    """Time passes on a live camera that sends no frames."""

    camera: str
    time_s: float


@dataclass(frozen=True, slots=True)
class StreamEnd:
    """A recording or a connection is over."""

    camera: str
    time_s: float
    ending: Ending
    problem: str | None = None  # What was lost or unreadable, in words.


Signal = Tick | StreamEnd


@dataclass(frozen=True, slots=True)
class Signature:
    """Enough of a picture to tell that its camera is frozen, covered or moved."""

    thumbnail: NDArray[np.uint8]  # Grey, of `THUMBNAIL_WH`.
    checksum: int  # Of the detector's picture, so that even noise changes it.


@dataclass(frozen=True, slots=True)
class Detections:
    """The people on one frame. A frame without any still flows, because it ages tracks."""

    stamp: Stamp
    boxes: Boxes
    scores: Floats
    colours: Colours
    helmets: Floats  # Up to 1 for a helmet on the head, down to -1 for a bare head, 0 if unseen.
    threshold: float | None = None  # The score from which the model's people are believed.
    # By row, on inspection frames of cameras that take part in re-ID; None on any other frame.
    # The rows of `in_order(things)` follow those of the people.
    crops: dict[int, Image] | None = None
    sightings: Sightings = field(default_factory=dict)
    embeddings: NDArray[np.float16] | None = None  # For Deep OC-SORT; a weak box's row is zero.
    things: Sightings = field(default_factory=dict)  # Vehicles, and whatever else is to be tracked.
    signature: Signature | None = None  # On survey frames.


@dataclass(frozen=True, slots=True)
class Tracks:
    """The tracks that were seen on one frame."""

    stamp: Stamp
    ids: Indices  # From 1, for each camera.
    confirmed: Mask  # An unconfirmed track may yet turn out to be noise.
    trusted: Mask  # Its recent scores are high enough to raise an incident on.
    boxes: Boxes
    velocities_xy: Floats  # Pixels a second.
    scores: Floats
    colours: Colours
    helmets: Floats
    crops: dict[int, Image] | None = None  # Those of the detections, by track ID.
    sightings: Sightings = field(default_factory=dict)
    signature: Signature | None = None
    things: "Tracks | None" = None  # If any were looked for on this frame.
    labels: NDArray[np.str_] | None = None  # In `things`: what each was taken for this time.

    @classmethod
    def empty(cls, of: Detections) -> "Tracks":
        """For a frame without detections."""
        ids, mask, rates = np.zeros(0, np.int64), np.zeros(0, bool), np.zeros((0, 2))
        columns = ids, mask, mask, of.boxes, rates, of.scores, of.colours, of.helmets
        return cls(of.stamp, *columns, None if of.crops is None else {}, of.sightings)

    def only(self, rows: Mask) -> "Tracks":
        if all(rows.tolist()):
            return self
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        cut: dict[str, Any] = {n: p[rows] for n, p in parts.items() if isinstance(p, np.ndarray)}
        return replace(self, **cut)


@dataclass(frozen=True, slots=True)
class Views:
    """What re-ID is told of an inspection frame: where each confirmed track is, and a few crops."""

    stamp: Stamp
    ids: Indices
    boxes: Boxes
    velocities_xy: Floats
    crops: dict[int, Image]  # By track ID: RGB of `CROP_WH`, for the views worth embedding.
    vehicles: frozenset[int] = frozenset()  # The IDs that are no people.


@dataclass(frozen=True, slots=True)
class Recognition:
    """Re-ID takes a track for someone seen before. A later one for the same track replaces it."""

    camera: str
    track_id: int
    identity: str  # The `track_name` of that person's first track.
    time_s: float
    score: float
    parts: dict[str, float] = field(default_factory=dict)  # What the score was made of.
    beside: tuple[str, ...] = ()  # Names of the tracks that stood on the same spot at the time.


@dataclass(frozen=True, slots=True)
class Stretch:
    """Until this time, and since any earlier stretch, a track followed someone else than now."""

    camera: str
    track_id: int
    until_s: float
    identity: str


class Part(NamedTuple):
    """A span of a track, under the number that it has in a recording's track file."""

    number: int
    first_s: float
    last_s: float


def track_name(camera: str, track_id: int) -> str:
    """A track's identity, until it is recognised as someone else's."""
    return f"{camera}/{track_id}"


def stretch_name(track: str, until_s: float) -> str:
    return f"{track}@{until_s:.1f}"


def is_stretch(identity: str) -> bool:
    """Whether it has nothing but stretches, and so is named like `gate/17@1767268800.5`."""
    return "@" in identity.rpartition("/")[2]


def track_of(name: str) -> tuple[str, int]:
    camera, _, track_id = name.rpartition("/")
    return camera, int(track_id)


def first_track(identity: str) -> tuple[str, int]:
    """The track that a person is named after, or after a stretch of. It checks what users type."""
    if not (match := re.fullmatch(r"(.{1,200}/[0-9]{1,9})(@[0-9.]{1,20})?", identity)):
        raise InvalidInput("a person is written CAMERA/NUMBER, such as gate/12")
    return track_of(match[1])


@dataclass(frozen=True, slots=True)
class Identity:
    """The tracks that were one person on one camera, sent once that person is gone."""

    camera: str
    name: str
    track_ids: tuple[int, ...]
    headwear: Headwear  # Bare if they were ever judged so.


@dataclass(frozen=True, slots=True)
class Event:
    """The whole state of one hazard on one camera: sent when it starts, changes and ends."""

    key: str  # The same for every message about this hazard.
    camera: str
    rule: Cause
    started_s: float
    time_s: float
    reason: str  # Why the rule fired, in numbers.
    confidence: float = 1.0
    stamp: Stamp | None = None  # The frame on which it fired, and the person's box there.
    box: Floats | None = None
    track_ids: tuple[int, ...] = ()
    identity: str | None = None
    ending: Ending | None = None
    ended_s: float | None = None
    label: str = ""  # Of the person or thing that it is about, if there is one.

    @property
    def offset_s(self) -> float | None:
        """How far into a recording it started."""
        if not self.stamp or self.stamp.offset_s is None:
            return None
        return max(0, self.stamp.offset_s - (self.stamp.time_s - self.started_s))


@dataclass(frozen=True, slots=True)
class Assessment:
    """What behaviour makes of each of a frame's tracks, by track ID."""

    tracks: Tracks
    headwear: dict[int, Headwear]
    hazards: dict[int, list[str]]  # Names of the rules being broken.
    # Open hazards that are no one person's, such as a fire or a vehicle: a title and its last box.
    others: list[tuple[str, Floats]]
