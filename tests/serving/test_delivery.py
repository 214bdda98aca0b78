"""Alerts to real HTTP servers and a real MQTT broker."""

import json
import socket
import subprocess
from dataclasses import replace

import pytest
import trustme
from pydantic import ValidationError
from structlog.testing import capture_logs

from deploy.local.processes import BIN, free_port, wait_for
from deploy.local.servers import Mqtt
from ledgers import FAULT, INTRUSION, alerts, event, fault, tell
from receivers import SECRET, Hook
from scenes import site
from yardwatch.alerting import deliveries
from yardwatch.alerting.courier import Courier
from yardwatch.alerting.database import Database
from yardwatch.alerting.senders import Undelivered, senders_of
from yardwatch.alerting.stage import AlertingStage
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending

PASSWORD = "s3#c@ret word"


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    for name, value in {"SECRET": SECRET, "PASSWORD": PASSWORD, "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)


def hooks(**settings):
    named = {name: {"secret_env": "SECRET", **one} for name, one in settings.items()}
    return site(notify={"webhooks": named})


def courier(database, to):
    return Courier(database, to.notify, senders_of(to))


def send(notify):
    (alert,) = AlertingStage("site", lambda *_: None).process(event())
    (sender,) = senders_of(site(notify=notify)).values()
    sender.send(alert, alert.model_dump_json())
    return alert


def test_alerts_are_routed_signed_and_sent_once_past_a_receiver_that_hangs(database, settings, run):
    with (
        Hook() as every,
        Hook() as grave,
        Hook() as faults,
        socket.create_server(("127.0.0.1", 0)) as deaf,
    ):
        to = hooks(
            deaf={"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"},
            every={"url": every.url},
            grave={"url": grave.url, "min_severity": "critical", "changes": "opened"},
            faults={"url": faults.url, "rules": "camera_fault"},
        )
        run(lambda _: None)
        replicas = [courier(one, to) for one in (database, Database(settings))]
        for mode in ("trial", "muted"):
            tell(run, event(mode, rule=replace(FAULT, mode=mode)))
        tell(run, fault("deck"))
        tell(run, event(rule=replace(INTRUSION, severity="critical"), ending=Ending.CLEARED))
        wait_for(lambda: len(every.heard) == 3 and run(deliveries.owed) == {"webhooks.deaf": 3}, 20)
        attempts = deliveries.deliveries.select().where(deliveries.deliveries.c.attempts > 0)
        assert database.rows(attempts) == []  # The deaf one's first attempt is still under way.
        for replica in replicas:
            replica.stop(0)
    outage, opened, closed = (alert.id for alert in alerts(run)[2:])
    assert [name for name in every.ids if name != outage] == [opened, closed]
    assert (grave.ids, faults.ids) == ([opened], [outage])


def test_what_is_refused_outlives_a_restart_in_order_and_the_url_is_never_logged(
    database, run, monkeypatch
):
    with Hook(status=503) as hook, capture_logs() as logs:
        monkeypatch.setenv("URL", f"{hook.url}/hush?token=hush")
        to = hooks(pager={"url_env": "URL"})
        tell(run, event(ending=Ending.CLEARED))
        first = courier(database, to)
        wait_for(lambda: "503" in str(logs))
        assert first.drain(0) == {"webhooks.pager": 2}
        hook.status = 204
        assert courier(database, to).drain(20) == {}
    opened, closed = (alert.id for alert in alerts(run))
    assert (set(hook.ids[:-1]), hook.ids[-1]) == ({opened}, closed)
    assert "503" in str(logs) and "hush" not in str(logs)


def test_old_alerts_are_given_up_on(run):
    tell(run, event())
    run(lambda c: deliveries.route(c, hooks(a={"url": "http://127.0.0.1:1"}).notify, 100))
    assert [run(lambda c, s=s: deliveries.give_up(c, s)) for s in (99, 101)] == [[], ["webhooks.a"]]


def test_a_retry_does_not_wait_for_a_clock_that_was_set_back(database, run):
    tell(run, event())
    run(lambda c: deliveries.route(c, hooks(a={"url": "http://127.0.0.1:1"}).notify, 9000))
    (due,) = (
        deliveries.Delivery(*r) for r in database.rows(deliveries.next_due("webhooks.a", 9000))
    )
    run(lambda c: deliveries.postpone(c, due._replace(attempts=1000), 9000))
    assert not database.rows(deliveries.next_due("webhooks.a", 9000))
    assert database.rows(deliveries.next_due("webhooks.a", 5400))
    assert [bool(run(lambda c: deliveries.claim(c, due, 5400))) for _ in "ab"] == [True, False]


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_no_alert_overtakes_one_that_another_replica_is_still_queueing(database, run):
    notify = hooks(a={"url": "http://127.0.0.1:1"}).notify

    def due():
        return [row.revision for row in database.rows(deliveries.next_due("webhooks.a", 100))]

    def slowly(connection):
        deliveries.route(connection, notify, 100)
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        tell(run, event(at_s=2, ending=Ending.CLEARED))
        run(lambda other: deliveries.route(other, notify, 100))
        assert (run(deliveries.owed), due()) == ({"webhooks.a": 1}, [])

    tell(run, event())
    run(slowly)
    assert due() == [1]


def test_a_redirect_is_no_delivery():
    with Hook(status=302) as hook, pytest.raises(Undelivered, match="302"):
        send({"webhooks": {"a": {"url": hook.url, "secret_env": "SECRET"}}})


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"secret_env": SECRET}, "secret_env names is not set"),
        ({"secret_env": "PASSWORD"}, "base64"),
        ({"url": None, "url_env": "PASSWORD"}, "expected a URL"),
        ({"rules": ["fier"]}, "did you mean 'fire'"),
    ],
)
def test_a_mistake_is_named_without_its_secret(settings, words):
    given = {k: v for k, v in {"url": "http://127.0.0.1:1", **settings}.items() if v}
    with pytest.raises((InvalidInput, ValidationError), match=words) as error:
        senders_of(hooks(a=given))
    assert SECRET not in str(error.value) and PASSWORD not in str(error.value)


def broker(url, **more):
    login = {"username": "yardwatch", "password_env": "PASSWORD", "topic": "port/alerts"}
    return {"mqtt": {"plant": {"url": url, **login, **more}}}


def test_mosquitto_takes_an_alert_and_its_refusals_are_noticed(servers, tmp_path):
    with Mqtt(tmp_path, PASSWORD, "log_type subscribe") as mqtt:
        url, login = f"mqtt://{mqtt.address}", ["-u", "yardwatch", "-P", PASSWORD]
        listen = [BIN / "mosquitto_sub", "-h", "127.0.0.1", "-p", str(mqtt.port), *login]
        listen += ["-t", "port/#", "-v", "-C", "1", "-W", "30"]
        with subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as subscriber:
            wait_for(lambda: mqtt.has_logged("port/#"))
            alert = send(broker(url))
            topic, payload = subscriber.stdout.read().split(" ", 1)
        assert (topic, json.loads(payload)["id"]) == ("port/alerts/high/intrusion", alert.id)
        for wrong in ({"password_env": "SECRET"}, {"topic": "forbidden"}):
            with pytest.raises(Undelivered, match="Not authorized"):
                send(broker(url, **wrong))
    with pytest.raises(Undelivered, match="refused"):
        send(broker(f"mqtt://127.0.0.1:{free_port()}"))


def test_a_brokers_certificate_is_checked(servers, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    pair = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    pair.write_to_path(tmp_path / "own.pem")
    with Mqtt(tmp_path, PASSWORD, "certfile own.pem", "keyfile own.pem") as mqtt:
        with pytest.raises(Undelivered, match="certificate"):
            send(broker(f"mqtts://{mqtt.address}"))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        send(broker(f"mqtts://{mqtt.address}"))
