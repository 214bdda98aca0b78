"""The console over a run that is going, and over the services."""

import json
import signal
import time

from commands import start
from consoles import Console
from deploy.local.camera import publishing
from deploy.local.footage import Lane, lanes_site, lanes_video
from deploy.local.processes import wait_for

STAYING = (Lane("staying", 0, 2, 2, 1),)
EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]
FLOOR = [{"pixel": [x, y], "metres": [x / 40, y / 40]} for x in (0, 160) for y in (0, 160)]


def soon(condition):
    return wait_for(lambda: condition() or time.sleep(0.3), 90)


def change_the_rules_and_see_them_apply(client, camera):
    def marks():
        answer = client.send("GET", f"/api/view?camera={camera}")
        return answer.status == 200 and json.loads(answer.data)["marks"]

    old = soon(lambda: client(f"incidents?rule=intrusion&open_only=true&camera={camera}"))[0]
    assert soon(marks)[0]["track_id"] and client("state")["cameras"][camera]["live"]
    setup = client("setup")
    draft = setup["draft"] | {"rules": [{"type": "intrusion", "zone": "drawn", "name": "new"}]}
    draft["zones"]["drawn"] = {"camera": camera, "polygon": EVERYWHERE}
    draft["floors"][camera] = {"floor": FLOOR}
    asked = {"base": setup["base"], "draft": draft, "camera": camera}
    soon(lambda: "new" in [one["change"] for one in client("setup/try", asked)["incidents"]])
    client("setup", asked, "PUT")
    new = soon(lambda: [one for one in client("incidents?zone=drawn") if one["evidence"]])[0]
    soon(lambda: client(f"incidents/{old['incident_id']}")["incident"]["ended_at"])
    name = new["evidence"][0]["url"].rpartition("/")[2]
    assert client.send("GET", f"/api/evidence/{name}").data.startswith(b"\xff\xd8")
    assert (
        client(f"incidents/{new['incident_id']}/acknowledge", {})["acknowledged_by"] == "operator"
    )
    soon(lambda: client("plan")[0]["people"])
    route = f"/api/route?identity={new['identity']}"
    soon(lambda: b'"path":[[' in client.send("GET", route).data)


def test_a_running_run_takes_saved_changes_and_says_what_it_refuses(rtsp, sample, tmp_path):
    clip, site = lanes_video(tmp_path / "clip.mp4", 2, STAYING * 2), tmp_path / "site.yaml"
    site.write_text(json.dumps(lanes_site({"gate": rtsp.url("gate")}, STAYING)))
    run = start("run", "--config", site, "--out", tmp_path / "out")
    try:
        with publishing(clip, rtsp.url("gate")):
            wait_for((tmp_path / "out/cameras.json").exists)
            with Console(tmp_path / "console", tmp_path / "out") as console:
                client = console.client("operator", console.first_password)
                change_the_rules_and_see_them_apply(client, "gate")
                assert rtsp.password not in str([client("state"), client("setup")])
                site.write_text(site.read_text().replace("/gate", "/other"))
                soon(lambda: "needs a new run" in (client("state")["refusal"] or ""))
    finally:
        run.send_signal(signal.SIGINT)
        errors = run.communicate(timeout=60)[1]
    assert run.returncode == 0, errors


def test_the_services_are_watched_and_set_up_through_grpc(new_cluster, rtsp, sample, tmp_path):
    clip = lanes_video(tmp_path / "clip.mp4", 2, STAYING * 2)
    site = lanes_site(dict.fromkeys("ab", rtsp.url("all")), STAYING)
    site["camera_defaults"]["analyse_fps"] = 5
    with publishing(clip, rtsp.url("all")), new_cluster(site) as cluster:
        cluster.start()
        alerting = cluster["alerting"]
        where = [f"grpc://{alerting.address}", "--config", cluster.site_file]
        where += [f"--{n}=grpc://{cluster[n].address}" for n in ("ingest", "tracking", "reid")]
        where += [f"--evidence=http://127.0.0.1:{alerting.http_port}"]
        with Console(tmp_path / "console", *where, YARDWATCH_TOKEN=cluster.token) as console:
            client = console.client("operator", cluster.token)
            change_the_rules_and_see_them_apply(client, "a")
            recording = {"cameras": {"door": {"source": str(clip)}}}
            cluster.write_site(recording | {"rules": [{"type": "no_helmet"}]})
            people = wait_for(lambda: client("state")["cameras"].get("door", {}).get("people"))
            assert sum(people.values()) == 2
            alerting.stop(signal.SIGKILL)
            assert "alerting at" in client("incidents", status=503)["error"]
        assert cluster.token not in console.log.read_text()
