"""Where a service finds the other servers, and how it is reached. docs/services.md lists them."""

import ipaddress
import os
import re
import ssl
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)

from yardwatch.core.errors import InvalidInput
from yardwatch.core.limits import REQUESTS_PER_S
from yardwatch.core.strict import StrictModel, mistake
from yardwatch.runtime.yaml_files import first_mistake

PREFIX = "YARDWATCH_"


def _addresses(text: str) -> str:
    parts = [part.strip() for part in text.split(",")]
    for part in parts:
        match = re.fullmatch(r"(?:[\w.-]+|\[[\w:.]+\]):(\d{1,5})", part)
        if not match or int(match[1]) > 65535:
            raise mistake("expected host:port, or several with commas between them")
    return ",".join(parts)


def _token(token: SecretStr) -> SecretStr:
    text = token.get_secret_value().strip()  # A file of secrets often ends in a newline.
    if not re.fullmatch(r"[!-~]{16,}", text):
        raise mistake("use at least 16 ASCII characters, without spaces: openssl rand -hex 16")
    return SecretStr(text)


Addresses = Annotated[str, AfterValidator(_addresses)]
Port = Annotated[int, Field(ge=1, le=65535)]
Mechanism = Annotated[
    Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], BeforeValidator(str.upper)
]


class Settings(StrictModel):
    """Each is read from the environment variable of its name, in capitals after the prefix."""

    kafka: Addresses = "127.0.0.1:9092"
    kafka_tls: bool = False
    kafka_ca: FilePath | None = None
    kafka_cert: FilePath | None = None
    kafka_key: FilePath | None = None
    kafka_sasl: Mechanism | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    topic_prefix: str = Field("yardwatch", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    partitions: int = Field(64, ge=1, le=4096)
    takeover_s: float = Field(6, ge=6, le=300)

    model: str = "people"
    embedder: str = "osnet"
    triton: Addresses | None = None
    triton_ca: FilePath | None = None

    data: Path = Path("yardwatch-data")
    database: SecretStr | None = None
    evidence: str | None = None
    public_url: str | None = Field(None, pattern=r"^https?://\S+$")

    host: str = "127.0.0.1"
    grpc_port: Port | None = None
    http_port: Port | None = None
    token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    allow_unauthenticated: bool = False
    requests_per_s: int = Field(REQUESTS_PER_S, ge=1)

    @property
    def uses_kafka_tls(self) -> bool:
        return self.kafka_tls or bool(self.kafka_ca or self.kafka_cert)

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    @model_validator(mode="after")
    def _is_safe_and_whole(self) -> Self:
        groups = [
            ("tls_cert", "tls_key"),
            ("kafka_cert", "kafka_key"),
            ("kafka_sasl", "kafka_username", "kafka_password"),
        ]
        for group in groups:
            given = [name for name in group if getattr(self, name)]
            if given and (missing := [name for name in group if name not in given]):
                raise mistake(f"it is needed with {PREFIX}{given[0].upper()}", missing[0])
        if self.kafka_sasl == "PLAIN" and not self.uses_kafka_tls:
            raise mistake("SASL PLAIN would show the password; switch TLS on", "kafka_tls")
        try:
            loopback = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            raise mistake("expected an IP address to listen on, such as 0.0.0.0", "host") from None
        if not (loopback or self.token or self.allow_unauthenticated):
            unless = f"unless {PREFIX}ALLOW_UNAUTHENTICATED=true"
            raise mistake(f"it is needed to listen beyond loopback, {unless}", "token")
        return self


def tls_of(settings: Settings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except ssl.SSLError:
        raise InvalidInput(f"{PREFIX}TLS_CERT and _KEY must be an unencrypted PEM pair") from None
    return context


def load_settings(**options: object) -> Settings:
    """The environment's settings, under the command line's. An empty variable counts as unset."""
    found = {name: os.environ.get(PREFIX + name.upper()) for name in Settings.model_fields}
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings.model_validate({n: value for n, value in found.items() if value} | given)
    except ValidationError as error:
        (name, *_), message = first_mistake(error)
        shown = f"--{name}".replace("_", "-") if name in given else f"{PREFIX}{name}".upper()
        raise InvalidInput(f"{shown}: {message}") from None
