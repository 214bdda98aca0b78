import numpy as np
import pytest

from yardwatch.core.camera import Camera
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor, floor_of

SIZE = 1000, 600
METRES = np.array([(-3, 6), (3, 6), (4, 20), (-4, 20.0)])


def pixels_of(metres):
    """A level camera 3 m up, whose horizon is row 100."""
    x, y = np.transpose(metres)
    return np.column_stack([500 + 800 * x / y, 100 + 800 * 3 / y])


@pytest.mark.parametrize("origin", [(0, 0), (431_000, 5_757_000)])
def test_other_points_land_where_they_are_also_in_map_coordinates(origin):
    floor, others = Floor(pixels_of(METRES), METRES + origin, None), [(0, 5), (-7, 35)]
    assert floor.metres(pixels_of(others), SIZE) - origin == pytest.approx(
        np.array(others), abs=1e-4
    )


def test_many_roughly_clicked_points_even_out():
    random = np.random.default_rng(0)
    metres = random.uniform((-4, 6), (4, 20), (30, 2))
    floor = Floor(pixels_of(metres) + random.normal(0, 2, (30, 2)), metres, None)
    assert np.abs(floor.metres(pixels_of(METRES), SIZE) - METRES).max() < 0.3


def test_a_stream_may_differ_in_size_from_the_picture_that_was_measured():
    points = [{"pixel": p, "metres": m} for p, m in zip(pixels_of(METRES), METRES, strict=True)]
    floor = floor_of(Camera(source="a.mp4", floor=points, floor_image=SIZE))
    assert floor.metres(pixels_of(METRES) / 2, (500, 300)) == pytest.approx(METRES)
    assert floor_of(Camera(source="a.mp4")) is None


def test_the_sky_and_the_horizon_are_nowhere():
    floor = Floor(pixels_of(METRES), METRES, None)
    assert np.isnan(floor.metres(np.array([(500, 20), (500, 100), (500, 101.0)]), SIZE)).all()


@pytest.mark.parametrize(
    ("pixels", "metres", "words"),
    [
        (pixels_of(METRES), [(0, 0), (1, 1), (2, 2), (0, 5)], "one line"),
        ([(0, 0), (10, 10), (20, 20), (30, 30)], METRES, "one line"),
        (pixels_of(METRES[[0, 1, 2, 2]]), METRES[[0, 1, 2, 2]], "one line"),
        ([(5, 5)] * 4, METRES, "all the same"),
        (pixels_of(METRES), METRES[[1, 0, 2, 3]], "swapped"),
        (pixels_of(METRES[:3]), METRES[:3], "four points or more"),
        (pixels_of(METRES), METRES * (1, np.nan), "two numbers"),
        ([(0, 0), (200, 201), (400, 400), (0, 300)], [(0, 0), (1, 1), (2, 2), (0, 5)], "one line"),
    ],
)
def test_points_that_describe_no_floor_are_refused(pixels, metres, words):
    with pytest.raises(InvalidInput, match=words):
        Floor(np.array(pixels, float), np.array(metres, float), None)


def test_the_error_is_reported_in_metres_and_names_the_mismeasured_point():
    metres = np.array([(x, y) for y in (6, 12, 20) for x in (-3, 0, 3.0)])
    pixels = pixels_of(metres)
    assert Floor(pixels, metres, None).errors_m().max() < 1e-6
    metres[4, 0] += 0.5
    floor = Floor(pixels, metres, None)
    assert 0.3 < floor.errors_m()[4] < 0.5
    assert "m at point 5; one pixel there is up to 0.17 m" in str(floor)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 1, 2, 3, 3]])
def test_four_points_claim_no_error(order):
    floor = Floor(pixels_of(METRES[order]), METRES[order], None)
    assert floor.errors_m() is None
    assert "add a fifth" in str(floor)
