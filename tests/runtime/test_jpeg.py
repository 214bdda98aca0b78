import cv2
import numpy as np
import pytest

from yardwatch.results.thumbnails import Thumbnails
from yardwatch.runtime.images import from_bytes, to_jpeg
from yardwatch.runtime.jpeg import Jpeg


@pytest.mark.parametrize("size_wh", [(1, 1), (97, 65), (384, 200), (761, 577), (1920, 1080)])
@pytest.mark.parametrize("quality", [30, 90])
def test_a_marked_copy_is_what_a_whole_encoding_gives(size_wh, quality):
    random = np.random.default_rng(1)
    rgb = random.integers(256, size=(*size_wh[::-1], 3), dtype=np.uint8)
    plain = Jpeg(rgb, quality)
    assert plain.like(rgb.copy()) == plain.data
    assert (from_bytes(plain.data, "it") == from_bytes(to_jpeg(rgb, quality), "it")).all()
    for corners in [
        [(0, 0)] * 2,
        [np.subtract(size_wh, 1)] * 2,
        random.integers(size_wh, size=(2, 2)),
    ]:
        marked = cv2.rectangle(rgb.copy(), *corners, (230, 40, 40), 3)
        assert plain.like(marked) == Jpeg(marked, quality).data


def test_the_report_shows_a_snapshot_only_while_it_is_kept(tmp_path):
    rgb, thumbnails = np.full((1080, 1920, 3), (200, 40, 40), np.uint8), Thumbnails(tmp_path)
    for name in ("at_hand.jpg", "on_disk.jpg"):
        (tmp_path / name).write_bytes(to_jpeg(rgb, 100))
    thumbnails.add("at_hand.jpg", rgb)
    assert thumbnails.data_url("at_hand.jpg") == thumbnails.data_url("on_disk.jpg") is not None
    (tmp_path / "at_hand.jpg").unlink()
    (tmp_path / "on_disk.jpg").write_bytes(b"spoilt")
    assert thumbnails.data_url("at_hand.jpg") is thumbnails.data_url("on_disk.jpg") is None
