# The whole system on one machine, with a demo camera. `make compose` starts it; docs/deploy.md has more.
# .env holds YARDWATCH_TOKEN, the settings used below, and the secrets that your site file names.
name: yardwatch

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local } # It rotates.

x-image: &image
  <<: *confined
  image: yardwatch:compose
  pull_policy: never # `topics` builds it.

x-environment: &environment
  YARDWATCH_TOKEN: ${YARDWATCH_TOKEN:?run make compose, or put 16 or more random characters in .env}
  YARDWATCH_HOST: 0.0.0.0
  YARDWATCH_KAFKA: kafka:9092
  YARDWATCH_PARTITIONS: 16
  YARDWATCH_TRITON: ${YARDWATCH_TRITON:-triton:8001}
  YARDWATCH_MODEL: ${YARDWATCH_MODEL:-people}
  YARDWATCH_EMBEDDER: ${YARDWATCH_EMBEDDER:-osnet}
  YARDWATCH_DATA: /data
  YARDWATCH_PUBLIC_URL: ${YARDWATCH_PUBLIC_URL:-http://127.0.0.1:7806}

# A folder, so that the services see a site file that an editor has replaced.
x-site: &site
  type: bind
  source: ${SITE_DIR:-./deploy/compose/demo}
  target: /site
  read_only: true
  bind: { create_host_path: false }

x-service: &service
  <<: *image
  environment: *environment
  volumes: [*site]
  stop_grace_period: 25s
  depends_on: { topics: { condition: service_completed_successfully } }

x-secrets: &secrets [{ path: .env, required: false }]

x-health: &health { interval: 30s, timeout: 15s, start_period: 5m, start_interval: 3s }

x-models: &models
  <<: *image
  restart: "no"
  entrypoint: [sh, -c, 'rm -rf /data/models && exec yardwatch models export --out /data/models "$$@"', sh]

x-triton: &triton
  <<: *confined
  image: nvcr.io/nvidia/tritonserver:26.06-py3
  user: "10001"
  entrypoint: [tritonserver]
  command: [--model-repository=/data/models, --http-address=0.0.0.0, --grpc-address=0.0.0.0, --metrics-address=0.0.0.0]
  environment: { HOME: /tmp, ORT_DISABLE_TELEMETRY: 1 }
  healthcheck: { <<: *health, test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/v2/health/ready"] }

services:
  ingest:
    <<: *service
    env_file: *secrets
    command: serve ingest --config /site/site.yaml
    healthcheck: { <<: *health, test: [CMD, python, -m, yardwatch.cli.jobs, ready, "127.0.0.1:7701"] }
  detection:
    <<: *service
    command: serve detection --config /site/site.yaml
    healthcheck: { <<: *health, test: [CMD, python, -m, yardwatch.cli.jobs, ready, "127.0.0.1:7702"] }
  tracking:
    <<: *service
    command: serve tracking --config /site/site.yaml
    healthcheck: { <<: *health, test: [CMD, python, -m, yardwatch.cli.jobs, ready, "127.0.0.1:7703"] }
  reid:
    <<: *service
    command: serve reid --config /site/site.yaml
    healthcheck: { <<: *health, test: [CMD, python, -m, yardwatch.cli.jobs, ready, "127.0.0.1:7704"] }
  behaviour:
    <<: *service
    command: serve behaviour --config /site/site.yaml
    healthcheck: { <<: *health, test: [CMD, python, -m, yardwatch.cli.jobs, ready, "127.0.0.1:7705"] }
  alerting:
    <<: *service
    env_file: *secrets
    volumes: [*site, "data:/data"]
    command: serve alerting --config /site/site.yaml
    healthcheck: { <<: *health, test: [CMD, python, -m, yardwatch.cli.jobs, ready, "127.0.0.1:7706"] }
    ports: ["127.0.0.1:7706:7706", "127.0.0.1:7806:7806"]
  console:
    <<: *service
    volumes: [{ <<: *site, read_only: "${SITE_READ_ONLY:-true}" }, "console:/data"]
    command: >-
      console grpc://alerting:7706 --config /site/site.yaml --host 0.0.0.0
      --ingest grpc://ingest:7701 --tracking grpc://tracking:7703 --reid grpc://reid:7704
      --url ${CONSOLE_URL:-http://localhost:7800}
    healthcheck: { <<: *health, test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 7800))"] }
    ports: ["127.0.0.1:7800:7800"]

  kafka:
    <<: *confined
    image: apache/kafka:4.1.2
    entrypoint: [sh, /etc/yardwatch/kafka.sh, "kafka:9092"]
    volumes: ["./helm/yardwatch/files/kafka.sh:/etc/yardwatch/kafka.sh:ro", "kafka:/var/lib/kafka/data"]
    healthcheck: { <<: *health, test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/9092"] }
    ports: ["127.0.0.1:9094:9094"]
    stop_grace_period: 1m
  topics:
    <<: *image
    build: { context: ., dockerfile: deploy/Dockerfile }
    restart: "no"
    entrypoint: [python, -m, yardwatch.cli.jobs, topics]
    environment: *environment
    depends_on: { kafka: { condition: service_healthy } }

  models:
    <<: *models
    command: --triton=onnxruntime --model=${YARDWATCH_MODEL:-people} --embedder=${YARDWATCH_EMBEDDER:-osnet} ${MORE_MODELS:-}
    volumes: [*site, "models:/data"]
  triton:
    <<: *triton
    volumes: ["models:/data:ro"]
    depends_on: { models: { condition: service_completed_successfully, restart: true } }

  # The demo: OpenCV's sample video, which is fetched once, as a looped RTSP camera.
  rtsp:
    <<: *confined
    image: bluenviron/mediamtx:1.17.1
    scale: ${DEMO_CAMERA:-1}
    user: "10001"
    entrypoint: [/mediamtx, /etc/yardwatch/mediamtx.yml]
    volumes: ["./deploy/compose/mediamtx.yml:/etc/yardwatch/mediamtx.yml:ro"]
  camera:
    <<: *image
    scale: ${DEMO_CAMERA:-1}
    init: true
    entrypoint: [python, -m, deploy.compose.camera, "rtsp://rtsp:8554/vtest", /tmp/sending]
    environment: { PYTHONPATH: /src, XDG_CACHE_HOME: /data, TMPDIR: /data }
    volumes: ["./deploy:/src/deploy:ro", "demo:/data"]
    healthcheck: { <<: *health, test: [CMD, test, -e, /tmp/sending] }
    depends_on: [rtsp]

  # With YARDWATCH_TRITON=triton-gpu:8001.
  models-gpu:
    <<: *models
    profiles: [gpu]
    command: --triton=${GPU_BACKEND:-onnxruntime-gpu} --model=${YARDWATCH_MODEL:-people} --embedder=${YARDWATCH_EMBEDDER:-osnet} ${MORE_MODELS:-}
    volumes: [*site, "models-gpu:/data"]
  triton-gpu:
    <<: *triton
    profiles: [gpu]
    volumes: ["models-gpu:/data:ro"]
    depends_on: { models-gpu: { condition: service_completed_successfully, restart: true } }
    deploy: { resources: { reservations: { devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }] } } }

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    read_only: false # Compose copies the secret in.
    entrypoint: [prometheus]
    command: [--config.file=/etc/yardwatch/prometheus.yml, --storage.tsdb.path=/prometheus, "--web.listen-address=0.0.0.0:9090"]
    secrets: [token]
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/yardwatch/prometheus.yml:ro
      - ./helm/yardwatch/files/rules.yml:/etc/yardwatch/rules.yml:ro
      - prometheus:/prometheus
    healthcheck: { <<: *health, test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"] }
    ports: ["127.0.0.1:9090:9090"]
  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${YARDWATCH_TOKEN}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/yardwatch/dashboards/yardwatch.json
    volumes:
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/yardwatch.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/yardwatch.yml:ro
      - ./helm/yardwatch/files/dashboard.json:/etc/yardwatch/dashboards/yardwatch.json:ro
      - grafana:/var/lib/grafana
    healthcheck: { <<: *health, test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"] }
    ports: ["127.0.0.1:3000:3000"]

secrets:
  token: { environment: YARDWATCH_TOKEN }

volumes: { data: {}, console: {}, kafka: {}, models: {}, models-gpu: {}, demo: {}, prometheus: {}, grafana: {} }
