# /// script
# dependencies = ["ultralytics==8.4.190", "openvino", "lap"]
# ///
"""Runs Ultralytics, which is AGPL, in an environment of its own for peers.py.

pipx run benchmarks/ultralytics_peer.py MODEL VIDEO STRIDE TRACKS.txt

It prints its CPU seconds from the first result on, which leaves out start-up.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

settings = tempfile.TemporaryDirectory()
os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": settings.name}
sys.modules["openvino_telemetry"] = None

from ultralytics import YOLO  # noqa: E402

model, video, stride, out = sys.argv[1:]
options = {"classes": [0], "tracker": "bytetrack.yaml", "vid_stride": int(stride)}
rows, began_s = [], None
results = YOLO(model, task="detect").track(video, stream=True, verbose=False, **options)
for count, result in enumerate(results, 1):
    began_s, boxes = began_s or time.process_time(), result.boxes
    if boxes.id is not None:
        for track_id, (x, y, w, h) in zip(boxes.id.tolist(), boxes.xywh.tolist(), strict=True):
            rows.append(f"{count * int(stride)},{track_id:.0f},{x - w / 2},{y - h / 2},{w},{h}\n")
Path(out).write_text("".join(rows))
print(time.process_time() - began_s)
