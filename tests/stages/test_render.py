"""A live camera's annotated video, over days."""

import shutil

import av
import numpy as np
import pytest

from scenes import START_S, site
from videos import read_video
from yardwatch.core.messages import Frame, Stamp
from yardwatch.results.render import Renderer


def frame_at(time_s):
    stamp = Stamp("gate", 1, START_S + time_s, None, (96, 64))
    return Frame(stamp, lambda _: np.zeros((64, 96, 3), np.uint8), None)


def rendering(path, times_s, renderer=None):
    renderer = renderer or Renderer(path, site(), "gate", frame_at(0))
    for time_s in times_s:
        renderer.add(frame_at(time_s), None)
    return renderer


def test_it_plays_though_it_was_never_closed(tmp_path):
    renderer = rendering(tmp_path / "a.mp4", np.arange(300) / 10)
    assert len(read_video(tmp_path / "a.mp4")) > 200
    renderer.close()
    assert len(read_video(tmp_path / "a.mp4")) == 300


@pytest.mark.parametrize(("gap_s", "shown_s"), [(60, 60), (8 * 3600, 1), (-3600, 1)])
def test_it_keeps_its_pace_after_an_outage_or_a_step_of_the_clock(tmp_path, gap_s, shown_s):
    rendering(tmp_path / "a.mp4", np.cumsum([0, 0.5, gap_s, 0.5, 0.5])).close()
    with av.open(str(tmp_path / "a.mp4")) as video:
        steps_s = np.diff([frame.time for frame in video.decode(video=0)])
    assert steps_s == pytest.approx([0.5, shown_s, 0.5, 0.5], abs=1e-3)


def test_it_leaves_the_last_of_a_disk_to_incidents_and_their_evidence(tmp_path, monkeypatch):
    renderer = rendering(tmp_path / "a.mp4", range(5))
    usage = shutil.disk_usage(tmp_path)._replace(total=100e9, free=0.9e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    rendering(tmp_path / "a.mp4", range(5, 10), renderer).close()
    assert len(read_video(tmp_path / "a.mp4")) == 5
    rendering(tmp_path / "late.mp4", range(5)).close()
    assert not (tmp_path / "late.mp4").exists()
