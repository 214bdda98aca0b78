import wave

import numpy as np
import pytest

from videos import ramp, read, write_video
from yardwatch.core.errors import InvalidInput


def test_frames_keep_the_sources_numbers_and_the_last_is_analysed(tmp_path):
    frames, end = read(write_video(tmp_path / "a.mp4", ramp(30), fps=30), analyse_fps=10)
    assert [frame.stamp.number for frame in frames] == [*range(1, 30, 3), 30]
    assert frames[1].stamp.time_s == pytest.approx(1000.1)
    assert [frame.stamp.number for frame in frames if frame.inspect] == [1, 16, 30]
    assert (end.ending, end.problem) == ("recording_ended", None)


def test_a_variable_frame_rate_is_sampled_by_time(tmp_path):
    times_s = [*np.arange(0, 1, 0.02), *np.arange(1, 3, 0.25)]
    frames, _ = read(write_video(tmp_path / "a.mkv", ramp(58), times_s=times_s), analyse_fps=4)
    assert np.diff([frame.stamp.offset_s for frame in frames]) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "size_wh", "small_wh"),
    [
        ("a.mp4", "libx265", "yuv420p", (192, 128), (192, 128)),
        ("a.avi", "mjpeg", "yuvj422p", (322, 242), (320, 256)),
        ("night.mkv", "ffv1", "gray", (333, 221), (320, 224)),
        ("pal.mp4", "libx264", "yuv420p", (768, 576), (544, 416)),
        ("4k.mp4", "libx264", "yuv420p", (3840, 2160), (640, 352)),
        ("kai süd: 100%.ts", "libx264", "yuv420p", (96, 64), (96, 64)),
    ],
)
def test_codecs_sizes_and_names(tmp_path, name, codec, pix_fmt, size_wh, small_wh):
    frames, end = read(write_video(tmp_path / name, ramp(4, size_wh), 10, codec, pix_fmt), True)
    assert (len(frames), end.problem, frames[0].stamp.size_wh) == (4, None, size_wh)
    assert frames[0].small.shape == (*small_wh[::-1], 3)
    assert frames[0].small[[8, -8], [8, -8]].ravel() == pytest.approx([255] * 3 + [20] * 3, abs=6)


def test_a_phone_clip_is_turned_upright(tmp_path):
    frames, _ = read(write_video(tmp_path / "a.mp4", ramp(3), turn=-90))  # Clockwise to display.
    assert frames[0].stamp.size_wh == (64, 96)
    assert frames[0].small[8, -8].min() > 240 > frames[0].small[8, 8].max()


@pytest.mark.parametrize(
    ("size_wh", "pixel", "small_wh"),
    [
        ((960, 1080), "2/1", (640, 352)),
        ((704, 288), "6/11", (544, 416)),
        ((1280, 720), "2/1", (640, 352)),  # No camera sees so wide, so the claim is wrong.
    ],
)
def test_a_squeezed_picture_is_searched_in_its_true_shape(tmp_path, size_wh, pixel, small_wh):
    frames, _ = read(write_video(tmp_path / "a.ts", ramp(2, size_wh), x264=f"sar={pixel}"))
    assert (frames[0].stamp.size_wh, frames[0].small.shape[1::-1]) == (size_wh, small_wh)


def test_the_resolution_may_change_mid_stream(tmp_path):
    parts = [write_video(tmp_path / f"{w}.ts", ramp(10, (w, 64))).read_bytes() for w in (96, 192)]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    frames, _ = read(tmp_path / "both.ts", analyse_fps=10)
    assert [frame.stamp.size_wh[0] for frame in frames] == [96] * 10 + [192] * 10
    assert frames[-1].stamp.offset_s == pytest.approx(1.9)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {"movflags": "+faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_truncated_recording_is_read_as_far_as_it_goes(tmp_path, name, options):
    noise = np.random.default_rng(0).integers(0, 255, (100, 64, 96, 3), np.uint8)
    path = write_video(tmp_path / name, noise, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, end = read(path, analyse_fps=10)
    assert 40 < len(frames) < 55
    assert "of its 10.0 s could be read" in end.problem


def write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("gone.mp4", lambda path: None, "No such file"),
        ("folder.mp4", lambda path: path.mkdir(), "Is a directory"),
        ("empty.mp4", lambda path: path.touch(), "empty"),
        ("words.mp4", lambda path: path.write_text("hello " * 999), "not a video"),
        ("notes.txt", lambda path: path.write_text("hello\n" * 999), "not a video"),
        ("sound.wav", write_sound, "no moving picture"),
        ("photo.jpg", lambda path: path.write_text("x"), "yardwatch detect"),
        ("wide.mkv", lambda path: write_video(path, ramp(1, (8200, 16))), "limit of 8192"),
    ],
)
def test_what_is_not_video_is_refused_by_name(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InvalidInput, match=f"{name}: .*{cause}"):
        read(tmp_path / name)
