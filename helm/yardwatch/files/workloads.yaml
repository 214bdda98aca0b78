# What the templates know of each Deployment. Its entry in the values' `services` goes over this.
#   ports     By name. One named grpc is probed, and one named http is scraped.
#   uses      kafka, triton, database, evidence: it gets their settings, and may reach them.
#   key       What its topic is partitioned by, which limits its replicas.
#   cost      Cores for a camera at 5 fps, from docs/figures.md.
#   cores     As much as one replica is given; beyond that there are more replicas.
#   memoryMi  Its request and its limit. With one camera, each service uses about 200 MB.
#   cameraMi  More memory for each camera that it holds.
#   signals   What KEDA watches besides CPU.
#   egress    Where else it may connect. An empty rule allows all.
ingest:
  ports: { grpc: 7701, http: 7801 }
  uses: [kafka]
  key: camera
  cost: 0.06
  cores: 1
  memoryMi: [256, 2048]
  cameraMi: 180 # A full spool, and a 1080p decoder.
  egress: [{}] # Cameras.
detection:
  ports: { grpc: 7702, http: 7802 }
  uses: [kafka, triton]
  key: camera
  cost: 0.049
  cores: 1
  memoryMi: [384, 2048]
  signals: [lag, shed]
tracking:
  ports: { grpc: 7703, http: 7803 }
  uses: [kafka]
  key: camera
  cost: 0.0076
  cores: 0.7
  memoryMi: [256, 1024]
  signals: [lag]
reid:
  ports: { grpc: 7704, http: 7804 }
  uses: [kafka, triton]
  key: area
  cost: 0.019
  cores: 1
  memoryMi: [384, 2048]
  signals: [lag]
behaviour:
  ports: { grpc: 7705, http: 7805 }
  uses: [kafka]
  key: camera
  cost: 0.0037
  cores: 0.7
  memoryMi: [256, 1024]
  signals: [lag]
alerting:
  ports: { grpc: 7706, http: 7806 }
  uses: [kafka, database, evidence]
  key: area
  cost: 0.046
  cores: 1
  memoryMi: [256, 2048]
  signals: [lag]
  egress: [{}] # PostgreSQL, S3, webhooks and MQTT.
triton:
  ports: { health: 8000, inference: 8001, http: 8002 }
  uses: []
  cost: 0.071
  memoryMi: [1024, 8192]
  signals: [queue]
