import cv2
import numpy as np
import pytest

from yardwatch.core.boxes import iou
from yardwatch.core.geometry import Region, crosses_itself


@pytest.mark.parametrize("seed", range(20))
def test_depths_agree_with_opencv_on_concave_polygons(seed):
    random = np.random.default_rng(seed)
    angles = np.sort(random.uniform(0, 2 * np.pi, 9))
    corners = 0.5 + random.uniform(0.1, 0.45, (9, 1)) * np.stack(
        [np.cos(angles), np.sin(angles)], 1
    )
    points = random.uniform(0.01, 0.99, (200, 2)) * (640, 360)
    outline = (corners * (640, 360)).astype(np.float32)
    expected = [cv2.pointPolygonTest(outline, point, True) for point in points.tolist()]
    assert Region(corners, (640, 360)).depths(points) == pytest.approx(expected, abs=1e-3)


def test_the_frames_border_is_no_boundary():
    whole = Region(np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]), (100, 100))
    assert (whole.depths(np.array([[0.0, 100], [50, 130]])) == np.inf).all()


def test_a_bow_tie_crosses_itself_and_a_closed_square_does_not():
    assert crosses_itself(np.array([[0.0, 0], [1, 1], [1, 0], [0, 1]]))
    assert not crosses_itself(np.array([[0.0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]))


def test_iou_of_known_and_of_no_boxes():
    boxes = np.array([[0.0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6]])
    assert iou(boxes[:1], boxes)[0] == pytest.approx([1, 1 / 3, 0])
    assert iou(boxes[:0], boxes).shape == (0, 3)
