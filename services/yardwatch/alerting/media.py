"""An evidence file as an HTTP response."""

import contextlib

from aiohttp import web


def evidence_response(request: web.Request, name: str, data: bytes) -> web.Response:
    headers = {"Cache-Control": "private", "X-Content-Type-Options": "nosniff"}
    headers["Content-Type"] = "video/mp4" if name.endswith(".mp4") else "image/jpeg"
    headers["Accept-Ranges"] = "bytes"  # Safari plays no video without them.
    with contextlib.suppress(ValueError):
        if "Range" in request.headers and (part := range(len(data))[request.http_range]):
            headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{len(data)}"
            return web.Response(status=206, body=data[request.http_range], headers=headers)
    return web.Response(body=data, headers=headers)
