"""What the chart makes of values, and those that it must refuse with the reason."""

import json
import tomllib

import yaml

from deploy.check.kubernetes import Object
from deploy.check.tools import CHART, CONDA, ROOT, call, passed, refused

_EXTERNAL = "kafka={mode: external, external: {brokers: ['b:9092'], %s}}"
_REFUSED = {
    "services.tracking.replicas=17": "more than its 16 partitions",
    "services.ingest.autoscaling={kind: hpa, maxReplicas: 17}": "more than its 16 partitions",
    "load.cameras=400": "for load.cameras",
    "services.alerting.replicas=2": "SQLite takes one writer",
    "services.alerting.autoscaling={kind: hpa, maxReplicas: 2}": "SQLite takes one writer",
    "services.behaviour.replicas=0": "no alerts",
    "services.tracking={replicas: 2, autoscaling: {kind: hpa, maxReplicas: 3}}": "undo each other",
    "services.reid.autoscaling={kind: hpa, minReplicas: 3, maxReplicas: 2}": "above maxReplicas",
    "services.detection.autoscaling={kind: keda, maxReplicas: 2}": "monitoring.prometheusUrl",
    "services.detecton.replicas=2": "detecton",
    "services.detection.replica=2": "replica",
    "services.triton.secrets=[cameras]": "ingest",
    "env.YARDWATCH_KAFKA=b:9092": "sets YARDWATCH_KAFKA itself",
    "models.detector=/mnt/models/quay.onnx": "none of the volumes",
    "kafka.mode=external": "at least one HOST:PORT",
    "kafka.external.brokers=['b:9092']": "set kafka.mode",
    _EXTERNAL % "sasl: PLAIN": "go together",
    _EXTERNAL % "sasl: PLAIN, username: a, passwordSecret: b, tls: false": "show the password",
    "evidence.secret=s3": "set evidence.url",
    "ingress.host=evidence.example": "would show the token",
    "console.host=console.example": "would show the password",
    "site.file=site.yaml": "--set-file",
}


def render(setting: str, production: bool = False) -> list[Object]:
    """With one more setting, written as PATH=YAML."""
    path, _, text = setting.partition("=")
    values = yaml.safe_load(text)
    for key in reversed(path.split(".")):
        values = {key: values}
    base = [f"--values={CHART}/values-production.yaml"] * production
    helm = [CONDA / "helm", "template", "yardwatch", CHART, *base, "--values=-"]
    return list(
        filter(None, yaml.load_all(call(*helm, input=json.dumps(values)), yaml.CSafeLoader))
    )


def check() -> None:
    call(CONDA / "helm", "lint", "--strict", CHART)
    call(CONDA / "actionlint", *ROOT.glob(".github/workflows/*.yml"))
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] == version, "Chart.yaml's appVersion is not the package's"
    for setting, reason in _REFUSED.items():
        with refused(reason):
            render(setting)
    objects = render("load={cameras: 100, analyseFps: 5}")
    sized = {o["metadata"]["name"]: o["spec"] for o in objects if o["kind"] == "Deployment"}
    detection = sized["yardwatch-detection"]  # 100 x 0.049 x 1.5 cores
    assert detection["replicas"] == 8
    assert detection["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "919m"
    passed(f"The chart and the workflow lint, and {len(_REFUSED)} unworkable settings are refused")
