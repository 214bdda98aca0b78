"""A site file in a Kubernetes Secret, which the services' Pods mount."""

import base64
import json
import os
import ssl
import time
import urllib.request
from pathlib import Path
from typing import Any

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.failures import Outage
from yardwatch.runtime.files import decoded, read_text

_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_FRESH_S = 2


class InSecret:
    room = 1_000_000

    def __init__(self, name: str) -> None:
        host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
        if not (host and port):
            raise InvalidInput("--site-secret works only in a Pod")
        self._account = Path(os.environ.get("YARDWATCH_SERVICE_ACCOUNT") or _ACCOUNT)
        host, space = f"[{host}]" if ":" in host else host, read_text(self._account / "namespace")
        self._url = f"https://{host}:{port}/api/v1/namespaces/{space.strip()}/secrets/{name}"
        self._name, self._read_at = name, -float(_FRESH_S)
        self._secret: dict[str, Any] = {}

    def _send(self, patch: object = None) -> None:
        headers = {"Authorization": f"Bearer {read_text(self._account / 'token').strip()}"}
        headers["Content-Type"] = "application/merge-patch+json"
        body, method = (json.dumps(patch).encode(), "PATCH") if patch else (None, "GET")
        try:
            trust = ssl.create_default_context(cafile=self._account / "ca.crt")
            handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
            request = urllib.request.Request(self._url, body, headers, method=method)
            with urllib.request.build_opener(*handlers).open(request, timeout=10) as response:
                self._secret, self._read_at = json.load(response), time.monotonic()
        except OSError as error:
            raise Outage(f"the Secret {self._name}", error) from None

    def _entry(self, key: str) -> str:
        if time.monotonic() - self._read_at > _FRESH_S:
            self._send()
        return decoded(base64.b64decode(self._secret.get("data", {}).get(key, "")), key)

    def writable(self) -> bool:
        return True

    def text(self) -> str:
        return self._entry("site.yaml")

    def versions(self) -> str:
        return self._entry("versions.json") or "[]"

    def write(self, text: str, versions: str) -> None:
        """The API server refuses it if the Secret has changed since it was read."""
        read = {"resourceVersion": self._secret["metadata"]["resourceVersion"]}
        self._send({"metadata": read, "stringData": {"site.yaml": text, "versions.json": versions}})
