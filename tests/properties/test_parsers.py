"""However a file is saved, it gives its content. However it is spoilt, it gives no crash."""

import contextlib
import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from yardwatch.behaviour.trajectory.files import COLUMNS, read_people
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.config import load_site
from yardwatch.runtime.images import from_bytes, to_jpeg, to_png
from yardwatch.runtime.sheets import Sheet
from yardwatch.runtime.yaml_text import TextLoader
from yardwatch.tracking.mot import read_detections
from yardwatch.training.datasets import yolo

PAGE = (Path(__file__).parents[2] / "docs/site-file.md").read_text()
SITE = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1].replace("rtsp://", "rtsp://me:secret@")
NUMBER = st.integers(-(10**6), 10**6).map(lambda n: n / 100)
SIDE = st.integers(200, 10**5).map(lambda n: n / 100)
SCRAPS = st.text(max_size=2) | st.sampled_from(
    [*"\n\t\0 ,;:.-#\"'[]{}*&!?|\xa0\u201c", "", "nan", "inf", "1e999", "9" * 30, "~", "<<: ", "*a"]
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers") / "a.txt"


@st.composite
def saved(draw, rows, header):
    mark, case = draw(st.sampled_from(".,")), draw(st.sampled_from([str, str.upper, str.title]))
    order = draw(st.permutations(range(len(header)))) if header else range(len(rows[0]))
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t| ")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\r\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    writer.writerows(draw(st.sampled_from([[], [["Gate 2, 1 March"], []], [["# Export", "", ""]]])))
    writer.writerows([[case(header[i]) for i in order]] if header else [])
    writer.writerows([str(row[i]).replace(".", mark) for i in order] for row in rows)
    writer.writerows(draw(st.sampled_from([[], [[""] * len(order)]])))
    return text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))


@st.composite
def spoilt(draw, text):
    pieces = re.findall(r"[\w.]+|\W", text)
    for _ in range(draw(st.integers(1, 3))):
        pieces[draw(st.integers(0, len(pieces) - 1))] = draw(SCRAPS)
    return "".join(pieces).encode()


@given(
    st.lists(
        st.tuples(
            st.integers(0, 9999),
            st.just(-1),
            NUMBER,
            NUMBER,
            SIDE,
            SIDE,
            st.floats(0, 1).map(lambda s: round(s, 2)),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([(), ("frame", "id", "bb_left", "top", "w", "height", "conf")]),
    st.data(),
)
def test_detections_survive_saving(path, rows, header, data):
    path.write_bytes(data.draw(saved(rows, header)))
    found = [
        [frame.stamp.number, *box, score]
        for frame in read_detections(path, 10)
        for box, score in zip(frame.boxes, frame.scores, strict=True)
    ]
    rows = sorted(rows, key=lambda row: row[0])
    assert found == [[n, x, y, x + w, y + h, score] for n, _, x, y, w, h, score in rows]


@given(
    st.lists(
        st.tuples(
            NUMBER, st.text('aZë7 ,;"|', min_size=1).map(str.strip).filter(bool), NUMBER, NUMBER
        ),
        min_size=1,
        max_size=4,
    ),
    st.data(),
)
def test_a_sheet_survives_saving(path, rows, data):
    path.write_bytes(data.draw(saved(rows, COLUMNS)))
    sheet = Sheet(path, COLUMNS)
    columns = [sheet.texts(name) if name == "id" else sheet.numbers(name) for name in COLUMNS]
    assert list(zip(*columns, strict=True)) == rows


@given(
    st.dictionaries(st.text(min_size=1), st.text() | st.lists(st.text(), max_size=2), max_size=3)
)
def test_names_and_values_in_yaml_stay_as_they_were_written(names):
    text = yaml.safe_dump({"Zones": names}, allow_unicode=True, default_style='"')
    assert yaml.load(text, TextLoader) == {"zones": names}
    assert yaml.safe_load(TextLoader(text).tidied()) == {"zones": names}


@given(spoilt(SITE))
def test_a_spoilt_site_file_loads_or_is_refused_by_line_without_its_password(path, data):
    path.write_bytes(data)
    try:
        site = load_site(path)
    except InvalidInput as error:
        assert re.match(rf"{re.escape(str(path))}, line \d+: ", str(error))
        assert "secret" not in str(error)
    else:
        assert set(site.cameras) >= {zone.camera for zone in site.zones.values()}


@given(spoilt("frame,id,left,top,width,height,score\n1,-1,10.5,20,30,80,0.9\n2,-1,11,20,30,80,1"))
@pytest.mark.filterwarnings("error")
def test_spoilt_detections_are_refused_or_in_order(path, data):
    path.write_bytes(data)
    with contextlib.suppress(InvalidInput):
        frames = list(read_detections(path, 10))
        assert (np.diff([-1, *(frame.stamp.time_s for frame in frames)]) > 0).all()
        assert not any((abs(frame.scores - 0.5) > 0.5).any() for frame in frames)


@given(spoilt("time_s,id,x_m,y_m\n0,a,1.5,2\n0.4,a,2,2\n0.4,b,0,0\n"))
@pytest.mark.filterwarnings("error")
def test_spoilt_trajectories_are_refused_or_in_order(path, data):
    path.write_bytes(data)
    with contextlib.suppress(InvalidInput):
        for times_s, points_m in read_people(Sheet(path, COLUMNS)).tracks:
            assert (np.diff(times_s) >= 0).all() and not np.isinf(points_m).any()


@given(spoilt("1 0.25 0.5 0.3 0.6\n0 0.1 0.1 0.5 0.1 0.3 0.4\n"))
@pytest.mark.filterwarnings("error")
def test_spoilt_labels_are_refused_or_lie_on_the_picture(path, data):
    path.write_bytes(data)
    with contextlib.suppress(InvalidInput):
        names, boxes = yolo.read_labels(path.with_suffix(".jpg"), {0: "a", 1: "b"})
        assert len(names) == len(boxes)
        assert ((boxes[:, :2] >= 0) & (boxes[:, :2] <= boxes[:, 2:]) & (boxes[:, 2:] <= 1)).all()


GREY = np.full((16, 16, 3), 99, np.uint8)


@given(st.sampled_from([to_jpeg(GREY, 90), to_png(GREY)]), st.data())
def test_a_spoilt_picture_is_refused_or_within_the_limit(picture, data):
    picture = bytearray(picture)
    for _ in range(3):
        picture[data.draw(st.integers(0, len(picture) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(InvalidInput):
        assert from_bytes(bytes(picture), "it", max_pixels=999).size <= 3 * 999
