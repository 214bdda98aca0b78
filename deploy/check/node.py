"""Does a node's work for the Pods that were admitted, with processes as containers."""

import contextlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from deploy.check.containers import Container, Network
from deploy.check.kubernetes import Namespace, Object, component
from deploy.check.tools import Failed
from deploy.local.processes import Server, wait_for
from deploy.local.servers import fetch

_WAITING_HOOKS = "fieldSelector=status.phase=Pending&"
_WAITING_HOOKS += "labelSelector=app.kubernetes.io/component+in+(site-check,test)"


def port(spec: Object, wanted: int | str) -> int:
    return next(p["containerPort"] for p in spec["ports"] if wanted in p.values())


def _answers(address: str, spec: Object, probe: Object) -> bool:
    ((kind, how),) = ((k, v) for k, v in probe.items() if isinstance(v, dict))
    target = f"{address}:{port(spec, how['port'])}"
    with contextlib.suppress(OSError, grpc.RpcError):
        if kind == "grpc":
            with grpc.insecure_channel(target, [("grpc.enable_http_proxy", 0)]) as channel:
                request = health_pb2.HealthCheckRequest(service=how["service"])
                answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=5)
            return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)
        if kind == "httpGet":
            fetch(f"http://{target}{how['path']}")
        else:
            socket.create_connection((address, port(spec, how["port"])), 5).close()
        return True
    time.sleep(0.5)
    return False


class Node:
    def __init__(self, namespace: Namespace, network: Network) -> None:
        self.namespace, self.network = namespace, network
        self.running: dict[str, tuple[str, Container, Server]] = {}  # With its Pod's name.
        self.logs: dict[str, str] = {}  # Of the Pods that have ended.

    def helm(self, *arguments: object) -> str:
        """Run Helm, and the Pods of the hooks that it waits for."""
        with ThreadPoolExecutor(1) as pool:
            helm = pool.submit(self.namespace.helm, *arguments)
            while not helm.done():
                for pod in self.namespace.all(f"pods?{_WAITING_HOOKS}").values():
                    with contextlib.suppress(Failed):
                        self.finish(pod)
                time.sleep(0.3)
        if error := helm.exception():
            raise Failed(f"{error}{self.logs}")
        return helm.result()

    def finish(self, pod: Object) -> None:
        """Run a job's Pod, and report how it ended."""
        (spec,), phase = pod["spec"]["containers"], "Failed"
        try:
            self.logs[component(pod)] = self.container(pod, spec).run(spec["command"])
            phase = "Succeeded"
        except Failed as error:
            self.logs[component(pod)] = str(error)
            raise
        finally:
            status = {"status": {"phase": phase}}
            self.namespace.send("PATCH", f"pods/{pod['metadata']['name']}/status", status)

    def sync(self) -> None:
        """Run one Pod of each workload, replace those that changed, and await their probes."""
        pods = self.namespace.pods()
        for name, service in self.namespace.all("services").items():
            selector = service["spec"]["selector"].items()
            (pod,) = (pod for pod in pods.values() if selector <= pod["metadata"]["labels"].items())
            for each in service["spec"]["ports"]:
                assert each["port"] == port(pod["spec"]["containers"][0], each["targetPort"])
            self.network.names[f"{name}.{self.namespace.name}.svc"] = component(pod)
        # The servers go first, only because waiting for them would cost the rest CPU.
        for first in (True, False):
            due = [pod for name, pod in pods.items() if (name in ("kafka", "triton")) == first]
            with ThreadPoolExecutor(len(due)) as pool:
                list(pool.map(self._run, due))

    def container(self, pod: Object, spec: Object) -> Container:
        """It writes the volumes of Secrets anew, as a node does from time to time."""
        name = pod["metadata"]["name"]
        volumes = {v["name"]: self._volume(name, v) for v in pod["spec"]["volumes"]}
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in spec["volumeMounts"]}
        container = Container(self.network, component(pod), f"{name}/{spec['name']}", mounts)
        for source in spec.get("envFrom", ()):
            container.environment |= self.namespace.secret(source["secretRef"]["name"])
        for variable in spec.get("env", ()):
            if source := variable.get("valueFrom", {}).get("secretKeyRef"):
                value = self.namespace.secret(source["name"])[source["key"]]
            else:
                value = variable["value"]
            container.environment[variable["name"]] = value
        return container

    def _volume(self, pod: str, volume: Object) -> Path:
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        folder = self.network.volume(claim or f"{pod}-{volume['name']}")
        if secret := volume.get("secret"):
            for key, text in self.namespace.secret(secret["secretName"]).items():
                (draft := folder / ".draft").write_text(text)
                draft.replace(folder / key)
        return folder

    def _run(self, pod: Object) -> None:
        name, (spec,) = pod["metadata"]["name"], pod["spec"]["containers"]
        if pod["spec"]["restartPolicy"] == "Never":
            return self.finish(pod) if pod["status"]["phase"] == "Pending" else None
        container = self.container(pod, spec)
        if before := self.running.get(component(pod)):
            if before[0] == name:
                return before[2].require_running()
            assert before[2].stop() == 0
        for first in pod["spec"].get("initContainers", ()):
            self.container(pod, first).run(first["command"] + first["args"])
        server = container.start(spec["command"] + spec["args"])
        for probe in (spec[f"{kind}Probe"] for kind in ("startup", "readiness", "liveness")):
            wait_for(
                lambda p=probe: server.require_running() or _answers(container.address, spec, p),
                what=f"an answer to the probes of {name}",
            )
        self.running[component(pod)] = name, container, server
        return None
