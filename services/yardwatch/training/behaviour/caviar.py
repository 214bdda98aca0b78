"""CAVIAR's lobby clips (EC project IST 2001 37540), as labelled tracks in metres."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from yardwatch.behaviour.trajectory.files import people_in
from yardwatch.core.arrays import Floats, Indices
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor
from yardwatch.runtime.files import read_text
from yardwatch.runtime.sheets import Sheet
from yardwatch.training.behaviour.clips import (
    LOITERING,
    RUNNING,
    STILL,
    UNLABELLED,
    WALKING,
    Clip,
    clip_of,
)

FLOOR_FILE = "ground_points.json"
_COLUMNS = ("frame", "id", "xc", "yc", "h", "movement", "role", "situation")
_FPS, _SIZE_WH = 25, (384, 288)
_BULGES = tuple(np.arange(0, 0.61, 0.05).tolist())
_MOVING_PX = 12  # In a second.


class _Ground(BaseModel):
    image_points_px: list[tuple[float, float]]
    ground_points_m: list[tuple[float, float]]


def read_sheet(path: Path) -> tuple[Sheet, Floats, Indices]:
    """With each row's foot point in pixels, and its label.

    Browsing while not wholly still stands in for loitering. Other motion on the spot, such as
    fighting or falling, has no label here, and nor have bags.
    """
    sheet = Sheet(path, _COLUMNS)
    movement, role, situation = (np.array(sheet.texts(name)) for name in _COLUMNS[-3:])
    meanings = {
        UNLABELLED: role == "leaving object",
        RUNNING: movement == "running",
        STILL: movement == "inactive",
        LOITERING: situation == "browsing",
        WALKING: movement == "walking",
    }
    feet = np.column_stack([sheet.numbers("xc"), sheet.numbers("yc") + sheet.numbers("h") / 2])
    return sheet, feet, np.select(list(meanings.values()), list(meanings), UNLABELLED)


def _lens(ground: _Ground, bulge: float) -> Callable[[Floats], Floats]:
    """From pixels to metres, through the division model of a wide-angle lens."""
    centre = np.divide(_SIZE_WH, 2)

    def straight(pixels: Floats) -> Floats:
        off = pixels - centre
        return np.asarray(off / (1 - bulge * (off**2).sum(1, keepdims=True) / (centre @ centre)))

    given = np.reshape(ground.image_points_px, (-1, 2))
    floor = Floor(straight(given), np.array(ground.ground_points_m), None)
    return lambda pixels: floor.metres(straight(pixels), _SIZE_WH)


def _unsteadiness(to_metres: Callable[[Floats], Floats], walks: Iterable[Floats]) -> float:
    """How much people's speeds stray from their own usual one. It needs no labels."""
    strays: list[float] = []
    for pixels in walks:
        moving = np.hypot(*np.diff(pixels, axis=0).T) > _MOVING_PX
        if moving.sum() >= 3:
            speeds = np.log(np.hypot(*np.diff(to_metres(pixels), axis=0).T)[moving])
            strays += np.abs(speeds - np.median(speeds)).tolist()
    return float(np.nan_to_num(np.sum(strays), nan=np.inf))


def read_caviar(folder: Path, bulges: Iterable[float] = _BULGES) -> dict[Path, Clip]:
    """The lens is not published, and makes people slow at the picture's edge and fast in its
    middle. Of `bulges`, the one is taken with which they keep their pace best."""
    try:
        ground = _Ground.model_validate_json(read_text(folder / FLOOR_FILE))
    except ValidationError:
        raise InvalidInput(
            f"{folder / FLOOR_FILE}: expected lists of image_points_px and ground_points_m"
        ) from None
    sheets = [
        read_sheet(path)
        for path in sorted(folder.glob("tracks/*.csv"))
        if not re.search(r"_v[2-9]$", path.stem)  # The same clip, labelled again.
    ]
    walks = [
        feet[ids == one][::_FPS]
        for sheet, feet, _ in sheets
        for ids in [np.array(sheet.texts("id"))]
        for one in np.unique(ids)
    ]
    lenses = (_lens(ground, bulge) for bulge in bulges)
    to_metres = min(lenses, key=lambda lens: _unsteadiness(lens, walks))
    clips = {}
    for sheet, feet, labels in sheets:
        people = people_in(sheet, sheet.numbers("frame") / _FPS, to_metres(feet))
        clips[sheet.path] = clip_of(people, labels)
    return clips
