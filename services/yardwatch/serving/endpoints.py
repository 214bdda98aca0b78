"""A service's gRPC and HTTP ports, behind one token and one certificate."""

import asyncio
import contextlib
import hmac
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
import prometheus_client
from aiohttp import web
from aiohttp.typedefs import Handler
from aiokafka.errors import KafkaError
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_reflection.v1alpha import reflection

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.rates import Rate, TooOften
from yardwatch.serving import metrics, tracing
from yardwatch.serving.client import USER_AGENT
from yardwatch.serving.failures import NotFound, Outage
from yardwatch.serving.service import Service
from yardwatch.serving.settings import PREFIX, Settings, tls_of

Context = grpc.aio.ServicerContext[Any, Any]
_MAX_REQUEST_BYTES = 16 << 20
_MAX_OPEN_CALLS = 1000  # A pushed camera holds one, and a console up to 32.
_GRACE_S = 1
_STATUSES = {
    TooOften: grpc.StatusCode.RESOURCE_EXHAUSTED,
    NotFound: grpc.StatusCode.NOT_FOUND,
    InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    Outage: grpc.StatusCode.UNAVAILABLE,
    KafkaError: grpc.StatusCode.UNAVAILABLE,
}


def http_port(service: Service) -> int:
    return service.settings.http_port or service.port + 100


def _admits(settings: Settings, authorization: object) -> bool:
    if settings.token is None:
        return True
    scheme, _, token = str(authorization).partition(" ")
    expected = settings.token.get_secret_value().encode()
    matches = hmac.compare_digest(token.encode(errors="replace"), expected)
    return matches and scheme.lower() == "bearer"


class _Guard(grpc.aio.ServerInterceptor):
    """Health needs no token, because a Kubernetes probe cannot send one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        said = dict(details.invocation_metadata or ()).get("authorization")
        if details.method.startswith(f"/{health.SERVICE_NAME}/") or _admits(self._settings, said):
            return await continuation(details)

        async def refuse(_requests: object, context: Context) -> None:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "send authorization: Bearer TOKEN")

        return grpc.stream_stream_rpc_method_handler(refuse)


def _handler(
    api: object, method: MethodDescriptor, rate: Rate, room: asyncio.Semaphore
) -> "grpc.RpcMethodHandler[Any, Any]":
    call = getattr(api, re.sub(r"(?<=.)(?=[A-Z])", "_", method.name).lower())

    @contextlib.asynccontextmanager
    async def reported(context: Context) -> AsyncGenerator[None]:
        headers = {name: str(value) for name, value in context.invocation_metadata() or ()}
        try:
            # The console speaks for all its users, and limits each of them itself.
            if not headers.get("user-agent", "").startswith(f"{USER_AGENT} "):
                rate.count(context.peer().rpartition(":")[0])
            # gRPC's own limit would count health checks, which anyone may send.
            if room.locked():
                raise TooOften(f"over the limit of {_MAX_OPEN_CALLS:,} open calls")
            async with room:
                with tracing.span(method.full_name, headers):
                    yield
        except tuple(_STATUSES) as error:
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            metrics.CALLS.labels(method.name, status.name).inc()
            await context.abort(status, str(error))
        metrics.CALLS.labels(method.name, "OK").inc()

    async def once(request: object, context: Context) -> object:
        async with reported(context):
            return await call(request)

    async def stream(request: object, context: Context) -> AsyncIterator[object]:
        async with reported(context), contextlib.aclosing(call(request)) as responses:
            await anext(responses)  # It yields None once it is listening.
            await context.send_initial_metadata(())
            async for response in responses:
                yield response

    codec = (
        GetMessageClass(method.input_type).FromString,
        GetMessageClass(method.output_type).SerializeToString,
    )
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, *codec)
    if method.client_streaming:
        return grpc.stream_unary_rpc_method_handler(once, *codec)
    return grpc.unary_unary_rpc_method_handler(once, *codec)


def _web_app(service: Service) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if service.settings.token is None and request.path != "/metrics":
            raise web.HTTPForbidden(text=f"This needs a token, and {PREFIX}TOKEN is not set.")
        if not _admits(service.settings, request.headers.get("Authorization")):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    async def scrape(_request: web.Request) -> web.Response:
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)

    app = web.Application(middlewares=[guard])
    app.add_routes([web.get("/metrics", scrape), *service.routes()])
    return app


@contextlib.asynccontextmanager
async def listening(service: Service) -> AsyncGenerator[health.aio.HealthServicer]:
    settings, name = service.settings, service.descriptor.full_name
    server = grpc.aio.server(
        interceptors=[_Guard(settings)],
        options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", _MAX_REQUEST_BYTES)],
    )
    rate = Rate("calls from one address", settings.requests_per_s)
    room = asyncio.Semaphore(_MAX_OPEN_CALLS)
    calls = {m.name: _handler(service.api, m, rate, room) for m in service.descriptor.methods}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, calls)])
    states = health.aio.HealthServicer()
    for checked in ("", name):
        await states.set(checked, HealthCheckResponse.NOT_SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(states, server)
    reflection.enable_server_reflection(
        [name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )

    address, context = settings.address(settings.grpc_port or service.port), tls_of(settings)
    try:
        if settings.tls_cert and settings.tls_key:
            pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
            server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        raise OSError(f"cannot listen on {address}; choose another --grpc-port") from None
    pages = web.AppRunner(_web_app(service), access_log=None, shutdown_timeout=_GRACE_S)
    await pages.setup()
    try:
        await web.TCPSite(pages, settings.host, http_port(service), ssl_context=context).start()
        await server.start()
        yield states
    finally:
        await server.stop(_GRACE_S)
        await pages.cleanup()
