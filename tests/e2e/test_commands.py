import json
import os
import sys

import cv2
import numpy as np
import pytest

from commands import yardwatch
from videos import read_video
from yardwatch.cli.options import needing
from yardwatch.core.errors import InvalidInput


def test_help_loads_nothing_heavy():
    done = yardwatch("--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "av", "cv2", "openvino"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "gone.mp4"], "gone.mp4: No such file or directory"),
        (["run", "empty.mp4"], "empty.mp4: the file is empty"),
        (["run", "site.yaml"], "site.yaml: not a video"),
        (["run", "--config", "site.yaml"], "site.yaml, line 2: camras: unknown setting"),
        (["run", "me:secret@127.0.0.1:1/a"], "camera camera: a URL needs a host"),
        (["run", "rtsp://me:se/cret==@127.0.0.1:1/a"], "a / in its password is written %2F"),
        (["run"], "nothing to watch"),
        (["run", "ftp://127.0.0.1/a"], "camera a: a URL needs a host, after rtsp://"),
        (["run", "rtsp://127.0.0.1/a", "--model", "peple"], "did you mean 'people'?"),
        (["detect", "site.yaml"], "site.yaml: not a picture"),
        (["track", "empty.mp4", "--fps", "5"], "empty.mp4: no rows"),
    ],
)
def test_bad_input_gives_status_2_one_line_and_no_output(tmp_path, arguments, message):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "site.yaml").write_text("site: quay\ncamras: {}\n")
    done = yardwatch(*arguments, "--out", "out", status=2, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert "cret" not in line
    assert done.stdout == ""
    assert {path.name for path in tmp_path.iterdir()} == {"empty.mp4", "site.yaml"}


def test_check_prints_each_cameras_rules_and_no_password(tmp_path, walkers):
    (tmp_path / "site.yaml").write_text(
        f"cameras:\n  gate: {{source: 'rtsp://me:secret@127.0.0.1:1/a'}}\n"
        f"  deck: {{source: {walkers}}}\n"
        "rules: [{type: no_helmet, cameras: deck}]"
    )
    lines = yardwatch("check", tmp_path / "site.yaml").stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == [
        "gate",
        "  fire",
        "  stillness",
        "  camera_fault",
        "deck",
        "  no_helmet",
        "  fire",
        "  stillness",
        "  camera_fault",
    ]
    assert "secret" not in lines[0]


def test_check_notices_a_password_variable_that_is_not_set(tmp_path):
    (tmp_path / "site.yaml").write_text(
        "cameras: {gate: {source: 'rtsp://127.0.0.1:1/a', username: me, password_env: NOT_SET}}"
    )
    assert "password_env" in yardwatch("check", tmp_path / "site.yaml", status=2).stderr


def test_detect_lists_the_people_in_a_folder_of_pictures(tmp_path, sample):
    (tmp_path / "day 1").mkdir()
    cv2.imwrite(str(tmp_path / "day 1/A.JPG"), read_video(sample, 0, 1)[0][..., ::-1])
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((50, 50), np.uint8))
    (tmp_path / "notes.txt").write_text("not a picture")
    yardwatch("detect", tmp_path, "--out", tmp_path / "found.json")
    found = json.loads((tmp_path / "found.json").read_text())
    people = sorted((row for row in found if row["label"] == "person"), key=lambda r: r["bbox"])
    assert [row["image"] for row in people] == ["day 1/A.JPG"] * 3
    assert people[0]["bbox"] == pytest.approx([252, 219, 32, 88], abs=7)
    assert (
        "already exists"
        in yardwatch("detect", tmp_path, "--out", tmp_path / "found.json", status=2).stderr
    )


@pytest.mark.parametrize("tracker", ["brs", "botsort"])
def test_track_keeps_the_files_own_frame_numbers(tmp_path, tracker):
    numbers = range(101, 200, 6)
    (tmp_path / "det.txt").write_text("".join(f"{n},-1,{3 * n},50,40,100,0.9\n" for n in numbers))
    yardwatch(
        "track", "det.txt", "--fps", 30, "--tracker", tracker, "--out", "out.txt", cwd=tmp_path
    )
    rows = np.loadtxt(tmp_path / "out.txt", delimiter=",")
    assert rows[:, :2].tolist() == [[number, 1] for number in numbers]
    assert rows[:, 2] == pytest.approx(3 * rows[:, 0], abs=2)


def test_names_are_printed_in_any_locale(tmp_path):
    site = "cameras: {Süd: {source: 'rtsp://127.0.0.1:1/a'}}"
    (tmp_path / "site.yaml").write_text(site, encoding="utf-8")
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = yardwatch("check", tmp_path / "site.yaml", env=env, encoding="utf-8")
    assert done.stdout.startswith("Süd: ")


def test_track_counts_the_boxes_that_it_drops(tmp_path):
    rows = ["1,-1,5,5,9,9,0.9", "1,-1,nan,5,9,9,0.9", "2,-1,5,5,0,9,0.9", "2,-1,5,5,9,9,nan"]
    (tmp_path / "det.txt").write_text("\n".join(rows))
    done = yardwatch("track", "det.txt", "--fps", 30, "--out", "out.txt", cwd=tmp_path)
    assert done.stderr.startswith("3 boxes left out")


def test_a_misspelt_rule_is_not_answered_with_an_empty_list(tmp_path):
    done = yardwatch("alerts", "list", tmp_path, "--rule", "no-helmet", status=2)
    assert "did you mean 'no_helmet'?" in done.stderr


def test_a_missing_extra_is_to_be_installed_in_this_python():
    with pytest.raises(InvalidInput) as caught, needing("training"):
        raise ModuleNotFoundError(name="torch")
    assert f'{sys.executable} -m pip install ".[training]"' in str(caught.value)
