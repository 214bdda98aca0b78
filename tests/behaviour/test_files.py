import csv
import io

import numpy as np
import pytest

from commands import yardwatch
from yardwatch.behaviour.trajectory.classifier import Span
from yardwatch.behaviour.trajectory.files import COLUMNS, read_people, write_spans
from yardwatch.behaviour.trajectory.forest import BUNDLED, load_forest
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.sheets import Sheet

HEADER = "time_s,id,x_m,y_m\n"
CLEAN = HEADER + "0.0,007,1.5,-2\n0.0,Zoë,0,0\n0.4,007,2.5,-2\n"


def read(tmp_path, text):
    (path := tmp_path / "paths.csv").write_bytes(text.encode())
    people = read_people(Sheet(path, COLUMNS))
    return {i: np.column_stack(t).tolist() for i, t in zip(people.ids, people.tracks, strict=True)}


def test_the_command_writes_spans_and_overwrites_nothing(tmp_path):
    rows = [
        f"{t / 5},{who},{speed * t / 5},3" for t in range(51) for who, speed in enumerate((0, 4))
    ]
    (source := tmp_path / "paths.csv").write_text(HEADER + "\n".join([*rows, "1,glimpse,0,0"]))
    done = yardwatch("behaviour", source, "--out", out := tmp_path / "spans.csv")
    header, *spans = csv.reader(io.StringIO(out.read_text()))
    assert header == ["id", "start_s", "end_s", "label", "confidence"]
    assert [span[:4] for span in spans] == [
        ["0", "0.0", "10.0", "still"],
        ["1", "0.0", "10.0", "running"],
    ]
    assert all(0.5 < float(span[4]) <= 1 for span in spans)
    assert "1 tracks left out" in done.stderr
    assert "already exists" in yardwatch("behaviour", source, "--out", out, status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\nNorth quay\n\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;;\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\xa0") + "\xa0\t\n",
        CLEAN.replace(HEADER, "Time (s),ID,X [m],Y m\n"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("\n", " \n"),
        CLEAN.replace("\n", " \n").replace(",", " "),
        "# " + CLEAN.replace(",", " , ") + "# The end\n",
        CLEAN.replace("0.4", HEADER + "0.4"),
        ',Y_M,X_M,ID,Time_s\n1,-2,2.5,"007",0.4\n2,-2,1.5,007,0\n3,0,0,Zoë,0\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == {"007": [[0, 1.5, -2], [0.4, 2.5, -2]], "Zoë": [[0, 0, 0]]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no header names the columns time_s,id,x_m,y_m"),
        ("frame,id,x,y\n1,1,1,1\n", "begins 'frame,id,x,y'"),
        ("time_s,id,x_m,y_m,x_m\n", "two columns are named x_m"),
        (HEADER, "no rows"),
        (HEADER + "0,a,1,\n0.4,a,2,\n", "y_m has no numbers"),
        (CLEAN + "#REF!,007,0,0\n", "line 5: time_s is '#REF!'"),
        (CLEAN + "0,8,007,3,5,-2\n", "line 5: 6 values under 4"),
        (CLEAN + "0.8,007,3", "line 5: 3 values under 4"),
        (CLEAN + '0.8,"007,3,4\n1,2,3,4\n', "unexpected end"),
        (CLEAN + '0.8,007,"1,234",0\n', "line 5: x_m is '1,234'"),
        (CLEAN + "12:00:01,007,0,0\n", "line 5: time_s is '12:00:01'"),
        (CLEAN + "0.8,007,inf,0\n", "line 5: x_m is inf"),
        (CLEAN + "0.8,,0,0\n", "line 5: the id is empty"),
        (CLEAN + ",007,0,0\n", "line 5: the time is missing"),
        (CLEAN + "0.4,007,9,9\n", "line 5: id 007 is in two places at 0.4 s"),
        (HEADER + "0,a,0,0\n400,a,0.5,0\n", "are the times in seconds"),
        (HEADER + "".join(f"{t / 5},a,{28 * t},0\n" for t in range(20)), "positions in metres"),
    ],
)
def test_bad_files_get_one_message(tmp_path, text, words):
    with pytest.raises(InvalidInput, match=words):
        read(tmp_path, text)


def test_an_id_is_one_person_however_its_accents_are_composed(tmp_path):
    assert len(read(tmp_path, CLEAN + "0.4,Zoe\u0308,0,0\n")["Zoë"]) == 2


def test_a_whole_number_is_one_id_with_or_without_a_point(tmp_path):
    people = read(tmp_path, HEADER + "0,1,0,0\n0.4,1.0,0,0\n0,1.1,5,5\n0,1.10,9,9\n")
    assert {name: len(rows) for name, rows in people.items()} == {"1": 2, "1.1": 1, "1.10": 1}


def test_an_empty_position_is_a_missing_sample(tmp_path):
    assert np.isnan(read(tmp_path, CLEAN + "0.8,007,,NA\n")["007"][2][1:]).all()


def test_no_id_becomes_a_formula(tmp_path):
    ids = ["=1+1", "-1", "-1+A1", "a,b"]
    write_spans(out := tmp_path / "o.csv", ids, [Span(i, 0, 1, "still", 1) for i in range(4)])
    written = [row["id"] for row in csv.DictReader(io.StringIO(out.read_text()))]
    assert written == ["'=1+1", "-1", "'-1+A1", "a,b"]


def test_the_bundled_forest_is_small():
    assert BUNDLED.stat().st_size < 1_000_000


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("features", lambda names: names[:9], "other features"),
        ("children", lambda nodes: nodes + 5, "damaged"),
        ("shares", lambda shares: shares[:, :3], "damaged"),
        ("thresholds", lambda values: values.astype(object), "damaged"),  # It would be a pickle.
    ],
)
def test_a_wrong_forest_is_refused(tmp_path, name, change, words):
    with np.load(BUNDLED) as arrays:
        np.savez(path := tmp_path / "forest.npz", **{**arrays, name: change(arrays[name])})
    with pytest.raises(InvalidInput, match=words):
        load_forest(path)


def test_half_a_forest_is_refused(tmp_path):
    (path := tmp_path / "forest.npz").write_bytes(BUNDLED.read_bytes()[:50_000])
    with pytest.raises(InvalidInput, match="damaged"):
        load_forest(path)
