import av
import numpy as np
import pytest

from videos import ramp, read, write_video
from yardwatch.core.site import Zone
from yardwatch.ingest.picture import Picture
from yardwatch.models.sizes import input_size
from yardwatch.runtime.masks import covered


def grey_with_patch(size_wh, box, value):
    frame = av.VideoFrame(*size_wh, "yuv420p")
    for plane, step in zip(frame.planes, (1, 2, 2), strict=True):
        samples = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
        left, top, right, bottom = box // step
        samples[:], samples[top:bottom, left:right] = 128, value
    return Picture(frame, 0, 1, 0)


@pytest.mark.parametrize("size_wh", [(1920, 1080), (2560, 1440), (2592, 1944), (768, 576)])
def test_scaling_smears_nothing_out_from_under_a_mask(size_wh):
    random = np.random.default_rng(0)
    for _ in range(6):
        shares = [*random.uniform(0.1, 0.4, 2), *random.uniform(0.6, 0.9, 2)]
        box = (shares * np.tile(size_wh, 2)).astype(int) // 2 * 2
        left, top, right, bottom = (box / np.tile(size_wh, 2)).tolist()
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        masks, small_wh = [Zone(camera="gate", polygon=corners)], input_size(size_wh, 640)
        dark, bright = (
            covered(grey_with_patch(size_wh, box, value).rgb(small_wh), masks).astype(int)
            for value in (60, 200)
        )
        assert np.abs(dark - bright).max() <= 8 < dark.max()


def test_a_codec_that_stores_its_pictures_bottom_up(tmp_path):
    video = write_video(tmp_path / "a.avi", ramp(3, (1280, 480)), codec="amv", pix_fmt="yuvj420p")
    small = read(video)[0][0].small
    assert small.shape == (256, 640, 3) and small[10, 10].min() > 240 > 40 > small[-10, 10].max()
