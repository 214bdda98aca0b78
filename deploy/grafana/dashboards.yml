apiVersion: 1
providers:
  - { name: Yardwatch, type: file, options: { path: /etc/yardwatch/dashboards } }
