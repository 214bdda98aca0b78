# For Compose. Names are looked up, so that `--scale` brings more targets.
global: { scrape_interval: 5s, scrape_timeout: 5s }
rule_files: [/etc/yardwatch/rules.yml]
scrape_configs:
  - job_name: yardwatch
    authorization: { credentials_file: /run/secrets/token }
    dns_sd_configs:
      - { type: A, names: [ingest], port: 7801 }
      - { type: A, names: [detection], port: 7802 }
      - { type: A, names: [tracking], port: 7803 }
      - { type: A, names: [reid], port: 7804 }
      - { type: A, names: [behaviour], port: 7805 }
      - { type: A, names: [alerting], port: 7806 }
      - { type: A, names: [triton, triton-gpu], port: 8002 }
    relabel_configs:
      - { source_labels: [__meta_dns_name], target_label: service }
