"""Who is told of which incidents."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from yardwatch.core.alerts import Alert
from yardwatch.core.rules import Names, Severity
from yardwatch.core.strict import AnyCase, OneOrMore, StrictModel, mistake

_SEVERITIES = ("low", "medium", "high", "critical")
Change = Annotated[Literal["opened", "updated", "closed"], AnyCase]


def checked_url(url: str, *schemes: str) -> str:
    """Raises ValueError, which never repeats the URL: it may be a secret."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")  # It refuses an empty or overlong label.
        sound = all([parts.scheme in schemes, host, parts.port != 0, re.fullmatch(r"[!-~]+", url)])
    except ValueError:
        sound = False
    if not sound:
        raise ValueError(f"expected a URL that starts with {schemes[0]}:// or {schemes[1]}://")
    if "@" in parts.netloc:
        raise ValueError("a login does not belong in the URL")
    return url


def _topic(topic: str) -> str:
    if not re.fullmatch(r"[^$+#\x00-\x1f][^+#\x00-\x1f]{0,999}", topic):
        raise mistake("a topic has no + or #, and does not start with $")
    return topic.rstrip("/")


def _name(name: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f]{1,200}", name):
        raise mistake("a receiver's name is one short line of text")
    return name


class Receiver(StrictModel):
    rules: Names | None = Field(None, min_length=1, description="Names or types; default all.")
    min_severity: Severity = "low"
    changes: Annotated[list[Change], OneOrMore] = Field(
        ["opened", "updated", "closed"], min_length=1
    )

    def wants(self, alert: Alert) -> bool:
        incident = alert.data
        return (
            incident.mode == "alert"
            and alert.change in self.changes
            and incident.severity not in _SEVERITIES[: _SEVERITIES.index(self.min_severity)]
            and (not self.rules or incident.rule in self.rules or incident.rule_name in self.rules)
        )


class Webhook(Receiver):
    url: Annotated[str, AfterValidator(lambda url: checked_url(url, "https", "http"))] | None = (
        Field(None, repr=False)
    )
    url_env: str | None = Field(None, description="Instead, for a URL that is itself a secret.")
    secret_env: str = Field(description="The variable that holds the signing secret.")

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if bool(self.url) == bool(self.url_env):
            raise mistake("give either url or url_env")
        return self


class Broker(Receiver):
    url: Annotated[str, AfterValidator(lambda url: checked_url(url, "mqtts", "mqtt"))] = Field(
        repr=False
    )
    topic: Annotated[str, AfterValidator(_topic)] = Field(
        "yardwatch/alerts", description="/SEVERITY/RULE is added to it."
    )
    username: str | None = None
    password_env: str | None = Field(None, description="The variable that holds the password.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.password_env and not self.username:
            raise mistake("a password needs a username", "password_env")
        if urlsplit(self.url).path.strip("/") or "?" in self.url:
            raise mistake("it ends after the port; the topic is a setting of its own", "url")
        return self


class NotifySettings(StrictModel):
    """The site file's `notify`."""

    webhooks: dict[Annotated[str, AfterValidator(_name)], Webhook] = {}
    mqtt: dict[Annotated[str, AfterValidator(_name)], Broker] = {}
    retry_hours: float = Field(72, gt=0, le=8760, description="An older alert is given up on.")

    @property
    def receivers(self) -> dict[str, Webhook | Broker]:
        """By their place in the site file."""
        hooks = {f"webhooks.{name}": hook for name, hook in self.webhooks.items()}
        return hooks | {f"mqtt.{name}": broker for name, broker in self.mqtt.items()}
