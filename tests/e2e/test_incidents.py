"""The `alerts` commands, on a finished run and on one that is still going."""

import json
import os
import signal

from commands import read_alerts, start, yardwatch
from deploy.local.camera import publishing
from deploy.local.footage import Lane, lanes_site, lanes_video
from deploy.local.processes import wait_for
from receivers import SECRET, Hook
from videos import read_video
from yardwatch.alerting.store import open_store
from yardwatch.core.review import Action, Filter, MuteOrder, Verdict
from yardwatch.training.datasets.sets import read_part

ENVIRONMENT = {**os.environ, "SECRET": SECRET, "no_proxy": "*"}


def site_file(folder, site, hook):
    notify = {"webhooks": {"pager": {"url": hook.url, "secret_env": "SECRET"}}}
    (folder / "site.yaml").write_text(json.dumps({**site, "notify": notify}))
    return folder / "site.yaml"


def test_a_finished_run_is_reviewed_exported_and_delivered_late(walkers, tmp_path):
    site = {"cameras": {"gate": {"source": str(walkers)}}, "rules": [{"type": "intrusion"}]}
    out, data = tmp_path / "out", tmp_path / "data"
    with Hook(status=500) as hook:
        config = site_file(tmp_path, site, hook)
        done = yardwatch("run", "--config", config, "--out", out, env=ENVIRONMENT)
        assert "alerts deliver" in done.stderr
        hook.status, hook.heard = 200, []
        yardwatch("alerts", "deliver", out, "--config", config, env=ENVIRONMENT)
        assert sorted(hook.ids) == sorted(alert["id"] for alert in read_alerts(out)) != []
    *_, unsure, poster = yardwatch("alerts", "list", out).stdout.splitlines()
    unsure, poster = (line.split()[2] for line in (unsure, poster))
    yardwatch("alerts", "false", out, poster, "--actually", "nothing", "--operator", "ann\x1b[2J")
    assert read_alerts(out)[-1]["data"]["false_by"] == "ann\x1b[2J"
    assert "ann [2J mark_false" in yardwatch("alerts", "audit", out).stdout
    open_store(str(out)).mark_false(unsure, Verdict(operator="bob"))
    yardwatch("alerts", "export", out, "--out", data)
    pictures = {one.path.name[:8]: one for one in read_part(data / "people", "train")[1]}
    people = {
        name: [sure for label, sure in zip(one.names, one.sure, strict=True) if label == "person"]
        for name, one in pictures.items()
    }
    assert people[poster] == [True] * 2  # Of the three who are in view.
    assert sorted(people[unsure]) == [False, True, True]


def test_a_folder_that_is_no_runs_is_refused_and_left_alone(tmp_path):
    assert "no incidents.db" in yardwatch("alerts", "list", tmp_path, status=2).stderr
    assert not any(tmp_path.iterdir())


def test_alerts_go_out_when_no_evidence_fits(walkers, tmp_path):
    (tmp_path / "site.yaml").write_text("{rules: [{type: intrusion}], evidence: {max_gb: 1e-6}}")
    done = yardwatch("run", walkers, "--config", "site.yaml", "--out", "out", cwd=tmp_path)
    assert "snapshot not saved" in done.stderr and "clip not saved" in done.stderr
    last = {alert["subject"]: alert["data"] for alert in read_alerts(tmp_path / "out")}
    assert {(bool(one["ended_at"]), len(one["evidence"])) for one in last.values()} == {(True, 0)}
    assert not any((tmp_path / "out/evidence").iterdir())


def test_a_running_run_obeys_a_mute_until_it_ends(sample, rtsp, tmp_path):
    lanes = (Lane("stays", 0, 4, 4, 0.5),)
    site, out = lanes_site({"gate": rtsp.url("gate")}, lanes), tmp_path / "out"
    site["evidence"] = {"before_s": 1, "after_s": 1}
    clip, order = (
        lanes_video(tmp_path / "a.mp4", 4, lanes),
        {"camera": "gate", "rule_name": "stays"},
    )

    def heard(**facts):
        return [one for one in hook.heard if facts.items() <= one["data"].items()]

    with Hook() as hook:
        run = start(
            "run", "--config", site_file(tmp_path, site, hook), "--out", out, env=ENVIRONMENT
        )
        try:
            wait_for((out / "cameras.json").exists)
            store = open_store(str(out))
            mute = store.mute(MuteOrder(operator="ann", duration_s=600, **order))
            with publishing(clip, rtsp.url("gate")):
                wait_for(lambda: any(i.evidence for i in store.incidents(Filter(mode="muted"))), 60)
                store.unmute(mute.mute_id, Action(operator="ann"))
                (real,) = wait_for(lambda: heard(revision=1), 30)
                yardwatch("alerts", "ack", out, real["subject"], "--operator", "bob")
                wait_for(lambda: heard(acknowledged_by="bob"), 30)
            with publishing(clip, rtsp.url("gate")):  # A new connection, so a new incident.
                filmed = wait_for(
                    lambda: [a for a in hook.heard if len(a["data"]["evidence"]) > 1], 60
                )
        finally:
            run.send_signal(signal.SIGINT)
            printed, errors = run.communicate(timeout=60)
    assert run.returncode == 0, errors
    assert real["data"]["evidence"] and not heard(mode="muted")
    assert printed.count("stays: ") == len(heard(revision=1))
    assert 10 <= len(read_video(out / filmed[0]["data"]["evidence"][1]["url"])) <= 35
