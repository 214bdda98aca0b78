"""The incident list, its evidence, what operators do to it, and its trends and CSV."""

import asyncio
import contextlib
import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, tzinfo

from aiohttp import web

from yardwatch.alerting.media import evidence_response
from yardwatch.alerting.store import LONGEST_PAGE, Store
from yardwatch.console.backend import Backend
from yardwatch.console.calls import Call, route
from yardwatch.core.alerts import Incident
from yardwatch.core.errors import InvalidInput
from yardwatch.core.review import Action, Filter, MuteOrder, Verdict
from yardwatch.results.identities import as_text
from yardwatch.runtime.failures import NotFound
from yardwatch.runtime.yaml_files import validated

_PAGE, _MAX_COUNTED = 50, 50_000
_COLUMNS = [
    *("incident_id", "started_at", "ended_at", "offset_s", "rule", "rule_name", "severity", "mode"),
    *("cameras", "zone", "line", "identity", "reason", "close_reason", "review"),
    *("acknowledged_by", "false_by", "notes"),
]


class Incidents:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def _store(self) -> Store:
        if not (store := self._backend.store()):
            raise NotFound("no run has begun in this folder")
        return store

    def routes(self) -> list[web.RouteDef]:
        return [
            route("GET", "incidents", self._page),
            route("GET", "incidents/{id}", self._one),
            route("POST", "incidents/{id}/acknowledge", self._acknowledge),
            route("POST", "incidents/{id}/false", self._mark_false),
            route("GET", "mutes", lambda _: self._store.mutes() if self._backend.store() else []),
            route("POST", "mutes", lambda c: self._store.mute(validated(MuteOrder, c.signed))),
            route("DELETE", "mutes/{id}", self._unmute),
            route("GET", "trends", self._trends),
            web.get("/api/incidents.csv", self._csv, allow_head=False),
            web.get(r"/api/evidence/{name:[0-9a-f-]{36}\.(?:jpg|mp4)}", self._evidence),
        ]

    def _page(self, call: Call) -> list[Incident]:
        where, store = validated(Filter, call.values), self._backend.store()
        return store.incidents(where, _PAGE, call["after"]) if store else []

    def _one(self, call: Call) -> object:
        return {
            "incident": self._store.incident(call["id"]),
            "audit": self._store.audit(call["id"]),
        }

    def _acknowledge(self, call: Call) -> Incident:
        return self._store.acknowledge(call["id"], validated(Action, call.signed))

    def _mark_false(self, call: Call) -> Incident:
        return self._store.mark_false(call["id"], validated(Verdict, call.signed))

    def _unmute(self, call: Call) -> object:
        return self._store.unmute(call["id"], validated(Action, call.signed))

    def _pages(self, where: Filter) -> Iterator[list[Incident]]:
        store, after_id = self._backend.store(), ""
        while store and (page := store.incidents(where, LONGEST_PAGE, after_id)):
            yield page
            after_id = page[-1].incident_id

    def _trends(self, call: Call) -> object:
        """Incidents that are false, or were merged into another, are no hazards to count."""
        zone: tzinfo = UTC
        with contextlib.suppress(InvalidInput):
            zone = self._backend.site_file().site().timezone
        every = itertools.chain.from_iterable(self._pages(validated(Filter, call.values)))
        counts = {name: Counter[str]() for name in ("rule", "zone", "camera", "hour")}
        totals = Counter[str]()
        for one in itertools.islice(every, _MAX_COUNTED):
            if one.merged_into:
                continue
            totals[one.review] += 1
            if not one.false_by:
                counts["rule"][one.rule_name] += 1
                counts["zone"].update(filter(None, [one.zone or one.line]))
                counts["camera"].update(one.cameras)
                counts["hour"][str(one.started_at.astimezone(zone).hour)] += 1
        ranked = {name: count.most_common() for name, count in counts.items()}
        limit = _MAX_COUNTED if next(every, None) else None
        return {"by": ranked, "totals": totals, "timezone": str(zone), "cut_at": limit}

    def _rows(self, where: Filter) -> Iterator[bytes]:
        def encoded(rows: list[list[str]]) -> bytes:
            csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
            return text.getvalue().encode(errors="replace")

        def row(one: Incident) -> list[str]:
            facts = one.model_dump(mode="json") | {"review": one.review}
            trail = self._store.audit(one.incident_id) if one.review != "new" else []
            facts["notes"] = " | ".join(entry.note for entry in reversed(trail) if entry.note)
            facts["cameras"] = ", ".join(one.cameras)
            return ["" if facts.get(n) is None else as_text(str(facts[n])) for n in _COLUMNS]

        start = b"\xef\xbb\xbf" + encoded([_COLUMNS])  # Excel needs the mark to read UTF-8.
        for page in itertools.chain(self._pages(where), [[]]):
            yield start + encoded([row(one) for one in page])
            start = b""

    async def _csv(self, request: web.Request) -> web.StreamResponse:
        chunks = self._rows(validated(Filter, dict(request.query)))
        chunk = await asyncio.to_thread(next, chunks, b"")
        response = web.StreamResponse(headers={"Content-Type": "text/csv; charset=utf-8"})
        response.headers["Content-Disposition"] = 'attachment; filename="incidents.csv"'
        await response.prepare(request)
        try:
            while chunk:
                await response.write(chunk)
                chunk = await asyncio.to_thread(next, chunks, b"")
        except (OSError, InvalidInput):  # Half a file must not pass for a whole one.
            if request.transport:
                request.transport.abort()
        return response

    async def _evidence(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if (data := await asyncio.to_thread(self._backend.evidence, name)) is None:
            raise NotFound("this evidence is no longer kept")
        return evidence_response(request, name, data)
