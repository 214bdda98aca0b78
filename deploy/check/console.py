"""The console as the chart and the Compose file start it."""

import http.cookiejar
import json
import urllib.request
from collections.abc import Callable
from typing import Any
from urllib.error import HTTPError

from deploy.check.node import Node
from deploy.check.tools import passed
from deploy.local.processes import wait_for


def signed_in(address: str, token: str) -> Callable[..., Any]:
    cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    opener = urllib.request.build_opener(cookies, urllib.request.ProxyHandler({}))

    def send(path: str, body: object = None, method: str | None = None) -> Any:
        data, kind = json.dumps(body).encode() if body else None, "application/json"
        url = f"http://{address}:7800/api/{path}"
        request = urllib.request.Request(url, data, {"Content-Type": kind}, method=method)
        with opener.open(request, timeout=60) as answer:
            return json.load(answer) if answer.headers.get_content_type() == kind else answer.read()

    send("session", {"name": "operator", "password": token})
    return send


def shows_evidence(address: str, token: str) -> None:
    """Once an alert with a snapshot has been seen."""
    send = signed_in(address, token)
    url = next(item["url"] for one in send("incidents") for item in one["evidence"])
    assert send(f"evidence/{url.rpartition('/')[2]}") and send("state")["cameras"]


def saves_the_site(node: Node, token: str) -> None:
    """With its own account, which may touch no other Secret."""
    space, pod = node.namespace, node.namespace.pods()["console"]
    (spec,), account = pod["spec"]["containers"], pod["spec"]["serviceAccountName"]
    own = space.send("POST", f"serviceaccounts/{account}/token", {"spec": {}})["status"]["token"]
    container = node.container(pod, spec)
    files = {"token": own, "namespace": space.name, "ca.crt": space.api.certificate.read_text()}
    for name, text in files.items():
        (container.folder / name).write_text(text)
    container.unmapped = {
        "YARDWATCH_SERVICE_ACCOUNT": str(container.folder),
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(space.api.port),
    }
    server = container.start(spec["command"] + spec["args"])
    try:
        wait_for(lambda: server.require_running() or server.has_logged("Console: "))
        send = signed_in(container.address, token)
        setup = send("setup")
        setup["draft"]["rules"].append({"type": "running"})
        assert len(send("setup", setup, "PUT")["versions"]) == 2
    finally:
        server.stop(9)
    assert "running" in space.secret("yardwatch-console-site")["site.yaml"]
    try:
        space.api.send("GET", f"/api/v1/namespaces/{space.name}/secrets/yardwatch-token", token=own)
    except HTTPError as refusal:
        assert refusal.code == 403
    else:
        raise AssertionError("the console's account can read other Secrets")
    passed("The console saves the site file into its Secret, and can read no other")
