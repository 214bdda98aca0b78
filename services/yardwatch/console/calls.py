"""Turns a plain function into a route. It runs in a thread, since stores and services block."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from aiohttp import web
from pydantic_core import to_json

from yardwatch.console.guard import SESSION, body_of


@dataclass(frozen=True)
class Call:
    values: dict[str, Any]  # From the query or the body, and the path.
    user: str

    def __getitem__(self, name: str) -> str:
        return str(self.values.get(name) or "")

    @property
    def signed(self) -> dict[str, Any]:
        """The audit trail names whoever is signed in, whatever the request says."""
        return self.values | {"operator": self.user}


def route(
    method: str, path: str, work: Callable[[Call], object], threads: Executor | None = None
) -> web.RouteDef:
    async def handle(request: web.Request) -> web.StreamResponse:
        values = dict(request.query) if method == "GET" else await body_of(request)
        call = Call(values | request.match_info, request[SESSION].name)
        result = await asyncio.get_running_loop().run_in_executor(threads, work, call)
        body = to_json(result, inf_nan_mode="null", bytes_mode="base64")
        return web.Response(body=body, content_type="application/json")

    return web.route(method, f"/api/{path}", handle)
