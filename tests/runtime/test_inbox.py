import threading
import time
from dataclasses import replace

import pytest

from yardwatch.core.messages import Ending, Frame, Stamp, StreamEnd
from yardwatch.runtime.feed import Feed
from yardwatch.runtime.inbox import Inbox


def frame(camera, number, inspect=False):
    return Frame(Stamp(camera, number, number, None, (32, 32)), None, None, inspect, inspect)


def test_a_live_backlog_sheds_its_oldest_frames_fairly_and_counts_them():
    inbox = Inbox()
    for number in range(60):
        inbox.put("busy", frame("busy", number, inspect=number == 0), live=True)
    inbox.put("quiet", frame("quiet", 0), live=True)
    taken = [inbox.take() for _ in range(4)]
    assert [(f.stamp.camera, f.stamp.number) for f in taken] == [
        ("busy", 57),
        ("quiet", 0),
        ("busy", 58),
        ("busy", 59),
    ]
    assert inbox.shed == {"busy": 57}
    assert taken[0].inspect  # The shed frame's inspection is not lost,
    assert taken[0].survey  # nor its look for fire.


def test_the_end_of_a_stream_is_never_shed():
    inbox, end = Inbox(), StreamEnd("gate", 0, Ending.SOURCE_LOST)
    for message in (end, *(frame("gate", number) for number in range(9))):
        inbox.put("gate", message, live=True)
    assert inbox.take() == end


class Counting:
    live = False

    def __init__(self, name, count):
        self.name, self.count = name, count

    def read(self, emit, stop):
        for number in range(self.count):
            emit(replace(frame(self.name, number), small="pixels"))
        if not self.count:
            raise RuntimeError("a bug")


def first(count, feed):
    stamps = []
    feed.run(lambda frame, _: stamps.append(frame.stamp) or len(stamps) < count, threading.Event())
    return stamps


def test_recordings_lose_no_frame_and_keep_their_order_however_long_detection_takes():
    def detect(frame):
        time.sleep(0.002 * (frame.stamp.number % 7 == 0))

    stamps = first(1500, Feed({name: Counting(name, 500) for name in "abc"}, detect, cores=3))
    for name in "abc":
        assert [stamp.number for stamp in stamps if stamp.camera == name] == list(range(500))


@pytest.mark.parametrize("failing", ["camera", "detection", "handler"])
def test_a_failure_in_any_thread_reaches_the_caller(failing):
    def step(name, frame):
        if name == failing and frame.stamp.number == 20:
            raise RuntimeError("a bug")
        return True

    source = Counting("a", 0 if failing == "camera" else 50)
    feed = Feed({"a": source}, lambda frame: step("detection", frame), cores=2)
    with pytest.raises(RuntimeError, match="a bug"):
        feed.run(lambda frame, _: step("handler", frame), threading.Event())


class Paced:
    live, duration_s = False, 100

    def __init__(self, name, step_s, opening_s):
        self.name, self.step_s, self.opening_s = name, step_s, opening_s

    def read(self, emit, stop):
        time.sleep(self.opening_s)
        for offset_s in (n * self.step_s for n in range(round(100 / self.step_s))):
            emit(Frame(Stamp(self.name, 1, offset_s, offset_s, (32, 32)), None, None))


def test_a_still_recording_waits_for_a_busy_one_of_the_same_time_that_is_slow_to_open():
    sources = {"busy": Paced("busy", 0.125, 0.05), "still": Paced("still", 0.5, 0)}
    lead_s, busy_s = 0, 0
    for stamp in first(1000, Feed(sources, None, 1, abreast=sources)):
        if stamp.camera == "busy":
            busy_s = stamp.offset_s
        lead_s = max(lead_s, stamp.offset_s - busy_s)
    assert lead_s <= 2.5  # The inbox holds three frames, and a fourth waits for it.
