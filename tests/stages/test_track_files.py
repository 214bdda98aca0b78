import numpy as np
import pytest

from scenes import Walker, detections
from yardwatch.core.errors import InvalidInput
from yardwatch.results.tracks import TrackWriter
from yardwatch.tracking.mot import read_detections
from yardwatch.tracking.tracker import Tracker, TrackerConfig

CLEAN = "1,-1,10.5,20,30,80,0.9,-1,-1,-1\n1,-1,200,20,30,80,0.8\n4,-1,12,20,30,80,0.9\n"


def read(tmp_path, text):
    (tmp_path / "det.txt").write_bytes(text.encode())
    frames = read_detections(tmp_path / "det.txt", fps=10)
    return [(f.stamp.number, f.stamp.time_s, f.boxes.tolist(), f.scores.tolist()) for f in frames]


def test_frame_numbers_become_time(tmp_path):
    assert read(tmp_path, CLEAN)[1] == (4, 0.4, [[12, 20, 42, 100]], [0.9])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", " ").replace(".", ",").replace("-", "\u2212"),
        CLEAN.replace("10.5", '"10,5"'),
        "frame,id,x,y,w,h,conf\n" + CLEAN,
        ",Conf,Frame,BB_left,BB_top,W,H\n0,.9,1,10.5,20,30,80\n1,.8,1,200,20,30,80\n2,.9,4,12,20,30,80",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "Detections at the gate\n\nFrame,ID,Left,Top,Width,Height,Score\n" + CLEAN + ",,,,\n\n",
        "".join(CLEAN.splitlines(True)[i] for i in (2, 0, 1)),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (CLEAN + "5,-1,12,20\n", "line 4: expected frame,id"),
        (CLEAN.replace("10.5", "ten"), "line 1: left is 'ten'"),
        (CLEAN.replace("0.8", "80"), "line 2: the score 80"),
        ("id,frame,x,y,width,height,score\n" + CLEAN, "line 1: the columns must be"),
        ("frame,id,x1,y1,x2,y2,conf\n" + CLEAN, "line 1: the columns must be"),
        ("frame,id,x,y,w,h,class,conf\n" + CLEAN, "line 1: the columns must be"),
        (CLEAN.replace("10.5", ""), "line 1: left is ''"),
        (CLEAN.replace("4,", "4.5,"), "line 3: the frame 4.5"),
        (CLEAN.replace("10.5", '"1,010"'), "line 1: left is '1,010', which could be"),
        ("1,-1,0.1,0.2,0.05,0.3,0.9\n", "fractions of the picture"),
        ("1,-1,1,1,9,9,0.5\n" * 5001, "over the limit of 5,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_by_line(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, text)


def test_a_recordings_tracks_cover_every_frame_in_order(tmp_path):
    walkers = [
        Walker([(0, 100, 300), (6, 460, 300)], hidden=[(2, 3)]),
        Walker([(1, 800, 300), (6, 800, 300)]),
        Walker([(4, 500, 500), (4.05, 500, 500)]),  # Never confirmed.
    ]
    tracker, writer = Tracker(TrackerConfig()), TrackWriter((tmp_path / "out.txt").open("w"))
    for number in range(1, 182, 3):
        writer.add(tracker.update(detections(walkers, (number - 1) / 30, number)))
    writer.close()
    rows = np.loadtxt(tmp_path / "out.txt", delimiter=",")
    assert rows[:, :2].tolist() == sorted(
        [[n, 1] for n in range(1, 182)] + [[n, 2] for n in range(31, 182)]
    )
    first = rows[rows[:, 1] == 1]
    assert first[:, 2] == pytest.approx(80 + 2 * (first[:, 0] - 1), abs=1.5)
