"""The site file's settings for re-identification."""

from typing import Self

from pydantic import Field, model_validator

from yardwatch.core.strict import StrictModel, mistake


class MdrsWeights(StrictModel):
    """The paper's weights. Only their ratios matter."""

    colour: float = Field(0.40, ge=0)
    texture: float = Field(0.20, ge=0)
    shape: float = Field(0.15, ge=0)
    motion: float = Field(0.15, ge=0)
    size: float = Field(0.05, ge=0)
    time: float = Field(0.05, ge=0)

    @model_validator(mode="after")
    def _judges_looks(self) -> Self:
        if not self.colour + self.texture + self.shape:
            raise mistake("give colour, texture or shape a weight above 0")
        return self


class ReidSettings(StrictModel):
    enabled: bool = True
    keep_s: float = Field(3600, ge=10, description="How long a track is kept after it was seen.")
    max_tracks: int = Field(20_000, ge=10, description="In one area; the oldest go first.")
    min_score: float = Field(
        0.88, gt=0, le=1, description="For a match by looks: lower finds more, and more wrong ones."
    )
    vehicle_min_score: float = Field(0.93, gt=0, le=1, description="The same, of MDRS alone.")
    margin: float = Field(
        0.05, ge=0, le=1, description="How far such a match must lead anyone who looks alike."
    )
    mdrs_share: float = Field(0.3, ge=0, le=1, description="The rest is the embedding's.")
    weights: MdrsWeights = MdrsWeights()
    time_s: float = Field(60, gt=0, description="The gap at which MDRS's time part reaches 0.")
    floor_error_m: float = Field(
        0.5, gt=0, description="How far two cameras usually disagree on where someone stands."
    )
    max_speed_mps: float = Field(8, gt=0, description="Nobody crosses the floor faster.")
