"""The analysed rate follows the scene, and what is not analysed may not even be decoded."""

import contextlib
import io
import json
import math
import threading

import av
import numpy as np
import pytest

from commands import read_alerts, yardwatch
from videos import ramp, read, read_video, write_video
from yardwatch.core.camera import Camera
from yardwatch.core.site import Site, Zone
from yardwatch.ingest.clips import ClipMaker
from yardwatch.ingest.decoder import Decoder
from yardwatch.ingest.recording import Recording
from yardwatch.ingest.spool import Spool
from yardwatch.ingest.stage import Keeping

B_FRAMES = "bframes=3:b-adapt=0:b-pyramid=normal:keyint=40:ref=3"


def yard(count, walks=range(0), contrast=60, noise=0):
    """A figure of the least size that is detected, which moves during the frames `walks`."""
    random, left = np.random.default_rng(0), 40
    for index in range(count):
        left += 2 * (index in walks)
        grey = np.full((352, 640), 90.0) + noise * random.standard_normal((352, 640))
        grey[200:235, left : left + 12] += contrast
        yield np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)


def offsets(frames):
    return np.array([frame.stamp.offset_s for frame in frames if frame.small is not None])


@pytest.mark.parametrize(("contrast", "noise"), [(60, 0), (20, 2)])
def test_the_rate_rises_as_soon_as_a_distant_figure_moves(tmp_path, contrast, noise):
    path = write_video(tmp_path / "a.mp4", yard(80, range(41, 60), contrast, noise), fps=20)
    times_s = offsets(read(path)[0])
    assert times_s[times_s < 2.1] == pytest.approx([0, 0.5, 1, 1.5, 2])
    assert times_s[times_s > 2.1] == pytest.approx([2.3, 2.5, 2.8, 3, 3.5, 3.95])


def test_a_busy_scene_gets_the_full_rate(tmp_path):
    stripes = (np.roll(np.arange(96) % 32 * 8, 3 * index) for index in range(21))
    pictures = (np.tile(row[:, None], (64, 1, 3)).astype(np.uint8) for row in stripes)
    frames, _ = read(write_video(tmp_path / "a.mp4", pictures, fps=20))
    assert offsets(frames) == pytest.approx(np.arange(11) / 10)


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({}, 4),
        ({"analyse_fps": 10}, 19),
        ({"analyse_fps": 10, "idle_fps": 1}, 2),
        ({"idle_fps": 10}, 19),
    ],
)
def test_a_rate_that_was_asked_for_holds_in_a_still_scene(tmp_path, settings, count):
    frames, _ = read(write_video(tmp_path / "a.mp4", yard(20)), **settings)
    assert sum(offsets(frames) < 1.85) == count
    assert offsets([frame for frame in frames if frame.survey])[:2] == pytest.approx(
        [0, 1], abs=0.11
    )


@pytest.fixture(scope="module", params=[("a.mp4", B_FRAMES), ("a.ts", f"{B_FRAMES}:open-gop=1")])
def reordered(request, tmp_path_factory):
    name, x264 = request.param
    path = tmp_path_factory.mktemp("video") / name
    return write_video(path, yard(90, range(90)), fps=30, x264=x264)


@pytest.mark.parametrize("settings", [{}, {"analyse_fps": 7}, {"analyse_fps": 30}])
def test_skipping_changes_no_analysed_frame(reordered, settings):
    spared, whole = (read(reordered, every, **settings)[0] for every in (False, True))
    assert [frame.stamp.number for frame in whole] == list(range(1, 91))
    for ours, theirs in zip(spared, (f for f in whole if f.small is not None), strict=True):
        assert (ours.stamp.number, ours.inspect) == (theirs.stamp.number, theirs.inspect)
        assert ours.stamp.time_s == pytest.approx(theirs.stamp.time_s, abs=1e-6)
        assert (ours.small == theirs.small).all()


@pytest.mark.parametrize(
    ("name", "options", "settings"),
    [
        ("a.avi", {"fps": 30}, {}),
        ("gaps.mp4", {"times_s": [n / 30 + n // 22 * 2 for n in range(90)]}, {}),
        ("slow.mp4", {"fps": 5}, {"analyse_fps": 1}),
    ],
)
def test_skipping_keeps_numbers_and_times_on_awkward_video(tmp_path, name, options, settings):
    path = write_video(tmp_path / name, ramp(90), x264=B_FRAMES, **options)
    spared, whole = (read(path, every, **settings)[0] for every in (False, True))
    assert spared[-1].stamp.number == 90
    assert spared[-1].stamp.time_s == pytest.approx(whole[-1].stamp.time_s)
    for frame in spared:
        assert (frame.pixels((96, 64)) == whole[frame.stamp.number - 1].pixels((96, 64))).all()


def test_movement_under_a_mask_is_not_noticed(tmp_path):
    path, frames = write_video(tmp_path / "a.mp4", yard(21, range(21))), []
    mask = Zone(camera="a", polygon=[(0, 0.5), (0.3, 0.5), (0.3, 0.8), (0, 0.8)])
    recording = Recording("a", Camera(source=str(path)), 0, False, Keeping([mask]))
    recording.read(frames.append, threading.Event())
    assert offsets(frames[:-1]) == pytest.approx([0, 0.5, 1, 1.5, 2])


def test_pictures_that_no_other_needs_are_not_decoded(reordered):
    def same_beat(*times_s):
        return len({math.floor(time_s * 5) for time_s in times_s}) == 1

    with contextlib.closing(Decoder(reordered)) as decoder:
        assert 45 <= len(list(decoder.pictures(same_beat=same_beat))) < 65


def test_a_clip_holds_the_skipped_pictures_too(reordered):
    site = Site.model_validate({"cameras": {"deck": {"source": str(reordered)}}})
    spool = Spool(60, 10)
    recording = Recording("deck", site.camera("deck"), 0, False, Keeping(spool=spool))
    recording.read(lambda _: None, threading.Event())
    with av.open(io.BytesIO(ClipMaker(site).mp4("deck", spool.cut(0, 1, 4)))) as clip:
        times_s = [frame.time for frame in clip.decode(video=0)]
    assert np.diff(times_s) == pytest.approx([1 / 30] * 89, abs=1e-3)


def test_two_second_intrusions_into_a_still_scene_are_caught_in_time(sample, tmp_path):
    (scene,) = read_video(sample, 0, 1)
    figure, entries_s = scene[215:315, 245:290].copy(), {100: 1.05, 350: 3.8, 600: 6.7}

    def picture(time_s):
        rgb = scene.copy()
        for left, entry_s in entries_s.items():
            if 0 <= (inside_s := time_s - entry_s) < 2:
                left += round(25 * inside_s)
                rgb[440:540, left : left + 45] = figure
        return rgb

    video = write_video(tmp_path / "a.mp4", map(picture, np.arange(180) / 20), fps=20)
    lawn = {"camera": "a", "polygon": [[0, 0.8], [1, 0.8], [1, 1], [0, 1]]}
    site = {"zones": {"lawn": lawn}, "rules": [{"type": "intrusion", "zone": "lawn"}]}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    yardwatch("run", video, "--config", "site.yaml", "--out", "out", cwd=tmp_path)
    opened = [a["data"] for a in read_alerts(tmp_path / "out") if a["type"].endswith("opened")]
    onsets_s = [incident["offset_s"] for incident in opened if incident["rule"] == "intrusion"]
    assert all(0 <= late_s <= 0.5 for late_s in np.subtract(onsets_s, list(entries_s.values())))
    assert len(onsets_s) == 3
