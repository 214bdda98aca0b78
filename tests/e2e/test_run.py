import csv
import json
import os
import shutil
import signal
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from cloudevents.core.formats.json import JSONFormat

from commands import read_alerts, start, yardwatch
from deploy.local.processes import wait_for
from videos import ramp, read_video, write_video

FIELDS = {
    *("incident_id", "revision", "rule", "rule_name", "severity", "cameras", "zone", "started_at"),
    *("ended_at", "offset_s", "track_ids", "identity", "confidence", "evidence"),
}
# One person walks in this zone during the first three seconds of the footage.
SITE = """\
zones:
  "<b>road</b>": {camera: "=gate", polygon: [[0.28, 0.42], [0.5, 0.42], [0.5, 0.6], [0.28, 0.6]]}
rules:
  - {type: intrusion, zone: "<b>road</b>", name: "<script>x</script>"}
"""


@pytest.fixture(scope="module")
def finished(walkers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "site.yaml").write_text(SITE)
    shutil.copy(walkers, folder / "=gate.mp4")
    write_video(folder / "empty yard.mp4", ramp(25, (322, 242)), fps=25)
    arguments = "=gate.mp4", "empty yard.mp4", "--config", "site.yaml", "--analyse-fps", 5
    done = yardwatch("run", *arguments, "--render", "--out", "out", cwd=folder)
    return folder / "out", done


def test_an_intruder_in_real_footage_raises_a_valid_cloudevent_with_a_snapshot(finished):
    out, done = finished
    alerts = read_alerts(out)
    first = [alert for alert in alerts if alert["subject"] == alerts[0]["subject"]]
    changes = [alert["type"].removeprefix("yardwatch.incident.") for alert in first]
    assert (changes[0], sorted(changes[1:])) == ("opened", ["closed", "updated", "updated"])
    assert [alert["data"]["revision"] for alert in first] == [1, 2, 3, 4]
    assert first[0]["data"]["evidence"] == []  # The alert waits for none.
    for alert in alerts:
        assert JSONFormat().read(None, json.dumps(alert)).get_data().keys() >= FIELDS
        assert alert["data"]["cameras"] == ["=gate"]
    incident = first[-1]["data"]
    assert incident["offset_s"] < 0.5
    assert cv2.imread(str(out / incident["evidence"][0]["url"])).shape == (576, 768, 3)
    clip = incident["evidence"][1]
    assert (clip["kind"], len(read_video(out / clip["url"]))) == ("clip", 50)
    assert f'<a href="{clip["url"]}">' in (out / "report.html").read_text()
    assert "=gate 0:00 <script>x</script>: A person stood in" in done.stdout


def test_tracks_cover_every_source_frame_and_have_identities(finished):
    out, _ = finished
    rows = np.loadtxt(out / "tracks/=gate.txt", delimiter=",")
    assert np.unique(rows[:, 0]).tolist() == list(range(1, 51))
    assert (rows[:, 0] == 1).sum() == 3
    assert (out / "tracks/empty yard.txt").read_text() == ""
    identities = list(csv.DictReader((out / "identities.csv").read_text().splitlines()))
    assert sorted(int(row["track_id"]) for row in identities) == np.unique(rows[:, 1]).tolist()
    assert {row["camera"] for row in identities} == {"'=gate"}  # Text to a spreadsheet.


def test_the_report_is_self_contained_and_keeps_names_as_text(finished):
    page = (finished[0] / "report.html").read_text()
    assert "data:image/jpeg;base64," in page
    assert "&lt;script&gt;x" in page
    assert not any(part in page for part in ("<script", "<b>road", "http://", "https://"))


def test_the_video_is_h264_with_every_frame_and_the_alarm_drawn(finished):
    out, done = finished
    with av.open(str(out / "=gate.mp4")) as video:
        assert (video.streams.video[0].name, video.streams.video[0].pix_fmt) == ("h264", "yuv420p")
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx(
            np.arange(50) / 10, abs=1e-3
        )
    before, during = (read_video(out / "=gate.mp4", n, n + 1)[0][200:400, 200:450] for n in (2, 13))
    red = [(np.abs(rgb - np.array([230, 40, 40])).max(2) < 40).sum() for rgb in (before, during)]
    assert red[1] > red[0] + 300
    assert done.stdout.splitlines()[-1] == "Annotated video: out/empty yard.mp4"


def test_an_incident_just_before_a_pause_in_the_recording_has_its_clip(walkers, tmp_path):
    times_s = [n / 10 + 60 * (n >= 20) for n in range(25)]  # As when motion starts a recorder.
    write_video(tmp_path / "gate.mkv", read_video(walkers, 0, 25), times_s=times_s)
    (tmp_path / "site.yaml").write_text("rules: [{type: intrusion, min_duration_s: 0.5}]")
    yardwatch("run", "gate.mkv", "--config", "site.yaml", "--out", "out", cwd=tmp_path)
    alerts = read_alerts(tmp_path / "out")
    first = [alert["data"] for alert in alerts if alert["subject"] == alerts[0]["subject"]][-1]
    assert [item["kind"] for item in first["evidence"]] == ["snapshot", "clip"]
    assert len(read_video(tmp_path / "out" / first["evidence"][1]["url"])) >= 20


def test_results_are_never_overwritten(finished, walkers):
    out, _ = finished
    before = (out / "alerts.jsonl").read_bytes()
    assert "already exists" in yardwatch("run", walkers, "--out", out, status=2).stderr
    assert (out / "alerts.jsonl").read_bytes() == before


def test_rendering_never_overwrites_the_recording(walkers, tmp_path):
    source = shutil.copy(walkers, tmp_path)
    yardwatch("run", source, "--render", "--out", tmp_path, status=2)
    assert (tmp_path / "gate.mp4").read_bytes() == walkers.read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_early_leaves_valid_results(sample, tmp_path, number):
    site = "rules: [{type: intrusion}]\ncamera_defaults: {analyse_fps: 10}"  # Every frame.
    (tmp_path / "site.yaml").write_text(site)
    out = tmp_path / "out"
    process = start("run", sample, "--config", tmp_path / "site.yaml", "--render", "--out", out)
    wait_for(lambda: read_alerts(out))
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130, errors
    last = {alert["subject"]: alert["data"] for alert in read_alerts(out)}
    assert all(incident["ended_at"] for incident in last.values())
    assert "stopped" in {incident["close_reason"] for incident in last.values()}
    frames = np.loadtxt(out / "tracks/vtest.txt", delimiter=",")[:, 0].max()
    assert len(read_video(out / "vtest.mp4")) == frames < 795
    assert "stopped before the end" in (out / "report.html").read_text()


def test_a_run_loads_neither_pytorch_nor_telemetry(walkers, tmp_path):
    # Stands in for the package that OpenVINO's own wheel requires, and fails if it is imported.
    (tmp_path / "openvino_telemetry.py").write_text("import os; os._exit(9)")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "PYTHONPROFILEIMPORTTIME": "1"}
    done = yardwatch("run", walkers, "--out", tmp_path / "out", env=environment)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "openvino" in imported
    assert "torch" not in imported
    assert (
        subprocess.run([sys.executable, "-c", "import openvino"], env=environment).returncode == 9
    )


def test_the_demo_ends_by_naming_the_report_and_the_video(sample, tmp_path):
    *_, report, video = yardwatch("demo", cwd=tmp_path).stdout.splitlines()
    assert report == "Report: runs/demo-1/report.html"
    assert video == "Annotated video: runs/demo-1/vtest.mp4"
    assert "on-the-lawn" in {a["data"]["rule_name"] for a in read_alerts(tmp_path / "runs/demo-1")}


def test_the_watch_goes_on_when_its_reader_goes_away(walkers, tmp_path):
    (tmp_path / "site.yaml").write_text("rules: [{type: intrusion}]")
    with start("run", walkers, "--config", "site.yaml", "--out", "out", cwd=tmp_path) as process:
        process.stdout.close()
        process.wait(120)
    assert np.loadtxt(tmp_path / "out/tracks/gate.txt", delimiter=",")[-1, 0] == 50


def test_a_hole_in_a_recording_is_reported_and_not_counted_as_watched(tmp_path):
    times_s = [*np.arange(0, 2, 0.1), *np.arange(60, 62, 0.1)]
    yardwatch(
        "run", write_video(tmp_path / "a.mkv", ramp(40), times_s=times_s), "--out", tmp_path / "out"
    )
    page = (tmp_path / "out/report.html").read_text()
    assert "no picture for more than 2 s" in page
    assert "<td>0:03</td>" in page


@pytest.mark.parametrize("tracker", ["brs", "deepocsort"])
def test_people_in_two_views_of_one_floor_are_one_incident_each(tracker, walkers, tmp_path):
    mirrored = write_video(tmp_path / "deck.mp4", [rgb[:, ::-1] for rgb in read_video(walkers)])
    cameras, corners = {}, [(0, 100), (768, 100), (768, 576), (0, 576)]
    for name, source in (("gate", walkers), ("deck", mirrored)):
        floor = [
            {"pixel": [x if name == "gate" else 768 - x, y], "metres": [x / 40, y / 25]}
            for x, y in corners
        ]
        cameras[name] = {"source": str(source), "plane": "yard", "floor": floor}
    defaults = {"tracker": tracker, "moving": tracker != "brs"}
    site = {"camera_defaults": defaults, "cameras": cameras, "rules": [{"type": "intrusion"}]}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    done = yardwatch("run", "--config", tmp_path / "site.yaml", "--out", tmp_path / "out")
    last = {alert["subject"]: alert["data"] for alert in read_alerts(tmp_path / "out")}
    kept = [incident for incident in last.values() if "merged_into" not in incident]
    first = [incident for incident in kept if incident["offset_s"] < 0.5]
    assert len(first) == 3
    for incident in first:
        assert sorted((item["kind"], item["camera"]) for item in incident["evidence"]) == [
            (kind, camera) for kind in ("clip", "snapshot") for camera in ("deck", "gate")
        ]
        assert all((tmp_path / "out" / item["url"]).exists() for item in incident["evidence"])
    assert f"Incidents: {len(kept)} intrusion" in done.stdout
