"""The console's server over a finished run, called as its page calls it and as it must not be."""

import base64
import csv
import http.client
import io
import json
import ssl

import pytest
import trustme

from commands import read_alerts, yardwatch
from consoles import PASSWORD, Console
from yardwatch.console.accounts import Paused, Sessions, Users
from yardwatch.console.guard import Guard
from yardwatch.console.local import RunFolder
from yardwatch.console.server import application
from yardwatch.runtime.images import from_bytes

FORMULA = "=cmd|' /C calc'!A0"
LEFT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


@pytest.fixture(scope="module")
def out(walkers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    rules = [{"type": "intrusion", "name": FORMULA}, {"type": "no_helmet"}]
    (folder / "site.yaml").write_text(json.dumps({"timezone": "Asia/Kolkata", "rules": rules}))
    yardwatch("run", walkers, "--config", "site.yaml", "--out", "out", cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def console(out, users):
    with Console(out.parent / "console", out, "--users", users) as server:
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def ann(console):
    return console.client("ann")


def test_every_call_needs_a_session_and_every_change_an_operator(console, out, users, ann):
    incident = ann("incidents")[0]
    values = {"id": incident["incident_id"], "number": 1}
    values["name"] = incident["evidence"][0]["url"].removeprefix("evidence/")
    app = application(RunFolder(out, None), Guard(Sessions(Users(users), None), 1, None))
    calls = {(r.method, r.resource.canonical.format(**values)) for r in app.router.routes()}
    calls = {(m, p) for m, p in calls if p.startswith("/api/") and p != "/api/session"}
    assert len(calls) > 20
    stranger, viewer = console.client(), console.client("vic")
    for method, path in calls:
        assert stranger.send(method, path).status == 401, path
        only_operators = method not in ("GET", "HEAD") or "setup" in path
        assert (viewer.send(method, path).status == 403) == only_operators, path
    assert viewer.send("GET", "/api/%73etup").status == 403


def test_other_sites_and_rebound_names_are_refused_even_with_a_session(console, ann):
    target = f"/api/incidents/{ann('incidents')[0]['incident_id']}/acknowledge"
    assert ann.send("POST", target, Origin="http://127.0.0.1:1").status == 403
    assert ann.send("POST", target, Origin="null").status == 403
    assert ann.send("POST", target, Content_Type="text/plain").status == 415
    assert ann.send("GET", "/api/incidents", Sec_Fetch_Site="same-site").status == 403
    for path in ("/", "/api/incidents"):
        assert ann.send("GET", path, Host=f"rebound.example:{console.port}").status == 421
        answer = ann.send("GET", path, Host=f"localhost:{console.port}")
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert answer.status == 200
    assert "acknowledged_by" not in ann("incidents")[0]
    assert ann.send("GET", "/api/evidence/..%2Fincidents.db").status == 404


def test_the_csv_keeps_formulas_as_text_and_names_who_is_signed_in(out, ann):
    incident = ann("incidents?rule=intrusion")[-1]["incident_id"]
    ann(f"incidents/{incident}/acknowledge", {"operator": "bob", "note": "\t@SUM(1)\nsé"})
    text = ann.send("GET", "/api/incidents.csv").data.decode("utf-8-sig")
    rows = {row["incident_id"]: row for row in csv.DictReader(io.StringIO(text))}
    assert rows.keys() == {alert["subject"] for alert in read_alerts(out)}
    row = rows[incident]
    assert (row["rule_name"], row["notes"]) == (f"'{FORMULA}", "'@SUM(1)\nsé")
    assert row["acknowledged_by"] == "ann"


def test_trends_count_by_the_sites_hour_and_people_by_headwear(ann):
    incidents, trends = ann("incidents?rule=intrusion"), ann("trends?rule=intrusion")
    assert trends["by"]["rule"] == [[FORMULA, len(incidents)]]
    hour, minute = map(int, incidents[0]["started_at"][11:16].split(":"))
    assert str((hour + 5 + (minute >= 30)) % 24) in dict(trends["by"]["hour"])
    assert sum(ann("state")["cameras"]["gate"]["people"].values()) >= len(incidents) >= 3


def test_a_trial_of_unchanged_rules_gives_the_runs_own_incidents(ann):
    setup = ann("setup")
    asked = {"base": setup["base"], "draft": setup["draft"], "camera": "gate"}
    tried = ann("setup/try", asked)["incidents"]
    assert sorted((i["rule_name"], round(i["offset_s"], 3), i["reason"]) for i in tried) == sorted(
        (i["rule_name"], i["offset_s"], i["reason"]) for i in ann("incidents")
    )
    setup["draft"]["zones"]["left"] = {"camera": "gate", "polygon": LEFT}
    setup["draft"]["rules"] = [{"type": "intrusion", "zone": "left"}, {"type": "smoking"}]
    found = ann("setup/try", asked)
    assert {one["change"] for one in found["incidents"]} == {"new", "gone"}
    assert found["untried"] == ["smoking"]
    setup["draft"]["rules"] = [{"type": "intrusion", "classes": ["persn"]}]
    assert "persn" in ann("setup", asked, "PUT", 400)["error"]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("incidents?severity=dire", None, 400, "severity"),
        ("incidents?after=nothing", None, 400, "earlier page"),
        ("incidents/00000000", None, 404, "no incident"),
        ("view?camera=../gate", None, 404, "no camera"),
        ("route?identity=gate", None, 400, "CAMERA/NUMBER"),
        ("mutes", {"duration_s": 1}, 400, "an incident"),
        ("setup/check", {"base": "old", "draft": {}}, 409, "has changed"),
        ("setup/check", {"draft": {"cameras": {}}}, 400, "cameras"),
        ("setup/grid", {"floor": [], "floor_image": [9, 9]}, 400, "four points"),
    ],
)
def test_a_mistake_gets_its_cause(ann, path, body, status, cause):
    assert cause in ann(path, body, status=status)["error"]


def test_a_saved_mask_is_versioned_and_covers_an_older_picture(out, ann):
    def left_half():
        return from_bytes(base64.b64decode(ann("view?camera=gate")["jpeg"]), "view")[:, :255]

    setup, before = ann("setup"), (out.parent / "site.yaml").read_text()
    draft, base = setup["draft"], setup["base"]
    draft["masks"]["flats"] = {"camera": "gate", "polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}
    assert "sides cross" in ann("setup", {"base": base, "draft": draft}, "PUT", 400)["error"]
    assert (out.parent / "site.yaml").read_text() == before and left_half().mean() > 50
    draft["masks"]["flats"]["polygon"] = LEFT
    saved = ann("setup", {"base": base, "draft": draft, "note": "neighbours"}, "PUT")
    assert [(v["number"], v["operator"]) for v in saved["versions"]] == [(2, "ann"), (1, "")]
    assert left_half().max() < 20 and ann("setup/versions/1")["masks"] == {}
    ann("setup", {"base": base, "draft": draft}, "PUT", 409)


def test_guessing_is_slowed_and_a_session_ends_with_its_account_or_in_time(tmp_path):
    path = tmp_path / "users.json"
    yardwatch("users", "add", "bo", "--users", path, input=f"{PASSWORD}\r\n")
    assert PASSWORD not in path.read_text() and path.stat().st_mode & 0o077 == 0
    sessions = Sessions(Users(path), None)
    assert not any(sessions.sign_in("bo", "guess", "here", 0) for _ in range(5))
    with pytest.raises(Paused):
        sessions.sign_in("bo", PASSWORD, "here", 1)
    idle, token = (sessions.sign_in("bo", PASSWORD, "here", 60) for _ in range(2))
    assert sessions.find(token, 3600).account.role == "viewer"
    assert not sessions.find(idle, 13 * 3600)
    yardwatch("users", "remove", "bo", "--users", path)
    assert not sessions.find(token, 3600)


def test_over_tls_the_cookie_never_travels_without_it(out, users, tmp_path):
    authority, pem = trustme.CA(), tmp_path / "both.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust := ssl.create_default_context())
    pair = {"YARDWATCH_TLS_CERT": str(pem), "YARDWATCH_TLS_KEY": str(pem)}
    with Console(tmp_path, out, "--users", users, **pair) as console:
        connection = http.client.HTTPSConnection("127.0.0.1", console.port, context=trust)
        login = json.dumps({"name": "vic", "password": PASSWORD})
        connection.request("POST", "/api/session", login, {"Content-Type": "application/json"})
        cookie = connection.getresponse().headers["Set-Cookie"]
    assert {"Secure", "HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))


def test_a_wrong_folder_or_an_unencrypted_network_is_refused(out, tmp_path):
    assert "no incidents.db" in yardwatch("console", tmp_path, status=2).stderr
    assert "unencrypted" in yardwatch("console", out, "--host", "0.0.0.0", status=2).stderr
    assert not any(tmp_path.iterdir())
