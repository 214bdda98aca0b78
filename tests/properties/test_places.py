"""What holds for any box, zone, floor and schedule."""

from datetime import UTC

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from yardwatch.core.boxes import from_cxcywh, iou, to_cxcywh
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor
from yardwatch.core.geometry import Region, crosses_itself, polygon_area
from yardwatch.core.schedule import Schedule

SIZE = 640, 360


def pairs(values, least, most):
    return st.lists(st.tuples(values, values), min_size=least, max_size=most).map(np.array)


# On a coarse grid, corners coincide and points lie level with them, which is where geometry breaks.
GRID = st.integers(1, 9).map(lambda n: n / 10)
PLACE, SIDE = st.floats(-1e4, 1e4), st.floats(1, 1e4)
BOXES = st.lists(st.tuples(PLACE, PLACE, SIDE, SIDE), min_size=1, max_size=5).map(np.array)


@given(BOXES, PLACE, st.floats(1, 10))
def test_overlap_is_a_symmetric_share_wherever_and_however_large_the_boxes_are(given, shift, zoom):
    boxes = from_cxcywh(given)
    assert to_cxcywh(boxes) == pytest.approx(given, abs=1e-9)
    overlap = iou(boxes, boxes)
    assert ((overlap >= 0) & (overlap <= 1)).all()
    assert overlap == pytest.approx(overlap.T)
    assert overlap.diagonal() == pytest.approx(1)
    moved = boxes * zoom + shift
    assert iou(moved, moved) == pytest.approx(overlap, abs=1e-6)


@given(pairs(GRID, 3, 8), pairs(GRID, 1, 20), st.integers(0, 7), st.sampled_from([1, -1]))
def test_depth_is_opencvs_wherever_the_outline_starts_and_whichever_way_it_runs(
    corners, points, start, way
):
    assume(polygon_area(corners) > 1e-6)
    outline, points = (corners * SIZE).astype(np.float32), points * SIZE
    expected = [cv2.pointPolygonTest(outline, point, True) for point in points.tolist()]
    region = Region(np.roll(corners, start, 0)[::way], SIZE)
    assert region.depths(points) == pytest.approx(expected, abs=1e-3)


@given(pairs(GRID, 3, 7))
def test_sides_cross_exactly_when_whole_number_arithmetic_says_so(corners):
    whole = np.rint(corners * 10).astype(int).tolist()
    sides = list(zip(whole, whole[1:] + whole[:1], strict=True))

    def parts(side, other):
        (ax, ay), (bx, by) = side
        first, second = ((bx - ax) * (y - ay) - (by - ay) * (x - ax) for x, y in other)
        return first * second < 0

    assert crosses_itself(corners) == any(parts(a, b) and parts(b, a) for a in sides for b in sides)


@given(
    height_m=st.floats(2, 40),
    tilt=st.floats(0.1, 1.5),
    focal_px=st.floats(300, 3000),
    turn=st.floats(0, 6.3),
    origin=st.tuples(st.floats(0, 8e5), st.floats(0, 9e6)),
    more=pairs(st.floats(0, 1), 1, 6),
)
def test_a_floor_gives_the_true_metres_for_any_camera_and_map(
    height_m, tilt, focal_px, turn, origin, more
):
    pixels = (np.vstack([[(0, 0), (1, 0), (1, 1), (0, 1)], more]) * (0.8, 0.4) + (0.1, 0.55)) * SIZE
    across, down = ((pixels - np.divide(SIZE, 2)) / focal_px).T
    reach = height_m / (np.sin(tilt) + down * np.cos(tilt))
    places = reach * (across + 1j * (np.cos(tilt) - down * np.sin(tilt))) * np.exp(1j * turn)
    metres = np.column_stack([places.real, places.imag]) + origin
    for count in (4, len(pixels)):
        floor = Floor(pixels[:count], metres[:count], SIZE)
        np.testing.assert_allclose(floor.metres(pixels * 3, (1920, 1080)), metres, 0, 1e-3)


@given(pairs(st.floats() | GRID, 6, 6), pairs(st.floats() | GRID, 6, 6), st.integers(4, 6))
@pytest.mark.filterwarnings("error")
def test_any_points_are_refused_or_lie_on_the_floor_that_they_give(pixels, metres, count):
    try:
        floor = Floor(pixels[:count], metres[:count], None)
    except InvalidInput:
        return
    assert np.isfinite(floor.metres(pixels[:count], SIZE)).all()


CLOCK = st.times().map(lambda time: f"{time:%H:%M}")


@given(CLOCK, CLOCK, st.integers(0, 2 * 10**9), st.timezones() | st.just(UTC))
def test_each_moment_is_in_one_of_two_shifts_and_on_one_day(start, end, time_s, zone):
    assume(start != end)
    shifts = [
        Schedule.model_validate({"days": day, "from": first, "to": last})
        for day in ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
        for first, last in ((start, end), (end, start))
    ]
    assert sum(shift.covers(time_s, zone) for shift in shifts) == 1
