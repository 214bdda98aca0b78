"""Where someone has lately been."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

from yardwatch.core.arrays import Floats

Point = tuple[float, float, float, float, float]  # A time, and the box then.
_WIDTH, _STEP_S = 5, 0.15


class Trail:
    """It is kept flat, so that a crowd's trails become one table at the cost of a copy."""

    def __init__(self, points: Sequence[Point] = ()) -> None:
        self._values = array("d", [value for point in points for value in point])

    def __len__(self) -> int:
        return len(self._values) // _WIDTH

    @property
    def oldest(self) -> list[float]:
        return self._values[:_WIDTH].tolist()

    def add(self, now_s: float, box: list[float], keep_s: float) -> None:
        values, (left, top, right, bottom) = self._values, box
        if values and now_s - values[-_WIDTH] < _STEP_S:
            return
        # Rounded, it takes half the room in saved state.
        values.fromlist([now_s, round(left, 1), round(top, 1), round(right, 1), round(bottom, 1)])
        while len(values) > 2 * _WIDTH and now_s - values[_WIDTH] >= keep_s:
            del values[:_WIDTH]

    @staticmethod
    def table(*trails: "Trail") -> Floats:
        """(N, 5): their points, one trail after another."""
        return np.frombuffer(b"".join(trail._values for trail in trails)).reshape(-1, _WIDTH)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, schema_of: GetCoreSchemaHandler) -> Any:
        saved = core_schema.plain_serializer_function_ser_schema(lambda t: cls.table(t).tolist())
        points = schema_of.generate_schema(list[Point])
        return core_schema.no_info_after_validator_function(cls, points, serialization=saved)
