"""A recipe: which data sets a detector learns from, and what each one may teach."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from yardwatch.core.rules import Names
from yardwatch.core.strict import AnyCase, StrictModel

Architecture = Literal["mobile", "baseline", "cspc", "br-yolo", "rfa-ema", "gaml", "mas-henet"]


class DataSet(StrictModel):
    """One data set in YOLO, COCO or VOC form. It supervises only the classes that it labels."""

    folder: str = Field(description="Relative to the data folder.")
    images: Names = Field(min_length=1, description="Its picture folders or lists to train on.")
    labels: dict[str, str] = Field({}, description="Its own class names to the detector's.")
    teacher: Names = Field([], description="Classes that the teacher labels, or completes.")
    absent: Names = Field([], description="Classes that none of its pictures shows.")
    decoys: Names = Field([], description="Its own classes that could be taken for flames.")
    bare_headed: bool = Field(False, description="Its people wear no helmets: heads are `head`.")
    hats: bool = Field(False, description="A teacher says which of its heads wear a cap or hat.")
    holdout: Names = Field([], description="Scored picture folders; lookalikes are dropped.")
    share: float = Field(1.0, gt=0, description="How often it is drawn, relative to the others.")
    widen: float = Field(1.0, gt=0, description="Undoes an export that squeezed its pictures.")
    credit: str = Field(description="Its makers, for the model's manifest.")
    licence: str


class Recipe(StrictModel):
    """The file that `yardwatch train detector` reads."""

    classes: Names = Field(min_length=1)
    sets: list[DataSet] = Field(min_length=1)
    architecture: Annotated[Architecture, AnyCase] = Field(
        "mobile", description="Only `mobile` starts from ImageNet; the others need far longer."
    )
    start: str | None = Field(None, description="A model to go on from, by name or path.")
    frozen: bool = Field(True, description="Keep the backbone's layers that a CPU trains slowly.")
    side_px: int = Field(320, ge=64, multiple_of=32, description="Side of a training mosaic.")
    batch: int = Field(16, ge=2)
    learning_rate: float = Field(2e-3, gt=0)
    image_px: int = Field(640, ge=32, le=4096, description="For the model's manifest.")
    largest_px: int | None = Field(None, ge=32, description="Likewise.")

    @model_validator(mode="after")
    def _classes_are_known(self) -> Self:
        for data in self.sets:
            for name in (*data.labels.values(), *data.teacher, *data.absent):
                if name not in self.classes:
                    raise ValueError(f"set {data.folder} names {name!r}, which is not in classes")
        return self
