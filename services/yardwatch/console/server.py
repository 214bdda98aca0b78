"""The console's web server."""

import ssl
from collections.abc import Callable
from pathlib import Path

from aiohttp import web

from yardwatch.console.backend import Backend
from yardwatch.console.cameras import Cameras
from yardwatch.console.guard import Guard, add_headers
from yardwatch.console.incidents import Incidents
from yardwatch.console.setup import Setup

_STATIC = Path(__file__).with_name("static")
# Named here, because Windows may have .js registered as plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def _file(path: Path) -> web.RouteDef:
    async def handle(_request: web.Request) -> web.Response:
        return web.Response(
            body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8"
        )

    return web.get("/" if path.name == "index.html" else f"/{path.name}", handle)


def application(backend: Backend, guard: Guard) -> web.Application:
    app = web.Application(middlewares=[guard.check])
    app.on_response_prepare.append(add_headers)
    app.add_routes(_file(path) for path in _STATIC.iterdir() if path.suffix in _TYPES)
    for part in (guard, Incidents(backend), Cameras(backend), Setup(backend)):
        app.add_routes(part.routes())
    return app


def serve(
    app: web.Application,
    host: str,
    port: int,
    tls: ssl.SSLContext | None,
    ready: Callable[[], None],
) -> None:
    """Until Ctrl-C or SIGTERM."""
    try:
        web.run_app(
            app,
            host=host,
            port=port,
            ssl_context=tls,
            access_log=None,
            shutdown_timeout=1,
            print=lambda _: ready(),
        )
    except OSError:
        raise OSError(f"cannot listen on {host}, port {port}; choose another --port") from None
