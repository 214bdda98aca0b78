"""When a rule applies, in the site's own time."""

import re
from datetime import datetime, time, timedelta, tzinfo
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from yardwatch.core.strict import OneOrMore, StrictModel, mistake

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _day(word: str) -> str:
    for day in _DAYS:
        if len(word) >= 3 and day.startswith(word.lower()):
            return day[:3]
    raise mistake(f"{word!r} is not a day; use mon, tue, wed, thu, fri, sat or sun")


def _time_of_day(value: Any) -> time:
    parts = re.fullmatch(r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)(?::00)?", str(value))
    if not parts:
        raise mistake(f"{value!r} is not a time of day; write it as 07:00 or 19:30")
    return time(int(parts[1]) % 24, int(parts[2]))


class Schedule(StrictModel):
    """Hours that may run past midnight; they then belong to the day on which they start."""

    days: Annotated[list[Annotated[str, AfterValidator(_day)]], OneOrMore] = Field(
        [day[:3] for day in _DAYS], min_length=1
    )
    start: Annotated[time, BeforeValidator(_time_of_day)] = Field(time(0), alias="from")
    end: Annotated[time, BeforeValidator(_time_of_day)] = Field(time(0), alias="to")

    def covers(self, time_s: float, zone: tzinfo) -> bool:
        local = datetime.fromtimestamp(time_s, zone)
        started_today, before_end = local.time() >= self.start, local.time() < self.end
        overnight = self.end <= self.start
        within = (started_today or before_end) if overnight else (started_today and before_end)
        first_day = local if started_today else local - timedelta(days=1)
        return within and _DAYS[first_day.weekday()][:3] in self.days

    def __str__(self) -> str:
        return f"{' '.join(self.days)} {self.start:%H:%M} to {self.end:%H:%M}"
