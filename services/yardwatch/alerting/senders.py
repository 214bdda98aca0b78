"""One attempt to hand an alert to a webhook or an MQTT broker. No error repeats a URL or secret."""

import base64
import contextlib
import http.client
import os
import re
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime
from typing import Protocol
from urllib.parse import urlsplit

from yardwatch.core.alerts import Alert
from yardwatch.core.errors import InvalidInput
from yardwatch.core.notify import Broker, Webhook, checked_url
from yardwatch.core.site import Site

TIMEOUT_S = 10
_MIN_SECRET_BYTES = 16


class Undelivered(Exception):
    """The receiver did not take it."""


class Sender(Protocol):
    def send(self, alert: Alert, body: str) -> None:
        """Return once the receiver has confirmed it, or raise Undelivered."""


def _variable(name: str | None, setting: str) -> str:
    # The setting's value is not repeated: it may be the secret itself, put there by mistake.
    if not (value := os.environ.get(name or "", "").strip("\r\n")):
        raise ValueError(f"the environment variable that {setting} names is not set")
    return value


def _cause(error: object) -> Undelivered:
    return Undelivered(getattr(error, "strerror", None) or type(error).__name__)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn the POST into a GET, which would pass for a delivery."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class WebhookSender:
    def __init__(self, hook: Webhook) -> None:
        import standardwebhooks

        self._url = hook.url or checked_url(_variable(hook.url_env, "url_env"), "https", "http")
        secret, key = _variable(hook.secret_env, "secret_env").strip().removeprefix("whsec_"), b""
        with contextlib.suppress(ValueError):
            key = base64.b64decode(secret + "=" * (-len(secret) % 4), validate=True)
        if len(key) < _MIN_SECRET_BYTES:
            raise ValueError(
                f"its secret must be {_MIN_SECRET_BYTES} or more bytes in base64; "
                'make one with: echo "whsec_$(openssl rand -base64 32)"'
            )
        self._signer = standardwebhooks.Webhook(key)
        self._opener = urllib.request.build_opener(_NoRedirects)

    def send(self, alert: Alert, body: str) -> None:
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/cloudevents+json",
            "User-Agent": "Yardwatch",
            "webhook-id": alert.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(alert.id, now, body),
        }
        request = urllib.request.Request(self._url, body.encode(), headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            raise Undelivered(f"it answered {error.code}") from None
        except urllib.error.URLError as error:
            raise _cause(error.reason) from None
        except (OSError, http.client.HTTPException) as error:
            raise _cause(error) from None


class BrokerSender:
    """It connects for each alert: they are few, and no idle connection can have died unnoticed."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._url = broker, urlsplit(broker.url)
        self._password = broker.password_env and _variable(broker.password_env, "password_env")

    def send(self, alert: Alert, body: str) -> None:
        from paho.mqtt import client as mqtt
        from paho.mqtt.enums import CallbackAPIVersion

        # In version 5, unlike 3, a broker says so when it refuses a message.
        client = mqtt.Client(CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        client.username_pw_set(self._broker.username, self._password)
        client.connect_timeout = TIMEOUT_S
        if tls := self._url.scheme == "mqtts":
            client.tls_set()
        answers: list[mqtt.ReasonCode] = []  # type: ignore[name-defined]
        client.on_connect = client.on_publish = lambda *told: answers.append(told[3])
        levels = (re.sub(r"\W", "_", word) for word in (alert.data.severity, alert.data.rule))
        deadline = time.monotonic() + TIMEOUT_S

        def confirmed() -> None:
            while not answers:
                failed = client.loop(0.5)
                if not answers and (failed or time.monotonic() > deadline):
                    raise Undelivered(mqtt.error_string(failed) if failed else "it did not answer")
            if (answer := answers.pop()).is_failure:
                raise Undelivered(f"it answered: {answer}")

        try:
            port = self._url.port or (8883 if tls else 1883)
            client.connect(str(self._url.hostname), port, keepalive=TIMEOUT_S)
            confirmed()
            client.publish("/".join([self._broker.topic, *levels]), body, qos=1)
            confirmed()
        except OSError as error:
            raise _cause(error) from None
        finally:
            client.on_connect = client.on_publish = None
            client.disconnect()


def senders_of(site: Site) -> dict[str, Sender]:
    """Check each receiver's secrets, without connecting to any."""
    senders: dict[str, Sender] = {}
    for name, to in site.notify.receivers.items():
        try:
            senders[name] = WebhookSender(to) if isinstance(to, Webhook) else BrokerSender(to)
        except ValueError as error:
            raise InvalidInput(f"notify.{name}: {error}") from None
    return senders
