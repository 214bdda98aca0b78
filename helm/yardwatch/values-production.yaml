# Forty cameras. It needs Strimzi, KEDA, the Prometheus Operator, two GPUs and the Secrets named
# here; docs/deploy.md shows how to make them. Give your own image and site file as well.

load:
  cameras: 40
  analyseFps: 10

services:
  ingest:
    secrets: [yardwatch-cameras]
    autoscaling: { kind: hpa, maxReplicas: 16 }
  detection:
    autoscaling: { kind: keda, maxReplicas: 20 }
  tracking:
    autoscaling: { kind: keda, minReplicas: 2, maxReplicas: 6 }
  behaviour:
    autoscaling: { kind: keda, minReplicas: 2, maxReplicas: 6 }
  reid:
    replicas: 2
  alerting:
    replicas: 2
  triton:
    replicas: 2
    tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]

triton:
  backend: onnxruntime-gpu

kafka:
  mode: strimzi
  partitions: 64

database:
  secret: yardwatch-database

evidence:
  url: s3://yardwatch/evidence
  secret: yardwatch-s3

monitoring:
  enabled: true
  prometheusUrl: http://prometheus-operated.monitoring:9090
