"""Reads the network policies as a network plugin would, since there is none here to obey them."""

import re

from deploy.check.kubernetes import Namespace, Object

_STRANGER = {"metadata": {"labels": {}}}


def _selects(selector: Object, pod: Object) -> bool:
    labels = pod["metadata"]["labels"]
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(term["key"]) in term["values"] for term in selector.get("matchExpressions", ())
    )


def _allows(policies: list[Object], source: Object, target: Object | None, port: int) -> bool:
    """Within one namespace. A `target` of None is outside the cluster."""
    ports = target["spec"]["containers"][0]["ports"] if target else ()
    names = [port, *(each["name"] for each in ports if each["containerPort"] == port)]

    def lets(pod: Object, way: str, side: str, peer: Object | None) -> bool:
        own = [p for p in policies if way in p["policyTypes"] and _selects(p["podSelector"], pod)]
        return not own or any(
            any(each["port"] in names for each in rule.get("ports", [{"port": port}]))
            and (
                side not in rule
                or any(
                    peer and each.keys() == {"podSelector"} and _selects(each["podSelector"], peer)
                    for each in rule[side]
                )
            )
            for policy in own
            for rule in policy.get(way.lower(), ())
        )

    leaves = lets(source, "Egress", "to", target)
    return leaves and (not target or lets(target, "Ingress", "from", source))


def check(space: Namespace, pods: dict[str, Object]) -> None:
    """Each Pod reaches what its settings name, and pictures reach nobody else."""
    policies = [policy["spec"] for policy in space.all("networkpolicies").values()]
    for name, pod in pods.items():
        settings = str([pod["spec"]["containers"][0].get(part) for part in ("env", "args")])
        for target, port in re.findall(r"-(\w+)\.[\w-]+\.svc:(\d+)", settings):
            assert _allows(policies, pod, pods[target], int(port)), (name, target)
        for port in (443, 554, 1883):  # Webhooks and S3, cameras, MQTT.
            assert _allows(policies, pod, None, port) == (name in ("ingest", "alerting")), name
    assert _allows(policies, _STRANGER, pods["alerting"], 7706)
    for target, port in (("kafka", 9092), ("kafka", 9094), ("triton", 8000), ("triton", 8001)):
        assert not _allows(policies, _STRANGER, pods[target], port), target
