"""Whole processes, start-up included."""

import numpy as np

from benchmarks.interfaces import crowd
from benchmarks.interfaces.inputs import HISTORIES, SIZES_WH, VIDEO_FRAMES
from benchmarks.interfaces.meters import CAMERAS, LENGTH, PEOPLE, PIXELS, STORED, Sizes, command_s
from yardwatch.alerting.store import open_store
from yardwatch.core.boxes import feet_xy
from yardwatch.core.review import Filter
from yardwatch.results.tracks import mot_row
from yardwatch.runtime.images import to_jpeg

_SCENES = {PEOPLE: ((2, 60), (200, 60)), LENGTH: ((20, 60), (20, 600))}


def _folder(inputs, size_wh, count):
    (folder := inputs.new()).mkdir()
    for n in range(count):
        (folder / f"{n}.jpg").write_bytes(to_jpeg(inputs.pictures(size_wh)[n % 3], 90))
    return folder


def _files(inputs, people, seconds):
    """The scene as detections, and as trajectories."""
    boxes, paths = [], ["time_s,id,x_m,y_m\n"]
    for one in crowd.detections("", people, seconds, inputs.seed, start_s=0):
        values = np.c_[one.boxes[:, :2], one.boxes[:, 2:] - one.boxes[:, :2], one.scores].tolist()
        boxes += [mot_row(one.stamp.number, -1, row) for row in values]
        places = enumerate((feet_xy(one.boxes) / crowd.PX_A_METRE).tolist())
        paths += [f"{one.stamp.time_s},{who},{x:.2f},{y:.2f}\n" for who, (x, y) in places]
    return inputs.text(".txt", "".join(boxes)), inputs.text(".csv", "".join(paths))


def rows(inputs):
    def written(*arguments):
        return command_s(*arguments, "--out", inputs.new())

    for sizes, folders in {
        PIXELS: [(size_wh, 3) for size_wh in SIZES_WH],
        Sizes("10 pictures", "100", 10): [(SIZES_WH[0], count) for count in (10, 100)],
    }.items():
        yield sizes.row("`detect`", *(written("detect", _folder(inputs, *f)) for f in folders))
    for sizes, scenes in _SCENES.items():
        boxes, paths = zip(*(_files(inputs, *scene) for scene in scenes), strict=True)
        yield sizes.row("`track`", *(written("track", f, "--fps", crowd.FPS) for f in boxes))
        yield sizes.row("`behaviour`", *(written("behaviour", file) for file in paths))
    yield CAMERAS.row("`check`", *(command_s("check", inputs.site_file(n)) for n in (1, 32)))
    videos = map(inputs.video, SIZES_WH)
    yield PIXELS.row(
        f"`run --render`, {VIDEO_FRAMES} frames", *(written("run", v, "--render") for v in videos)
    )
    folders = [inputs.history(count) for count in HISTORIES]
    yield STORED.row("`alerts list`", *(command_s("alerts", "list", f) for f in folders))
    latest = [(f, open_store(str(f)).incidents(Filter())[0].incident_id) for f in folders]
    mutes = (command_s("alerts", "mute", *one, "--for", "1h") for one in latest)
    yield STORED.row("`alerts mute`", *mutes)
    listed, export = command_s("models", "list"), written("models", "export", "--triton", "python")
    yield Sizes("`list`", "`export --triton`", 1).row("`models`", listed, export)
