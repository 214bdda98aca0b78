"""Videos whose hazards are known: a real person, cut from the demo's video, who comes and goes."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.demo.sample import sample_video

FPS = 10


@dataclass(frozen=True)
class Lane:
    """A strip of the picture in which someone stands again and again."""

    rule: str
    first_s: float
    stays_s: float
    every_s: float
    min_duration_s: float

    def onsets_s(self, length_s: float) -> list[float]:
        return np.arange(self.first_s, length_s - self.stays_s + 0.01, self.every_s).tolist()


# Between them, a two-second hazard is under way at every moment, and so is a dwell timer.
LANES = (
    Lane("brief-1", 0, 2, 4, 1),
    Lane("brief-2", 2, 2, 4, 1),
    Lane("dwell-1", 0, 7, 10, 5),
    Lane("dwell-2", 5, 7, 10, 5),
)


def sample_frames(count: int | None = None, path: Path | None = None) -> Iterator[Image]:
    with av.open(str(path or sample_video())) as video:
        for frame in itertools.islice(video.decode(video=0), count):
            yield frame.to_ndarray(format="rgb24")


def write_video(path: Path, pictures: Iterable[Image], fps: int = FPS) -> Path:
    """H.264 as a camera sends it: no reordering, and a keyframe every second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast", "tune": "zerolatency"})
        for index, rgb in enumerate(pictures):
            if index == 0:
                stream.height, stream.width, stream.gop_size = *rgb.shape[:2], fps
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))
    return path


@functools.cache
def lane_tiles() -> tuple[Image, Image]:
    """A spot of 80 by 160 pixels: empty, and with the man who walks there on the first frame."""
    frames = np.array(list(sample_frames(100))[::11])[:, 180:340, 228:308]
    return np.median(frames, 0).astype(np.uint8), frames[0].copy()


def lanes_video(path: Path, length_s: float, lanes: Iterable[Lane] = LANES) -> Path:
    tiles = lane_tiles()
    visits = [[(s, s + lane.stays_s) for s in lane.onsets_s(length_s)] for lane in lanes]
    return write_video(
        path,
        (
            np.hstack([tiles[any(a <= index / FPS < b for a, b in own)] for own in visits])
            for index in range(round(length_s * FPS))
        ),
    )


def lanes_site(sources: dict[str, object], lanes: tuple[Lane, ...] = LANES) -> dict[str, Any]:
    """A site whose cameras show `lanes_video`, with a zone and a rule for each lane."""
    # At the full rate, a recording lasts long enough for a fault to strike within it.
    settings = {"hidden_s": 1, "analyse_fps": FPS}
    site: dict[str, Any] = {"camera_defaults": settings, "zones": {}, "rules": []}
    site["cameras"] = {name: {"source": str(source)} for name, source in sources.items()}
    for camera, (index, lane) in itertools.product(sources, enumerate(lanes)):
        left, right, zone = index / len(lanes), (index + 1) / len(lanes), f"{camera}-{lane.rule}"
        corners = [[left, 0], [right, 0], [right, 1], [left, 1]]
        site["zones"][zone] = {"camera": camera, "polygon": corners}
        rule = {"type": "intrusion", "name": lane.rule, "zone": zone}
        site["rules"].append({**rule, "min_duration_s": lane.min_duration_s})
    return site
