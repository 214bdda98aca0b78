from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from yardwatch.core.schedule import Schedule

NIGHT = {"days": ["Monday"], "from": "19:00", "to": "7:00"}


@pytest.mark.parametrize(
    ("schedule", "instant", "covered"),
    [
        (NIGHT, "2026-03-02 18:59+01:00", False),
        (NIGHT, "2026-03-02 19:00+01:00", True),
        (NIGHT, "2026-03-03 06:59+01:00", True),  # Monday's night, on Tuesday.
        (NIGHT, "2026-03-03 07:00+01:00", False),
        (NIGHT, "2026-03-02 03:00+01:00", False),  # Sunday's night.
        ({"from": "02:00", "to": "03:00"}, "2026-10-25 02:30+02:00", True),  # The repeated hour,
        ({"from": "02:00", "to": "03:00"}, "2026-10-25 02:30+01:00", True),  # both times.
        ({"days": "sat"}, "2026-03-07 23:59+01:00", True),
        ({"days": "sat"}, "2026-03-08 00:00+01:00", False),
        ({"from": "22:00", "to": "24:00"}, "2026-03-02 23:30+01:00", True),
        ({"from": "22:00", "to": "24:00"}, "2026-03-03 00:30+01:00", False),
    ],
)
def test_covers(schedule, instant, covered):
    time_s = datetime.fromisoformat(instant).timestamp()
    assert Schedule.model_validate(schedule).covers(time_s, ZoneInfo("Europe/Amsterdam")) == covered
