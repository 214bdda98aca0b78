"""Eight live RTSP cameras through `yardwatch run`, of which three keep dropping out.

python -m benchmarks.soak [--minutes 36] [--warm-up 6] [--keep DIR]

The cameras show parts of the demo's video. Quotas and re-ID's memory are set low enough to be
reached in the warm-up. It exits with 1 if anything grows by 5% or passes its quota.
"""

import contextlib
import json
import re
import signal
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any

import psutil

from benchmarks import growth
from deploy.local.camera import publishing
from deploy.local.footage import sample_frames, write_video
from deploy.local.processes import Server
from deploy.local.servers import Rtsp
from yardwatch.core.site import Site

CORNERS_XY = [(192, 128), (448, 128), (320, 160), (400, 96)]  # Of views of 320 by 224 pixels.
# Seconds up, and seconds down: for less than a camera_fault takes, for longer, and flapping.
SPELLS_S = {"cam5": (55, 5), "cam6": (65, 25), "cam7": (6, 2)}
CAMERAS = [f"cam{index}" for index in range(8)]
_SAMPLE_EVERY_S = 5
_OPENED = re.compile(r"^cam\d \S+ \w+: ", re.MULTILINE)


def settings(rtsp: Rtsp) -> dict[str, Any]:
    polygon = [[0.3, 0], [0.7, 0], [0.7, 1], [0.3, 1]]
    return {
        "cameras": {name: {"source": rtsp.url(name)} for name in CAMERAS},
        "zones": {name: {"camera": name, "polygon": polygon} for name in CAMERAS},
        "rules": [{"type": "no_helmet"}, *({"type": "intrusion", "zone": n} for n in CAMERAS)],
        "evidence": {"max_gb": 0.03, "records_gb": 0.05},
        "reid": {"keep_s": 120},
    }


def camera(clip: Path, url: str, spell_s: tuple[float, float], stop: threading.Event) -> None:
    while not stop.is_set():
        with publishing(clip, url):
            stop.wait(spell_s[0])
        stop.wait(spell_s[1])


def soak(folder: Path, minutes: float, warm_up: float) -> bool:
    clips = [
        write_video(folder / f"{x}.mp4", (f[y : y + 224, x : x + 320] for f in sample_frames()))
        for x, y in CORNERS_XY
    ]
    stop, samples, out = threading.Event(), [], folder / "run/out"
    with Rtsp(folder / "rtsp", "secret") as rtsp, contextlib.ExitStack() as stack:
        for index, name in enumerate(CAMERAS):
            own = clips[index % 4], rtsp.url(name), SPELLS_S.get(name, (1e6, 0)), stop
            (thread := threading.Thread(target=camera, args=own)).start()
            stack.callback(thread.join)
        stack.callback(stop.set)
        (site_file := folder / "site.yaml").write_text(json.dumps(settings(rtsp)))
        command = [sys.executable, "-m", "yardwatch", "run", "--config", site_file, "--out", out]
        run, began = Server(out.parent, command).start(), time.monotonic()
        stack.callback(run.stop)
        assert run.process
        process = psutil.Process(run.process.pid)
        with (folder / "samples.jsonl").open("w", buffering=1) as file:
            while (minute := (time.monotonic() - began) / 60) < minutes:
                time.sleep(_SAMPLE_EVERY_S)
                run.require_running()
                samples.append({"minute": minute, **growth.sample(process, out)})
                print(json.dumps(samples[-1]), file=file)
        cores = sum(process.cpu_times()[:2]) / (time.monotonic() - began)
        status = run.stop(signal.SIGINT)
    printed = run.log.read_text()
    print(f"{minutes:g} minutes on {cores:.2f} cores; exit status {status}")
    lost = printed.count("the stream ended")
    print(f"{lost} connections lost; {printed.count('404 Not Found')} refused")
    print(f"{len(_OPENED.findall(printed))} incidents")
    made = tally(out)
    print("Still in the journal:", ", ".join(f"{count} {name}" for name, count in made.items()))
    missed = sum(map(printed.count, ("not saved", "left out", "Traceback")))
    print(f"{missed} warnings of evidence that is missing")
    site = Site.model_validate(settings(rtsp))
    flat = growth.judge([one for one in samples if one["minute"] >= warm_up], site)
    return flat and status == 0 and lost > 0 and made["clips"] > 0


def tally(out: Path) -> Counter[str]:
    """Of the alerts that are still kept."""
    last = {
        alert["subject"]: alert["data"]
        for path in sorted(out.glob("alerts*.jsonl"), reverse=True)
        for alert in map(json.loads, path.read_text().splitlines())
    }
    made = Counter(incident["rule"] for incident in last.values())
    made.update(f"{item['kind']}s" for one in last.values() for item in one["evidence"])
    return made


if __name__ == "__main__":
    growth.main(soak, __doc__, "minutes", 36, 6)
