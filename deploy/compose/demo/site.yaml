# The services take a saved change into use within seconds.
site: demo
cameras:
  vtest: {source: "rtsp://rtsp:8554/vtest", analyse_fps: 5}
zones:
  lawn:
    camera: vtest
    polygon: [[0, 0.47], [0.2, 0.51], [0.42, 0.61], [0.7, 0.76], [1, 0.96], [1, 1], [0, 1]]
rules:
  - {name: on-the-lawn, type: intrusion, zone: lawn}
  - {type: no_helmet}
