"""Times a real run, and says how many such cameras the machine sustains."""

import math
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yardwatch.core import urls
from yardwatch.core.errors import InvalidInput
from yardwatch.core.notify import NotifySettings
from yardwatch.models.engine import usable_cores
from yardwatch.pipeline import Pipeline, open_sources
from yardwatch.results.run_site import RunSite
from yardwatch.runtime.stopwatch import Work, counting

_HEADROOM = 0.25  # For bursts: a full machine sheds frames and alerts late.
_REST = "Everything else"


@dataclass(frozen=True)
class Timing:
    cameras: int
    cores: int
    video_s: float
    analysed: int
    start_up_s: float
    cpu_s: dict[str, float]  # By kind of work, without start-up.
    wall_s: float | None  # If the cameras could keep every core busy.

    @property
    def cameras_per_core(self) -> float:
        return self.video_s / sum(self.cpu_s.values())

    @property
    def sustained(self) -> int:
        reached = self.video_s / self.wall_s if self.wall_s else math.inf
        return int(min(reached, self.cores * self.cameras_per_core) * (1 - _HEADROOM))

    def __str__(self) -> str:
        total_s = sum(self.cpu_s.values())
        rows = [
            f"{work:36}{cpu_s / total_s:6.0%}{1000 * cpu_s / self.video_s:13.1f}"
            f"{1000 * cpu_s / self.analysed:16.2f}"
            for work, cpu_s in (self.cpu_s | {"All": total_s}).items()
        ]
        return "\n".join(
            [
                f"Cameras like these that this machine sustains: {self.sustained}, "
                f"with {_HEADROOM:.0%} to spare",
                f"Cameras a core: {self.cameras_per_core:.1f}. Cores: {self.cores}",
                f"Cameras: {self.cameras}. Video: {self.video_s:.0f} s, analysed at "
                f"{self.analysed / self.video_s:.1f} fps. Start-up: {self.start_up_s:.1f} CPU s",
                "",
                f"{'CPU ms':36}{'Share':>6}{'A video s':>13}{'A frame':>16}",
                *rows,
            ]
        )


def _copies(sources: Sequence[str], count: int, folder: Path) -> list[str]:
    """The sources, and recordings again under other names until there are `count`."""
    recordings = [Path(source) for source in sources if not urls.is_url(source)]
    copies = []
    for number in range(count - len(sources) if recordings else 0):
        original = recordings[number % len(recordings)]
        copies.append(folder / f"copy-{number + 1}{original.suffix}")
        copies[-1].symlink_to(original.absolute())
    return [*sources, *map(str, copies)]


def time_run(
    config: Path | None,
    sources: Sequence[str],
    cameras: int | None,
    seconds: float,
    analyse_fps: float | None,
    model: str,
) -> Timing:
    """It keeps no results and notifies nobody."""
    if config and cameras:
        raise InvalidInput("--cameras is for plain recordings; a site file has its own cameras")
    cores, stop = usable_cores(), threading.Event()
    open_sources(RunSite(config, sources, analyse_fps).first)  # So that no mistake names a copy.
    with tempfile.TemporaryDirectory(prefix="yardwatch-bench-") as folder:
        sources = _copies(sources, cameras or (0 if config else cores), Path(folder))
        file = RunSite(config, sources, analyse_fps)
        file.first = site = file.first.model_copy(update={"notify": NotifySettings()})
        pipeline = Pipeline(file, Path(folder, "out"), model, False, lambda _: None)
        timer = threading.Timer(seconds, stop.set)
        timer.daemon = True
        timer.start()
        start_up_s, began = time.process_time(), time.monotonic()
        with counting() as spent_s:
            pipeline.run(stop)
        all_s, wall_s = time.process_time() - start_up_s, time.monotonic() - began
    cpu_s: dict[str, float] = {str(work): own_s for work, own_s in spent_s.items()}
    cpu_s[_REST], loading_s = all_s - sum(cpu_s.values()), cpu_s.pop(Work.LOADING)
    seen = pipeline.results.coverage.values()
    if not (video_s := sum(camera.watched_s for camera in seen)):
        raise InvalidInput("no video was analysed; check the sources, or give more --seconds")
    filled = sum(not camera.live for camera in site.cameras.values()) >= cores
    return Timing(
        *(len(seen), cores, video_s, sum(camera.analysed for camera in seen)),
        start_up_s + loading_s,
        cpu_s,
        wall_s - loading_s if filled else None,
    )
