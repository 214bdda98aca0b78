"""The dashboard, the alert rules and the scalers, against a Prometheus that is scraping."""

import json
import re
import time
from typing import Any
from urllib.parse import urlencode

import yaml

from deploy.check.rendering import render
from deploy.check.tools import CHART, DEBIAN, ROOT, call, passed
from deploy.local.processes import wait_for
from deploy.local.servers import fetch

# These have no series until something goes wrong, or the site has receivers.
_OF_FAULTS = {
    "yardwatch_shed_frames_total",
    "yardwatch_outages_total",
    "yardwatch_dead_letters_total",
    "yardwatch_undelivered_alerts",
}
_WORDS = {"and", "or", "unless", "group_left", "offset"}
_RULES = yaml.safe_load((CHART / "files/rules.yml").read_text())["groups"][0]["rules"]


def _metrics(query: str) -> set[str]:
    bare = re.sub(r"\{.*?\}|\[.*?\]|\b(by|on) \(.*?\)", " ", query)
    return set(re.findall(r"\b[a-z]\w*\b(?!\s*\()", bare)) - _WORDS


def _scalers() -> list[str]:
    triton = "services.triton={replicas: null, autoscaling: {kind: keda, maxReplicas: 4}}"
    objects = render(triton, production=True)
    triggers = [t for o in objects if o["kind"] == "ScaledObject" for t in o["spec"]["triggers"]]
    (monitor,) = (o["spec"] for o in objects if o["kind"] == "PodMonitor")
    job = monitor["podMetricsEndpoints"][0]["relabelings"][0]["replacement"]
    queries = [trigger["metadata"]["query"] for trigger in triggers if "name" in trigger]
    return [query.replace(f'job="{job}"', 'job="yardwatch"') for query in queries]


def rules() -> None:
    tests = ROOT / "deploy/prometheus/rules.test.yml"
    call(DEBIAN / "promtool", "test", "rules", tests)
    for rule in _RULES:
        for file in (tests, ROOT / "docs/operating.md"):
            assert rule["alert"] in file.read_text(), f"{file.name} lacks {rule['alert']}"
    passed(f"promtool's tests of the {len(_RULES)} alert rules pass")


def check(address: str) -> None:
    def get(path: str, **parameters: str) -> Any:
        return json.loads(fetch(f"http://{address}/api/v1/{path}?{urlencode(parameters)}"))["data"]

    def await_series(query: str) -> None:
        wait_for(
            lambda: get("query", query=query)["result"] or time.sleep(1), 60, f"data for {query}"
        )

    panels = json.loads((CHART / "files/dashboard.json").read_text())["panels"]
    shown = [target["expr"] for panel in panels for target in panel["targets"]]
    shown = [q.replace("$job", "yardwatch").replace("$__rate_interval", "1m") for q in shown]
    queries, alerts = shown + _scalers(), [rule["expr"] for rule in _RULES]
    names = set().union(*map(_metrics, queries + alerts))
    for name in names - _OF_FAULTS:
        await_series(name)
    assert get("metadata").keys() >= _OF_FAULTS
    for query in queries + alerts:
        if query in alerts or _metrics(query) & _OF_FAULTS:
            get("query", query=query)
        else:
            await_series(query)
    passed(f"All {len(names)} metrics of the dashboard, rules and scalers are exported")
