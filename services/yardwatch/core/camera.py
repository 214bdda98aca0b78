"""A camera's part of the site file."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from yardwatch.core import urls
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import floor_of
from yardwatch.core.rules import (
    Names,
)
from yardwatch.core.strict import AnyCase, StrictModel, mistake

_BUSY_FPS, _IDLE_FPS = 10, 2
_WIDE_PX, _SQUAT_PX = 640, 544


def _area_name(name: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f]{1,200}", name):
        raise mistake("an area's name is one short line of text")
    return name


def _one_line(source: str) -> str:
    if re.search(r"[\x00-\x1f]", source):
        raise mistake("it holds a control character; put a path with backslashes in single quotes")
    return source


def _date_and_time(value: Any) -> Any:
    try:
        return datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise mistake(f"write {value[:40]!r} in the form 2026-03-02 19:30") from None


class CameraSettings(StrictModel):
    """What `camera_defaults` can set for all cameras, and each camera for itself."""

    username: str | None = None
    password_env: str | None = Field(None, description="The variable that holds the password.")
    analyse_fps: float | None = Field(None, ge=1, le=120, description="Fewer costs less.")
    idle_fps: float | None = Field(None, ge=1, le=120, description="While nothing moves.")
    detect_px: int | None = Field(
        None, ge=128, le=2048, description="The detector's long side: more finds smaller people."
    )
    model: str | None = Field(None, min_length=1, description="Its detector, if not the usual one.")
    scene_model: str = Field("scene", min_length=1, description="Of fire and vehicles.")
    handheld_model: str = Field("handheld", min_length=1, description="Of phones and cigarettes.")
    tracker: Annotated[Literal["brs", "botsort", "deepocsort"], AnyCase] = "brs"
    moving: bool = Field(False, description="It pans or sways, so its motion is measured.")
    min_head_px: float = Field(14, ge=4, description="A smaller head is unknown, not judged.")
    hidden_s: float = Field(10, ge=0, description="How long an incident waits for a hidden person.")
    parked_s: float = Field(120, ge=0, description="The same, for one who vanished without moving.")
    groups: Names = []
    area: Annotated[str, AfterValidator(_area_name)] = Field(
        "site", description="People are followed within one area."
    )

    def long_px(self, source_wh: tuple[int, int]) -> int:
        """By default, a picture of 4:3 gets as many pixels as one of 16:9."""
        return self.detect_px or (_WIDE_PX if max(source_wh) >= 1.5 * min(source_wh) else _SQUAT_PX)

    @property
    def most_fps(self) -> float:
        return self.analyse_fps or max(_BUSY_FPS, self.idle_fps or 0)

    @property
    def least_fps(self) -> float:
        """A rate that was asked for holds in a still scene too, unless `idle_fps` is given."""
        return min(self.most_fps, self.idle_fps or self.analyse_fps or _IDLE_FPS)


class FloorPoint(StrictModel):
    pixel: tuple[float, float]
    metres: tuple[float, float]


class Camera(CameraSettings):
    source: Annotated[str, AfterValidator(_one_line)] = Field(
        min_length=1, repr=False, description="A URL, or a path relative to the site file."
    )
    recorded_at: Annotated[datetime, BeforeValidator(_date_and_time)] | None = Field(
        None, description="When a recording began, for schedules; by default, when the run begins."
    )
    plane: str | None = None
    floor_image: tuple[int, int] | None = None
    floor: list[FloorPoint] | None = Field(None, min_length=4)

    @model_validator(mode="after")
    def _floor_is_flat(self) -> Self:
        try:
            floor_of(self)
        except InvalidInput as error:
            raise mistake(str(error), "floor") from None
        return self

    @property
    def live(self) -> bool:
        return urls.is_url(self.source)

    @property
    def pushed(self) -> bool:
        """Whether a client sends its frames to the ingest service."""
        return self.source.lower() == "push://"

    @property
    def shown_source(self) -> str:
        """The source as logs and reports may show it."""
        return urls.public(self.source) if self.live and not self.pushed else self.source
