"""What a run tells the console, through the files in its `console` folder."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from yardwatch.core.arrays import Floats
from yardwatch.core.messages import Assessment, Headwear, Tracks
from yardwatch.core.review import Box

FOLDER, STATUS = "console", "status.json"


class Origin(BaseModel):
    """What the run's site was built from."""

    config: Path  # Relative to the results, if it is the run's own.
    sources: list[str]  # From the command line, without logins.
    model: str


class Health(BaseModel):
    source: str
    live: bool
    last_frame_s: float | None = None
    problem: str | None = None
    finished: bool = False
    people: dict[Headwear, int] | None = None  # Who have left, where heads are judged.


class Status(BaseModel):
    origin: Origin
    time_s: float
    finished: bool
    refusal: str | None  # Why the changed site file is not in force.
    cameras: dict[str, Health]


class Cut(BaseModel):
    """A `Stretch` of a recorded track."""

    track_id: int
    until_s: float
    identity: str
    number: int | None = None  # In a recording's track file, once the run has ended.


class Cuts(BaseModel):
    cuts: list[Cut]


class Mark(BaseModel):
    box: Box
    track_id: int | None = None  # A person's.
    label: str = ""
    headwear: Headwear = Headwear.UNKNOWN
    hazards: list[str] = []


class View(BaseModel):
    """A picture, and what was found on that very frame."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    jpeg: bytes
    size_wh: tuple[int, int]  # The source's.
    time_s: float | None = None
    marks: list[Mark] = []


def marks_of(tracks: Tracks, assessment: Assessment | None = None) -> list[Mark]:
    def mark(box: Floats, **facts: object) -> Mark:
        return Mark.model_validate({"box": list(box / np.tile(tracks.stamp.size_wh, 2)), **facts})

    people = tracks.only(tracks.confirmed)
    marks = [mark(b, track_id=i) for i, b in zip(people.ids.tolist(), people.boxes, strict=True)]
    if assessment:
        for one in marks:
            one.headwear = assessment.headwear[one.track_id or 0]
            one.hazards = assessment.hazards[one.track_id or 0]
    if tracks.things and (things := tracks.things.only(tracks.things.confirmed)).labels is not None:
        marks += [mark(b, label=str(n)) for n, b in zip(things.labels, things.boxes, strict=True)]
    return marks + [
        mark(b, hazards=[title]) for title, b in (assessment.others if assessment else ())
    ]
