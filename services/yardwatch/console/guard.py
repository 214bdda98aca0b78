"""What every request passes: its host, its origin, its session and its role."""

import asyncio
import ipaddress
import time
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field

from yardwatch.console.accounts import Paused, Session, Sessions
from yardwatch.core.errors import InvalidInput
from yardwatch.core.limits import REQUESTS_PER_S
from yardwatch.runtime.failures import NotFound
from yardwatch.runtime.rates import Rate, TooOften
from yardwatch.runtime.yaml_files import validated

SESSION = web.RequestKey("session", Session)
_MAX_BODY_BYTES, _SIGN_INS_PER_S = 4_000_000, 2
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; media-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Conflict(InvalidInput):
    """Someone else changed it first."""


_STATUSES = {
    Paused: 429,
    TooOften: 429,
    Conflict: 409,
    NotFound: 404,
    InvalidInput: 400,
    OSError: 503,
}


class _Login(BaseModel):
    name: str = Field(max_length=200)
    password: str = Field(max_length=1000)


def refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


async def body_of(request: web.Request) -> dict[str, Any]:
    try:
        body = await request.clone(client_max_size=_MAX_BODY_BYTES).json()
    except (ValueError, LookupError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise InvalidInput("expected a JSON object")
    return body


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


class Guard:
    def __init__(
        self, sessions: Sessions, port: int, url: str | None, requests_per_s: int = REQUESTS_PER_S
    ) -> None:
        """`url` is the address by which browsers reach the console, if that has a name."""
        self._sessions, self._url = sessions, urlsplit(url or "")
        self._cookie = f"yardwatch-{port}"  # Browsers share a host's cookies among its ports.
        self._one_at_a_time = asyncio.Lock()
        self._requests = Rate("requests of one session", requests_per_s)
        self._sign_ins = Rate("sign-ins under one name", _SIGN_INS_PER_S, window_s=60)

    def _is_ours(self, host: str) -> bool:
        """DNS rebinding needs a name, so any address will do."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in ("localhost", self._url.hostname) or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _refused(self, request: web.Request) -> web.Response | None:
        headers, changes = request.headers, request.method not in ("GET", "HEAD")
        if not self._is_ours(request.host):
            return refusal(421, "To reach the console by this name, start it with --url.")
        if not request.path.startswith("/api/"):
            return None
        own = [f"{request.scheme}://{request.host}"]
        own += [f"{self._url.scheme}://{self._url.netloc}"] if self._url.netloc else []
        foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if foreign or headers.get("Origin", own[0]) not in own:
            return refusal(403, "Requests from other sites are refused. Behind a proxy, set --url.")
        if changes and request.content_type != "application/json":  # No form can send that.
            return refusal(415, "Send application/json.")
        if request.path == "/api/session" and changes:
            return None
        if not (session := self._sessions.find(token := request.cookies.get(self._cookie, ""))):
            return refusal(401, "Sign in first.")
        self._requests.count(token)
        request[SESSION] = session
        sets_up = request.path.startswith("/api/setup")
        if session.account.role != "operator" and (changes or sets_up):
            return refusal(403, "This needs the operator role.")
        return None

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            refused = self._refused(request)
            return await handler(request) if refused is None else refused
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"The request is over the limit of {_MAX_BODY_BYTES:,} bytes.")
        except tuple(_STATUSES) as error:
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            return refusal(status, str(error))

    def routes(self) -> list[web.RouteDef]:
        path = "/api/session"
        return [web.get(path, self._who), web.post(path, self._in), web.delete(path, self._out)]

    async def _who(self, request: web.Request) -> web.Response:
        session = request[SESSION]
        return web.json_response({"name": session.name, "role": session.account.role})

    async def _in(self, request: web.Request) -> web.Response:
        login = validated(_Login, await body_of(request))
        # By name too, since behind a proxy everyone has one address.
        self._sign_ins.count(f"{request.remote} {login.name.strip()}")
        async with self._one_at_a_time:
            attempt = login.name.strip(), login.password, request.remote or "", time.time()
            token = await asyncio.to_thread(self._sessions.sign_in, *attempt)
        if not token:
            return refusal(401, "Wrong name or password.")
        response = web.json_response({})
        secure = request.secure or request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(self._cookie, token, httponly=True, samesite="Strict", secure=secure)
        return response

    async def _out(self, request: web.Request) -> web.Response:
        self._sessions.sign_out(request.cookies.get(self._cookie, ""))
        (response := web.json_response({})).del_cookie(self._cookie)
        return response
