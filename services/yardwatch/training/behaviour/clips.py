"""Real tracks with labels: a user's CSV files, or the CAVIAR data set."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from yardwatch.behaviour.trajectory.files import COLUMNS, People, Sheet, people_in, read_people
from yardwatch.behaviour.trajectory.forest import LABELS
from yardwatch.behaviour.trajectory.paths import Paths, Track
from yardwatch.core.arrays import Indices
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor
from yardwatch.runtime.files import read_text

WALKING, LOITERING, RUNNING, STILL = range(len(LABELS))
UNLABELLED = -1
_CAVIAR_FPS, _CAVIAR_WH = 25, (384, 288)
_CAVIAR_FLOOR = "ground_points.json"


class Clip(NamedTuple):
    """Tracks that are never parted between training and test. Their times rise."""

    name: str
    tracks: list[Track]
    labels: list[Indices]  # For each sample of each track.

    def labels_on(self, paths: Paths) -> Indices:
        """For each point of the resampled tracks, the label of the nearest sample."""
        result = np.empty(len(paths.points), np.int64)
        for track, (first, last) in zip(paths.tracks, paths.bounds, strict=True):
            times_s = self.tracks[track].times_s
            nearest = np.searchsorted(
                (times_s[1:] + times_s[:-1]) / 2, paths.times_s[first : last + 1]
            )
            result[first : last + 1] = self.labels[track][nearest]
        return result


def read_clips(sources: Sequence[Path]) -> list[Clip]:
    """Each source is a labelled CSV file, a folder of them, or CAVIAR's folder."""
    clips: dict[Path, Clip] = {}
    for source in sources:
        if (source / _CAVIAR_FLOOR).exists():
            found = _caviar(source)
        else:
            files = sorted(source.glob("[!.]*.[cC][sS][vV]")) if source.is_dir() else [source]
            found = {path: _labelled(path) for path in files}
        if not found:
            raise InvalidInput(f"{source}: no CSV files in this folder")
        clips |= {path.resolve(): clip for path, clip in found.items()}
    return list(clips.values())


def _clip(path: Path, people: People, labels: Indices) -> Clip:
    return Clip(path.stem, people.tracks, [labels[rows] for rows in people.rows])


def _labelled(path: Path) -> Clip:
    sheet = Sheet(path, (*COLUMNS, "label"))
    codes = {"": UNLABELLED} | {label: code for code, label in enumerate(LABELS)}
    words = [word.lower() for word in sheet.texts("label")]
    for row, word in enumerate(words):
        if word not in codes:
            raise sheet.error(row, f"the label {word[:40]!r} is none of {', '.join(LABELS)}")
    return _clip(path, read_people(sheet), np.array([codes[word] for word in words]))


class _GroundPoints(BaseModel):
    image_points_px: list[tuple[float, float]]
    ground_points_m: list[tuple[float, float]]


def _caviar(folder: Path) -> dict[Path, Clip]:
    """Browsing on the move stands in for loitering. Other motion on the spot has no label here."""
    try:
        ground = _GroundPoints.model_validate_json(read_text(folder / _CAVIAR_FLOOR))
    except ValidationError:
        raise InvalidInput(
            f"{folder / _CAVIAR_FLOOR}: expected image_points_px and ground_points_m"
        ) from None
    floor = Floor(np.array(ground.image_points_px), np.array(ground.ground_points_m), None)
    clips = {}
    for path in sorted(folder.glob("tracks/*.csv")):
        if re.search(r"_v[2-9]$", path.stem):  # The same clip, labelled again.
            continue
        sheet = Sheet(path, ("frame", "id", "xc", "yc", "h", "movement", "role", "situation"))
        movement, role, situation = (
            np.array(sheet.texts(name)) for name in ("movement", "role", "situation")
        )
        meanings = {
            UNLABELLED: role == "leaving object",  # A bag.
            RUNNING: movement == "running",
            STILL: movement == "inactive",
            LOITERING: situation == "browsing",
            WALKING: movement == "walking",
        }
        labels = np.select(list(meanings.values()), list(meanings), UNLABELLED)
        feet = np.column_stack([sheet.numbers("xc"), sheet.numbers("yc") + sheet.numbers("h") / 2])
        times_s = sheet.numbers("frame") / _CAVIAR_FPS
        clips[path] = _clip(path, people_in(sheet, times_s, floor.metres(feet, _CAVIAR_WH)), labels)
    return clips
