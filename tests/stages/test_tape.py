"""The recorded tracks from which the console draws trails and tries rules."""

import pytest

from scenes import START_S, Walker, frames
from yardwatch.core.messages import Ending, StreamEnd
from yardwatch.results.tape import Tape, line_of
from yardwatch.tracking.stage import TrackingStage


@pytest.mark.parametrize("people", [1, 150])
def test_the_tail_is_the_same_few_seconds_however_many_are_in_view(tmp_path, people):
    spots = [(50 + 60 * (n % 15), 50 + 55 * (n // 15)) for n in range(people)]
    crowd = [Walker([(0, *spot), (10, *spot)], size=(20, 45)) for spot in spots]
    tracks = map(TrackingStage().process, frames(crowd, 10, fps=2))
    end, tape = StreamEnd("gate", START_S + 60, Ending.SOURCE_LOST), Tape(tmp_path, "gate")
    tape.append([*map(line_of, [*tracks, end]), '[21,"cut off'])
    for tail, first in (False, 1), (True, 8):
        *read, last = tape.read(tail)
        assert [one.stamp.number for one in read] == list(range(first, 21))
        assert (len(read[-1].ids), last) == (people, end)
