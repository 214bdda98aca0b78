"""Clips and stills from the spool, on real files of many kinds."""

import io
import threading

import av
import numpy as np
import pytest

from scenes import site
from videos import played, ramp, read_video, write_video
from yardwatch.core.camera import Camera
from yardwatch.core.messages import Frame
from yardwatch.ingest.clips import ClipMaker, still
from yardwatch.ingest.recording import Recording
from yardwatch.ingest.spool import Spool
from yardwatch.ingest.stage import Keeping
from yardwatch.models.blur import find_heads
from yardwatch.runtime.masks import masks_of

MASKED = site(
    masks={"home": {"camera": "gate", "polygon": [[0, 0], [0.5, 0], [0.5, 0.5], [0, 0.5]]}}
)


def spooled(path, spool=None, masks=()):
    spool, messages = spool or Spool(100, 100), []
    recording = Recording(
        "gate", Camera(source=str(path), analyse_fps=10), 1000, True, Keeping(masks, spool)
    )
    recording.read(messages.append, threading.Event())
    return spool, [message for message in messages if isinstance(message, Frame)]


def reordered(path, codec="libx264", open_gop=0):
    with av.open(str(path), "w") as container:
        x264 = f"bframes=3:b-adapt=0:scenecut=0:open-gop={open_gop}"
        options = {"x264-params": x264, "x265-params": "log-level=none"}
        stream = container.add_stream(codec, 10, options, width=96, height=64, gop_size=10)
        for rgb in ramp(80):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))
    return path


KINDS = {
    "a.mp4": (True, lambda path: write_video(path, ramp(80))),
    "reordered.mkv": (True, reordered),
    "reordered.ts": (True, reordered),
    "reordered.avi": (True, reordered),
    "open-gop.mp4": (False, lambda path: reordered(path, open_gop=1)),
    "open-gop.ts": (False, lambda path: reordered(path, open_gop=1)),
    "h265.mp4": (False, lambda path: reordered(path, "libx265")),
    "odd.avi": (False, lambda p: write_video(p, ramp(80, (97, 65)), 10, "mjpeg", "yuvj422p")),
    "444.mp4": (False, lambda path: write_video(path, ramp(80), pix_fmt="yuv444p")),
    "old.avi": (False, lambda path: write_video(path, ramp(80), codec="msmpeg4")),
    "phone.mp4": (False, lambda path: write_video(path, ramp(80), turn=90)),
}


@pytest.mark.parametrize("name", KINDS)
def test_a_clip_and_a_still_show_the_moment_whatever_the_source(name, tmp_path):
    copied, write = KINDS[name]
    spool, frames = spooled(write(tmp_path / name))
    source, at_s = [frame.pixels(frame.stamp.size_wh) for frame in frames], frames[43].stamp.time_s
    assert np.array_equal(still(spool.cut(at_s, at_s, at_s), []), source[43])
    times_s, pictures = played(ClipMaker(site()).mp4("gate", spool.cut(1002.3, at_s, 1005.95)))
    assert 37 <= len(times_s) < 45
    assert times_s == pytest.approx(np.arange(len(times_s)) / 10, abs=0.002)
    height, width, _ = pictures[0].shape
    assert (height, width) == tuple(side // 2 * 2 for side in source[0].shape[:2])
    # It begins by the time that was asked for, at a keyframe.
    source = np.array(source, float)[:, :height, :width]
    errors = [np.abs(pictures - source[n : n + len(pictures)]) for n in range(20, 24)]
    assert min(map(np.median, errors)) <= 1
    assert copied == (min(map(np.max, errors)) == 0)


def test_a_distant_keyframe_is_copied_but_not_shown(tmp_path):
    x264 = "keyint=999:scenecut=0:bframes=3"
    spool, frames = spooled(write_video(tmp_path / "a.mp4", ramp(200), x264=x264))
    mp4 = ClipMaker(site()).mp4("gate", spool.cut(1015.05, 1016, 1018))
    with av.open(io.BytesIO(mp4)) as clip:
        assert clip.duration / av.time_base == pytest.approx(3.1, abs=0.25)
        first = next(clip.decode(video=0))
    assert first.time == 0
    assert np.array_equal(first.to_ndarray(format="rgb24"), frames[150].pixels((96, 64)))


def test_damaged_video_is_encoded_anew(walkers, tmp_path):
    data = bytearray(write_video(tmp_path / "a.ts", read_video(walkers, 0, 30)).read_bytes())
    del data[len(data) // 376 * 188 : len(data) // 376 * 188 + 188 * 20]
    (tmp_path / "a.ts").write_bytes(data)
    spool, _ = spooled(tmp_path / "a.ts")
    assert len(played(ClipMaker(site()).mp4("gate", spool.cut(1000, 1001, 1003)))[0]) >= 28


def test_clips_that_overlap_share_their_encoding_and_are_whole(tmp_path):
    spool, _ = spooled(write_video(tmp_path / "a.avi", ramp(80), 10, "mjpeg", "yuvj420p"))
    maker, later = ClipMaker(site()), spool.cut(1002, 1004, 1007)
    maker.mp4("gate", spool.cut(1000, 1002, 1004.5))
    assert maker.mp4("gate", later) == ClipMaker(site()).mp4("gate", later)


def test_gradual_refresh_leaves_no_hole_in_clips_or_stills(tmp_path):
    x264 = "intra-refresh=1:scenecut=0"
    spool, frames = spooled(write_video(tmp_path / "a.ts", ramp(80, (320, 64)), x264=x264))
    maker = ClipMaker(site())
    for start_s in 1002, 1004:  # The second clip shares a second with the first.
        times_s, _ = played(maker.mp4("gate", spool.cut(start_s, start_s + 1, start_s + 3)))
        assert times_s == pytest.approx(np.arange(30) / 10, abs=0.002)
    for frame in frames[40:50]:
        at_s = frame.stamp.time_s
        assert np.array_equal(still(spool.cut(at_s, at_s, at_s), []), frame.pixels((320, 64)))


def test_a_copy_that_hides_its_lead_is_not_begun_within_a_refresh(tmp_path):
    x264 = "intra-refresh=1:scenecut=0"
    spool, _ = spooled(write_video(tmp_path / "a.ts", ramp(30, (320, 64)), fps=1, x264=x264))
    with av.open(io.BytesIO(ClipMaker(site()).mp4("gate", spool.cut(1012, 1017, 1022)))) as clip:
        assert [frame.time for frame in clip.decode(video=0)] == list(range(11))


def test_a_stream_joined_within_a_refresh_has_evidence_from_its_first_picture(tmp_path):
    x264 = "intra-refresh=1:scenecut=0:keyint=30"  # A sweep takes 6 pictures.
    data = write_video(tmp_path / "a.h264", ramp(90), x264=x264).read_bytes()
    (tmp_path / "a.h264").write_bytes(data[data.index(b"\0\0\0\1\x67", 1) :])  # No IDR is left.
    spool, frames = spooled(tmp_path / "a.h264")
    for frame in frames[0], frames[10]:
        at_s = frame.stamp.time_s
        assert np.array_equal(still(spool.cut(at_s, at_s, at_s), []), frame.pixels((96, 64)))
        times_s, _ = played(ClipMaker(site()).mp4("gate", spool.cut(at_s - 5, at_s, at_s + 0.5)))
        assert times_s[-1] >= at_s - 1000


def test_a_mask_covers_frames_stills_and_clips(tmp_path):
    masks = masks_of(MASKED, "gate")  # Over the white quarter.
    spool, frames = spooled(write_video(tmp_path / "a.mp4", ramp(30)), masks=masks)
    pictures = [frame.small for frame in frames] + [frames[0].pixels((48, 32))]
    pictures += [still(spool.cut(1001, 1001, 1001), masks)]
    pictures += played(ClipMaker(MASKED).mp4("gate", spool.cut(1000, 1001, 1002)))[1]
    assert all(15 < rgb.max() < 70 for rgb in pictures)


def test_lifting_a_mask_forgets_what_was_filmed_under_it(tmp_path):
    spool, _ = spooled(write_video(tmp_path / "a.mp4", ramp(30)))
    keeping = Keeping([], spool)
    keeping.hide(masks_of(MASKED, "gate"))
    assert spool.cut(1000, 1001, 1002)
    keeping.hide([])
    assert not spool.cut(1000, 1001, 1002)


def test_damage_before_a_slow_cameras_clip_does_not_empty_it(tmp_path):
    spool, _ = spooled(
        write_video(tmp_path / "a.mp4", ramp(30), fps=1, x264="keyint=99:scenecut=0")
    )
    cut = spool.cut(1019, 1024, 1029)
    cut.packets[16].playable = False
    assert len(played(ClipMaker(site()).mp4("gate", cut))[0]) == 10


def test_heads_are_blurred_and_the_rest_is_not(walkers):
    spool, frames = spooled(walkers)
    cut = spool.cut(1000, 1000, 1000.9)
    clip = played(ClipMaker(site(evidence={"blur_heads": True})).mp4("gate", cut))[1][0]
    sharp = frames[0].pixels((768, 576))
    change = np.abs(clip.astype(float) - sharp).mean(2)
    assert len(find_heads(sharp)) >= 3
    assert (change > 20).mean() < 0.02
    for x, y in ((268, 228), (512, 166), (662, 250)):  # The three heads on this frame.
        assert change[y - 7 : y + 7, x - 7 : x + 7].mean() > 4 * change[400:].mean()


@pytest.mark.parametrize("limits", [(2, 100), (100, 0.002)])
def test_the_spool_is_bounded_and_never_passes_off_another_moment(tmp_path, limits):
    spool, _ = spooled(write_video(tmp_path / "a.mp4", ramp(200)), Spool(*limits))
    assert spool.cut(1000, 1005, 1019) is None
    assert spool.cut(1015, 1025, 1030) is None
    assert 10 <= len(spool.cut(1000, 1019, 1020).packets) < 100


def test_a_group_that_outgrows_the_spool_gives_no_clip_until_the_next_keyframe(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (50, 64, 96, 3), np.uint8)
    path = write_video(tmp_path / "a.mp4", noise, x264="keyint=40:scenecut=0")
    spool, _ = spooled(path, Spool(100, path.stat().st_size / 2e6))
    assert spool.cut(1003, 1003.8, 1005) is None
    assert len(played(ClipMaker(site()).mp4("gate", spool.cut(1003, 1004, 1005)))[0]) == 10


@pytest.mark.parametrize("name", [name for name in KINDS if "reordered" in name])
def test_a_clip_can_be_cut_while_later_pictures_are_still_in_the_decoder(name, tmp_path):
    spool, lengths = Spool(100, 100), []

    def cut(message):
        if isinstance(message, Frame) and 20 < message.stamp.number < 40:
            now_s = message.stamp.time_s
            mp4 = ClipMaker(site()).mp4("gate", spool.cut(now_s - 1.5, now_s - 0.5, now_s))
            lengths.append(len(played(mp4)[0]))

    camera = Camera(source=str(reordered(tmp_path / name)))
    Recording("gate", camera, 1000, True, Keeping((), spool)).read(cut, threading.Event())
    assert min(lengths) >= 10


def test_after_a_change_of_resolution_clips_have_the_new_size_and_are_copied_again(tmp_path):
    parts = [write_video(tmp_path / f"{w}.ts", ramp(40, (w, 64))).read_bytes() for w in (96, 192)]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    spool, frames = spooled(tmp_path / "both.ts")
    maker = ClipMaker(site())
    for moment_s, width in ((1003.5, 96), (1004.5, 192)):
        _, pictures = played(maker.mp4("gate", spool.cut(1003, moment_s, 1005)))
        assert (len(pictures), pictures[0].shape[1]) == (20, width)
    _, pictures = played(maker.mp4("gate", spool.cut(1006.05, 1007, 1008)))
    assert np.array_equal(pictures[0], frames[60].pixels((192, 64)))
