"""The stages after detection, as `run` drives them, with every rule on."""

import time

from benchmarks.interfaces import crowd
from benchmarks.interfaces.inputs import SIZES_WH
from benchmarks.interfaces.meters import CAMERAS, LENGTH, PEOPLE, PIXELS
from yardwatch.alerting.database import Database
from yardwatch.alerting.files import Archive, Folder
from yardwatch.alerting.snapshots import Snapshots
from yardwatch.core.messages import Event
from yardwatch.core.site import Site
from yardwatch.serving.settings import Settings

# Cameras, people on each, and seconds.
RUNS = {
    PEOPLE: ((1, 2, 60), (1, 200, 60)),
    CAMERAS: ((1, 10, 20), (32, 10, 20)),
    LENGTH: ((1, 10, 60), (1, 10, 600)),
}


def _snapshot_s(inputs, size_wh, count=10):
    site, rgb = Site.model_validate(crowd.site(1)), inputs.pictures(size_wh)[0]
    archive = Archive(Database(Settings(data=(out := inputs.new()))), Folder(out))
    cause, began_s = site.rules_of("camera-0")[0].cause, time.process_time()
    for n in range(count):
        Snapshots(site, "camera-0", rgb).keep(archive, Event(str(n), "camera-0", cause, 0, 0, ""))
    return (time.process_time() - began_s) / count


def rows(inputs):
    yield PIXELS.row("`run`: a snapshot", *(_snapshot_s(inputs, size) for size in SIZES_WH))
    for sizes, runs in RUNS.items():
        (_, small), (_, large) = (inputs.run(*run) for run in runs)
        for stage in small:
            yield sizes.row(f"`run`: {stage}", small[stage], large[stage])
