# What .ci/run cannot do without a container engine.
name: containers
on:
  push: { branches: [main] }
  pull_request:
  workflow_dispatch:
permissions: { contents: read }
concurrency: { group: "${{ github.ref }}", cancel-in-progress: true }
defaults: { run: { shell: bash } }

jobs:
  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env: { COMPOSE_PROFILES: monitoring }
    steps:
      - uses: actions/checkout@v5
      - name: Make room for Triton's image
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - run: make compose
      - name: The demo camera raises an alert
        run: |
          grep -m 1 on-the-lawn <(timeout 180 docker compose exec -T alerting yardwatch alerts tail --from-start)
      - name: Grafana has the dashboard
        run: |
          curl --fail --retry 5 --retry-all-errors --user "admin:$(sed -n 's/^YARDWATCH_TOKEN=//p' .env)" \
            --output /dev/null http://127.0.0.1:3000/api/dashboards/uid/yardwatch
      - if: failure()
        run: docker compose logs --tail 100

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - name: Make room for Triton's image
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - uses: azure/setup-helm@v4
        with: { version: v4.2.0 }
      - uses: helm/kind-action@v1.14.0
        with: { cluster_name: kind }
      - name: Build the image
        run: |
          docker build --file deploy/Dockerfile --tag yardwatch:ci .
          kind load docker-image yardwatch:ci
      - name: Install, under the restricted level
        run: |
          kubectl label namespace default pod-security.kubernetes.io/enforce=restricted
          helm install yardwatch helm/yardwatch --set image.tag=ci --wait --wait-for-jobs --timeout 25m
          helm test yardwatch --logs
      - name: The notes' command shows an alert
        run: |
          grep -m 1 camera_fault <(timeout 180 kubectl exec deploy/yardwatch-alerting -- yardwatch alerts tail --from-start)
      - name: Upgrade and roll back
        run: |
          echo 'cameras: {gate: {source: "push://"}}' > site.yaml
          helm upgrade yardwatch helm/yardwatch --reuse-values --set-file site.file=site.yaml \
            --set services.tracking.replicas=2 --wait
          helm rollback yardwatch --wait
          helm test yardwatch --logs
      - name: The production values fit the operators' own definitions
        run: |
          raw=https://raw.githubusercontent.com
          for url in \
            "$raw"/strimzi/strimzi-kafka-operator/1.2.0/install/cluster-operator/{040-Crd-kafka,044-Crd-kafkauser,045-Crd-kafkanodepool}.yaml \
            "$raw"/kedacore/keda/v2.20.2/config/crd/bases/keda.sh_scaledobjects.yaml \
            "$raw"/prometheus-operator/prometheus-operator/v0.93.0/example/prometheus-operator-crd/monitoring.coreos.com_{podmonitors,prometheusrules}.yaml
          do kubectl create --filename "$url"; done
          kubectl wait crd --all --for condition=Established
          helm template production helm/yardwatch --values helm/yardwatch/values-production.yaml |
            kubectl create --dry-run=server --filename -
      - if: failure()
        run: |
          kubectl describe pods
          kubectl logs --selector app.kubernetes.io/name=yardwatch --all-containers --prefix --tail 100
