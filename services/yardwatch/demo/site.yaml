# `yardwatch demo` gives this camera its source. The lawn is closed to walkers.
site: demo
zones:
  lawn:
    camera: vtest
    polygon: [[0, 0.56], [0.3, 0.6], [0.55, 0.68], [0.75, 0.8], [0.9, 1], [0, 1]]
rules:
  - {name: on-the-lawn, type: intrusion, zone: lawn}
  - {type: no_helmet}
