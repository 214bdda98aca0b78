"""Calls a service over gRPC, with the token and with Yardwatch's own errors."""

import re
from collections.abc import Callable, Generator
from typing import Any

import grpc
from google.protobuf.message import Message

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.failures import NotFound, Outage
from yardwatch.serving.settings import PREFIX, load_settings

USER_AGENT = "yardwatch-client"
_DEADLINE_S = 25
_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.enable_http_proxy", 0),
    ("grpc.primary_user_agent", USER_AGENT),
]


class Client:
    def __init__(self, service: str, url: str, stub: Callable[[grpc.Channel], Any]) -> None:
        if not (match := re.fullmatch(r"grpc(s?)://((?:[\w.-]+|\[[\w:.]+\]):\d+)/?", url)):
            raise InvalidInput("a service's address is grpc://HOST:PORT or, with TLS, grpcs://")
        self._service, (tls, self._address) = service, match.groups()
        self.stub = stub(
            grpc.secure_channel(self._address, grpc.ssl_channel_credentials(), _OPTIONS)
            if tls
            else grpc.insecure_channel(self._address, _OPTIONS)
        )
        token = load_settings().token
        self.login = (("authorization", f"Bearer {token.get_secret_value()}"),) if token else ()

    def __call__(self, request: Message) -> Any:
        """The request's type names the method."""
        method = getattr(self.stub, type(request).__name__.removesuffix("Request"))
        try:
            return method(request, metadata=self.login, timeout=_DEADLINE_S)
        except grpc.RpcError as error:
            raise self.failure(error) from None

    def stream(self, request: Message) -> Generator[Any]:
        """It returns once the service is listening."""
        method = getattr(self.stub, type(request).__name__.removesuffix("Request"))
        (call := method(request, metadata=self.login)).initial_metadata()

        def responses() -> Generator[Any]:
            try:
                yield from call
            except grpc.RpcError as error:
                raise self.failure(error) from None
            finally:
                call.cancel()

        return responses()

    def failure(self, error: grpc.RpcError) -> Exception:
        match error.code():
            case grpc.StatusCode.NOT_FOUND:
                return NotFound(error.details())
            case grpc.StatusCode.INVALID_ARGUMENT | grpc.StatusCode.RESOURCE_EXHAUSTED:
                return InvalidInput(error.details())
            case grpc.StatusCode.UNAUTHENTICATED:
                return InvalidInput(f"{self._address} needs its token in {PREFIX}TOKEN")
        return Outage(f"{self._service} at {self._address}", error.details())
