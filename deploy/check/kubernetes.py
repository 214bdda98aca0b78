"""A real API server with its controllers, in which namespaces enforce the `restricted` level."""

import base64
import contextlib
import functools
import json
import os
import re
import ssl
import time
import urllib.request
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

import yaml

from deploy.check.tools import CONDA, call
from deploy.local.processes import Server, free_port, wait_for

Object = dict[str, Any]
_GROUPS = {"deployments": "apps/v1", "replicasets": "apps/v1", "statefulsets": "apps/v1"}
_GROUPS |= {"jobs": "batch/v1", "networkpolicies": "networking.k8s.io/v1"}
_CONTROLLERS = "deployment,replicaset,statefulset,job,serviceaccount,garbagecollector"
_OPERATORS = {
    "kafka.strimzi.io/v1": ("Kafka", "KafkaNodePool", "KafkaUser"),
    "keda.sh/v1alpha1": ("ScaledObject",),
    "monitoring.coreos.com/v1": ("PodMonitor", "PrometheusRule"),
}


class Api:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port, self.token = folder, free_port(), os.urandom(16).hex()
        self.kubeconfig, self.certificate = folder / "kubeconfig", folder / "certs/apiserver.crt"

    def send(self, method: str, path: str, body: object = None, token: str = "") -> Any:
        token = token or self.token
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": f"application/{kind}"}
        data = None if body is None else json.dumps(body).encode()
        url = f"https://127.0.0.1:{self.port}{path}"
        with self._opener.open(
            urllib.request.Request(url, data, headers, method=method), None, 60
        ) as answer:
            return json.load(answer)

    @functools.cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        context = ssl.create_default_context(cafile=self.certificate)
        direct = urllib.request.ProxyHandler({})
        return urllib.request.build_opener(urllib.request.HTTPSHandler(context=context), direct)

    def define(self, definitions: Path | None) -> None:
        """The operators' kinds: from their own files, or else as kinds that take any fields."""
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        if definitions:
            for file in definitions.glob("*.yaml"):
                self.send("POST", path, yaml.load(file.read_text(), yaml.CSafeLoader))
            return
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        for api_version, kinds in _OPERATORS.items():
            group, name = api_version.split("/")
            version = {"name": name, "served": True, "storage": True}
            versions = [version | {"schema": {"openAPIV3Schema": anything}}]
            for kind in kinds:
                names = {"kind": kind, "plural": f"{kind.lower()}s"}
                spec = {"group": group, "names": names, "scope": "Namespaced", "versions": versions}
                self.send(
                    "POST", path, {"metadata": {"name": f"{names['plural']}.{group}"}, "spec": spec}
                )


class Namespace:
    def __init__(self, api: Api, name: str) -> None:
        self.api, self.name = api, name
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        api.send("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        wait_for(lambda: self.all("serviceaccounts"), what="the default account")
        lax = {"metadata": {"name": "lax"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
        try:
            self.send("POST", "pods", lax)
        except HTTPError as refusal:
            assert b"violates PodSecurity" in refusal.read()
        else:
            raise AssertionError("the restricted level is not enforced")

    def send(self, method: str, path: str, body: object = None) -> Any:
        group = _GROUPS.get(re.split("[/?]", path)[0])
        root = f"/apis/{group}" if group else "/api/v1"
        return self.api.send(method, f"{root}/namespaces/{self.name}/{path}", body)

    def all(self, kind: str) -> dict[str, Object]:
        return {item["metadata"]["name"]: item for item in self.send("GET", kind)["items"]}

    def secret(self, name: str) -> dict[str, str]:
        data = self.send("GET", f"secrets/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def add_secret(self, name: str, data: Mapping[str, str]) -> None:
        self.send("POST", "secrets", {"metadata": {"name": name}, "stringData": data})

    def helm(self, *arguments: object) -> str:
        place = ["--kubeconfig", self.api.kubeconfig, "--namespace", self.name]
        return call(CONDA / "helm", *arguments, *place, env={"HOME": str(self.api.folder)})

    def pods(self) -> dict[str, Object]:
        """By component, a Pod of each workload's present form, once all have been admitted."""

        def admitted() -> dict[str, Object] | None:
            time.sleep(0.3)
            refusals = self.all("events?fieldSelector=reason=FailedCreate").values()
            assert not [e["message"] for e in refusals if "PodSecurity" in e["message"]]
            owners = {*self.all("statefulsets"), *self.all("jobs")}
            deployments, sets = self.all("deployments").values(), self.all("replicasets")
            for deployment in deployments:
                # Without a node no Pod becomes ready, so a rollout stops at its first new one.
                wanted = deployment["spec"]["template"]["spec"]
                alike = (n for n, one in sets.items() if one["spec"]["template"]["spec"] == wanted)
                owners.add(next(alike, "none yet"))
            found = {
                owner["name"]: pod
                for pod in self.all("pods").values()
                for owner in pod["metadata"].get("ownerReferences", ())
                if owner["name"] in owners
            }
            return {component(p): p for p in found.values()} if len(found) == len(owners) else None

        return wait_for(admitted, what=f"the admission of every Pod in {self.name}")


def component(pod: Object) -> str:
    return str(pod["metadata"]["labels"]["app.kubernetes.io/component"])


@contextlib.contextmanager
def control_plane(folder: Path) -> Iterator[Api]:
    api, store = Api(folder), f"http://127.0.0.1:{free_port()}"
    folder.mkdir()
    (tokens := folder / "tokens.csv").write_text(f"{api.token},admin,1,system:masters")
    call("openssl", "genrsa", "-out", key := folder / "accounts.key", 2048)
    cluster = {
        "server": f"https://127.0.0.1:{api.port}",
        "certificate-authority": str(api.certificate),
    }
    parts = {
        "cluster": cluster,
        "user": {"token": api.token},
        "context": {"cluster": "a", "user": "a"},
    }
    config = {f"{kind}s": [{"name": "a", kind: part}] for kind, part in parts.items()}
    api.kubeconfig.touch(0o600)
    api.kubeconfig.write_text(json.dumps(config | {"current-context": "a"}))

    def answers() -> bool:
        server.require_running()
        time.sleep(0.3)
        with contextlib.suppress(OSError):
            return bool(api.send("GET", "/api/v1/namespaces/default"))
        return False

    with contextlib.ExitStack() as stack:

        def start(program: str, flags: str) -> Server:
            started = Server(folder / program, [CONDA / program, *flags.split()], {"GOGC": "400"})
            stack.callback(started.stop, 9)
            return started.start()

        peers = f"--listen-peer-urls=http://127.0.0.1:{free_port()}"
        start("etcd", f"--listen-client-urls={store} --advertise-client-urls={store} {peers}")
        server = start(
            "kube-apiserver",
            f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --secure-port={api.port} --cert-dir={api.certificate.parent} --token-auth-file={tokens}
            --anonymous-auth=false --authorization-mode=RBAC --endpoint-reconciler-type=none
            --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer={cluster["server"]}
            --service-account-key-file={key} --service-account-signing-key-file={key}""",
        )
        wait_for(answers, what="the API server's start")
        start(
            "kube-controller-manager",
            f"""--kubeconfig={api.kubeconfig} --controllers={_CONTROLLERS} --leader-elect=false
            --secure-port=0 --kube-api-qps=200 --kube-api-burst=200""",
        )
        yield api
